// A form: one tab for each question and, if there are several, one that sends the answers.
import { keyHint, rawKeyHint } from "@earendil-works/pi-coding-agent";
import { getKeybindings, Input, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { FormAnswer, FormQuestion } from "../protocol.gen.ts";
import { clip, fit, indent, plain } from "./drawing.ts";
import { Focused, RESERVED_ROWS, sideBySide, TYPING_PAUSE } from "./focus.ts";
import { describeKey } from "./keys.ts";

interface Tab extends FormQuestion {
  chosen: Set<number>;
  /** One past the options, it is on the line for a free answer. */
  cursor: number;
  input: Input;
}

/** With single choice, a chosen option stands in the place of what was typed before. */
const answerOf = ({ chosen, input, multiple }: Tab): FormAnswer => ({
  chosen: [...chosen].sort((a, b) => a - b),
  text: multiple || !chosen.size ? input.getValue().trim() : "",
});

function summaryOf(tab: Tab): string {
  const { chosen, text } = answerOf(tab);
  return [...chosen.map((index) => tab.options[index].label), plain(text)].filter(Boolean).join(", ");
}

export class Form extends Focused {
  private readonly tabs: Tab[];
  private current = 0;
  private top = 0;
  private page = 1;
  /** Whether to scroll to the cursor. A tab opens at its top, so that a long question can be read. */
  private following = false;
  /** The digits and spaces that were just taken as keys, and the ticks before them. */
  private lead?: { text: string; chosen: number[] };

  constructor(
    questions: FormQuestion[],
    private readonly done: (answers: FormAnswer[] | undefined) => void,
  ) {
    super();
    this.tabs = questions.map((question) => {
      const placeholder = question.options.length ? "Something else: type it" : "Type your answer";
      const input = new Input({ prompt: "", placeholder, placeholderStyle: (text) => this.theme.fg("dim", text) });
      return { ...question, chosen: new Set(), cursor: 0, input };
    });
    this.open(0);
  }

  /** Nothing on the tab that sends. */
  private get tab(): Tab | undefined {
    return this.tabs[this.current];
  }

  private open(index: number): void {
    const count = this.tabs.length > 1 ? this.tabs.length + 1 : 1;
    this.current = (index + count) % count;
    [this.top, this.following] = [0, false];
    this.focusInput();
  }

  private moveTo(tab: Tab, cursor: number): void {
    tab.cursor = (cursor + tab.options.length + 1) % (tab.options.length + 1);
    this.following = true;
    this.focusInput();
  }

  private focusInput(): void {
    const { tab } = this;
    if (this.input) this.input.focused = false;
    this.input = tab && tab.cursor === tab.options.length ? tab.input : undefined;
    if (this.input) this.input.focused = this.focused;
  }

  handleInput(data: string): void {
    const bindings = getKeybindings();
    const way = (back: KeyId, on: KeyId) => Number(matchesKey(data, on)) - Number(matchesKey(data, back));
    const steps = Number(bindings.matches(data, "tui.select.down")) - Number(bindings.matches(data, "tui.select.up"));
    const across = way("shift+tab", "tab") || (this.input?.getValue() ? 0 : way("left", "right"));
    const pages = way("pageUp", "pageDown");
    const { tab, lead } = this;
    const quick = performance.now() - this.typedAt < TYPING_PAUSE;
    this.typedAt = performance.now();
    this.lead = undefined;
    if (bindings.matches(data, "tui.select.cancel")) this.done(undefined);
    else if (across) this.open(this.current + across);
    else if (pages || (steps && !tab)) this.scrollBy(steps + pages * this.page);
    else if (bindings.matches(data, "tui.select.confirm")) this.confirm();
    else if (tab && steps) this.moveTo(tab, tab.cursor + steps);
    else if (tab) this.type(tab, data, lead, quick);
    this.tui?.requestRender();
  }

  protected scrollBy(lines: number): void {
    [this.top, this.following] = [this.top + lines, false];
  }

  /** A digit only moves the cursor or ticks: it may be the start of a free answer, and must not send one. */
  private type(tab: Tab, data: string, lead: Form["lead"], quick: boolean): void {
    const text = describeKey(data)?.text ?? "";
    const numbered = /^[1-9]$/.test(text) && Number(text) <= tab.options.length;
    // With single choice, two digits in a row are a number, unless a pause shows a change of mind.
    const number = numbered && lead && quick && !tab.multiple;
    if (!this.input && !number && (numbered || text === " ")) {
      const before = numbered && !tab.multiple ? undefined : lead;
      if (numbered || before)
        this.lead = { text: (before?.text ?? "") + text, chosen: before?.chosen ?? [...tab.chosen] };
      this.moveTo(tab, numbered ? Number(text) - 1 : tab.cursor);
      if (tab.multiple && !tab.chosen.delete(tab.cursor)) tab.chosen.add(tab.cursor);
    } else if (this.input || text) {
      this.moveTo(tab, tab.options.length);
      // Text may follow ticks, but nobody ticks an option and unticks it with a space.
      if (text && lead && (!tab.multiple || lead.text.endsWith(" "))) {
        tab.chosen = new Set(lead.chosen);
        tab.input.handleInput(`\x1b[200~${lead.text}\x1b[201~`);
      }
      tab.input.handleInput(data);
      if (text && !tab.multiple) tab.chosen.clear();
    }
  }

  private confirm(): void {
    const { tab } = this;
    if (tab) {
      const typed = tab.input.getValue().trim();
      if (this.input && !typed && !(tab.multiple && tab.chosen.size)) return;
      if (!tab.multiple) tab.chosen.clear();
      if (!this.input && !tab.chosen.size && !(tab.multiple && typed)) tab.chosen.add(tab.cursor);
    }
    if (tab && this.tabs.length > 1) this.open(this.current + 1);
    else this.done(this.tabs.map(answerOf));
  }

  invalidate(): void {}

  render(width: number): string[] {
    const { tab } = this;
    const inner = Math.max(width - 2, 1);
    const { lines, cursor } = tab ? this.question(tab, inner) : this.summary(inner);
    const above = this.tabLines(inner);
    const rows = (this.tui?.terminal.rows ?? 24) - RESERVED_ROWS - 2 - above.length;
    const scrolls = lines.length > rows - this.hints(inner, false).length;
    const below = this.hints(inner, scrolls);
    this.page = Math.max(1, rows - below.length);
    if (this.following) this.top = Math.min(Math.max(this.top, cursor[1] - this.page), cursor[0]);
    this.top = Math.max(0, Math.min(this.top, lines.length - this.page));
    const shown = lines.slice(this.top, this.top + this.page);
    const place = scrolls ? ` ${this.top + 1}–${this.top + shown.length} of ${lines.length} ──` : "";
    return [this.rule(width, "", place), ...indent([...above, ...shown, ...below], width), this.rule(width)];
  }

  private tabLines(width: number): string[] {
    const { theme, tabs } = this;
    if (tabs.length === 1) return [];
    const room = Math.max(8, Math.floor((width - 6) / tabs.length) - 5);
    const names = [...tabs.map((tab) => `${summaryOf(tab) ? "✓" : "○"} ${clip(tab.tab, room)}`), "Send"];
    const paint = (name: string, index: number) =>
      index === this.current ? theme.fg("accent", theme.inverse(`[${name}]`)) : theme.fg("muted", ` ${name} `);
    return sideBySide(names.map(paint), width, " ");
  }

  /** With the range of lines that the cursor is on. */
  private question(tab: Tab, width: number): { lines: string[]; cursor: number[] } {
    const { theme } = this;
    const lines = [...fit(theme.bold(tab.text.replaceAll("\t", "   ")), width), ""];
    let cursor = [0, 0];
    const add = (index: number, on: boolean, draw: (room: number) => string[]) => {
      const here = index === tab.cursor;
      const box = tab.multiple ? (on ? "[x] " : "[ ] ") : "";
      const number = index < tab.options.length ? `${index + 1}.` : "  ";
      const start = `${here ? "→" : on && !tab.multiple ? "✓" : " "} ${number} ${box}`;
      const own = draw(Math.max(1, width - start.length));
      if (here) cursor = [lines.length, lines.length + own.length];
      const margin = (row: number) => (row ? " ".repeat(start.length) : theme.fg(here ? "accent" : "muted", start));
      lines.push(...own.map((line, row) => margin(row) + line));
    };
    for (const [index, { label, description }] of tab.options.entries())
      add(index, tab.chosen.has(index), (room) => [
        ...fit(index === tab.cursor ? theme.fg("accent", label) : label, room),
        ...(description ? fit(theme.fg("muted", description), room) : []),
      ]);
    const typed = plain(tab.input.getValue());
    add(tab.options.length, Boolean(answerOf(tab).text), (room) =>
      this.input ? this.input.render(room) : [clip(typed || theme.fg("dim", "Something else: type it"), room)],
    );
    return { lines, cursor };
  }

  private summary(width: number): { lines: string[]; cursor: number[] } {
    const { theme } = this;
    const lines = this.tabs.flatMap((tab) => [
      clip(theme.fg("muted", tab.text.replace(/\s+/g, " ")), width),
      ...fit(summaryOf(tab) || theme.fg("warning", "No answer"), Math.max(1, width - 2)).map((line) => `  ${line}`),
    ]);
    return { lines, cursor: [0, 0] };
  }

  private hints(width: number, scrolls: boolean): string[] {
    const { tab } = this;
    const several = this.tabs.length > 1;
    const hints = [
      tab?.options.length && rawKeyHint("↑↓", "move"),
      tab?.multiple && !this.input && rawKeyHint("space", "tick"),
      keyHint("tui.select.confirm", tab && several ? "next" : "send"),
      several && rawKeyHint("tab", "switch"),
      scrolls && rawKeyHint("pageUp/pageDown", "scroll"),
      rawKeyHint("escape", "dismiss"),
    ];
    return ["", ...sideBySide(hints.filter(Boolean) as string[], width, "  ")];
  }
}
