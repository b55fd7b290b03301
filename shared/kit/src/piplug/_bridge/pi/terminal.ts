// Reading the user's keys and writing to the terminal, beside Pi.
import { copyToClipboard, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isKeyRelease, parseKey, StdinBuffer } from "@earendil-works/pi-tui";
import { agentFor } from "./internals.ts";

/** Text in any script, plain or in the Kitty protocol, which `parseKey` has no name for. */
const TEXT = /^([^\x1b]|\x1b\[\d[\d:;]*u$)/;

const isKeyPress = (data: string) => !isKeyRelease(data) && (TEXT.test(data) || parseKey(data) !== undefined);

export class Terminal {
  constructor(private readonly ctx: ExtensionContext) {}

  /** In any other mode, standard output is read by a program. */
  write(sequence: string): void {
    if (this.ctx.mode === "tui") process.stdout.write(sequence);
  }

  /** Pi may copy by writing an escape sequence, which only a terminal can take. */
  copy(text: string): Promise<void> {
    if (this.ctx.mode !== "tui") throw new Error("Copying works only in the terminal.");
    return copyToClipboard(text);
  }

  async waitForKey(cancelled: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    await this.listenUntil(promise, cancelled, resolve);
  }

  async waitUntilAway(milliseconds: number, cancelled: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, milliseconds).unref();
    await this.listenUntil(promise, cancelled, () => timer.refresh());
    clearTimeout(timer);
  }

  /** Reads beside Pi, because `onTerminalInput` misses keys that an earlier listener takes, such as Page Up. */
  private async listenUntil(done: Promise<void>, cancelled: AbortSignal, onKey: () => void): Promise<void> {
    agentFor(this.ctx, "keys");
    const sequences = new StdinBuffer();
    const read = (data: string) => sequences.process(data);
    sequences.on("data", (data) => isKeyPress(data) && onKey()).on("paste", () => onKey());
    if (this.ctx.mode === "tui") process.stdin.on("data", read);
    await Promise.race([done, new Promise((resolve) => cancelled.addEventListener("abort", resolve))]);
    process.stdin.off("data", read);
    sequences.destroy();
  }
}
