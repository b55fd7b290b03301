// The operations on the conversation and its run.
import type { Parts } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";
import { Conversation } from "../pi/conversation.ts";
import { history, prompts } from "./history.ts";

const tail = <T>(items: T[], last: number | null) =>
  last === null ? items : items.slice(Math.max(0, items.length - last));

export function conversationHandlers({ pi, ctx, runs }: Pick<Parts, "pi" | "ctx" | "runs">) {
  const conversation = new Conversation(ctx, runs);
  return {
    send: ({ content, deliverAs }) => conversation.send(content, { deliverAs }),
    addMessage: ({ message, triggerTurn, deliverAs }) => conversation.addMessage(message, { triggerTurn, deliverAs }),
    resume: () => conversation.resume(),
    forget: ({ ids }) => conversation.forget(ids),
    compact: ({ instructions }) => conversation.compact(instructions ?? undefined),
    context: ({ last }) => {
      const { entries } = ctx.sessionManager.buildSessionProjection();
      const all = entries.flatMap(({ sourceEntry, messages }) =>
        messages.map((message) => ({ id: sourceEntry.id, message })),
      );
      return tail(
        all.filter(({ message }) => message.role !== "system"),
        last,
      );
    },
    history: (selection) => history(ctx.sessionManager.getBranch(), selection),
    prompts: (selection) => prompts(ctx.sessionManager, selection),
    appendEntry: ({ kind, data }) => void pi.appendEntry(kind, data),
    entries: ({ kind, last }) => {
      const branch = ctx.sessionManager.getBranch();
      return tail(
        branch.flatMap((entry) => (entry.type === "custom" && entry.customType === kind ? [entry.data] : [])),
        last,
      );
    },
    contextUsage: () => ctx.getContextUsage(),
    systemPrompt: () => ctx.getSystemPrompt(),
    name: () => pi.getSessionName(),
    setName: ({ name }) => pi.setSessionName(name),
    isIdle: () => ctx.isIdle(),
    waitUntilIdle: () => runs.finish().then(() => conversation.waitForIdle()),
    abort: () => ctx.abort(),
    quit: () => ctx.shutdown(),
  } satisfies Partial<Handlers>;
}
