// The component behind panes, menus, reviews, pickers and secret inputs. It takes the editor's place, or for a
// review the screen. Any later dialog replaces it, and it returns afterwards.
import { getSelectListTheme, keyHint, rawKeyHint } from "@earendil-works/pi-coding-agent";
import {
  fuzzyFilter,
  getKeybindings,
  Input,
  type KeyId,
  matchesKey,
  type SelectItem,
  SelectList,
  visibleWidth,
} from "@earendil-works/pi-tui";
import type { PanelAction, PanelSettings, PaneOptions, PaneReport } from "../protocol.gen.ts";
import { clip, fit, indent, plain, type Surface } from "./drawing.ts";
import { Focused, RESERVED_ROWS, sideBySide } from "./focus.ts";
import { describeKey } from "./keys.ts";

const MAX_CHOICES_SHOWN = 10;

/** What only a pane has. */
interface PaneParts extends PaneOptions {
  tell?(report: PaneReport): void;
  /** Whether a dialog is open, which an overlay must not cover. */
  covered?(): boolean;
}

export class Panel extends Focused {
  readonly wantsKeyRelease: boolean;
  private settings: PanelSettings = {};
  private list?: SelectList;
  private matches: SelectItem[] = [];
  private top = 0;
  private lastTop = 0;
  private page = 1;
  private following = false;
  private readonly told: Record<string, string> = { typed: '""' };

  constructor(
    private readonly body: Surface,
    private readonly act: (action: PanelAction | undefined) => void,
    private readonly pane: PaneParts = {},
  ) {
    super();
    this.wantsKeyRelease = Boolean(pane.releases);
  }

  change(changes: PanelSettings, text?: string | null): void {
    const before = this.settings;
    this.settings = { ...before, ...changes };
    if (changes.body) this.body.set(changes.body);
    if (changes.scroll) [this.top, this.following] = [0, changes.scroll === "end"];
    const { prompt } = this.settings;
    if (prompt !== before.prompt) {
      const typed = this.input?.getValue();
      this.input =
        typeof prompt === "string"
          ? new Input({ placeholder: prompt, placeholderStyle: (text) => this.theme.fg("dim", text) })
          : undefined;
      if (typed) this.input?.handleInput(`\x1b[200~${typed}\x1b[201~`);
      if (this.input) this.input.focused = this.focused;
    }
    if (typeof text === "string") {
      this.input?.setValue("");
      this.input?.handleInput(`\x1b[200~${text}\x1b[201~`);
    }
    if (changes.choices || changes.selected !== undefined) this.filter(changes.selected ?? this.index ?? 0);
    this.tellState();
    this.tui?.requestRender();
  }

  private get index(): number | undefined {
    const item = this.list?.getSelectedItem();
    return item ? Number(item.value) : undefined;
  }

  private filter(selected: number): void {
    const { choices = [], search } = this.settings;
    const query = search ? this.input?.getValue() : "";
    this.matches = query ? fuzzyFilter(choices, query, (item) => `${item.label} ${item.description}`) : choices;
    this.makeList(selected);
  }

  private makeList(selected: number): void {
    const shown = Math.max(1, Math.min(MAX_CHOICES_SHOWN, Math.floor((this.tui?.terminal.rows ?? 24) / 4)));
    this.list = new SelectList(this.matches, shown, getSelectListTheme(), {
      minPrimaryColumnWidth: 12,
      maxPrimaryColumnWidth: 60,
      truncatePrimary: ({ text, maxWidth }) => plain(clip(text, maxWidth)),
    });
    this.list.setSelectedIndex(selected);
    this.list.onSelect = () => this.report({});
  }

  private report(action: PanelAction): void {
    this.typedAt = 0; // a dialog that follows is the answer to this key
    this.act({ ...action, index: this.index, list: this.settings.list });
  }

  private tellIfNew(report: PaneReport): void {
    const [[name, value]] = Object.entries(report);
    if (this.told[name] !== JSON.stringify(value)) this.pane.tell?.(report);
    this.told[name] = JSON.stringify(value);
  }

  private tellState(): void {
    if (!this.pane.live) return;
    this.tellIfNew({ typed: this.input?.getValue() ?? "" });
    this.tellIfNew({ highlighted: [this.settings.list ?? 0, this.index ?? -1] });
  }

  protected override keep(data: string): boolean {
    const typable = super.keep(data);
    this.tellState();
    return typable || Boolean(this.pane.raw);
  }

  handleInput(data: string): void {
    const bindings = getKeybindings();
    const { keys = {}, search, review } = this.settings;
    const { live, raw, close = "escape" } = this.pane;
    const rawKey = raw ? describeKey(data) : undefined;
    if (rawKey?.action === "release") return void this.pane.tell?.({ raw: rawKey });
    const key = Object.keys(keys).find((name) => matchesKey(data, name as KeyId));
    const closes = matchesKey(data, close as KeyId) || (!raw && bindings.matches(data, "tui.select.cancel"));
    const typed = this.input?.getValue() ?? "";
    const listed = this.matches.length > 0;
    const steps =
      (bindings.matches(data, "tui.select.down") ? 1 : 0) - (bindings.matches(data, "tui.select.up") ? 1 : 0);
    const pages =
      (bindings.matches(data, "tui.select.pageDown") ? 1 : 0) - (bindings.matches(data, "tui.select.pageUp") ? 1 : 0);
    const ends = typed ? 0 : (matchesKey(data, "end") ? 1 : 0) - (matchesKey(data, "home") ? 1 : 0);
    const across = review && !typed ? (matchesKey(data, "right") ? 1 : 0) - (matchesKey(data, "left") ? 1 : 0) : 0;
    this.typedAt = performance.now();
    if (key) this.report({ key });
    else if (closes) this.act(undefined);
    else if (raw) rawKey && this.pane.tell?.({ raw: rawKey });
    else if (across)
      this.list?.setSelectedIndex(((this.index ?? 0) + across + this.matches.length) % this.matches.length);
    else if (listed && !review && (steps || (pages && !this.lastTop))) this.list?.handleInput(data);
    else if (steps || pages || ends) this.scrollBy(steps + pages * this.page + ends * this.lastTop);
    else if (!bindings.matches(data, "tui.select.confirm")) {
      this.input?.handleInput(data);
      if (search && this.input?.getValue() !== typed) this.filter(0);
    } else if (typed.trim() && !search && !(live && listed)) {
      this.input?.setValue("");
      this.report({ text: typed });
    } else if (listed && !(review && typed)) this.report({});
    this.tellState();
    this.tui?.requestRender();
  }

  protected scrollBy(lines: number): void {
    this.top = Math.max(0, Math.min(this.top + lines, this.lastTop));
    this.following = this.top === this.lastTop && (lines > 0 || this.following);
  }

  invalidate(): void {
    this.body.invalidate();
    if (this.list) this.makeList(Math.max(0, this.matches.indexOf(this.list.getSelectedItem() as SelectItem)));
  }

  render(width: number): string[] {
    // A review is drawn over everything, so it makes way for a dialog that has taken the keys.
    if (this.settings.review) return this.focused ? this.renderReview(width) : [];
    if (!this.pane.overlay) return this.renderPane(width);
    if (this.pane.covered?.()) return [];
    const inner = Math.max(width - 2, 1);
    return this.renderPane(inner).map((line, row, { length }) => {
      const [left, right] = [...(row === 0 ? "╭╮" : row === length - 1 ? "╰╯" : "││")].map((it) =>
        this.theme.fg("border", it),
      );
      return clip(left + line + " ".repeat(Math.max(0, inner - visibleWidth(line))) + right, width);
    });
  }

  private renderPane(width: number): string[] {
    const { overlay, raw } = this.pane;
    const { theme } = this;
    const { title = "", footer, height = 0.8, search } = this.settings;
    const inner = Math.max(width - 2, 1);
    const body = this.body.render(inner);
    const choices = this.matches.length
      ? (this.list?.render(inner) ?? [])
      : search
        ? [theme.fg("muted", "  No match")]
        : [];
    const controls = search ? [...this.inputLine(inner), ...choices] : [...choices, ...this.inputLine(inner)];
    const heading = (text: string) => theme.fg("accent", theme.bold(text));
    const above = overlay ? [] : fit(heading(title), inner).slice(0, 3);
    const below = (scrolls: boolean) => [
      ...(body.length && controls.length ? [""] : []),
      ...controls,
      ...(footer ? [theme.fg("muted", footer)] : []),
      ...this.hints(inner, scrolls),
    ];
    const rows = this.tui?.terminal.rows ?? 24;
    const share = Math.floor(rows * height);
    const room =
      (overlay ? Math.min(share, rows) : Math.min(Math.max(share, 14), rows - RESERVED_ROWS)) - 2 - above.length;
    const scrolls = body.length > room - below(false).length;
    const { shown, place } = this.window(body, room - below(scrolls).length);
    if (raw) this.tellIfNew({ size: [inner, this.page] });
    const top = this.rule(width, overlay && title ? heading(` ${title} `) : "", place);
    return [top, ...indent([...above, ...shown, ...below(scrolls)], width), this.rule(width)];
  }

  /** The body gets every row that it can: the title is in the rule, and the choices stand side by side. */
  private renderReview(width: number): string[] {
    const { theme } = this;
    const inner = Math.max(width - 2, 1);
    const typing = Boolean(this.input?.getValue());
    const choices = this.matches.map(({ label }, index) =>
      typing
        ? theme.fg("dim", `  ${label} `)
        : index === this.index
          ? theme.fg("accent", `→${theme.inverse(` ${label} `)}`)
          : `  ${label} `,
    );
    const hints = [
      rawKeyHint("↑↓", "scroll"),
      ...(typing ? [] : [rawKeyHint("←→", "choose")]),
      keyHint("tui.select.confirm", typing ? "send" : "select"),
      rawKeyHint("escape", "close"),
    ];
    const below = [
      ...sideBySide(choices, width, "").map((line) => clip(line, width)),
      ...indent([...this.inputLine(inner), ...sideBySide(hints, inner, "  ")], width),
    ];
    const room = (this.tui?.terminal.rows ?? 24) - 2 - below.length;
    const { shown, place } = this.window(this.body.render(inner), room);
    const title = theme.fg("accent", theme.bold(` ${this.settings.title} `));
    // A shorter one would hide the end of the transcript, and cut through whatever comes before that.
    const blank = Array<string>(Math.max(0, room - shown.length)).fill("");
    return [this.rule(width, title, place), ...indent([...shown, ...blank], width), this.rule(width), ...below];
  }

  /** The part of the body that is scrolled into view. */
  private window(body: string[], rows: number): { shown: string[]; place: string } {
    this.page = Math.max(1, rows);
    this.lastTop = Math.max(0, body.length - this.page);
    this.top = this.following ? this.lastTop : Math.min(this.top, this.lastTop);
    const shown = body.slice(this.top, this.top + this.page);
    return { shown, place: this.lastTop ? ` ${this.top + 1}–${this.top + shown.length} of ${body.length} ──` : "" };
  }

  private inputLine(width: number): string[] {
    const { input } = this;
    if (!input || !this.settings.secret) return input?.render(width) ?? [];
    const typed = input.getValue();
    input.setValue("•".repeat(typed.length));
    const masked = input.render(width);
    input.setValue(typed);
    return masked;
  }

  private hints(width: number, scrolls: boolean): string[] {
    const { keys = {} } = this.settings;
    const { raw, overlay, close = "escape" } = this.pane;
    if (overlay && !overlay.focus) return [];
    const listed = this.matches.length > 0;
    const hints = [
      scrolls && !raw && rawKeyHint(listed ? "pageUp/pageDown" : "↑↓", "scroll"),
      (listed || this.input) && keyHint("tui.select.confirm", listed ? "select" : "send"),
      ...Object.entries(keys).map(([key, hint]) => hint && rawKeyHint(key, hint)),
      !(close in keys) && rawKeyHint(close, "close"),
    ];
    return sideBySide(hints.filter((it) => typeof it === "string" && it) as string[], width, "  ");
  }
}
