// What a session has used. Pi's own figures read the whole session each time; these read what is new.
import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import {
  calculateContextTokens,
  type ExtensionContext,
  estimateTokens,
  type SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { type AgentFor, agentFor } from "./internals.ts";

const RESHAPE_CONTEXT = ["compaction", "context_edit", "branch_summary"];

const nothing = () => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: 0 });

function measuredReply(entry: SessionEntry): AssistantMessage | undefined {
  if (entry.type !== "message" || entry.message.role !== "assistant") return;
  const { stopReason, usage } = entry.message;
  return stopReason !== "aborted" && stopReason !== "error" && calculateContextTokens(usage) > 0
    ? entry.message
    : undefined;
}

export class Totals {
  private spent = nothing();
  private contextTokens?: number | null;
  private reply?: AssistantMessage;
  private seen?: { count: number; leaf: string | null };
  private readonly agent: AgentFor<"totals">;

  constructor(ctx: ExtensionContext) {
    this.agent = agentFor(ctx, "totals");
  }

  /** What Pi's own footer says about the model. */
  selection() {
    const { model, modelRuntime, routedModel, sessionName, thinkingLevel } = this.agent;
    const subscription = !!model && modelRuntime.isUsingSubscription(model.provider);
    return { name: sessionName, model, routedModel: routedModel?.model, subscription, thinking: thinkingLevel };
  }

  read() {
    const { agent } = this;
    const added = this.added();
    if (added) for (const entry of added) this.follow(entry);
    else this.startOver();
    if (!added || added.some((entry) => RESHAPE_CONTEXT.includes(entry.type)))
      this.contextTokens = agent.getContextUsage()?.tokens;
    this.seen = { count: agent.sessionManager.getEntryCount(), leaf: agent.sessionManager.getLeafId() };
    const contextWindow = (agent.routedModel?.model ?? agent.model)?.contextWindow ?? 0;
    const lastReply = this.reply && { usage: this.reply.usage, durationMs: this.reply.durationMs };
    return { ...this.spent, contextTokens: this.contextTokens, contextWindow, lastReply };
  }

  /** The entries since the last reading, or nothing if they do not continue the branch that it saw. */
  private added(): SessionEntry[] | undefined {
    const { sessionManager } = this.agent;
    if (!this.seen) return;
    const entries = [];
    let id = sessionManager.getLeafId();
    for (let left = sessionManager.getEntryCount() - this.seen.count; left > 0; left--) {
      const entry = sessionManager.getEntry(id ?? "");
      if (!entry) return;
      entries.push(entry);
      id = entry.parentId;
    }
    return id === this.seen.leaf ? entries.reverse() : undefined;
  }

  private startOver(): void {
    const { sessionManager } = this.agent;
    this.spent = nothing();
    for (const entry of sessionManager.getEntries()) this.book(entry);
    this.reply = sessionManager.getBranch().map(measuredReply).findLast(Boolean);
  }

  private follow(entry: SessionEntry): void {
    this.book(entry);
    const reply = measuredReply(entry);
    if (reply) {
      this.reply = reply;
      this.contextTokens = calculateContextTokens(reply.usage);
    } else if (typeof this.contextTokens === "number") {
      if (entry.type === "message") this.contextTokens += estimateTokens(entry.message);
      if (entry.type === "custom_message")
        this.contextTokens += estimateTokens({ ...entry, role: "custom", timestamp: 0 });
    }
  }

  private book(entry: SessionEntry): void {
    const { usage } = (entry.type === "message" ? entry.message : entry) as { usage?: Usage };
    if (!usage) return;
    for (const kind of ["input", "output", "cacheRead", "cacheWrite"] as const) this.spent[kind] += usage[kind];
    this.spent.cost += usage.cost.total;
  }
}
