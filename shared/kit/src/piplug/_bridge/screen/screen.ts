// Python's requests for widgets and panels.
import type { ExtensionContext, ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../core/connection.ts";
import type { Dialogs } from "../core/notices.ts";
import type { Args, Emit } from "../core/wire.ts";
import type { PanelAction, PanelSettings } from "../protocol.gen.ts";
import { frameRequester, indent, Surface } from "./drawing.ts";
import { Footer } from "./footer.ts";
import { Panel } from "./panel.ts";

interface Uses {
  ctx: ExtensionContext;
  connection: Pick<Connection, "call" | "ended">;
  dialogs: Dialogs;
  /** The UI whose components do not count as dialogs. */
  quietUI: ExtensionUIContext;
}

/** In the editor's place, a review would have to share its rows with widgets. */
const OVER_ALL = { overlay: true, overlayOptions: { width: "100%", anchor: "bottom-left" } };

export class Screen {
  readonly footer: Footer;
  private readonly widgets = new Map<string, { surface?: Surface; below: boolean }>();
  private readonly panes = new Map<string, Panel>();
  private readonly requestFrame: () => void;
  private theme!: Theme;

  constructor(private readonly uses: Uses) {
    this.footer = new Footer(uses.ctx.ui, uses.connection);
    this.requestFrame = frameRequester(uses.ctx.ui, uses.connection.ended);
  }

  /** What a dead host showed is no longer true. */
  clear(): void {
    for (const key of this.widgets.keys()) this.widget({ key, plugin: "", below: false });
  }

  close(): void {
    // Over RPC a pane is a widget, and nothing else tells the client that the session's widgets are gone.
    if (this.widgets.size && this.uses.ctx.mode === "rpc") this.clear();
  }

  private surface(plugin: string, key: string): Surface {
    const redraw = (width: number) => this.uses.connection.call("redraw", { plugin, name: key, width });
    return new Surface(() => this.theme, redraw, this.requestFrame);
  }

  widget({ key, plugin, below, drawing, lines }: Args<"widget">): void {
    const { ui } = this.uses.ctx;
    const options = { placement: below ? "belowEditor" : "aboveEditor" } as const;
    const shown = this.widgets.get(key);
    // Setting it again would move it below the other widgets.
    if (drawing && shown?.surface && shown.below === below) return void shown.surface.set(drawing);
    if (!drawing) {
      if (lines || shown) ui.setWidget(key, lines, options);
      return void (lines ? this.widgets.set(key, { below }) : this.widgets.delete(key));
    }
    const surface = this.surface(plugin, key);
    surface.set(drawing);
    this.widgets.set(key, { surface, below });
    const render = (width: number) => indent(surface.render(Math.max(width - 2, 1)), width);
    ui.setWidget(
      key,
      (_tui, theme) => {
        this.theme = theme;
        return { render, invalidate: () => surface.invalidate() };
      },
      options,
    );
  }

  askInPanel(settings: Args<"askInPanel">, cancelled: AbortSignal): Promise<PanelAction | undefined> {
    const blocked = { kind: settings.secret ? "auth" : "question", message: settings.title } as const;
    return this.uses.dialogs.inTurn(cancelled, async ({ signal }) => {
      const { promise, resolve } = Promise.withResolvers<PanelAction | undefined>();
      const panel = new Panel(this.surface(settings.plugin, settings.key), resolve);
      return this.show(this.uses.ctx.ui, panel, settings, promise, signal, {
        blocked,
        ...(settings.review && OVER_ALL),
      });
    });
  }

  async openPane(settings: Args<"openPane">, cancelled: AbortSignal, emit: Emit<"openPane">): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<undefined>();
    const panel = new Panel(this.surface(settings.plugin, settings.key), (action) =>
      action ? emit(action) : resolve(undefined),
    );
    panel.change(settings);
    this.panes.set(settings.key, panel);
    const { connection, dialogs, quietUI } = this.uses;
    dialogs.panes++;
    await this.show(quietUI, panel, {}, promise, AbortSignal.any([cancelled, connection.ended])).finally(() => {
      dialogs.panes--;
      this.panes.delete(settings.key);
    });
  }

  changePane({ key, ...changes }: Args<"changePane">): void {
    this.panes.get(key)?.change(changes);
  }

  private async show<T>(
    ui: ExtensionUIContext,
    panel: Panel,
    settings: PanelSettings,
    answer: Promise<T>,
    signal: AbortSignal,
    options = {},
  ) {
    // It would cover a question that the user may be answering.
    while (this.uses.dialogs.asking && !signal.aborted) await this.uses.dialogs.answered;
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
