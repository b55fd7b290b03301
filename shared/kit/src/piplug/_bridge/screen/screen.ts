// Python's requests for widgets and panels.
import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import { type Drawing, indent, Surface } from "./drawing.ts";
import type { Emit } from "../core/host.ts";
import { quietUI } from "../pi/internals.ts";
import { type Action, Panel, type Settings } from "./panel.ts";
import type { Session } from "../core/session.ts";

type Owned<T> = T & { key: string; plugin: string };

export class Screen {
  private readonly widgets = new Map<string, { surface?: Surface; below: boolean }>();
  private readonly panes = new Map<string, Panel>();
  private readonly closing = new AbortController();
  private tui?: TUI;
  private theme!: Theme;

  constructor(private readonly session: Session) {}

  get hasPane(): boolean {
    return this.panes.size > 0;
  }

  /** Pi hands its renderer only to a component's factory, so an empty widget comes and goes. */
  refresh(): void {
    if (this.session.ended) return;
    if (!this.tui) {
      const { ui } = this.session.ctx;
      ui.setWidget("piplug", (tui) => ((this.tui = tui), { render: () => [], invalidate() {} }));
      ui.setWidget("piplug", undefined);
    }
    this.tui?.requestRender();
  }

  /** What a dead host showed is no longer true. */
  clear(): void {
    for (const key of this.widgets.keys()) this.widget({ key, plugin: "", below: false });
  }

  closePanes(): void {
    this.closing.abort();
    // Over RPC a pane is a widget, and nothing else tells the client that the session's widgets are gone.
    if (this.widgets.size && this.session.ctx.mode === "rpc") this.clear();
  }

  private surface(plugin: string, key: string): Surface {
    const redraw = (width: number) => this.session.call<Drawing>("redraw", plugin, key, { width });
    return new Surface(() => this.theme, redraw, () => this.refresh());
  }

  widget({ key, plugin, below, drawing, lines }: Owned<{ below: boolean; drawing?: Drawing; lines?: string[] }>): void {
    const { ui } = this.session.ctx;
    const options = { placement: below ? "belowEditor" : "aboveEditor" } as const;
    const shown = this.widgets.get(key);
    // Setting it again would move it below the other widgets.
    if (drawing && shown?.surface && shown.below === below) return shown.surface.set(drawing);
    if (!drawing) {
      if (lines || shown) ui.setWidget(key, lines, options);
      return void (lines ? this.widgets.set(key, { below }) : this.widgets.delete(key));
    }
    const surface = this.surface(plugin, key);
    surface.set(drawing);
    this.widgets.set(key, { surface, below });
    const render = (width: number) => indent(surface.render(Math.max(width - 2, 1)), width);
    ui.setWidget(key, (_tui, theme) => ((this.theme = theme), { render, invalidate: () => surface.invalidate() }), options);
  }

  askInPanel(settings: Owned<Settings>, cancelled: AbortSignal): Promise<Action | undefined> {
    const blocked = { kind: settings.secret ? "auth" : "question", message: settings.title } as const;
    return this.session.services!.operations.inTurn(cancelled, async ({ signal }) => {
      const { promise, resolve } = Promise.withResolvers<Action | undefined>();
      const panel = new Panel(this.surface(settings.plugin, settings.key), resolve);
      return this.show(this.session.ctx.ui, panel, settings, promise, signal, { blocked });
    });
  }

  async openPane(settings: Owned<Settings>, cancelled: AbortSignal, emit: Emit): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<undefined>();
    const panel = new Panel(this.surface(settings.plugin, settings.key), (action) => (action ? emit(action) : resolve(undefined)));
    panel.change(settings);
    this.panes.set(settings.key, panel);
    const signal = AbortSignal.any([cancelled, this.closing.signal]);
    await this.show(quietUI(this.session.ctx), panel, {}, promise, signal).finally(() => this.panes.delete(settings.key));
  }

  changePane({ key, ...changes }: Partial<Settings> & { key: string }): void {
    this.panes.get(key)?.change(changes);
  }

  private async show<T>(ui: ExtensionUIContext, panel: Panel, settings: Partial<Settings>, answer: Promise<T>, signal: AbortSignal, options = {}) {
    // It would cover a question that the user may be answering.
    while (this.session.asking && !signal.aborted) await this.session.answered;
    if (signal.aborted) return undefined;
    const stopIntercepting = ui.onTerminalInput((data) => panel.intercept(data));
    const shown = ui.custom<T | undefined>((tui, theme, _keys, done) => {
      panel.tui = tui;
      panel.theme = this.theme = theme;
      panel.change(settings);
      answer.then(done);
      signal.addEventListener("abort", () => done(undefined));
      return panel;
    }, options);
    return shown.finally(stopIntercepting);
  }
}
