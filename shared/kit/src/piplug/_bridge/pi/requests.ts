// The kit's event before each request. Pi's own come either too late to store an edit, or with a copy of the session.
import type { AgentSession, ExtensionRunner } from "@earendil-works/pi-coding-agent";

const TYPE = "before_request";
type Agent = Pick<AgentSession, "agent" | "sessionManager">;

/** Reads no further back than it must. An image counts as any size, since a provider may limit their number. */
function hasSize({ sessionManager }: Agent, size: number): boolean {
  let left = size;
  for (let entry = sessionManager.getLeafEntry(); entry; entry = sessionManager.getEntry(entry.parentId ?? "")) {
    if (entry.type === "compaction" || entry.type === "context_edit") return true;
    if (entry.type !== "message" || entry.message.role === "system") continue;
    const content = "content" in entry.message ? entry.message.content : "";
    if (Array.isArray(content) && content.some((part) => part.type === "image")) return true;
    left -= JSON.stringify(content ?? "").length;
    if (left <= 0) return true;
  }
  return false;
}

/** `runner` is asked each time, because /reload replaces it. */
export function announceRequests(session: Agent, runner: () => Pick<ExtensionRunner, "hasHandlers" | "emit">): void {
  const { agent, sessionManager } = session;
  const { prepareRequest, prepareNextTurnWithContext } = agent;
  let announced: string | null | undefined;
  const announce = async () => {
    if (!runner().hasHandlers(TYPE) || announced === sessionManager.getLeafId()) return;
    await runner().emit({ type: TYPE, hasSize: (size: number) => hasSize(session, size) } as never);
    announced = sessionManager.getLeafId();
  };
  // Within a run, this is where Pi decides to compact.
  agent.prepareNextTurnWithContext = async (...args) => {
    await announce();
    return prepareNextTurnWithContext?.(...args);
  };
  agent.prepareRequest = async (...args) => {
    await announce();
    announced = undefined;
    return (await prepareRequest?.(...args)) ?? undefined;
  };
}

/** What a child did not make itself. */
export const origins = new WeakMap<object, { inherited: Set<string>; restored: Set<string> }>();
