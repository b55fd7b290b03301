// The events that the kit raises itself, from an agent's loop.
import { isDeepStrictEqual } from "node:util";
import type { AgentSession, ExtensionRunner } from "@earendil-works/pi-coding-agent";

const REQUEST = "before_request";
const REPEAT = "repeated_call";
const CALLS_COMPARED = 4;
type Agent = Pick<AgentSession, "agent" | "sessionManager">;
/** Asked each time, because /reload replaces it. */
type Runner = () => Pick<ExtensionRunner, "hasHandlers" | "emit">;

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

/** Pi's own events come either too late to store an edit, or with a copy of the session. */
export function announceRequests(session: Agent, runner: Runner): void {
  const { agent, sessionManager } = session;
  const { prepareRequest, prepareNextTurnWithContext } = agent;
  let announced: string | null | undefined;
  const announce = async () => {
    if (!runner().hasHandlers(REQUEST) || announced === sessionManager.getLeafId()) return;
    await runner().emit({ type: REQUEST, hasSize: (size: number) => hasSize(session, size) } as never);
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

/** With Pi's own events, each call would wait for Python twice, although few are repeats. */
export function announceRepeats(session: Pick<AgentSession, "agent" | "subscribe">, runner: Runner): void {
  const running = new Map<string, { args: unknown; began: number }>();
  /** Newest first. */
  let recent: unknown[] = [];
  let number = 0;
  session.subscribe((event) => {
    if (event.type === "agent_settled") recent = [];
  });
  session.agent.subscribe(async (event) => {
    if (event.type === "tool_execution_start")
      running.set(event.toolCallId, { args: event.args, began: performance.now() });
    if (event.type !== "tool_execution_end") return;
    const { args, began = performance.now() } = running.get(event.toolCallId) ?? {};
    running.delete(event.toolCallId);
    const call = [event.toolName, args, event.result?.content];
    const repeats = recent.flatMap((earlier, at) => (isDeepStrictEqual(earlier, call) ? [at + 1] : []));
    recent = [call, ...recent].slice(0, CALLS_COMPARED);
    number++;
    if (!repeats.length) return;
    const { result, durationMs = performance.now() - began, ...rest } = event;
    const content = result?.content ?? [];
    await runner().emit({ ...rest, type: REPEAT, args, content, durationMs, number, repeats } as never);
  });
}

/** What a child did not make itself. */
export const origins = new WeakMap<object, { inherited: Set<string>; restored: Set<string> }>();
