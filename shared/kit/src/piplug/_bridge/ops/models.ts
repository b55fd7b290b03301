// The operations on models.
import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { describe } from "../core/hooks.ts";
import type { Parts } from "../core/session.ts";
import type { Args, Handlers } from "../core/wire.ts";
import { ask, imagesBlocked, thinkingLevels } from "../pi/models.ts";
import type { Images } from "./images.ts";

/** With the fields that Pi adds up and a plugin need not give. */
export function wholeUsage({ cost, ...tokens }: Usage): Usage {
  const totalTokens = tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite;
  return { ...tokens, totalTokens, cost: Object.assign({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, cost) };
}

/** Adds to the session's cost. A Pi that cannot has said so at the start. */
export function bookUsage(
  { pi, ended }: Pick<Parts, "pi" | "ended">,
  record: Parameters<ExtensionAPI["appendUsage"]>[0],
): void {
  if ((record.usage.totalTokens || record.usage.cost.total) && !ended.aborted) pi.appendUsage?.(record);
}

export function modelHandlers(parts: Pick<Parts, "pi" | "ctx" | "ended" | "connection">, images: Pick<Images, "find">) {
  const { pi, ctx } = parts;
  const onDemand = (part: Args<"ask">["content"][number]) =>
    part.type === "text" ? part : () => (part.type === "image" ? part : images.find(part.id));
  return {
    ask: ({ plugin, content, stream, ...question }, signal, emit) =>
      parts.connection.offTheClock(
        plugin,
        ask(ctx, {
          ...question,
          content: content.map(onDemand),
          signal,
          onText: stream ? emit : undefined,
          onReply: ({ provider, model, usage }) => bookUsage(parts, { kind: plugin, provider, model, usage }),
        }),
      ),
    addUsage: ({ plugin, model: { provider, id }, usage, note }) =>
      bookUsage(parts, { kind: plugin, provider, model: id, usage: wholeUsage(usage), note: note ?? undefined }),
    scopedModels: () => ctx.scopedModels.map((it) => ({ model: describe(it.model), thinking: it.thinkingLevel })),
    imagesBlocked: () => imagesBlocked(ctx),
    model: () => ctx.model && describe(ctx.model),
    models: () => ctx.modelRegistry.getAvailable().map(describe),
    setModel: ({ provider, id }) => {
      const model = ctx.modelRegistry.find(provider, id);
      return model !== undefined && pi.setModel(model);
    },
    thinking: () => pi.getThinkingLevel(),
    thinkingLevels: () => thinkingLevels(ctx),
    setThinking: ({ level }) => {
      pi.setThinkingLevel(level);
      return pi.getThinkingLevel();
    },
  } satisfies Partial<Handlers>;
}
