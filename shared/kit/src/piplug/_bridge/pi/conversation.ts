// Starting runs that can be awaited, and editing the context. The extension API offers neither.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentFor, agentFor, awaitsReply, works } from "./internals.ts";

/** Reports the failure of a run, and keeps print mode waiting for it. */
export interface Tracker {
  /** Resolves once the next session is ready for a prompt, or this one has stayed. */
  moving?: Promise<void>;
  track(start: () => Promise<void>): Promise<void>;
}

const RESUME = "piplug.resume";

export class Conversation {
  constructor(
    private readonly ctx: ExtensionContext,
    private readonly runs: Tracker,
  ) {}

  send(...args: Parameters<AgentFor<"sending">["sendUserMessage"]>): void {
    const agent = agentFor(this.ctx, "sending");
    void this.runs.track(() => agent.sendUserMessage(...args));
  }

  addMessage(...args: Parameters<AgentFor<"sending">["sendCustomMessage"]>): void {
    const agent = agentFor(this.ctx, "sending");
    void this.runs.track(() => agent.sendCustomMessage(...args));
  }

  /**
   * Another run may have answered since the plugin looked, or may do so before this one's turn: while Pi tells
   * extensions that a run has settled, it looks idle but puts new runs off. So look again at the very start.
   */
  resume(): void {
    const agent = agentFor(this.ctx, "resuming");
    if (!agent.isIdle) throw new Error("Pi is busy.");
    const start = async () => {
      if (agent.isIdle && awaitsReply(agent.messages)) await this.runs.track(() => runWithoutMessage(agent));
    };
    if (agent._isEmittingAgentSettled) agent._deferredSettledActions.push(start);
    else void start();
  }

  forget(ids: string[]): void {
    forget(agentFor(this.ctx, "forgetting"), ids);
  }

  /** Also until Pi has told every extension that a run has settled, and has done what it put off meanwhile. */
  async waitForIdle(): Promise<void> {
    const agent = works("resuming", this.ctx) ? agentFor(this.ctx, "resuming") : undefined;
    if (agent?._isEmittingAgentSettled) {
      await new Promise<void>((resolve) => agent._deferredSettledActions.push(async () => resolve()));
    }
    return agentFor(this.ctx, "sending").waitForIdle();
  }

  async compact(instructions?: string): Promise<void> {
    await agentFor(this.ctx, "compacting").compact(instructions);
  }
}

/** As if typed: Pi runs a command, and expands a prompt template or a skill. */
export const sendExpanded = (ctx: ExtensionContext, text: string): Promise<void> =>
  agentFor(ctx, "sending").sendUserMessage(text, { deliverAs: "followUp", expandPromptTemplates: true });

function forget(agent: AgentFor<"forgetting">, ids: string[]): void {
  for (const id of ids) agent.sessionManager.appendContextEdit(id, null);
  agent.refreshContext();
}

/** Only a message starts a run. Some providers pad an empty one, so it is forgotten once stored. */
function runWithoutMessage(agent: AgentFor<"resuming">): Promise<void> {
  const stop = agent.agent.subscribe((event) => {
    const stored = event.type === "message_end" ? agent.sessionManager.getLeafEntry() : undefined;
    if (stored?.type !== "custom_message" || stored.customType !== RESUME) return;
    stop();
    forget(agent, [stored.id]);
  });
  const message = { customType: RESUME, content: [], display: false, details: { version: 1 } };
  return agent.sendCustomMessage(message, { triggerTurn: true }).finally(stop);
}
