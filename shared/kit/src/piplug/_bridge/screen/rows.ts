// The frame of the one row that tool calls, cards and messages share.
import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { Box, visibleWidth } from "@earendil-works/pi-tui";
import type { Drawing, Status } from "../protocol.gen.ts";
import { clip, fit, paint } from "./drawing.ts";

export const SPINNER_INTERVAL = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export interface Row {
  label: string;
  subject: string;
  summary: string;
  status?: Status | null;
  ms?: number | null;
  preview: number;
  body: Drawing | null;
  /** Whether expanding shows something that is not in `body`. */
  more: boolean;
}

const LOOKS = {
  pending: ["", "accent", "toolPendingBg"],
  success: ["✓", "success", "toolSuccessBg"],
  error: ["✗", "error", "toolErrorBg"],
  cancelled: ["⊘", "warning", "toolPendingBg"],
  none: ["•", "customMessageLabel", "customMessageBg"],
} as const;

function duration(ms: number, ticking: boolean): string {
  if (ms >= 60_000) return `${Math.floor(ms / 60_000)}m ${Math.floor(ms / 1000) % 60}s`;
  return ticking || ms >= 1000 ? `${(ms / 1000).toFixed(1)}s` : `${Math.round(ms)}ms`;
}

function content(row: Row, width: number, expanded: boolean, theme: Theme): string[] {
  const [mark, colour] = LOOKS[row.status ?? "none"];
  const glyph = mark || SPINNER[Math.floor((row.ms ?? 0) / SPINNER_INTERVAL) % SPINNER.length];
  const title = `${theme.fg(colour, glyph)} ${theme.fg("toolTitle", theme.bold(row.label))}${row.subject && ` ${theme.fg("accent", row.subject)}`}`;
  const notes = [
    row.status === "cancelled" && "cancelled",
    typeof row.ms === "number" && duration(row.ms, !mark),
  ].filter(Boolean);
  const tail = notes.length ? theme.fg("muted", ` · ${notes.join(" · ")}`) : "";
  const summary = row.summary && theme.fg(row.status === "error" ? "error" : "toolOutput", row.summary);
  if (expanded)
    return [
      ...fit(title + tail, width),
      ...(summary ? fit(summary, width) : []),
      ...(row.body ? paint(row.body, width, theme) : []),
    ];

  let hidden = row.more;
  const within = (line: string, room: number) => {
    hidden ||= visibleWidth(line) > room;
    return clip(line, room);
  };
  const head = [within(within(title, Math.max(width - visibleWidth(tail), 8)) + tail, width)];
  if (summary) head.push(within(summary, width));
  const body = row.body ? paint(row.body, width, theme, row.preview + 1) : [];
  const lines = head.concat(body.slice(0, row.preview));
  if (!hidden && body.length <= row.preview) return lines;
  const hint = theme.fg("muted", "(") + keyHint("app.tools.expand", "to expand") + theme.fg("muted", ")");
  const together = `${lines.at(-1)} ${hint}`;
  const ownLine = (row.preview && body.length) || visibleWidth(together) > width;
  return ownLine ? [...lines, ...fit(hint, width)] : [...lines.slice(0, -1), together];
}

export function paintRow(row: Row, width: number, pad: number, expanded: boolean, theme: Theme): readonly string[] {
  const band = LOOKS[row.status ?? "none"][2];
  const box = new Box(pad, 1, (text) => theme.bg(band, text));
  box.addChild({ render: (inner) => content(row, inner, expanded, theme), invalidate() {} });
  return box.render(width).map((line) => clip(line, width, ""));
}
