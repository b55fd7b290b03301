// Python's requests to move to another session.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../core/host.ts";
import { agentSession } from "../pi/internals.ts";
import type { Session } from "../core/session.ts";

type Content = Parameters<Session["agent"]["sendUserMessage"]>[0];

export class Navigation {
  constructor(private readonly session: Session) {}

  /** Answers only if this session stays. The work is tracked, so that print mode waits for the new run. */
  newSession({ content, name }: { content: Content; name: string | null }): Promise<void> {
    const { agent } = this.session;
    const { model, thinkingLevel, sessionFile } = agent;
    const withSession = async (ctx: ExtensionContext) => {
      const { hasUI, ui } = ctx;
      try {
        const next = agentSession(ctx);
        if (model && (next.model?.provider !== model.provider || next.model.id !== model.id)) await next.setModel(model);
        next.setThinkingLevel(thinkingLevel);
        if (name) next.setSessionName(name);
        await next.sendUserMessage(content, { deliverAs: "followUp" });
      } catch (error) {
        // The session that asked is over, and the terminal would take a rejection for a fatal error.
        const text = `The new session did not get its prompt: ${messageOf(error)}`;
        if (hasUI) return ui.notify(text, "error");
        console.error(text);
        process.exitCode = 1;
      }
    };
    return new Promise((stayed, failed) => {
      const move = () => agent.extensionRunner.createCommandContext().newSession({ parentSession: sessionFile, withSession });
      this.session.track(() => move().then(({ cancelled }) => void (cancelled && stayed()), failed));
    });
  }
}
