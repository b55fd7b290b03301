// Python's drawings as terminal lines: in the current theme, and never wider than asked.
import { type ExtensionUIContext, getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import {
  Markdown,
  parseColor,
  stripTerminalSequences,
  type TUI,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import type { Drawing, Span, StripBlock, StripSegment } from "../protocol.gen.ts";
import { rendererOf } from "./renderer.ts";

type Block = Drawing["blocks"][number];

/** For text that has not been through Python. */
export const plain = (text: string) => stripTerminalSequences(text).replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, "");

export const textDrawing = (text: string, fg: string): Drawing => ({
  blocks: [{ spans: [[plain(text), { fg }]], wrap: true }],
});

/** A full reset would also end the background of the row around the line. */
export function clip(line: string, width: number, ellipsis = "…"): string {
  let clipped = line;
  // Widths do not add up exactly: a mark at the start of a span can join the character before it.
  for (let room = width; visibleWidth(clipped) > width; room--)
    clipped = room > 0 ? truncateToWidth(line, room, ellipsis) : "";
  return clipped === line ? line : clipped.replaceAll("\x1b[0m", "\x1b[22;23;24;27;29;39m");
}

/** Every line that reaches Pi passes through here or `clip` last. */
export const indent = (lines: readonly string[], width: number) => lines.map((line) => clip(` ${line}`, width));

/** Wrapping loses nothing where rich and Pi disagree on a width. The clip is for a single wide glyph. */
export function fit(line: string, width: number): string[] {
  if (!line.includes("\n") && visibleWidth(line) <= width) return [line];
  return wrapTextWithAnsi(line, Math.max(width, 1)).map((part) => clip(part, width));
}

export function paintSpans(spans: Span[], theme: Theme): string {
  const resolve = (colour?: string | number) =>
    (typeof colour === "number" || colour?.[0] === "#" ? parseColor(colour) : colour) as never;
  const paint = ([text, style]: Span) =>
    theme.style(text.replaceAll("\t", "   "), { ...style, fg: resolve(style.fg), bg: resolve(style.bg) });
  return spans.map(paint).join("");
}

/** Of two segments with one priority, the later goes first. The last one left is clipped. */
function paintStrip({ segments, separator }: StripBlock, width: number, theme: Theme): string[] {
  const join = (some: StripSegment[]) =>
    some
      .map((segment) => paintSpans(segment.spans, theme))
      .join(paintSpans(separator, theme))
      .replaceAll("\n", " ");
  const fits = (some: StripSegment[]) => visibleWidth(join(some)) <= width;
  const fitting = (all: StripSegment[]) => {
    const ranked = [...all].sort((a, b) => b.priority - a.priority);
    const kept = () => all.filter((segment) => ranked.includes(segment));
    while (ranked.length > 1 && !fits(kept())) ranked.pop();
    return kept();
  };
  const moving = segments.filter((segment) => segment.overflows);
  const first = fitting(segments);
  if (moving.every((segment) => first.includes(segment))) return [clip(join(first), width)];
  const lines = [fitting(segments.filter((segment) => !segment.overflows)), []];
  for (const segment of moving) {
    const last = lines[lines.length - 1];
    if (fits([...last, segment])) last.push(segment);
    else lines.push([segment]);
  }
  return lines.filter((line) => line.length).map((line) => clip(join(line), width));
}

/** Nesting that a model can write overflows the parser's stack, and a throw while drawing ends Pi. */
function paintMarkdown(text: string, width: number): readonly string[] {
  try {
    return new Markdown(text, 0, 0, getMarkdownTheme()).render(width);
  } catch {
    return [text.replaceAll("\t", "   ")];
  }
}

function paintBlock(block: Block, width: number, theme: Theme, limit: number): string[] {
  if ("markdown" in block) return paintMarkdown(block.markdown, width).flatMap((line) => fit(line, width));
  if ("segments" in block) return paintStrip(block, width, theme);
  if ("pixels" in block)
    return (require("./pixels.ts") as typeof import("./pixels.ts")).paintPixels(block, width, theme);
  if ("lines" in block) return block.lines.flatMap((spans) => fit(paintSpans(spans, theme), width));
  if (!block.wrap) return [clip(paintSpans(block.spans, theme).replaceAll("\n", " "), width)];
  // A preview of a long text should not cost the wrapping of all of it.
  const start = (text: string) =>
    text
      .split("\n", limit)
      .map((line) => line.slice(0, 4 * width * limit))
      .join("\n");
  const spans = limit === Infinity ? block.spans : block.spans.map(([text, style]): Span => [start(text), style]);
  return fit(paintSpans(spans, theme), width);
}

/** At most `limit` lines. */
export function paint(drawing: Drawing, width: number, theme: Theme, limit = Infinity): string[] {
  let lines: string[] = [];
  for (const block of drawing.blocks)
    if (lines.length < limit) lines = lines.concat(paintBlock(block, width, theme, limit));
  return lines.length > limit ? lines.slice(0, limit) : lines;
}

/** Returns what asks Pi for a frame. */
export function frameRequester(ui: ExtensionUIContext, ended: AbortSignal): () => void {
  let renderer: TUI | undefined;
  return () => {
    if (ended.aborted) return;
    renderer ??= rendererOf(ui);
    renderer?.requestRender();
  };
}

/** A drawing that changes. `render` must answer at once, so it shows the old one while Python redraws. */
export class Surface {
  private drawing: Drawing = { blocks: [] };
  private lines?: string[];
  private painted = new Map<string, string[]>();
  private width = 0;
  private asked?: Drawing;

  constructor(
    private readonly theme: () => Theme,
    private readonly redraw: (width: number) => Promise<Drawing>,
    private readonly changed: () => void,
  ) {}

  set(drawing: Drawing): void {
    this.drawing = drawing;
    this.lines = undefined;
    this.changed();
  }

  invalidate(): void {
    this.lines = undefined;
    this.painted.clear();
  }

  render(width: number): string[] {
    if (width !== this.width) this.invalidate();
    this.width = width;
    const { drawing } = this;
    if (drawing.width && drawing.width !== width && this.asked !== drawing) {
      this.asked = drawing;
      this.redraw(width).then(
        (fresh) => this.drawing === drawing && this.set(fresh),
        () => {},
      );
    }
    if (this.lines) return this.lines;
    // While an answer streams, only its last block changes.
    const before = this.painted;
    this.painted = new Map();
    this.lines = drawing.blocks.flatMap((block) => {
      const key = JSON.stringify(block);
      const lines = before.get(key) ?? paintBlock(block, width, this.theme(), Infinity);
      this.painted.set(key, lines);
      return lines;
    });
    return this.lines;
  }
}
