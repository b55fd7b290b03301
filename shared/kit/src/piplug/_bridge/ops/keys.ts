// Python's requests about the user's keys.
import { isKeyRelease, parseKey, StdinBuffer } from "@earendil-works/pi-tui";
import type { Session } from "../core/session.ts";

/** Text in any script, plain or in the Kitty protocol, which `parseKey` has no name for. */
const TEXT = /^([^\x1b]|\x1b\[\d[\d:;]*u$)/;

const isKeyPress = (data: string) => !isKeyRelease(data) && (TEXT.test(data) || parseKey(data) !== undefined);

export class Keys {
  constructor(private readonly session: Session) {}

  async waitForKey(_args: object, cancelled: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    await this.listenUntil(promise, cancelled, resolve);
  }

  async waitUntilAway({ milliseconds }: { milliseconds: number }, cancelled: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, milliseconds).unref();
    await this.listenUntil(promise, cancelled, () => timer.refresh());
    clearTimeout(timer);
  }

  /** Reads beside Pi, because `onTerminalInput` misses keys that an earlier listener takes, such as Page Up. */
  private async listenUntil(done: Promise<void>, cancelled: AbortSignal, onKey: () => void): Promise<void> {
    const sequences = new StdinBuffer();
    const read = (data: string) => sequences.process(data);
    sequences.on("data", (data) => isKeyPress(data) && onKey()).on("paste", () => onKey());
    if (this.session.ctx.mode === "tui") process.stdin.on("data", read);
    await Promise.race([done, new Promise((resolve) => cancelled.addEventListener("abort", resolve))]);
    process.stdin.off("data", read);
    sequences.destroy();
  }
}
