// What a fork starts from, and how its requests come to repeat its parent's byte for byte.
import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import type { AgentSession, SessionEntry } from "@earendil-works/pi-coding-agent";
import { forcedPrompt } from "./internals.ts";

export type Message = AgentSession["messages"][number];

const UNFINISHED = "This call belongs to the conversation that you were forked from, and is not yours to finish or repeat.";
const INTERRUPTED = "Interrupted: it is not known whether this call took effect.";

/** Results for the calls that the last reply is still waiting on. */
function missingResults(messages: readonly Message[], text: string): Message[] {
  const at = messages.findLastIndex((message) => message.role !== "toolResult");
  const reply = messages[at];
  if (reply?.role !== "assistant" || reply.stopReason === "error" || reply.stopReason === "aborted") return [];
  const answered = new Set(messages.slice(at).map((message) => message.role === "toolResult" && message.toolCallId));
  return reply.content.flatMap((part): Message[] =>
    part.type === "toolCall" && !answered.has(part.id)
      ? [{ role: "toolResult", toolCallId: part.id, toolName: part.name, content: [{ type: "text", text }], isError: false, timestamp: Date.now() }]
      : [],
  );
}

/** The parent's context, if any, and then `history`. The messages are shared, not copied. */
export function startingMessages(parent: AgentSession | undefined, history: Message[]): Message[] {
  const inherited = parent?.sessionManager.buildSessionProjection().messages ?? [];
  return [...inherited, ...missingResults(inherited, UNFINISHED), ...history, ...missingResults(history, INTERRUPTED)];
}

export function asEntries(messages: Message[]): SessionEntry[] {
  const timestamp = new Date().toISOString();
  return messages.map((message, index) => ({ type: "message", id: `m${index}`, parentId: index ? `m${index - 1}` : null, timestamp, message }));
}

/** Send the parent's system prompt and tool list, whatever the child's own would be. */
export function pinToParent(child: AgentSession, parent: AgentSession, leader: AgentSession, inherited: number): void {
  const [own, forced] = [child.agent.transformContext, forcedPrompt(parent)];
  child.agent.transformContext = async (messages, signal) => {
    let seen = 0;
    const pinned = messages.filter((message) => message.role !== "system" || ++seen <= inherited);
    const sent = (await own?.(pinned, signal)) ?? pinned;
    if (forced === undefined) return sent;
    const { toolsAdded, timestamp = 0 } = getCurrentSystemMessage(sent as any) ?? {};
    return [{ role: "system", content: forced, toolsAdded, timestamp }, ...sent.filter((message) => message.role !== "system")];
  };
  // The session id routes a request to the cache. Providers that also continue a thread by it are told not to,
  // and get no share of the leader's WebSocket, on which Codex keeps its own.
  const stream = child.agent.streamFunction;
  child.agent.sessionId = leader.agent.sessionId;
  child.agent.streamFunction = (model, context, options) => stream(model, context, { ...options, disableContinuation: true, transport: "sse" });
}
