// A command that a flag runs before the first prompt. It may move to another session, which then gets the prompts.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentFor, afterStart, agentFor, commandLine } from "./internals.ts";

type Agent = AgentFor<"sending">;

/** The agent of the session that a plugin last moved to. Pi loads the bridge anew for it. */
export const ARRIVED = Symbol.for("piplug.arrived");

/** `run` reports its own failure, and says whether the session stayed or was left. */
export function beforeFirstPrompt(
  ctx: ExtensionContext,
  shown: string,
  run: () => Promise<"stayed" | "left" | "failed">,
): void {
  const { mode, ui } = ctx;
  const agent = agentFor(ctx, "sending");
  const { messages, fileArgs } = commandLine();
  const open = () => void Reflect.deleteProperty(agent, "prompt");
  let outcome: ReturnType<typeof run> | undefined;
  const start = () => {
    outcome ??= run().then((how) => {
      // Whoever types in the terminal after a failure has seen it. A script has not.
      if (how === "stayed" || (mode === "tui" && !messages.length && !fileArgs.length)) open();
      return how;
    });
    return outcome;
  };
  const prompt = agent.prompt.bind(agent);
  const held: Agent["prompt"] = async (text, options) => {
    const how = await start();
    if (how === "stayed") return prompt(text, options);
    const next: Agent | undefined = Reflect.get(globalThis, ARRIVED)?.deref();
    if (how === "left" && next) return next.prompt(text, options);
    setTimeout(open);
    if (mode === "tui" && how === "failed") ui.setEditorText(`${ui.getEditorText()}\n\n${text}`.trim());
    throw new Error(`The prompt was not sent, because ${shown} failed.`);
  };
  Object.assign(agent, { prompt: held });
  // The terminal would draw the conversation twice if the session changed before its first frame.
  afterStart(ctx, async () => void (mode === "tui" ? setTimeout(start) : await start()));
}
