// How a child is bound by its leader: the leader's live extensions judge its calls and edit its
// requests, seeing the child's folder, model and run. Loading them again would give them fresh state.
import { randomUUID } from "node:crypto";
import { contentText } from "@earendil-works/pi-ai";
import {
  createBashToolDefinition,
  type ExtensionContext,
  type ExtensionRunner,
  type ToolCallEvent,
  type ToolCallEventResult,
  type ToolDefinition,
  type ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { type AgentFor, agentFor, CHILD } from "./internals.ts";
import { type OnShell, watchingShell } from "./shells.ts";

const ALWAYS_OFFERED = ["read", "grep", "find", "ls"];
/** On a tool's `ctx`, the `bash` that a wrapper has to run, so that the command keeps its mark. */
export const MARKED_BASH = Symbol.for("piplug.bash");

/** What one child is held to, on top of all that binds the leader. */
export interface Rules {
  /** Null for all that the leader has. */
  tools: string[] | null;
  /** Runs the hooks that are on for this child, whatever they are for the leader. */
  runHooks(event: ToolCallEvent | ToolResultEvent, ctx: ExtensionContext): Promise<object | undefined>;
}

/** The leader's extensions, acting for a child or for a call that no model made. */
export class Binding {
  readonly runner: ExtensionRunner;
  private readonly leader: AgentFor<"gating">;

  /** `changes` replace parts of the `ctx` that the extensions get. */
  constructor(
    ctx: ExtensionContext,
    child: string | undefined,
    private readonly cwd: string,
    private readonly rules: Rules | undefined,
    changes: PropertyDescriptorMap,
  ) {
    this.leader = agentFor(ctx, "gating");
    const runner = this.leader.extensionRunner;
    const createContext = (): ExtensionContext =>
      Object.create(runner.createContext(), { ...changes, [CHILD]: { value: child }, cwd: { value: cwd } });
    this.runner = Object.create(runner, { createContext: { value: createContext } });
  }

  async judge(event: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    const { leader, rules, runner } = this;
    const { toolName } = event;
    if (rules?.tools && !rules.tools.includes(toolName)) {
      return {
        block: true,
        reason: `You may not use ${toolName}. Your tools are: ${rules.tools.join(", ") || "none"}.`,
      };
    }
    // An extension may hold the leader back by taking tools away, and that holds for its children too.
    const offered = [ALWAYS_OFFERED, leader.getActiveToolNames(), leader.getCallableToolNames()].some((names) =>
      names.includes(toolName),
    );
    if (!offered) return { block: true, reason: `${toolName} is switched off in the main session.` };
    const verdict = await runner.emitToolCall(event);
    return verdict?.block ? verdict : rules?.runHooks(event, runner.createContext());
  }

  /** Marked in its environment and reported, so that the host can find whatever it leaves running. */
  bash(mark: string, onShell: OnShell): ToolDefinition {
    const settings = this.leader.settingsManager;
    const tool = createBashToolDefinition(this.cwd, {
      commandPrefix: settings.getShellCommandPrefix(),
      shellPath: settings.getShellPath(),
      spawnHook: (command) => ({ ...command, env: { ...command.env, PIPLUG_CHILD: mark } }),
    }) as unknown as ToolDefinition;
    return { ...tool, execute: (...args) => watchingShell(onShell, () => tool.execute(...args)) };
  }

  /** Puts a call to the gates, and returns why it is refused. With a `mark`, a `bash` call that passes is run. */
  async call(toolName: string, input: object, mark: string | null, signal: AbortSignal, onShell: OnShell) {
    const { runner } = this;
    const [toolCallId, source] = [randomUUID(), mark ? "shell" : "refusal"];
    const event = { type: "tool_call", toolName, toolCallId, input, source } as ToolCallEvent;
    // A gate that let the call pass may be waiting to hear that it is over.
    const end = (outcome: { result: unknown; isError: boolean; durationMs?: number }) =>
      runner.emit({ type: "tool_execution_end", toolName, toolCallId, ...outcome });
    const verdict = await this.judge(event);
    if (verdict?.block && mark) await end({ result: { content: [] }, isError: true });
    if (verdict?.block) return { refusal: verdict.reason ?? "An extension refused it." };
    if (!mark) return {};
    const ctx = runner.createToolContext(event.toolCallId, signal);
    const marked = this.bash(mark, onShell);
    Reflect.set(ctx, MARKED_BASH, marked);
    const bash = runner.getToolDefinition("bash") ?? marked;
    const began = performance.now();
    const ran = await bash.execute(event.toolCallId, event.input, signal, undefined, ctx).catch((error: Error) => {
      return { content: [{ type: "text" as const, text: error.message }], details: undefined, isError: true };
    });
    const result = {
      ...event,
      type: "tool_result",
      content: ran.content,
      details: ran.details,
      isError: ran.isError === true,
    };
    const durationMs = performance.now() - began;
    const { content = ran.content } = (await runner.emitToolResult(result as ToolResultEvent)) ?? {};
    await end({ result: { content }, isError: result.isError, durationMs });
    return { ok: !result.isError, output: contentText(content) };
  }
}
