// One completion outside the conversation, sent the way Pi sends its own.
import { randomUUID } from "node:crypto";
import {
  type AssistantMessage,
  cleanupSessionResources,
  type ImageContent,
  type Model,
  normalizeContext,
  retryAssistantCall,
  type TextContent,
  type ThinkingLevel,
} from "@earendil-works/pi-ai";
import { resizeImage } from "@earendil-works/pi-coding-agent";
import type { Emit } from "../core/host.ts";
import type { ImageRef } from "../core/images.ts";
import type { Session } from "../core/session.ts";

export interface Question {
  plugin: string;
  model: { provider: string; id: string };
  system: string;
  content: (TextContent | ImageContent | ImageRef)[];
  thinking: ThinkingLevel | "off";
  maxTokens: number | null;
  stream: boolean;
}

export async function ask(session: Session, question: Question, signal: AbortSignal, emit: Emit): Promise<AssistantMessage> {
  const { agent, settingsManager } = session.agent;
  const { provider, id } = question.model;
  const model = session.ctx.modelRegistry.find(provider, id);
  if (!model) throw new Error(`Pi has no model called ${provider}/${id}.`);
  const content = await Promise.all(question.content.map((part) => (part.type === "text" ? part : fit(session, model, part))));
  const context = normalizeContext({ systemPrompt: question.system, messages: [{ role: "user", content, timestamp: Date.now() }] });
  const options = {
    signal,
    // Under the session's own id, this would take over its cache warming and its provider-side thread.
    sessionId: randomUUID(),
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
      if (!question.stream || event.type !== "text_delta") continue;
      streamed = true;
      emit(event.delta);
    }
    const reply = await stream.result();
    const record = { kind: question.plugin, provider: reply.provider, model: reply.model, usage: reply.usage };
    if (reply.usage.totalTokens && !session.ended) session.pi.appendUsage(record);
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
async function fit(session: Session, model: Model<any>, part: ImageContent | ImageRef): Promise<ImageContent> {
  if (session.agent.settingsManager.getBlockImages()) throw new Error("Pi's setting images.blockImages keeps images from every model.");
  if (!model.input.includes("image")) throw new Error(`${model.provider}/${model.id} cannot see images.`);
  const image = part.type === "image" ? part : session.hooks.images.find(part.id);
  const fitted = await resizeImage(Buffer.from(image.data, "base64"), image.mimeType, model.inputLimits?.images?.resize);
  if (!fitted) throw new Error("The image is damaged, or too large to scale down.");
  return { type: "image", data: fitted.data, mimeType: fitted.mimeType };
}
