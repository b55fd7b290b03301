// Moving in the session's tree, or to a new session, from anywhere. Pi offers that only to a command's handler.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Tracker } from "./conversation.ts";
import { type AgentFor, agentFor } from "./internals.ts";

type Content = Parameters<AgentFor<"moving">["sendUserMessage"]>[0];

/** False if an extension cancelled it. */
export async function goTo(ctx: ExtensionContext, id: string): Promise<boolean> {
  return !(await agentFor(ctx, "navigating").extensionRunner.createCommandContext().navigateTree(id)).cancelled;
}

/** Resolves only if this session stays. The work is tracked, so that print mode waits for the new run. */
export function newSession(
  current: ExtensionContext,
  runs: Tracker,
  content: Content,
  name: string | null,
): Promise<void> {
  const { model, thinkingLevel, sessionFile, extensionRunner } = agentFor(current, "moving");
  const withSession = async (ctx: ExtensionContext) => {
    const { hasUI, ui } = ctx;
    try {
      const next = agentFor(ctx, "moving");
      if (model && (next.model?.provider !== model.provider || next.model.id !== model.id)) await next.setModel(model);
      next.setThinkingLevel(thinkingLevel);
      if (name) next.setSessionName(name);
      await next.sendUserMessage(content, { deliverAs: "followUp" });
    } catch (error) {
      // The session that asked is over, and the terminal would take a rejection for a fatal error.
      const text = `The new session did not get its prompt: ${(error as Error).message}`;
      if (hasUI) return ui.notify(text, "error");
      console.error(text);
      process.exitCode = 1;
    }
  };
  return new Promise((stayed, failed) => {
    const move = () => extensionRunner.createCommandContext().newSession({ parentSession: sessionFile, withSession });
    void runs.track(() => move().then(({ cancelled }) => (cancelled ? stayed() : undefined), failed));
  });
}
