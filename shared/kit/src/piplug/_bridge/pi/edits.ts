// Edits of the model's context. Pi stores each as an entry, and the latest for a message counts.
import { isDeepStrictEqual } from "node:util";
import {
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { agentFor, type Message } from "./internals.ts";

type Replacement = Extract<SessionEntry, { type: "context_edit" }>["replacement"];
type Content = NonNullable<Replacement>["content"];

const EDITABLE = ["user", "assistant", "toolResult", "custom"];

function stored(ctx: ExtensionContext, id: string): Message & { content: Content } {
  const entry = ctx.sessionManager.getEntry(id);
  if (!entry) throw new Error(`This session has no entry ${id}.`);
  const [message] = sessionEntryToContextMessages(entry);
  if (!EDITABLE.includes(message?.role))
    throw new Error(`Entry ${id} cannot be edited: it is no prompt, reply, tool result or extension's message.`);
  return message as Message & { content: Content };
}

/** The entries that hold a tool's result whose call is missing. Providers refuse those. */
function resultsWithoutCall(messages: [id: string, message: Message][]): string[] {
  const calls = new Set<string>();
  return messages.flatMap(([id, message]) => {
    if (message.role === "assistant") for (const it of message.content) if (it.type === "toolCall") calls.add(it.id);
    return message.role === "toolResult" && !calls.has(message.toolCallId) ? [id] : [];
  });
}

/** All of them or, if one is wrong, none. */
export function editContext(ctx: ExtensionContext, changes: Record<string, unknown[] | string | null>): void {
  const agent = agentFor(ctx, "forgetting");
  const { entries } = ctx.sessionManager.buildSessionProjection();
  const inContext = new Set(entries.map(({ sourceEntry }) => sourceEntry.id));
  const edited = new Map<string, Message[]>();
  for (const [id, content] of Object.entries(changes)) {
    const message = stored(ctx, id);
    if (!inContext.has(id))
      throw new Error(`Entry ${id} is not in the context: it is compacted, or on another branch.`);
    const parts = Array.isArray(content) ? (content as { type: string }[]) : [];
    const misfit = parts.find(({ type }) => type !== "text" && (type === "image") === (message.role === "assistant"));
    if (misfit)
      throw new Error(`Entry ${id} has the role ${message.role}, and cannot hold a part of type ${misfit.type}.`);
    edited.set(id, content === null ? [] : [{ ...message, content: parts } as Message]);
  }
  const context = (changed?: typeof edited) =>
    entries.flatMap(({ sourceEntry: { id }, messages }) =>
      (changed?.get(id) ?? messages).map((message): [string, Message] => [id, message]),
    );
  const known = new Set(resultsWithoutCall(context()));
  const stranded = resultsWithoutCall(context(edited)).filter((id) => !known.has(id));
  if (stranded.length)
    throw new Error(
      `That leaves tool results without their calls: ${stranded.join(", ")}. Drop or keep both together.`,
    );
  // Pi builds the branch anew to check each edit, which would make a batch take seconds in a long session.
  const { sessionManager } = agent;
  const branch = sessionManager.getBranch();
  sessionManager.getBranch = () => branch;
  try {
    for (const [id, content] of Object.entries(changes))
      sessionManager.appendContextEdit(id, content === null ? null : { content: content as Content });
  } finally {
    Reflect.deleteProperty(sessionManager, "getBranch");
  }
  agent.refreshContext();
}

/** In mid-run, Pi's own way would hold it back until after the next reply. */
export function appendHidden(ctx: ExtensionContext, customType: string, text: string): void {
  const agent = agentFor(ctx, "following");
  agent.sessionManager.appendCustomMessageEntry(customType, text, false);
  agent.refreshContext();
}

/** The agent's model, and the tokens of its window that Pi keeps free by compacting. */
export function requestSettings(ctx: ExtensionContext) {
  const { model, settingsManager } = agentFor(ctx, "following");
  const { enabled, reserveTokens } = settingsManager.getCompactionSettings(model);
  return { model, reserve: enabled ? reserveTokens : 0 };
}

/** What is now sent in another form than it was stored in. */
export function contextEdits(ctx: ExtensionContext): Record<string, "dropped" | "replaced"> {
  const entries = ctx.sessionManager.buildContextEntries();
  const latest = new Map(entries.flatMap((it) => (it.type === "context_edit" ? [[it.targetId, it.replacement]] : [])));
  const edits: ReturnType<typeof contextEdits> = {};
  for (const { id } of entries) {
    const replacement = latest.get(id);
    if (replacement === undefined) continue;
    const { content } = stored(ctx, id);
    // An empty message was only there to start a run.
    if (content.length && !isDeepStrictEqual(replacement?.content, content))
      edits[id] = replacement ? "replaced" : "dropped";
  }
  return edits;
}

/** Pi cannot remove an edit, so a later one repeats the stored content. */
export function restoreContext(ctx: ExtensionContext, ids: string[]): void {
  const edits = contextEdits(ctx);
  const originals = ids.map((id) => [id, stored(ctx, id).content] as const);
  editContext(ctx, Object.fromEntries(originals.filter(([id]) => id in edits)));
}
