// How a child is bound by its leader: the leader's live extensions judge its calls and edit its
// requests, seeing the child's folder, model and run. Loading them again would give them fresh state.
import type { ExtensionContext, ExtensionRunner, ExtensionUIContext, ToolCallEvent, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { Session } from "../core/session.ts";

/** On a `ctx`, the id of the child that it stands for. */
export const CHILD = Symbol.for("piplug.child");
const ALWAYS_OFFERED = ["read", "grep", "find", "ls"];

/** The leader's extensions, with parts of their `ctx` replaced. */
export function runnerWith(session: Session, changes: PropertyDescriptorMap): ExtensionRunner {
  const runner = session.agent.extensionRunner;
  return Object.create(runner, { createContext: { value: (): ExtensionContext => Object.create(runner.createContext(), changes) } });
}

/** An extension may hold the leader back by taking tools away, and that holds for its children too. */
export function withdrawn(session: Session, { toolName }: ToolCallEvent): ToolCallEventResult | undefined {
  const leader = session.agent;
  const offered = [ALWAYS_OFFERED, leader.getActiveToolNames(), leader.getCallableToolNames()].some((names) => names.includes(toolName));
  return offered ? undefined : { block: true, reason: `${toolName} is switched off in the main session.` };
}

/** Dialogs wait their turn in the leader's queue, say who asks, and close with the child. */
export function labelledUI(session: Session, name: string, closed: AbortSignal): ExtensionUIContext {
  const { ui } = session.ctx;
  const label = (text: string) => `[${name}] ${text}`;
  const inTurn = <T>(options: { signal?: AbortSignal } | undefined, show: (options: object) => Promise<T>) =>
    session.services!.operations.inTurn(AbortSignal.any([closed, options?.signal ?? closed]), (own) => show({ ...options, ...own }));
  return {
    ...ui,
    select: (title, choices, options) => inTurn(options, (all) => ui.select(label(title), choices, all)),
    confirm: async (title, message, options) => (await inTurn(options, (all) => ui.confirm(label(title), message, all))) ?? false,
    input: (title, placeholder, options) => inTurn(options, (all) => ui.input(label(title), placeholder, all)),
    editor: (title, text) => inTurn(undefined, () => ui.editor(label(title), text)),
    custom: (factory, options) => inTurn(undefined, () => ui.custom(factory, options)) as any,
    notify: (text, level) => session.tell(label(text), level ?? "info"),
  };
}
