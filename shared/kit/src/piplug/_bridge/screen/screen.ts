// Python's requests for widgets, panels and forms.
import type { ExtensionContext, ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import type { OverlayHandle } from "@earendil-works/pi-tui";
import type { Connection } from "../core/connection.ts";
import type { Dialogs } from "../core/notices.ts";
import type { Args, Emit } from "../core/wire.ts";
import type { FormAnswer, PanelAction, Placement } from "../protocol.gen.ts";
import { frameRequester, indent, Surface } from "./drawing.ts";
import type { Focused } from "./focus.ts";
import { Footer } from "./footer.ts";
import { Panel } from "./panel.ts";
import { type Forms, share, WIDGET_SHARE } from "./widgets.ts";

interface Uses {
  ctx: ExtensionContext;
  connection: Pick<Connection, "call" | "ended">;
  dialogs: Dialogs;
  /** The UI whose components do not count as dialogs. */
  quietUI: ExtensionUIContext;
}

interface Overlay {
  shown: Promise<unknown>;
  handle?: OverlayHandle;
  /** Brings the count of panes that take keys up to date. */
  recount(): void;
}

/** In the editor's place, a review would have to share its rows with widgets. */
const OVER_ALL = { overlay: true, overlayOptions: { width: "100%", anchor: "bottom-left" } };

const percent = (share: number) => `${Math.round(Math.min(Math.max(share, 0), 1) * 100)}%`;

const floating = ({ anchor, width, minWidth, needsColumns, offset: [offsetX, offsetY], focus }: Placement) => ({
  overlay: true,
  overlayOptions: {
    ...(typeof anchor === "string" ? { anchor } : { col: percent(anchor[0]), row: percent(anchor[1]) }),
    width: width > 1 ? Math.round(width) : percent(width),
    minWidth,
    visible: (columns: number) => columns >= needsColumns,
    offsetX,
    offsetY,
    nonCapturing: !focus,
  },
});

export class Screen {
  readonly footer: Footer;
  private readonly widgets = new Map<string, { forms?: Forms; below: boolean }>();
  private readonly panes = new Map<string, Panel>();
  private readonly overlays = new Map<string, Overlay>();
  private readonly requestFrame: () => void;
  private theme!: Theme;
  private awaited?: Promise<void>;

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

  widget({ key, plugin, below, drawings, lines }: Args<"widget">): void {
    const { ui } = this.uses.ctx;
    const options = { placement: below ? "belowEditor" : "aboveEditor" } as const;
    const shown = this.widgets.get(key);
    if (!drawings) {
      if (lines || shown) ui.setWidget(key, lines, options);
      return void (lines ? this.widgets.set(key, { below }) : this.widgets.delete(key));
    }
    const forms = drawings.map((drawing, index) => {
      const surface = shown?.forms?.[index] ?? this.surface(plugin, `${key}#${index}`);
      surface.set(drawing);
      return surface;
    });
    this.widgets.set(key, { forms, below });
    // Setting it again would move it below the other widgets.
    if (shown?.forms && shown.below === below) return;
    const invalidate = () => {
      for (const form of this.widgets.get(key)?.forms ?? []) form.invalidate();
    };
    ui.setWidget(
      key,
      (tui, theme) => {
        this.theme = theme;
        return { render: (width) => this.widgetLines(key, width, tui.terminal.rows), invalidate };
      },
      options,
    );
  }

  private widgetLines(key: string, width: number, rows: number): string[] {
    // What stands in the editor's place needs the rows more.
    const crowded = this.panes.size > this.overlays.size || (this.uses.dialogs.asking && this.redrawAfterDialog());
    const drawn = [...this.widgets].flatMap(([name, { forms }]) => (forms ? [{ name, forms }] : []));
    const all = drawn.map(({ forms }) => forms);
    const lines = share(all, Math.max(width - 2, 1), crowded ? 0 : rows * WIDGET_SHARE);
    return indent(lines[drawn.findIndex(({ name }) => name === key)] ?? [], width);
  }

  askInPanel(settings: Args<"askInPanel">, cancelled: AbortSignal): Promise<PanelAction | undefined> {
    const blocked = { kind: settings.secret ? "auth" : "question", message: settings.title } as const;
    return this.uses.dialogs.inTurn(cancelled, async ({ signal }) => {
      const { promise, resolve } = Promise.withResolvers<PanelAction | undefined>();
      const panel = new Panel(this.surface(settings.plugin, settings.key), resolve);
      return this.show(this.uses.ctx.ui, panel, () => panel.change(settings), promise, signal, {
        blocked,
        ...(settings.review && OVER_ALL),
      });
    });
  }

  form({ questions }: Args<"form">, cancelled: AbortSignal): Promise<FormAnswer[] | undefined> {
    const { Form }: typeof import("./form.ts") = require("./form.ts");
    const blocked = { kind: "question", message: questions[0].text.split("\n")[0] } as const;
    return this.uses.dialogs.inTurn(cancelled, ({ signal }) => {
      const { promise, resolve } = Promise.withResolvers<FormAnswer[] | undefined>();
      return this.show(this.uses.ctx.ui, new Form(questions, resolve), () => {}, promise, signal, { blocked });
    });
  }

  async openPane(
    { options, ...settings }: Args<"openPane">,
    cancelled: AbortSignal,
    emit: Emit<"openPane">,
  ): Promise<void> {
    const { connection, dialogs, quietUI } = this.uses;
    const { promise, resolve } = Promise.withResolvers<undefined>();
    const panel: Panel = new Panel(
      this.surface(settings.plugin, settings.key),
      (action) => (action ? emit(action) : resolve(undefined)),
      { ...options, tell: emit, covered: () => dialogs.asking && !panel.focused && this.redrawAfterDialog() },
    );
    panel.change(settings);
    this.panes.set(settings.key, panel);
    const captures = options.overlay?.focus ?? true;
    let takesKeys = false;
    const takeKeys = (takes: boolean) => {
      dialogs.panes += Number(takes) - Number(takesKeys);
      takesKeys = takes;
    };
    const { promise: shown, resolve: onShown } = Promise.withResolvers<void>();
    const overlay: Overlay = { shown, recount: () => takeKeys(captures ? !overlay.handle?.isHidden() : panel.focused) };
    const onHandle = (handle: OverlayHandle) => {
      overlay.handle = handle;
      onShown();
    };
    if (options.overlay) this.overlays.set(settings.key, overlay);
    takeKeys(captures);
    const signal = AbortSignal.any([cancelled, connection.ended]);
    const placement = options.overlay && { ...floating(options.overlay), onHandle };
    await this.show(quietUI, panel, () => {}, promise, signal, placement).finally(() => {
      takeKeys(false);
      onShown();
      this.panes.delete(settings.key);
      this.overlays.delete(settings.key);
      this.requestFrame();
    });
  }

  async arrangeOverlay({ key, how }: Args<"arrangeOverlay">): Promise<void> {
    const { dialogs } = this.uses;
    await this.overlays.get(key)?.shown;
    // It would take the keys from a question that the user may be answering.
    while (dialogs.asking) await dialogs.answered;
    const handle = this.overlays.get(key)?.handle;
    if (how === "hide" || how === "show") handle?.setHidden(how === "hide");
    else handle?.[how]();
    for (const overlay of this.overlays.values()) overlay.recount();
    for (const panel of this.panes.values()) panel.letKeysGo();
  }

  /** Pi may draw its first frame after a dialog before it tells of the dialog's end. */
  private redrawAfterDialog(): true {
    const { answered } = this.uses.dialogs;
    if (this.awaited !== answered) answered.then(this.requestFrame);
    this.awaited = answered;
    return true;
  }

  changePane({ key, text, ...changes }: Args<"changePane">): void {
    this.panes.get(key)?.change(changes, text);
  }

  private async show<T>(
    ui: ExtensionUIContext,
    panel: Focused,
    prepare: () => void,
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
      prepare();
      answer.then(done);
      signal.addEventListener("abort", () => done(undefined));
      return panel;
    }, options);
    return shown.finally(stopIntercepting);
  }
}
