// What a child starts from, and how a fork's requests come to repeat its parent's byte for byte.
import { randomUUID } from "node:crypto";
import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import { type AgentSession, type SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { origins } from "./events.ts";
import { type AgentFor, forcedPrompt, type Message } from "./internals.ts";

type Parent = AgentFor<"children">;
/** A compaction as a message: the summary, with the messages that were kept after it. It replaces all before it. */
type Checkpoint = Extract<Message, { role: "compactionSummary" }> & { kept: Message[] };

const UNFINISHED =
  "This call belongs to the conversation that you were forked from, and is not yours to finish or repeat.";
const INTERRUPTED = "Interrupted: it is not known whether this call took effect.";

const isCheckpoint = (message: Message): message is Checkpoint =>
  message.role === "compactionSummary" && "kept" in message;

/** For a session that has just compacted. */
export function checkpoint(session: Pick<AgentSession, "sessionManager">): Checkpoint | undefined {
  const [summary, ...kept] = session.sessionManager
    .buildSessionProjection()
    .messages.filter((it) => it.role !== "system");
  return summary?.role === "compactionSummary" ? { ...summary, kept } : undefined;
}

/** Results for the calls that the last reply is still waiting on. */
function missingResults(messages: readonly Message[], text: string): Message[] {
  const at = messages.findLastIndex((message) => message.role !== "toolResult");
  const reply = messages[at];
  if (reply?.role !== "assistant" || reply.stopReason === "error" || reply.stopReason === "aborted") return [];
  const answered = new Set(messages.slice(at).map((message) => message.role === "toolResult" && message.toolCallId));
  return reply.content.flatMap((part): Message[] =>
    part.type === "toolCall" && !answered.has(part.id)
      ? [
          {
            role: "toolResult",
            toolCallId: part.id,
            toolName: part.name,
            content: [{ type: "text", text }],
            isError: false,
            timestamp: Date.now(),
          },
        ]
      : [],
  );
}

/**
 * The parent's branch, if any, and then `history`. Entries are shared, not copied. Messages alone would not do: Pi
 * reads from the entries that a reply's usage is older than a compaction, and which way a virtual model has routed.
 */
export function startingSession(cwd: string, parent: Parent | undefined, history: Message[]): SessionManager {
  const entries: SessionEntry[] = [...(parent?.sessionManager.getBranch() ?? [])];
  const inherited = parent?.sessionManager.buildSessionProjection().messages ?? [];
  const place = (time: number) => ({
    id: randomUUID(),
    parentId: entries.at(-1)?.id ?? null,
    timestamp: new Date(time).toISOString(),
  });
  const append = (messages: Message[]) => {
    for (const message of messages) entries.push({ type: "message", ...place(Date.now()), message });
  };
  append(missingResults(inherited, UNFINISHED));
  const forked = entries.length;
  const compacted = history.findLast(isCheckpoint);
  const later = compacted ? history.slice(history.lastIndexOf(compacted) + 1) : history;
  if (compacted) {
    const { summary, tokensBefore, timestamp, kept } = compacted;
    const firstKept = entries.length;
    append(kept);
    const own = place(timestamp);
    const systemMessage = getCurrentSystemMessage(inherited);
    entries.push({
      type: "compaction",
      ...own,
      summary,
      tokensBefore,
      firstKeptEntryId: entries[firstKept]?.id ?? own.id,
      systemMessage,
    });
  }
  append([...later, ...missingResults([...(compacted?.kept ?? []), ...later], INTERRUPTED)]);
  const ids = entries.map(({ id }) => id);
  const session = SessionManager.inMemory(cwd, undefined, entries);
  origins.set(session, { inherited: new Set(ids.slice(0, forked)), restored: new Set(ids.slice(forked)) });
  return session;
}

/** Send the parent's system prompt and tool list, whatever the child's own would be. */
export function pinToParent(child: AgentSession, parent: Parent, leader: Parent, inherited: number): void {
  const [own, forced] = [child.agent.transformContext, forcedPrompt(parent)];
  child.agent.transformContext = async (messages, signal) => {
    let seen = 0;
    const pinned = messages.filter((message) => message.role !== "system" || ++seen <= inherited);
    const sent = (await own?.(pinned, signal)) ?? pinned;
    if (forced === undefined) return sent;
    const { toolsAdded, timestamp = 0 } = getCurrentSystemMessage(sent) ?? {};
    return [
      { role: "system", content: forced, toolsAdded, timestamp },
      ...sent.filter((message) => message.role !== "system"),
    ];
  };
  // The session id routes a request to the cache. Providers that also continue a thread by it are told not to,
  // and get no share of the leader's WebSocket, on which Codex keeps its own.
  const stream = child.agent.streamFunction;
  child.agent.sessionId = leader.agent.sessionId;
  child.agent.streamFunction = (model, context, options) =>
    stream(model, context, { ...options, disableContinuation: true, transport: "sse" });
}
