// The operations on commands that a plugin runs for a model itself, or takes over from Pi's bash.
import { contentText } from "@earendil-works/pi-ai";
import type { ToolCallEvent, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";
import type { Binding } from "../pi/binding.ts";
import { BashCalls, invocation } from "../pi/commands.ts";

type BindingFor = (child: string | null, cwd: string, signal: AbortSignal) => Binding;

export function shellHandlers({ pi, ctx, ended }: Pick<Parts, "pi" | "ctx" | "ended">, bindingFor: BindingFor) {
  const calls = ctx.hasUI ? new BashCalls(pi, ended) : undefined;
  const toolName = "bash";
  return {
    permitShell: async ({ id: toolCallId, child, cwd, command }, signal) => {
      const binding = bindingFor(child, cwd, signal);
      const { runner } = binding;
      if (runner.getToolDefinition(toolName))
        return { refusal: "An extension has replaced bash, so commands may run only there. Use bash." };
      const event = { type: "tool_call", toolName, toolCallId, input: { command }, source: "shell" };
      let isAllowed = false;
      try {
        const verdict = await binding.judge(event as ToolCallEvent);
        if (verdict?.block) return { refusal: verdict.reason ?? "An extension refused it." };
        const allowed = event.input.command;
        const how = await invocation(ctx, runner.createToolContext(toolCallId, signal), allowed);
        signal.throwIfAborted();
        isAllowed = true;
        return { command: allowed, ...how };
      } finally {
        // A gate that let the call pass may be waiting to hear that it is over.
        const over = { toolName, toolCallId, result: { content: [] }, isError: true };
        if (!isAllowed) await runner.emit({ type: "tool_execution_end", ...over });
      }
    },
    shellResult: async ({ id: toolCallId, child, cwd, command, output, ok, milliseconds }, signal) => {
      const { runner } = bindingFor(child, cwd, signal);
      const call = { toolName, toolCallId, isError: !ok };
      const result = { type: "tool_result", ...call, input: { command }, source: "shell", details: undefined };
      const given = [{ type: "text" as const, text: output }];
      const { content = given } = (await runner.emitToolResult({ ...result, content: given } as ToolResultEvent)) ?? {};
      if (milliseconds !== null)
        await runner.emit({ type: "tool_execution_end", ...call, result: { content }, durationMs: milliseconds });
      return contentText(content);
    },
    runningShells: () => calls?.running() ?? [],
    releaseShell: ({ id, socket, note }) => calls?.release(id, socket, note) ?? false,
  } satisfies Partial<Handlers>;
}
