// A bounded selection from the branch, for plugins that must stay cheap however long a session is.
import {
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { Args } from "../core/wire.ts";
import type { Entry, Message, Prompt } from "../protocol.gen.ts";

export function history(branch: SessionEntry[], wanted: Args<"history">): Entry[] {
  const { after, roles, first, last, clip, originals } = wanted;
  const edits = new Map(
    branch.flatMap((entry) => (entry.type === "context_edit" ? [[entry.targetId, entry.replacement] as const] : [])),
  );
  const all = branch.slice(branch.findIndex((entry) => entry.id === after) + 1).flatMap((entry) => {
    if (edits.get(entry.id) === null) return [];
    const messages = sessionEntryToContextMessages(entry).filter(
      (it) => it.role !== "system" && !("excludeFromContext" in it && it.excludeFromContext),
    );
    return messages.filter((it) => !roles || roles.includes(it.role)).map((message) => ({ id: entry.id, message }));
  });
  const chosen = all.filter((_, index) => index < first || index >= all.length - last);
  return chosen.map(({ id, message }) => {
    const {
      details: _,
      content,
      ...rest
    } = { ...message, ...(originals ? {} : edits.get(id)) } as {
      details?: unknown;
      content?: string | { type: string }[];
    };
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const kept = parts
      ?.filter((part) => part.type !== "thinking")
      .map((part) => (part.type === "image" ? { type: "text", text: "[image]" } : part));
    return { id, message: clipped({ ...rest, content: kept }, clip) as Message };
  });
}

/** Walks back from the leaf, so the last few cost the same in a session of any length. */
export function prompts(session: ExtensionContext["sessionManager"], { at, last, until, clip }: Args<"prompts">) {
  const found: Prompt[] = [];
  let entry = at === null ? session.getLeafEntry() : session.getEntry(at);
  if (at !== null && !entry) throw new Error(`This session has no entry ${at}.`);
  for (; entry && found.length !== last; entry = entry.parentId ? session.getEntry(entry.parentId) : undefined) {
    if (entry.type !== "message" || entry.message.role !== "user") continue;
    const [{ content }, time] = [entry.message, Date.parse(entry.timestamp) / 1000];
    if (until !== null && time > until) continue;
    const texts =
      typeof content === "string" ? [content] : content.flatMap((it) => (it.type === "text" ? [it.text] : []));
    found.push({
      id: entry.id,
      time,
      text: texts
        .join("\n")
        .slice(0, clip ?? undefined)
        .toWellFormed(),
    });
  }
  return found.reverse();
}

/** Keeps both ends of a long text: a command's error and a prompt's question tend to come last. */
function clipped(value: unknown, limit: number): unknown {
  if (typeof value === "string") {
    return value.length <= limit ? value : `${value.slice(0, limit / 2)}…${value.slice(1 - limit / 2)}`.toWellFormed();
  }
  if (Array.isArray(value)) return value.map((item) => clipped(item, limit));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, clipped(item, limit)]));
}
