// While plugins have work in the background, whatever would end it asks first, and `pi -p` stays.
import type { Parts } from "../core/session.ts";
import type { Args } from "../core/wire.ts";
import { holdPrompts, lastReplyFailed } from "../pi/internals.ts";
import { beforeLeaving } from "../pi/leaving.ts";

const NO_WORK = { lines: [], busy: false, outlivesReload: true };
const STAY = "Stay";
const ACTIONS = {
  quit: "Quit",
  reload: "Reload",
  new: "Start a new session",
  resume: "Switch sessions",
  fork: "Fork the session",
};

export class Background {
  private work: Args<"declareWork"> = NO_WORK;
  private subscriptions: (() => void)[] = [];
  private changed = () => {};

  constructor(private readonly parts: Pick<Parts, "pi" | "ctx" | "ended" | "runs" | "dialogs">) {}

  declare(work: Args<"declareWork">): void {
    const { pi, ctx } = this.parts;
    const began = work.lines.length && !this.work.lines.length;
    this.work = work;
    this.changed();
    if (!work.lines.length) this.clear();
    else if (began && !ctx.hasUI) holdPrompts(() => this.finished());
    else if (began) {
      const veto = async (action: keyof typeof ACTIONS) => ({ cancel: !(await this.allowed(action)) });
      this.subscriptions = [
        pi.on("session_before_switch", ({ reason }) => veto(reason)),
        pi.on("session_before_fork", () => veto("fork")),
      ];
      // During a run Pi refuses to reload, and says so itself.
      if (ctx.mode === "tui")
        beforeLeaving(
          async (to) => (to === "reload" && (this.work.outlivesReload || !ctx.isIdle())) || this.allowed(to),
        );
    }
  }

  /** The work has ended, or the host that did it. */
  clear(): void {
    this.work = NO_WORK;
    this.changed();
    for (const unsubscribe of this.subscriptions.splice(0)) unsubscribe();
    beforeLeaving(undefined);
  }

  private async allowed(action: keyof typeof ACTIONS): Promise<boolean> {
    const { ctx, dialogs, ended } = this.parts;
    const leave = `${ACTIONS[action]}, and stop this work`;
    const answer = await dialogs.inTurn(ended, async (options) => {
      const { lines } = this.work;
      const title = ["Still running in the background:", ...lines.map((line) => `  ${line}`)].join("\n");
      return lines.length ? ctx.ui.select(title, [STAY, leave], options) : leave;
    });
    return answer === leave;
  }

  /** Resolves when the work is over and the model has answered its results, or has failed. */
  private async finished(): Promise<void> {
    const { ctx, runs, ended } = this.parts;
    // The host's pipes do not keep Node alive.
    const alive = setInterval(() => {}, 2 ** 30);
    try {
      for (await runs.finish(); this.work.busy && !ended.aborted; await runs.finish()) {
        if (lastReplyFailed(ctx)) return;
        await new Promise<void>((resolve) => {
          this.changed = resolve;
        });
      }
    } finally {
      clearInterval(alive);
    }
  }
}
