// Pi's own tools made anew, and calls of a tool that no model made. Loaded only for plugins that use either.
import { validateToolArguments } from "@earendil-works/pi-ai";
import type {
  AgentToolResult,
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolDefinition,
  ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import * as sdk from "@earendil-works/pi-coding-agent";
import type { Binding } from "./binding.ts";
import { agentFor } from "./internals.ts";

export type Result = AgentToolResult<unknown>;
export type Execution = Parameters<ToolDefinition["execute"]>;
/** A plugin's part in a call: its own tool, or its wrapper around one of Pi's. */
export type Step = { plugin: string; interruptible: boolean; wraps?: boolean };
/** Runs the first of `steps`, the outermost. Pi's own tool comes after the last wrapper. */
export type RunTool = (steps: Step[], name: string, execution: Execution) => Promise<Result>;

/** Among the annotations of a wrapped tool, the plugins that wrap it. */
export const WRAPPERS = "piplugWrappers";

export const failed = (text: string): Result => ({ content: [{ type: "text", text }], details: {}, isError: true });

/** As Pi makes it from the user's settings. `operations` take the place of this computer's files and shell. */
export function builtinTool(ctx: ExtensionContext, name: string, operations?: object): ToolDefinition {
  const settings = agentFor(ctx, "wrapping").settingsManager;
  const makers = {
    read: sdk.createReadToolDefinition,
    write: sdk.createWriteToolDefinition,
    edit: sdk.createEditToolDefinition,
    bash: sdk.createBashToolDefinition,
    powershell: sdk.createPowerShellToolDefinition,
    grep: sdk.createGrepToolDefinition,
    find: sdk.createFindToolDefinition,
    ls: sdk.createLsToolDefinition,
  };
  const shell = { commandPrefix: settings.getShellCommandPrefix(), shellPath: settings.getShellPath() };
  const options = { operations, autoResizeImages: settings.getImageAutoResize(), ...(name === "bash" && shell) };
  return Reflect.get(makers, name)(ctx.cwd, options);
}

/** Everything but `execute` stays Pi's: the schema, the prompt's lines and the renderers. Returns what was left out. */
export function wrapBuiltins(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  wrappers: (Step & { name: string })[],
  ownTools: Map<string, { plugin: string }>,
  run: RunTool,
): string[] {
  return [...Map.groupBy(wrappers, (it) => it.name)].flatMap(([name, group]) => {
    const found = pi.getAllTools().find((it) => it.name === name);
    const isPis = found?.sourceInfo.source === "builtin" || WRAPPERS in (found?.annotations ?? {});
    const owner = ownTools.get(name)?.plugin ?? (isPis ? undefined : found?.sourceInfo.path);
    const plugins = group.map((it) => it.plugin).join(", ");
    if (owner) return `The tool ${name} belongs to ${owner}, so the wrapper from ${plugins} is left out.`;
    const tool = builtinTool(ctx, name);
    const steps = group.map((it) => ({ ...it, wraps: true }));
    const annotations = { ...tool.annotations, [WRAPPERS]: plugins };
    pi.registerTool({ ...tool, annotations, execute: (...execution) => run(steps, name, execution) });
    return [];
  });
}

/** Pi wants these answers at once, so a plugin states them beforehand. */
export function callbacks({
  reaches,
  hides,
  redirects,
}: {
  reaches?: "all" | string[];
  hides?: string[];
  redirects?: Record<string, string>;
}): Pick<ToolDefinition, "reachesTools" | "prepareLoadout" | "directCallError"> {
  return {
    reachesTools: reaches && (() => reaches),
    prepareLoadout: hides && (() => ({ hiddenDeclarations: hides })),
    directCallError: redirects && ((name) => new Map(Object.entries(redirects)).get(name)),
  };
}

/** Throws if the arguments do not fit the tool's schema. */
export function checkedInput(tool: ToolDefinition, given: object): Record<string, unknown> {
  const prepared = tool.prepareArguments?.(given) ?? given;
  return validateToolArguments(tool, { type: "toolCall", id: "", name: tool.name, arguments: prepared as never });
}

/** Pi's `executeTool` needs a reply of the model's to belong to. This takes the same steps without one. */
export async function callOutsideReply(
  ctx: ExtensionContext,
  binding: Binding,
  toolCallId: string,
  toolName: string,
  given: object,
  signal: AbortSignal,
): Promise<Result> {
  const { runner } = binding;
  const tool = agentFor(ctx, "calling").getToolDefinition(toolName) as ToolDefinition;
  const call = { toolName, toolCallId, source: "call_tool" };
  let durationMs: number | undefined; // as in Pi, a call that never ran has none
  const run = async (): Promise<Result> => {
    const event = { type: "tool_call", ...call, input: checkedInput(tool, given) } as ToolCallEvent;
    const verdict = await binding.judge(event);
    if (verdict?.block) return failed(verdict.reason ?? "An extension refused it.");
    signal.throwIfAborted();
    const began = performance.now();
    const ran = await tool
      .execute(call.toolCallId, event.input, signal, undefined, runner.createToolContext(call.toolCallId, signal))
      .catch((error: Error) => failed(error.message));
    durationMs = performance.now() - began;
    const result = { ...event, ...ran, type: "tool_result", isError: ran.isError === true };
    return { ...ran, ...(await runner.emitToolResult(result as ToolResultEvent)) } as Result;
  };
  await runner.emit({ type: "tool_execution_start", ...call, args: given });
  const result = await run().catch((error: Error) => failed(error.message));
  await runner.emit({ type: "tool_execution_end", ...call, result, isError: result.isError === true, durationMs });
  return result;
}

/** Names of the tools that another tool may call. */
export const callableTools = (ctx: ExtensionContext) => agentFor(ctx, "calling").getCallableToolNames();
