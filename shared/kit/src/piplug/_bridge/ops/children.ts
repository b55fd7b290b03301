// The operations on child agents, and on calls that a plugin makes for a model.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { without } from "../core/hooks.ts";
import type { Parts } from "../core/session.ts";
import type { Args, Emit, Handlers } from "../core/wire.ts";
import { Binding } from "../pi/binding.ts";
import { Child } from "../pi/child.ts";
import type { Following } from "../pi/following.ts";
import type { Message } from "../protocol.gen.ts";
import { bookUsage } from "./models.ts";

interface Open {
  child: Child;
  /** Keys of hooks that are on for it, whatever they are for the leader. */
  hooks: string[];
  closing: AbortController;
}

export class Children {
  private readonly all = new Map<string, Open>();

  constructor(
    private readonly parts: Pick<Parts, "pi" | "ctx" | "ended" | "notices" | "dialogs" | "hooks" | "connection">,
    private readonly following: Pick<Following, "addChild">,
  ) {}

  get messages(): Message[][] {
    return [...this.all.values()].map(({ child }) => child.messages);
  }

  /** As much of a `ctx` as it takes to read and edit the child's context. */
  contextOf(id: string): Parts["ctx"] {
    return { sessionManager: this.find(id).child.sessionManager } as Parts["ctx"];
  }

  /** No child may outlive the host that holds its state, or its leader. */
  closeAll(): void {
    for (const id of [...this.all.keys()]) void this.close(id);
  }

  handlers() {
    return {
      spawn: (plan, cancelled) => this.spawn(plan, cancelled),
      promptChild: ({ id, text, images, maxTurns, maxCost }, signal) =>
        this.find(id).child.prompt(text, images, { turns: maxTurns ?? Infinity, cost: maxCost ?? Infinity }, signal),
      steerChild: ({ id, text, deliverAs }) => this.find(id).child.steer(text, deliverAs),
      abortChild: ({ id }) => this.find(id).child.abort(),
      watchChild: (args, cancelled, emit) => this.watch(args, cancelled, emit),
      closeChild: ({ id }) => this.close(id),
      gatedCall: ({ child, tool, input, cwd, mark }, signal) =>
        this.binding(child, cwd, signal).call(tool, input, mark, signal, (pid) => mark && this.reportShell(mark, pid)),
    } satisfies Partial<Handlers>;
  }

  /** The gates on a call that a plugin makes for this child, or for the leader. */
  binding(child: string | null, cwd: string, signal: AbortSignal): Binding {
    const rules = child ? this.find(child).child.rules : undefined;
    return new Binding(this.parts.ctx, child ?? undefined, cwd, rules, { signal: { value: signal } });
  }

  reportShell(mark: string, pid: number): void {
    const { connection } = this.parts;
    const reported = connection.connect().then((host) => connection.request(host, "shell", { mark, pid }, {}));
    reported.catch(() => {}); // a host that has ended has nothing left to clean up with
  }

  private find(id: string): Open {
    const open = this.all.get(id);
    if (!open) throw new Error("The child session is closed.");
    return open;
  }

  private async spawn(plan: Args<"spawn">, cancelled: AbortSignal) {
    const { parts } = this;
    const { ctx } = parts;
    const above = plan.parent ? this.find(plan.parent) : undefined;
    const model = plan.model ? ctx.modelRegistry.find(plan.model.provider, plan.model.id) : undefined;
    if (plan.model && !model) throw new Error(`Pi has no model called ${plan.model.provider}/${plan.model.id}.`);
    const hooks = [...new Set([...(above?.hooks ?? []), ...plan.hooks])];
    const closing = new AbortController();
    const child = await Child.start(ctx, {
      ...plan,
      parent: above?.child,
      model,
      rules: {
        tools: plan.tools ?? above?.child.rules.tools ?? null,
        runHooks: (...args) => parts.hooks.runAlso(hooks, ...args),
      },
      ui: ctx.hasUI ? this.labelledUI(plan.name, closing.signal) : ctx.ui,
      onShell: (pid) => this.reportShell(plan.id, pid),
      onUsage: (spent) => bookUsage(parts, { ...spent, kind: plan.plugin, note: plan.name }),
    });
    this.following.addChild(plan.id, child.agent, closing.signal);
    this.all.set(plan.id, { child, hooks, closing });
    if (cancelled.aborted || parts.ended.aborted) await this.close(plan.id);
    return child.describe();
  }

  /** Dialogs wait their turn in the leader's queue, say who asks, and close with the child. */
  private labelledUI(name: string, closed: AbortSignal): ExtensionUIContext {
    const { ctx, dialogs, notices } = this.parts;
    const { ui } = ctx;
    const label = (text: string) => `[${name}] ${text}`;
    const inTurn = <T>(options: { signal?: AbortSignal } | undefined, show: (options: object) => Promise<T>) =>
      dialogs.inTurn(AbortSignal.any([closed, options?.signal ?? closed]), (own) => show({ ...options, ...own }));
    return {
      ...ui,
      select: (title, choices, options) => inTurn(options, (all) => ui.select(label(title), choices, all)),
      confirm: async (title, message, options) =>
        (await inTurn(options, (all) => ui.confirm(label(title), message, all))) ?? false,
      input: (title, placeholder, options) => inTurn(options, (all) => ui.input(label(title), placeholder, all)),
      editor: (title, text) => inTurn(undefined, () => ui.editor(label(title), text)),
      custom: (factory, options) => inTurn(undefined, () => ui.custom(factory, options)) as never,
      notify: (text, level) => notices.tell(label(text), level ?? "info"),
    };
  }

  /** Sends the events named in `omit`, less the paths listed for each, until the child closes. */
  private watch({ id, omit }: Args<"watchChild">, cancelled: AbortSignal, emit: Emit<"watchChild">): Promise<void> {
    const { child, closing } = this.find(id);
    const stop = child.watch((event) => omit[event.type] && emit(without(event, omit[event.type])));
    return new Promise<void>((resolve) => {
      for (const signal of [cancelled, closing.signal]) signal.addEventListener("abort", () => resolve());
    }).finally(stop);
  }

  /** Returns whether it may have left processes behind. */
  private async close(id: string): Promise<boolean> {
    const open = this.all.get(id);
    if (!open) return true;
    this.all.delete(id);
    await open.child.close(() => open.closing.abort());
    return open.child.ranShell;
  }
}
