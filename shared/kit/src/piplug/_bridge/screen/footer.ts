// Python's requests to replace Pi's footer, for the figures in it, and to reach the terminal.
import type { ReadonlyFooterDataProvider } from "@earendil-works/pi-coding-agent";
import { clip, type Drawing, Surface } from "./drawing.ts";
import type { Emit } from "../core/host.ts";
import { describe } from "../ops/operations.ts";
import type { Session } from "../core/session.ts";
import { Totals } from "./totals.ts";

/** The least time between two reports, so that a busy run does not keep Python drawing. */
const PACE = 100;

export class Footer {
  private readonly surfaces = new Map<string, Surface>();
  private counted?: Totals;

  constructor(private readonly session: Session) {}

  totals() {
    return (this.counted ??= new Totals(this.session.agent)).read();
  }

  private footerFacts(data: ReadonlyFooterDataProvider) {
    const { model, modelRuntime, routedModel, sessionName, thinkingLevel } = this.session.agent;
    return {
      name: sessionName,
      branch: data.getGitBranch(),
      model: model && describe(model),
      routedModel: routedModel && describe(routedModel.model),
      subscription: !!model && modelRuntime.isUsingSubscription(model.provider),
      thinking: thinkingLevel,
      statuses: Object.fromEntries(data.getExtensionStatuses()),
      totals: this.totals(),
    };
  }

  /** Pi draws a frame whenever one of the facts changes, so drawing is the time to look at them. */
  async footer({ key, plugin }: { key: string; plugin: string }, cancelled: AbortSignal, emit: Emit): Promise<void> {
    const { session } = this;
    const { ui } = session.ctx;
    const { promise: replaced, resolve } = Promise.withResolvers<void>();
    const restore = () => this.surfaces.has(key) && ui.setFooter(undefined);
    cancelled.addEventListener("abort", restore);
    ui.setFooter((tui, theme, data) => {
      let reported = "";
      let pause: NodeJS.Timeout | undefined;
      const report = () => {
        if (pause || session.ended) return;
        const facts = this.footerFacts(data);
        const text = JSON.stringify(facts);
        if (text === reported) return;
        reported = text;
        emit(facts);
        pause = setTimeout(() => ((pause = undefined), report()), PACE).unref();
      };
      const redraw = (width: number) => session.call<Drawing>("redraw", plugin, key, { width });
      const surface = new Surface(() => theme, redraw, () => tui.requestRender());
      surface.set({ blocks: [{ lines: [[]] }] });
      this.surfaces.set(key, surface);
      return {
        render: (width) => (report(), surface.render(width).map((line) => clip(line, width))),
        invalidate: () => surface.invalidate(),
        dispose: () => (clearTimeout(pause), this.surfaces.delete(key), resolve()),
      };
    });
    await replaced;
  }

  drawFooter({ key, drawing }: { key: string; drawing: Drawing }): void {
    this.surfaces.get(key)?.set(drawing);
  }

  /** In any other mode, standard output is read by a program. */
  writeEscape({ sequence }: { sequence: string }): void {
    if (this.session.ctx.mode === "tui") process.stdout.write(sequence);
  }
}
