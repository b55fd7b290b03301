// A reply that a Python generator yields, as one of Pi's streams.
import {
  type Api,
  type AssistantMessage,
  type AssistantMessageEventStream,
  calculateCost,
  createAssistantMessageEventStream,
  getCurrentSystemPrompt,
  getCurrentTools,
  type Message,
  type Model,
  type SimpleStreamOptions,
  type ToolCall,
  type TranscriptContext,
  type Usage,
} from "@earendil-works/pi-ai";
import { messageOf } from "../core/host.ts";
import { wholeUsage } from "./models.ts";

export type Piece =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string; signature: string | null }
  | { type: "usage"; usage: Usage }
  | { type: "truncated" }
  | ToolCall;

/** Sends the request to Python, and resolves when the generator has ended. */
export type Generate = (request: Record<string, unknown>, onPieces: (pieces: Piece[]) => void) => Promise<void>;

export function streamReply(
  model: Model<Api>,
  context: TranscriptContext,
  options: SimpleStreamOptions,
  generate: Generate,
): AssistantMessageEventStream {
  const reply = new Reply(model);
  const run = async () => {
    const request = {
      model: model.id,
      system: getCurrentSystemPrompt(context.messages) ?? "",
      messages: sendable(context.messages, model),
      tools: getCurrentTools(context.messages).map(({ name, description, parameters }) => ({
        name,
        description,
        parameters,
      })),
      thinking: options.reasoning ?? "off",
      maxTokens: options.maxTokens ?? model.maxTokens,
      temperature: options.temperature,
      sessionId: options.sessionId,
    };
    const replaced = (await options.onPayload?.(request, model)) as typeof request | undefined;
    await options.onResponse?.({ status: 200, headers: {} }, model);
    reply.begin();
    await generate(replaced ?? request, (pieces) => {
      for (const piece of pieces) reply.add(piece);
    });
    reply.finish();
  };
  run().catch((error) => reply.fail(options.signal?.aborted ? "aborted" : "error", messageOf(error)));
  return reply.stream;
}

/** What Pi's own providers do to a transcript before they send it. Pi does not export that. */
function sendable(messages: readonly Message[], model: Model<Api>): Message[] {
  const sent: Message[] = [];
  let open: ToolCall[] = [];
  const closeCalls = () => {
    for (const { id: toolCallId, name: toolName } of open) {
      const content = [{ type: "text" as const, text: "The call has no result." }];
      sent.push({ role: "toolResult", toolCallId, toolName, content, isError: true, timestamp: 0 });
    }
    open = [];
  };
  for (const message of messages) {
    if (message.role === "system") continue;
    if (message.role === "toolResult") {
      if (!open.some(({ id }) => id === message.toolCallId)) continue;
      open = open.filter(({ id }) => id !== message.toolCallId);
    } else closeCalls();
    if (message.role !== "assistant") {
      const blind = !model.input.includes("image") && typeof message.content !== "string" && message.content;
      const unseen = { type: "text" as const, text: "(An image, which this model cannot see.)" };
      sent.push(blind ? { ...message, content: blind.map((it) => (it.type === "image" ? unseen : it)) } : message);
    } else if (message.stopReason !== "error" && message.stopReason !== "aborted") {
      // Reasoning and its signatures mean something only to the model that wrote them.
      const isOwn = message.provider === model.provider && message.model === model.id;
      sent.push(isOwn ? message : { ...message, content: message.content.filter((it) => it.type !== "thinking") });
      open = message.content.filter((it) => it.type === "toolCall");
    }
  }
  closeCalls();
  return sent;
}

class Reply {
  readonly stream = createAssistantMessageEventStream();
  private readonly partial: AssistantMessage;
  /** The text or thinking that is still growing. */
  private open?: Exclude<AssistantMessage["content"][number], ToolCall>;
  private truncated = false;

  constructor(private readonly model: Model<Api>) {
    const usage = wholeUsage({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: { total: 0 } } as Usage);
    const { api, provider, id } = model;
    const [stopReason, timestamp] = ["pending" as const, Date.now()];
    this.partial = { role: "assistant", content: [], api, provider, model: id, usage, stopReason, timestamp };
  }

  private get place() {
    return { contentIndex: this.partial.content.length - 1, partial: this.partial };
  }

  begin(): void {
    this.stream.push({ type: "start", partial: this.partial });
  }

  add(piece: Piece): void {
    if (piece.type === "truncated") this.truncated = true;
    else if (piece.type === "usage") this.count(piece.usage);
    else if (piece.type === "toolCall") this.call(piece);
    else this.extend(piece);
  }

  finish(): void {
    this.closeBlock();
    const calls = this.partial.content.some((it) => it.type === "toolCall");
    const reason = this.truncated ? "length" : calls ? "toolUse" : "stop";
    this.partial.stopReason = reason;
    this.stream.push({ type: "done", reason, message: this.partial });
    this.stream.end();
  }

  fail(reason: "aborted" | "error", cause: string): void {
    const errorMessage = reason === "aborted" ? "Request was aborted" : cause;
    this.stream.push({
      type: "error",
      reason,
      error: Object.assign(this.partial, { stopReason: reason, errorMessage }),
    });
    this.stream.end();
  }

  private count(given: Usage): void {
    const usage = wholeUsage(given);
    this.partial.usage = usage.cost.total ? usage : { ...usage, cost: calculateCost(this.model, usage) };
  }

  private call(toolCall: ToolCall): void {
    this.closeBlock();
    this.partial.content.push(toolCall);
    this.stream.push({ type: "toolcall_start", ...this.place });
    this.stream.push({ type: "toolcall_delta", delta: JSON.stringify(toolCall.arguments), ...this.place });
    this.stream.push({ type: "toolcall_end", toolCall, ...this.place });
  }

  private extend(piece: Extract<Piece, { text: string }>): void {
    if (this.open?.type !== piece.type) this.closeBlock();
    if (!this.open) {
      this.open = piece.type === "text" ? { type: "text", text: "" } : { type: "thinking", thinking: "" };
      this.partial.content.push(this.open);
      this.stream.push({ type: `${piece.type}_start`, ...this.place });
    }
    if (this.open.type === "text") this.open.text += piece.text;
    else this.open.thinking += piece.text;
    this.stream.push({ type: `${piece.type}_delta`, delta: piece.text, ...this.place });
    if (piece.type === "text" || !piece.signature) return;
    Object.assign(this.open, { thinkingSignature: piece.signature });
    this.closeBlock();
  }

  private closeBlock(): void {
    const { open } = this;
    if (open?.type === "text") this.stream.push({ type: "text_end", content: open.text, ...this.place });
    else if (open) this.stream.push({ type: "thinking_end", content: open.thinking, ...this.place });
    this.open = undefined;
  }
}
