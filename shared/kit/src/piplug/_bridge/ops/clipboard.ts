// Python's request to copy a text.
import { copyToClipboard } from "@earendil-works/pi-coding-agent";
import type { Session } from "../core/session.ts";

export class Clipboard {
  constructor(private readonly session: Session) {}

  /** Pi may copy by writing an escape sequence, which only a terminal can take. */
  copy({ text }: { text: string }): Promise<void> {
    if (this.session.ctx.mode !== "tui") throw new Error("Copying works only in the terminal.");
    return copyToClipboard(text);
  }
}
