// What panels and forms share: they take the keys, and a later dialog may take them away in mid-word.
import type { Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Input,
  isKeyRelease,
  type TUI,
  type TuiMouseEvent,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { clip } from "./drawing.ts";

/** Rows left to the transcript and the footer. */
export const RESERVED_ROWS = 7;
/** After a dialog appears, keys are still the component's for less than anyone needs to read it... */
const REACTION_TIME = 250;
/** ...and for as long as the user goes on typing with no pause of this length. */
export const TYPING_PAUSE = 700;

export abstract class Focused implements Component {
  readonly capturesViewportInput = true;
  tui?: TUI;
  theme!: Theme;
  protected input?: Input;
  protected typedAt = 0;
  private hasFocus = false;
  private coveredAt = 0;

  abstract render(width: number): string[];
  abstract invalidate(): void;
  protected abstract scrollBy(lines: number): void;

  get focused(): boolean {
    return this.hasFocus;
  }

  set focused(focused: boolean) {
    if (this.hasFocus && !focused) this.coveredAt = performance.now();
    this.hasFocus = focused;
    if (this.input) this.input.focused = focused;
  }

  /** The plugin moved the focus, so the keys that follow are meant for where it went. */
  letKeysGo(): void {
    this.coveredAt = 0;
  }

  handleMouse(event: TuiMouseEvent): { handled: true } | undefined {
    if (event.type !== "wheel") return;
    this.scrollBy(event.wheelDelta ?? 0);
    return { handled: true };
  }

  /** Takes a key that came too late. Returns whether the user can type here at all. */
  protected keep(data: string): boolean {
    this.input?.handleInput(data);
    return Boolean(this.input);
  }

  /** Keys that were already on their way when a dialog took over must not answer it. */
  intercept(data: string): { consume: true } | undefined {
    const now = performance.now();
    const inFlight = now - this.coveredAt < REACTION_TIME || now - this.typedAt < TYPING_PAUSE;
    if (this.hasFocus || !this.coveredAt || !inFlight || isKeyRelease(data)) return;
    // Text is kept for the component's return. Enter and Escape would act on something unseen.
    if (this.keep(data) && now - this.typedAt < TYPING_PAUSE && !data.startsWith("\x1b") && data !== "\r")
      this.typedAt = now;
    return { consume: true };
  }

  protected rule(width: number, label = "", end = ""): string {
    const start = label && clip(this.theme.fg("border", "──") + label, Math.max(1, width - end.length));
    const line = "─".repeat(Math.max(0, width - visibleWidth(start) - end.length));
    return clip(start + this.theme.fg("border", line + end), width);
  }
}

/** As many to a line as fit, so that none is split. */
export function sideBySide(parts: string[], width: number, gap: string): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    if (lines.length && visibleWidth(`${lines.at(-1)}${gap}${part}`) <= width) lines[lines.length - 1] += gap + part;
    else lines.push(part);
  }
  return lines;
}
