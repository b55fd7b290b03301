// Pi's events, forwarded only to the hooks that want them now.
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { childOf, signalFor } from "../pi/internals.ts";
import { addSection, mayRun } from "../pi/sections.ts";
import type { HookEntry, PluginEntry } from "../protocol.gen.ts";
import type { Connection } from "./connection.ts";
import { type Host, HostError, messageOf, shared } from "./host.ts";
import type { Notices, Runs } from "./notices.ts";

type OwnedHook = HookEntry & { plugin: string };
/** One of Pi's events. The bridge reads only what its filters need. */
export type Event = Record<string, unknown>;
type Listen = (name: string, handler: (event: Event, ctx: ExtensionContext) => unknown) => () => void;
/** Edits the event's messages as `decide` says, or once said. */
export type Rewrite = (
  hook: HookEntry,
  event: Event,
  decide: (messages: object[]) => Promise<object | undefined>,
) => Promise<void>;

interface Uses {
  pi: Pick<ExtensionAPI, "on">;
  ctx: ExtensionContext;
  flags: object;
  connection: Connection;
  notices: Pick<Notices, "warnOnce">;
  runs: Pick<Runs, "finish">;
  rewrite: Rewrite;
  shell(plugin: string, key: string): object | undefined;
}

interface Delivery {
  signal?: AbortSignal;
  /** The child agent that the event is about. */
  child?: string;
  /** Whether to run the hook although it is off. */
  forced?: boolean;
  /** What to return if the hook ran and gave no answer. */
  noAnswer?: object;
}

/** These are delivered by `restore`, `finish` and the entry point. */
const LIFECYCLE = ["session_start", "session_shutdown", "project_trust"];
/** The kit's own events, and those of Pi's that raise them. */
const STANDS_ON = { context_messages: ["context", "session_before_compact"], prompt_section: ["before_agent_start"] };
/** How long quitting waits for watchers. Shutdown hooks go ahead after half of it. */
const PATIENCE = 2_000;
/** How long it first waits for Python to start, outside the terminal. */
const START_PATIENCE = 15_000;
const WHOLE = { cancelled: false, truncated: false };

export const hooksOf = (plugins: PluginEntry[]): OwnedHook[] =>
  plugins.flatMap(({ name, hooks }) => hooks.map((hook) => ({ ...hook, plugin: name })));

export class Hooks {
  private plugins: PluginEntry[] = [];
  private all: OwnedHook[] = [];
  /** The session_start hooks that the next host has to run. */
  private starters: OwnedHook[] = [];
  private subscriptions: (() => void)[] = [];
  private readonly switched = new Map<string, boolean>();
  /** Plugins whose state is restored. Until then, a hook that starts off may turn out to be on. */
  private readonly settled = new Set<string>();
  /** Plugins that failed to restore their state, with the reason. Their gates stay shut. */
  private readonly unrestored = new Map<string, string>();
  private readonly watching = new Set<Promise<unknown>>();

  constructor(private readonly uses: Uses) {}

  declare(plugins: PluginEntry[]): void {
    this.plugins = plugins;
    this.all = hooksOf(plugins);
    this.suspend();
  }

  switch(key: string, on: boolean): void {
    this.switched.set(key, on);
    this.subscribe();
  }

  /** No host holds the plugins' state: none has started yet, or it died. */
  suspend(): void {
    // A gate that was switched on stays on: a crash must not be a way to open it.
    for (const hook of this.all) if (!(isGate(hook) && this.switched.get(hook.key))) this.switched.delete(hook.key);
    for (const table of [this.uses.connection.restoring, this.settled, this.unrestored]) table.clear();
    const stored = this.all.some((hook) => hook.restores) ? this.uses.ctx.sessionManager.getBranch() : [];
    const hasPast = ({ name, flags }: PluginEntry) =>
      flags.some((flag) => flag.name in this.uses.flags) ||
      stored.some((entry) => entry.type === "custom" && entry.customType.startsWith(`${name}.`));
    const applies = (hook: OwnedHook) =>
      !hook.restores || this.plugins.some((it) => it.name === hook.plugin && hasPast(it));
    this.starters = this.on("session_start").filter(applies);
    for (const { name } of this.plugins)
      if (!this.starters.some((hook) => hook.plugin === name)) this.settled.add(name);
    this.subscribe();
  }

  /** Run each plugin's session_start hooks. A slow plugin holds up only itself. */
  restore(host: Host, event: object): void {
    const restore = async (plugin: string) => {
      try {
        for (const hook of this.starters.filter((it) => it.plugin === plugin)) {
          await this.uses.connection.request(host, "hook", { plugin, name: hook.key, event: { ...event } }, hook);
        }
      } catch (error) {
        if (error instanceof HostError) return;
        this.unrestored.set(plugin, `${plugin} did not start: ${messageOf(error)}`);
        this.uses.notices.warnOnce(this.unrestored.get(plugin) as string, "error");
      }
      this.settled.add(plugin);
      if (this.all.some((hook) => hook.plugin === plugin && !this.isOn(hook))) this.subscribe();
    };
    for (const plugin of new Set(this.starters.map((hook) => hook.plugin)))
      this.uses.connection.restoring.set(plugin, restore(plugin));
  }

  /** A short `pi -p` may be over before Python has heard of it, so quitting waits for the hooks. */
  async finish(event: { reason: string }): Promise<void> {
    const { connection, notices, ctx } = this.uses;
    const late = (time: number) => sleep(time, true, { ref: false });
    const due = () => this.on("session_shutdown").filter((hook) => this.isOn(hook));
    if (event.reason === "quit" && ctx.mode !== "tui" && this.watching.size + due().length)
      await Promise.race([connection.connect().catch(() => {}), late(START_PATIENCE)]);
    const watched = event.reason === "quit" && Promise.race([Promise.all(this.watching), late(PATIENCE)]);
    if (watched) await Promise.race([watched, late(PATIENCE / 2)]);
    const run = async (hook: OwnedHook) => {
      const ready = connection.ready(hook.plugin).catch(() => {});
      if ((await Promise.race([ready, late(Math.max(hook.timeout ?? 0, PATIENCE))])) !== true)
        await this.deliver(hook, event);
      else notices.warnOnce(`${hook.key} did not run: ${hook.plugin} was still starting.`, "error");
    };
    await Promise.all([watched, ...due().map(run)]);
  }

  /** Run hooks that are on for one child only. The first answer counts. */
  async runAlso(keys: string[], raised: { type: string }, ctx: ExtensionContext): Promise<object | undefined> {
    const event: Event = raised;
    for (const hook of this.on(raised.type)) {
      if (!keys.includes(hook.key) || !matches(hook, event)) continue;
      const answer = await this.deliver(hook, event, { ...origin(event, ctx), forced: true });
      if (answer) return answer;
    }
  }

  private on(event: string): OwnedHook[] {
    return this.all.filter((hook) => hook.event === event && suits(hook, this.uses.ctx));
  }

  private isOn(hook: OwnedHook): boolean {
    const { plugin } = hook;
    if (!this.settled.has(plugin) || this.uses.connection.failures.has(plugin)) return true;
    return (isGate(hook) && this.unrestored.has(plugin)) || (this.switched.get(hook.key) ?? hook.enabled);
  }

  /** All at once, so that hooks always run in the order in which they were declared. */
  private subscribe(): void {
    if (this.uses.connection.ended.aborted) return;
    for (const unsubscribe of this.subscriptions) unsubscribe();
    this.subscriptions = this.all
      .filter((hook) => !LIFECYCLE.includes(hook.event) && this.isOn(hook))
      .flatMap((hook) =>
        (STANDS_ON[hook.event as keyof typeof STANDS_ON] ?? [hook.event]).map((name) =>
          (this.uses.pi.on as unknown as Listen)(name, (event, ctx) => this.handle(hook, event, ctx)),
        ),
      );
  }

  private handle(hook: OwnedHook, event: Event, ctx: ExtensionContext): Promise<unknown> | undefined {
    if (!suits(hook, ctx)) return;
    if (hook.event === "prompt_section") return addSection(hook, event, ctx, (how) => this.deliver(hook, {}, how));
    if (!this.switched.get(hook.key) && !mayRun(hook, ctx.cwd)) return;
    if (hook.event === "context_messages") {
      const how = { ...origin(event, ctx), noAnswer: {} };
      return this.uses.rewrite(hook, event, async (messages) =>
        how.signal?.aborted ? undefined : this.deliver(hook, { messages }, how),
      );
    }
    if (!matches(hook, event)) return;
    if (hook.awaited) return this.deliver(hook, event, origin(event, ctx));
    // A child's failed reply is handed over only for hooks that may reword it.
    if (this.uses.connection.crashLooping || (hook.event === "message_end" && childOf(ctx))) return;
    const watch = this.deliver(hook, event, { child: childOf(ctx) }).finally(() => this.watching.delete(watch));
    this.watching.add(watch);
  }

  private async deliver(
    hook: OwnedHook,
    event: Event,
    { signal: runSignal, child, forced, noAnswer }: Delivery = {},
  ): Promise<object | undefined> {
    const { connection, notices, runs, ctx } = this.uses;
    // Events that report an abort come with the signal already raised, and still have to arrive.
    const signal = runSignal?.aborted && !isGate(hook) ? undefined : runSignal;
    try {
      const sent = without(forPython(event), [...hook.omit, "signal"]);
      // Pi goes on changing its objects while a watcher waits for Python to start.
      const copy: Event =
        hook.awaited || (connection.isOpen && this.settled.has(hook.plugin)) ? sent : JSON.parse(JSON.stringify(sent));
      if (!hook.awaited) await connection.wanted.promise;
      const host = await connection.ready(hook.plugin, signal);
      if (!forced && !this.isOn(hook)) return;
      if (isGate(hook) && this.unrestored.has(hook.plugin)) throw new Error(this.unrestored.get(hook.plugin));
      const args = { plugin: hook.plugin, name: hook.key, event: copy, child };
      const reply = await connection.request(host, "hook", args, {
        signal,
        timeout: hook.awaited ? hook.timeout : null,
      });
      if (reply.edit) applyEdit(event, ...reply.edit);
      if (hook.event === "input" && event.source !== "extension" && !ctx.hasUI) await runs.finish();
      if (reply.lent) return { operations: this.uses.shell(hook.plugin, reply.lent) };
      return (reply.answer as object | undefined) ?? noAnswer;
    } catch (error) {
      const known =
        error instanceof HostError || connection.failures.has(hook.plugin) || this.unrestored.has(hook.plugin);
      if (!known && !signal?.aborted) notices.warnOnce(`${hook.key} failed: ${messageOf(error)}`, "error");
      if (isGate(hook))
        return {
          block: true,
          reason: `Blocked, because ${hook.plugin} could not check this call: ${messageOf(error)}`,
        };
      // The command may have been meant for another computer.
      const output = `The command did not run, because ${hook.plugin} could not check it.`;
      if (hook.event === "user_bash" && hook.awaited) return { result: { output, exitCode: 1, ...WHOLE } };
      // The hook may be there to redact, and so may not be passed over. Its error could quote the secret.
      const text = `The call ran, but its result is withheld, because ${hook.plugin} could not check it.`;
      if (hook.event === "tool_result" && hook.awaited)
        return { content: [{ type: "text", text }], details: {}, isError: true };
    }
  }
}

const origin = (event: Event, ctx: ExtensionContext): Delivery => ({
  signal: signalFor(event, ctx),
  child: childOf(ctx),
});

const WITH_CREDENTIALS = ["model_select", "before_provider_headers", "mcp_servers_change"];
const credentials = (): typeof import("../pi/credentials.ts") => require("../pi/credentials.ts");
const isGate = (hook: HookEntry) => hook.event === "tool_call" && hook.awaited;

const suits = (hook: OwnedHook, ctx: ExtensionContext) =>
  (!hook.hasUi || ctx.hasUI) && !(hook.textOnlyModel && ctx.model?.input.includes("image"));

export function contains(text: string, words: string[]): boolean {
  const lowered = text.toLowerCase();
  return words.some((word) => lowered.includes(word.toLowerCase()));
}

function matches(hook: HookEntry, event: Event): boolean {
  const isTool = (name: string) => name.toLowerCase() === String(event.toolName).toLowerCase();
  if (hook.tools?.some(isTool) === false || hook.exceptTools.some(isTool)) return false;
  const text = () => String(event.text ?? event.prompt ?? event.command ?? JSON.stringify(event.input) ?? "");
  if (hook.contains && !contains(text(), hook.contains)) return false;
  if (hook.matches && !new RegExp(hook.matches).test(text())) return false;
  if (hook.minSize && !(event.hasSize as (size: number) => boolean)(hook.minSize)) return false;
  return !hook.hasImage || hasImage(event);
}

export function hasImage(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasImage);
  if (!value || typeof value !== "object") return false;
  const { type, content, images, message, messages, result } = value as Event;
  return type === "image" || [content, images, message, messages, result].some(hasImage);
}

/** Without its URL and headers, which may hold a credential. */
export function describe({ provider, id, name, reasoning, input, cost, contextWindow, api }: Model<Api>) {
  return { provider, id, name, reasoning, input, cost, contextWindow, api };
}

function forPython(event: Event): Event {
  if (WITH_CREDENTIALS.includes(String(event.type))) return credentials().hide(event, describe);
  const meant = event.args && shared.tools?.get(String(event.toolName))?.meant?.(event.args);
  return meant ? { ...event, args: meant } : event;
}

/** A copy that never reads the omitted fields, which may be costly getters. */
export const without = (event: Event, paths: string[]) =>
  paths.reduce((rest, path) => withoutPath(rest, path.split(".")), event);

function withoutPath(value: Event, [head, ...rest]: string[]): Event {
  if (!value || !(head in value)) return value;
  const kept = Object.fromEntries(
    Object.keys(value)
      .filter((key) => key !== head)
      .map((key) => [key, value[key]]),
  );
  return rest.length ? { ...kept, [head]: withoutPath(value[head] as Event, rest) } : kept;
}

/** Pi holds on to the object, so it has to change in place. */
function applyEdit(event: Event, field: string, edited: Event): void {
  const target = event[field] as Event;
  const content = field === "headers" ? credentials().reveal(edited, target) : edited;
  for (const key of Object.keys(target)) if (!(key in content)) delete target[key];
  Object.assign(target, content);
}
