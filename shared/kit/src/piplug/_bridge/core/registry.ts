// Plugins' commands, tools and shortcuts. They are registered at session_start, when other
// extensions' names are known; on a clash the other extension keeps the name.
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isKeyRelease, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { attachedImages, withOneRefresh } from "../pi/internals.ts";
import type { RunTool } from "../pi/tools.ts";
import type { PluginEntry, ToolEntry } from "../protocol.gen.ts";
import type { Connection } from "./connection.ts";
import { HostError, messageOf, type OwnTool, shared } from "./host.ts";
import type { Dialogs, Notices, Runs } from "./notices.ts";

const COMPLETION_TIMEOUT = 3_000;
export const CANCELLED = "Cancelled.";
export const CONTAINED = "piplugContained";

const toolArguments = (): typeof import("../pi/arguments.ts") => require("../pi/arguments.ts");
export const piTools = (): typeof import("../pi/tools.ts") => require("../pi/tools.ts");

interface Uses {
  pi: ExtensionAPI;
  ctx: ExtensionContext;
  connection: Pick<Connection, "call">;
  notices: Notices;
  runs: Pick<Runs, "finish" | "moving">;
  dialogs: Pick<Dialogs, "asking" | "panes">;
  runTool: RunTool;
}

export class Registry {
  private readonly commands = new Map<string, { plugin: string; name: string }>();
  private readonly tools = new Map<string, OwnTool>();
  /** Pi's own tools that were on when the session started, and that no plugin has replaced. */
  private builtins?: Set<string>;
  private listening = false;

  constructor(private readonly uses: Uses) {}

  register(plugins: PluginEntry[]): void {
    const { pi, ctx, connection } = this.uses;
    this.registerCommands(plugins);
    withOneRefresh(ctx, () => this.registerTools(plugins));
    for (const { name: plugin, shortcuts } of plugins) {
      for (const { key, description } of shortcuts) {
        const handler = () => this.run(key, (signal) => connection.call("shortcut", { plugin, name: key }, { signal }));
        pi.registerShortcut(key as KeyId, { description, handler });
      }
    }
  }

  private registerCommands(plugins: PluginEntry[]): void {
    const { pi, connection, notices } = this.uses;
    const foreign = pi.getCommands().filter((it) => it.source === "extension" && !this.commands.has(it.name));
    const owners = new Map(foreign.map((it) => [it.name.replace(/:\d+$/, ""), it.sourceInfo.path]));
    for (const { name: plugin, commands } of plugins) {
      for (const { name, description, completes } of commands) {
        const typed = owners.has(name) ? `${plugin}:${name}` : name;
        if (typed !== name)
          notices.warnOnce(`/${name} belongs to ${owners.get(name)}. The one from ${plugin} is /${typed}.`);
        owners.set(typed, plugin);
        this.commands.set(typed, { plugin, name });
        const complete = (typed: string) =>
          connection.call("complete", { plugin, name, typed }, { timeout: COMPLETION_TIMEOUT }).catch(() => null);
        pi.registerCommand(typed, {
          description,
          handler: (args) => this.runCommand(typed, { plugin, name, args }, attachedImages(this.uses.ctx)),
          getArgumentCompletions: completes ? complete : undefined,
        });
      }
    }
    if (this.listening || !this.commands.size) return;
    this.listening = true;
    // Pi would send these to the model: a command followed by a line break or tab, and a command that
    // it renamed because another extension took the name later.
    pi.on("input", async ({ text, source, images = [] }) => {
      const typed = source === "extension" ? undefined : /^\/(\S+)/.exec(text)?.[1];
      const command = typed && this.commands.get(typed);
      if (!command) return { action: "continue" };
      await this.runCommand(typed, { ...command, args: text.slice(typed.length + 2) }, images);
      return { action: "handled" };
    });
  }

  private registerTools(plugins: PluginEntry[]): void {
    const { pi, ctx, notices, runTool } = this.uses;
    Object.assign(shared, { tools: this.tools, plugins });
    const builtins = pi.getAllTools().flatMap((it) => (it.sourceInfo.source === "builtin" ? it.name : []));
    this.builtins ??= new Set(pi.getActiveTools().filter((name) => builtins.includes(name)));
    const wrappers = plugins.flatMap((it) => (it.wrappers ?? []).filter(this.offered));
    for (const { name } of [...wrappers, ...plugins.flatMap((it) => it.tools)]) this.builtins.delete(name);
    const clashes = plugins.flatMap(({ name, tools }) => this.addTools(name, tools));
    if (wrappers.length) clashes.push(...piTools().wrapBuiltins(pi, ctx, wrappers, this.tools, runTool));
    for (const clash of clashes) notices.warnOnce(clash);
    for (const { name, conditions } of plugins.flatMap((it) => it.tools)) {
      const lost = conditions.needsBuiltin?.find((it) => !this.builtins?.has(it));
      const why = lost && pi.getActiveTools().includes(lost) ? "an extension has replaced or wrapped it" : "it is off";
      if (lost) notices.warnOnce(`The tool ${name} is not offered. It needs Pi's own ${lost}, and ${why}.`);
    }
  }

  private readonly offered = ({ conditions: { hasUi, needsFlag, needsBuiltin = [] } }: Pick<ToolEntry, "conditions">) =>
    (!hasUi || this.uses.ctx.hasUI) &&
    (!needsFlag || this.uses.pi.getFlag(needsFlag)) &&
    needsBuiltin.every((name) => this.builtins?.has(name));

  /** Returns what to say of those whose names are taken. */
  addTools(plugin: string, tools: ToolEntry[]): string[] {
    const { pi, runTool } = this.uses;
    if (tools.length && !this.tools.size)
      pi.on("before_provider_request", ({ payload }) => {
        if (Reflect.has(Object(payload), "input")) toolArguments().keepParametersOptional(payload, this.tools);
      });
    const foreign = tools.length ? pi.getAllTools().filter((it) => it.sourceInfo.source !== "builtin") : [];
    return tools.filter(this.offered).flatMap((tool) => {
      const { name, description, parameters, hasView, raw, options, loadout, interruptible } = tool;
      const owner = this.tools.get(name)?.plugin ?? foreign.find((it) => it.name === name)?.sourceInfo.path ?? plugin;
      if (owner !== plugin) return `The tool ${name} belongs to ${owner}, so the one from ${plugin} is left out.`;
      const meant = raw ? undefined : (given: unknown) => toolArguments().meantArguments(parameters, given);
      this.tools.set(name, { plugin, hasView, meant, label: options.label as string | undefined });
      pi.registerTool({
        ...{ name, label: name, description, parameters, ...options, ...(loadout && piTools().callbacks(loadout)) },
        prepareArguments: raw ? undefined : (given) => toolArguments().prepareArguments(name, parameters, given),
        execute: (...execution) => runTool([{ plugin, interruptible }], name, execution),
      });
      return [];
    });
  }

  private runCommand(typed: string, command: { plugin: string; name: string; args: string }, images: ImageContent[]) {
    const { connection } = this.uses;
    return this.run(`/${typed}`, (signal) => connection.call("command", { ...command, typed, images }, { signal }));
  }

  private async run(shown: string, call: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const { ctx, notices, dialogs, runs } = this.uses;
    const { hasUI, ui } = ctx;
    const cancelling = new AbortController();
    const stopListening = ui.onTerminalInput((data) => {
      if (matchesKey(data, "escape") && !isKeyRelease(data) && !dialogs.asking && !dialogs.panes) cancelling.abort();
      return undefined;
    });
    try {
      await call(cancelling.signal);
    } catch (error) {
      if (cancelling.signal.aborted) notices.tell(`${shown} was cancelled.`, "info");
      else if (!(error instanceof HostError && error.told && hasUI)) notices.fail(`${shown}: ${messageOf(error)}`);
    } finally {
      stopListening();
    }
    // Print mode would exit before a run that the command started, and a client would prompt a session that is gone.
    await (hasUI ? runs.moving : runs.finish());
  }
}
