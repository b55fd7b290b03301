// What the user is told and asked, and the runs whose failures are told.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./host.ts";

export class Notices {
  private readonly told = new Set<string>();

  constructor(
    private readonly ctx: ExtensionContext,
    private readonly ended: AbortSignal,
  ) {}

  tell(text: string, level: "info" | "warning" | "error"): void {
    if (this.ended.aborted) return;
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else console.error(text);
  }

  /** Returns whether it was new. */
  warnOnce(text: string, level: "warning" | "error" = "warning"): boolean {
    if (this.told.has(text)) return false;
    this.told.add(text);
    this.tell(text, level);
    return true;
  }

  allowAgain(text: string): void {
    this.told.delete(text);
  }

  /** Something that the user asked for did not happen. A script learns that from the exit code. */
  fail(text: string): void {
    if (this.ended.aborted) return;
    this.tell(text, "error");
    if (!this.ctx.hasUI) process.exitCode = 1;
  }
}

/** The runs that plugins start. Print mode would exit before them. */
export class Runs {
  moving?: Promise<void>;
  private readonly going = new Set<Promise<void>>();

  constructor(
    private readonly notices: Pick<Notices, "fail">,
    private readonly ended: AbortSignal,
  ) {}

  /** Resolves when the run is over. If it fails, the user is told. */
  async track(start: () => Promise<void>): Promise<void> {
    if (this.ended.aborted) return;
    const run = start()
      .catch((error) => this.notices.fail(messageOf(error)))
      .finally(() => this.going.delete(run));
    this.going.add(run);
    await run;
  }

  async finish(): Promise<void> {
    while (this.going.size) await Promise.all(this.going);
  }
}

export class Dialogs {
  /** Whether any extension's dialog is open. */
  asking = false;
  answered: Promise<void> = Promise.resolve();
  lastAnswer = 0;
  /** How many panes are open. A pane takes keys, but is not a question. */
  panes = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly ended: AbortSignal) {}

  watch(pi: ExtensionAPI): void {
    let answered = () => {};
    pi.on("ui_prompt_start", () => {
      this.asking = true;
      ({ promise: this.answered, resolve: answered } = Promise.withResolvers<void>());
    });
    pi.on("ui_prompt_end", () => {
      this.asking = false;
      answered();
      this.lastAnswer = performance.now();
    });
  }

  /** One dialog at a time: a second one would hide the first. */
  inTurn<T>(cancelled: AbortSignal, show: (options: { signal: AbortSignal }) => Promise<T>): Promise<T | undefined> {
    const signal = AbortSignal.any([cancelled, this.ended]);
    const turn = this.queue.then(() => (signal.aborted ? undefined : show({ signal })));
    this.queue = turn.catch(() => {});
    return turn;
  }
}
