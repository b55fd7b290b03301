// Giving Pi a prompt from the command line that it took for a flag's value.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Tracker } from "./conversation.ts";
import { afterStart, commandLine } from "./internals.ts";

/** If Pi has a first prompt of its own, from a pipe, a file or more words, the two become one. */
export function sendFirstPrompt(pi: ExtensionAPI, ctx: ExtensionContext, runs: Tracker, prompt: string): void {
  const { fileArgs, messages } = commandLine();
  const piped = !process.stdin.isTTY && process.stdin.bytesRead > 0;
  if (piped || fileArgs.length || (ctx.mode === "tui" && messages.length)) {
    const stop = pi.on("input", (event) => {
      stop();
      return { action: "transform", text: `${prompt}\n\n${event.text}` };
    });
    return;
  }
  afterStart(ctx, async (send) => {
    if (ctx.mode !== "tui") return send(prompt);
    setTimeout(() => runs.track(() => send(prompt)));
  });
}
