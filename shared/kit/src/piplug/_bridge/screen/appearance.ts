// Plugins' changes to Pi's own parts, and undoing them.
import { basename } from "node:path";
import type { ExtensionAPI, ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { colorToHex } from "@earendil-works/pi-tui";
import type { Connection } from "../core/connection.ts";
import type { Args } from "../core/wire.ts";
import type { Drawing, Looks, Span, ThemeFacts } from "../protocol.gen.ts";
import { indent, paintSpans, plain, Surface } from "./drawing.ts";

type Part = keyof Looks;
const PAINTED: Part[] = ["workingMessage", "spinner"];

export class Appearance {
  private readonly ui: ExtensionUIContext;
  /** For each part, what each plugin wishes. The latest shows, and the one before it when that is withdrawn. */
  private readonly wishes = new Map<Part, Map<string, Looks>>();
  private readonly statuses = new Map<string, Span[]>();
  private watchingTheme = false;
  private watchingName = false;
  private theme?: { ours: string; users?: string };
  private expanded?: { ours: boolean; users: boolean };

  constructor(
    private readonly pi: ExtensionAPI,
    private readonly ctx: ExtensionContext,
    private readonly connection: Pick<Connection, "call" | "ended">,
  ) {
    this.ui = ctx.ui;
  }

  set({ plugin, looks }: Args<"setLooks">): void {
    for (const part of Object.keys(looks) as Part[]) {
      const wishes = this.wishes.get(part) ?? new Map<string, Looks>();
      this.wishes.set(part, wishes);
      const had = wishes.delete(plugin);
      if (looks[part] !== null) wishes.set(plugin, looks);
      if (had || looks[part] !== null) this.apply(part);
      if (PAINTED.includes(part)) this.watchTheme();
    }
  }

  private apply(part: Part): void {
    const { ui } = this;
    const [plugin, looks]: [string, Looks] = [...(this.wishes.get(part) ?? [])].at(-1) ?? ["", {}];
    const { title, header, workingMessage, workingVisible, spinner, thinkingLabel } = looks;
    const paint = (spans: Span[]) => paintSpans(spans, ui.theme);
    const setters: Record<Part, () => void> = {
      title: () => this.setTitle(title),
      header: () => this.setHeader(plugin, header),
      workingMessage: () => ui.setWorkingMessage(workingMessage ? paint(workingMessage) : undefined),
      workingVisible: () => ui.setWorkingVisible(workingVisible ?? true),
      spinner: () =>
        ui.setWorkingIndicator(
          spinner ? { frames: spinner.frames.map(paint), intervalMs: spinner.milliseconds } : undefined,
        ),
      thinkingLabel: () => ui.setHiddenThinkingLabel(thinkingLabel ?? undefined),
    };
    setters[part]();
  }

  /** Pi has no call that brings its own title back, and writes it again when the session is renamed. */
  private setTitle(title?: string | null): void {
    const own = ["π", this.ctx.sessionManager.getSessionName(), basename(this.ctx.cwd)];
    this.ui.setTitle(title ?? plain(own.filter(Boolean).join(" - ")));
    if (this.watchingName) return;
    this.watchingName = true;
    this.pi.on("session_info_changed", () => void this.later(() => this.reapply("title")));
  }

  private setHeader(plugin: string, drawing?: Drawing | null): void {
    if (!drawing) return void this.ui.setHeader(undefined);
    const redraw = (width: number) => this.connection.call("redraw", { plugin, name: `header:${plugin}`, width });
    this.ui.setHeader((tui, theme) => {
      const surface = new Surface(
        () => theme,
        redraw,
        () => tui.requestRender(),
      );
      surface.set(drawing);
      return {
        render: (width) => indent(surface.render(Math.max(width - 2, 1)), width),
        invalidate: () => surface.invalidate(),
      };
    });
  }

  status(key: string, spans?: Span[]): void {
    if (!spans) return void this.statuses.delete(key);
    this.statuses.set(key, spans);
    this.ui.setStatus(key, paintSpans(spans, this.ui.theme));
    this.watchTheme();
  }

  private reapply(...parts: Part[]): void {
    for (const part of parts) if (this.wishes.get(part)?.size) this.apply(part);
  }

  private later(action: () => void): void {
    setImmediate(() => this.connection.ended.aborted || action());
  }

  /** Pi keeps these texts with their colours. It tells only components of a new theme, so an empty one listens. */
  private watchTheme(): void {
    if (this.watchingTheme) return;
    this.watchingTheme = true;
    const repaint = () => {
      for (const [key, spans] of this.statuses) this.status(key, spans);
      this.reapply(...PAINTED);
    };
    const listener = { render: () => [], invalidate: () => this.later(repaint) };
    this.ui.setWidget("piplug:theme", () => listener, { placement: "belowEditor" });
  }

  describeTheme(name: string | null): ThemeFacts | undefined {
    const theme = name === null ? this.ui.theme : this.findTheme(name);
    if (!theme) return undefined;
    const colours = Object.fromEntries(Object.entries(theme.colors).map(([key, it]) => [key, colorToHex(it)]));
    return { name: theme.name ?? name ?? "", dark: theme.appearance === "dark", colours };
  }

  private findTheme(name: string) {
    return this.ui.getAllThemes().some((it) => it.name === name) ? this.ui.getTheme(name) : undefined;
  }

  /** Pi saves a theme that is set by name, and not one that is set as an object. */
  setTheme({ name, save }: Args<"setTheme">): void {
    const { ui } = this;
    if (name === null) return void this.restoreTheme();
    const theme = this.findTheme(name);
    if (!theme) {
      const names = ui.getAllThemes().map((it) => it.name);
      throw new Error(`There is no theme called ${name}. Pi has ${names.join(", ")}.`);
    }
    const users = this.theme && this.theme.ours === ui.theme.name ? this.theme.users : ui.theme.name;
    const { error } = ui.setTheme(save ? name : theme);
    if (error) throw new Error(error);
    this.theme = save ? undefined : { ours: name, users };
  }

  private restoreTheme(): void {
    const { ui, theme } = this;
    this.theme = undefined;
    if (!theme?.users || ui.theme.name !== theme.ours) return;
    // By name, Pi also follows the terminal's colours and the theme's file again.
    const users = this.pi.getSettings().theme === theme.users ? theme.users : ui.getTheme(theme.users);
    if (users) ui.setTheme(users);
  }

  setToolsExpanded(ours: boolean): void {
    const now = this.ui.getToolsExpanded();
    this.expanded = { ours, users: this.expanded?.ours === now ? this.expanded.users : now };
    this.ui.setToolsExpanded(ours);
  }

  /** What the user has changed since stays. */
  undo(): void {
    for (const [part, wishes] of this.wishes) {
      if (!wishes.size) continue;
      wishes.clear();
      this.apply(part);
    }
    this.statuses.clear();
    this.restoreTheme();
    if (this.expanded?.ours === this.ui.getToolsExpanded()) this.ui.setToolsExpanded(this.expanded.users);
    this.expanded = undefined;
  }
}
