// What the extension API lacks about models: above all one completion outside the conversation, sent as Pi sends its own.
import { randomUUID } from "node:crypto";
import {
  type Api,
  type AssistantMessage,
  cleanupSessionResources,
  type ImageContent,
  type Model,
  normalizeContext,
  retryAssistantCall,
  type TextContent,
  type ThinkingLevel,
} from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionContext, resizeImage } from "@earendil-works/pi-coding-agent";
import { agentFor, type Message } from "./internals.ts";

export interface Question {
  model: { provider: string; id: string };
  system: string;
  history: Message[];
  /** An image is looked up only once it is known that the model may have it. */
  content: (TextContent | (() => ImageContent))[];
  thinking: ThinkingLevel | "off";
  maxTokens: number | null;
  signal: AbortSignal;
  onText?: (text: string) => void;
  /** Called for every attempt, since one that fails may have been paid for. */
  onReply: (reply: AssistantMessage) => void;
}

const BLOCKED = "Pi's setting images.blockImages keeps images from every model.";

export const thinkingLevels = (ctx: ExtensionContext) => agentFor(ctx, "thinking").getAvailableThinkingLevels();

export const imagesBlocked = (ctx: ExtensionContext) => agentFor(ctx, "asking").settingsManager.getBlockImages();

export async function ask(ctx: ExtensionContext, question: Question): Promise<AssistantMessage> {
  const { agent, settingsManager } = agentFor(ctx, "asking");
  const { signal, onText } = question;
  const { provider, id } = question.model;
  const model = ctx.modelRegistry.find(provider, id);
  if (!model) throw new Error(`Pi has no model called ${provider}/${id}.`);
  const content = await Promise.all(
    question.content.map((part) => (typeof part === "function" ? fit(ctx, model, part) : part)),
  );
  // Messages that a plugin made have no time.
  const history = convertToLlm(question.history.map((message) => ({ ...message, timestamp: message.timestamp ?? 0 })));
  const hasImage = history.some(({ content }) => Array.isArray(content) && content.some((it) => it.type === "image"));
  if (hasImage && imagesBlocked(ctx)) throw new Error(BLOCKED);
  const context = normalizeContext({
    systemPrompt: question.system,
    messages: [...history, { role: "user", content, timestamp: Date.now() }],
  });
  const options = {
    signal,
    // Under the session's own id, this would take over its cache warming and its provider-side thread.
    sessionId: randomUUID(),
    // No later request extends this one, and writing a cache costs extra.
    cacheRetention: "none" as const,
    reasoning: model.reasoning && question.thinking !== "off" ? question.thinking : undefined,
    maxTokens: question.maxTokens ?? undefined,
    onPayload: agent.onPayload,
    onResponse: agent.onResponse,
    transport: agent.transport,
    thinkingBudgets: agent.thinkingBudgets,
  };
  // Text that Python has seen cannot be taken back, so a stream that breaks after it is not retried.
  let streamed = false;
  const attempt = async () => {
    signal.throwIfAborted();
    const stream = await agent.streamFunction(model, context, options);
    for await (const event of stream) {
      if (!onText || event.type !== "text_delta") continue;
      streamed = true;
      onText(event.delta);
    }
    const reply = await stream.result();
    question.onReply(reply);
    if (streamed && reply.stopReason === "error") throw new Error(`${provider}/${id} failed: ${reply.errorMessage}`);
    return reply;
  };
  try {
    return await retryAssistantCall(attempt, settingsManager.getRetrySettings(), signal);
  } finally {
    cleanupSessionResources(options.sessionId);
  }
}

/** Pi would put a placeholder where it cannot send an image, and the model would answer regardless. */
async function fit(ctx: ExtensionContext, model: Model<Api>, find: () => ImageContent): Promise<ImageContent> {
  if (imagesBlocked(ctx)) throw new Error(BLOCKED);
  if (!model.input.includes("image")) throw new Error(`${model.provider}/${model.id} cannot see images.`);
  const image = find();
  const fitted = await resizeImage(
    Buffer.from(image.data, "base64"),
    image.mimeType,
    model.inputLimits?.images?.resize,
  );
  if (!fitted) throw new Error("The image is damaged, or too large to scale down.");
  return { type: "image", data: fitted.data, mimeType: fitted.mimeType };
}
