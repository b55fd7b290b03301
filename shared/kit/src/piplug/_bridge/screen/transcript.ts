// Rows in the transcript. Each shows at once from what Pi stores; a plugin's view then replaces it.
import { contentText } from "@earendil-works/pi-ai";
import type {
  AgentToolResult,
  EntryRenderer,
  ExtensionUIContext,
  MessageRenderer,
  Theme,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import type { Connection } from "../core/connection.ts";
import { messageOf, redrawerOf, shared } from "../core/host.ts";
import { CANCELLED } from "../core/registry.ts";
import type { DrawnRow, FailedRow, Status } from "../protocol.gen.ts";
import { frameRequester, plain, textDrawing } from "./drawing.ts";
import { paintRow, type Row, SPINNER_INTERVAL } from "./rows.ts";

const PREVIEW = 5;
const FIRST_BATCH = 40;
const BATCH = 400;
const NOTHING: Component = { render: () => [], invalidate() {} };

type ToolRenderer = Pick<ToolDefinition, "renderShell" | "renderCall" | "renderResult">;
type ToolContext = Parameters<NonNullable<ToolRenderer["renderCall"]>>[2];
type Envelope = { plugin: string; name: string; record: unknown };

/** What the rows use of their session, which begins after the first of them are drawn. */
interface Link {
  ui: ExtensionUIContext;
  connection: Pick<Connection, "call" | "ended">;
  padding(): number;
  isIdle(): boolean;
}

/** What a row is made from. `view` names the Python function that draws it, if there is one. */
interface Source {
  /** Changes whenever the rest does. */
  identity: unknown[];
  fallback(expanded: boolean): Row;
  view?: { plugin: string; name: string; isTool: boolean; data: () => unknown };
  startedAt?: number;
}

const oneLine = (text: string) => plain(text).replace(/\s+/g, " ").trim();

class RowView implements Component {
  source!: Source;
  theme!: Theme;
  pad = 1;
  expanded = false;
  width = 0;
  /** Counts the changes that make Python's drawing out of date. */
  revision = 0;
  drawn?: { row: DrawnRow | FailedRow; revision: number };
  private cache?: readonly string[];

  constructor(private readonly transcript: Transcript) {}

  update(source: Source, theme: Theme, pad: number, expanded: boolean): this {
    const same = this.source?.identity.every((part, index) => part === source.identity[index]);
    if (!same || expanded !== this.expanded) this.revision++;
    Object.assign(this, { source, theme, pad, expanded, cache: undefined });
    return this;
  }

  invalidate(): void {
    this.cache = undefined;
  }

  get inner(): number {
    return Math.max(this.width - 2 * this.pad, 1);
  }

  render(width: number): readonly string[] {
    const { startedAt, view } = this.source;
    if (startedAt) this.transcript.animate();
    else if (this.cache && width === this.width) return this.cache;
    this.width = width;
    const laidOutFor = (this.drawn && "body" in this.drawn.row && this.drawn.row.body?.width) || this.inner;
    if (view && (this.drawn?.revision !== this.revision || laidOutFor !== this.inner)) this.transcript.request(this);
    try {
      this.cache = this.paint();
    } catch (error) {
      // An error in `render` ends Pi, and would again whenever the session is resumed.
      if (!this.drawn) throw error;
      this.drawn.row = { failure: oneLine(messageOf(error)) };
      this.cache = this.paint();
    }
    return this.cache;
  }

  private paint(): readonly string[] {
    const row = this.row();
    if (this.source.startedAt) row.ms = performance.now() - this.source.startedAt;
    return paintRow(row, this.width, this.pad, this.expanded, this.theme);
  }

  private row(): Row {
    const own = this.source.fallback(this.expanded);
    const theirs = this.drawn?.row;
    // Painting a preview that the view is about to replace would only delay the first frame.
    if (!theirs) return this.source.view ? { ...own, body: null, more: false } : own;
    const failed = own.status === "error" || own.status === "cancelled";
    // A view often cannot draw a call that went wrong, and then the error is what matters.
    if ("failure" in theirs)
      return failed || own.status === "pending" ? own : { ...own, summary: `Its view failed: ${theirs.failure}` };
    const head = {
      label: theirs.label || own.label,
      subject: theirs.subject || own.subject,
      status: theirs.status ?? own.status,
      ms: theirs.ms ?? own.ms,
    };
    const silent = !theirs.summary && !theirs.body && !theirs.more;
    if (failed && silent) return { ...own, ...head };
    return { ...theirs, ...head, summary: theirs.summary || (this.source.view?.isTool ? own.summary : "") };
  }
}

export class Transcript {
  private link?: Link;
  private requestFrame?: () => void;
  private readonly wanted = new Set<RowView>();
  private readonly stored = new WeakMap<object, RowView>();
  /** The calls that had no result while nothing ran, as when Pi was killed. Pi draws them as pending. */
  private readonly cutOff = new Set<string>();
  private drawing = false;
  private frame?: NodeJS.Timeout;

  readonly card: EntryRenderer = (entry, { expanded }, theme) =>
    this.storedRow(entry, entry.data as Envelope, "", theme, expanded);

  readonly message: MessageRenderer = (message, { expanded, outputPad }, theme) =>
    this.storedRow(message, message.details as Envelope, contentText(message.content), theme, expanded, outputPad);

  tool(name: string): ToolRenderer {
    return {
      renderShell: "self",
      // One component shows the call and its result, so the result's own place stays empty.
      renderCall: (_args, theme, context) =>
        context.state.result ? context.state.row : this.toolRow(name, undefined, theme, context),
      renderResult: (result, _options, theme, context) => {
        this.toolRow(name, result, theme, context);
        return NOTHING;
      },
    };
  }

  attach(link: Link): void {
    this.link = link;
    this.requestFrame = frameRequester(link.ui, link.connection.ended);
    this.drawSoon();
  }

  private toolRow(
    name: string,
    result: AgentToolResult<unknown> | undefined,
    theme: Theme,
    context: ToolContext,
  ): RowView {
    const { args, isPartial, isError, state } = context;
    state.result = result;
    const text = contentText(result?.content ?? []);
    const aborted = text === CANCELLED || text === "Operation aborted";
    const unanswered = isPartial && !result && this.isCutOff(context) ? "cancelled" : "pending";
    const status: Status = isPartial ? unanswered : !isError ? "success" : aborted ? "cancelled" : "error";
    const tool = shared.tools?.get(name);
    const plugin = redrawerOf(name) ?? (tool?.hasView ? tool.plugin : undefined);
    const input = args && typeof args === "object" ? args : {};
    const meant = () => (tool?.meant?.(input) ?? input) as object;
    const data = () => ({ input: meant(), text, details: result?.details, status });
    const running = isPartial && context.executionStarted;
    if (running) state.startedAt ??= performance.now();
    const source: Source = {
      identity: [args, text, status],
      fallback: (expanded) => defaultToolRow(tool?.label ?? name, meant(), text, status, context.durationMs, expanded),
      view: plugin && (result || context.argsComplete) ? { plugin, name, isTool: true, data } : undefined,
      startedAt: running ? state.startedAt : undefined,
    };
    state.row ??= new RowView(this);
    return state.row.update(source, theme, context.outputPad, context.expanded);
  }

  private isCutOff({ toolCallId, argsComplete, executionStarted }: ToolContext): boolean {
    if (argsComplete || executionStarted) return false;
    if (!this.link || this.link.connection.ended.aborted || this.link.isIdle()) this.cutOff.add(toolCallId);
    return this.cutOff.has(toolCallId);
  }

  private storedRow(
    key: object,
    envelope: Envelope,
    text: string,
    theme: Theme,
    expanded: boolean,
    pad?: number,
  ): RowView {
    const { plugin, name, record } = envelope;
    const fallback = (open: boolean): Row => {
      const body = open ? textDrawing(text || JSON.stringify(record, null, 2), "toolOutput") : null;
      return { label: oneLine(name), subject: "", summary: "", preview: 0, body, more: !open };
    };
    if (!this.stored.has(key)) this.stored.set(key, new RowView(this));
    const source = { identity: [], fallback, view: { plugin, name, isTool: false, data: () => record } };
    const padding = pad ?? (this.link?.connection.ended.aborted === false ? this.link.padding() : 1);
    return (this.stored.get(key) as RowView).update(source, theme, padding, expanded);
  }

  /** One more frame. A running row asks on each, so nothing ticks once none is on show. */
  animate(): void {
    this.frame ??= setTimeout(() => {
      this.frame = undefined;
      this.requestFrame?.();
    }, SPINNER_INTERVAL).unref();
  }

  request(row: RowView): void {
    this.wanted.add(row);
    this.drawSoon();
  }

  private drawSoon(): void {
    const { link } = this;
    if (this.drawing || !link || !this.wanted.size) return;
    this.drawing = true;
    queueMicrotask(() => this.drawAll(link.connection).finally(() => (this.drawing = false)));
  }

  /** From the end, which is the part on screen. */
  private async drawAll(connection: Link["connection"]): Promise<void> {
    for (let size = FIRST_BATCH; this.wanted.size && !connection.ended.aborted; size = BATCH) {
      const batch = [...this.wanted].slice(-size);
      const byPlugin = Map.groupBy(batch, (row) => row.source.view?.plugin);
      await Promise.all([...byPlugin].map(([plugin, rows]) => plugin && this.draw(connection, plugin, rows)));
      for (const row of batch) this.wanted.delete(row);
      this.requestFrame?.();
    }
  }

  private async draw(connection: Link["connection"], plugin: string, views: RowView[]): Promise<void> {
    const asked = views.map((view) => view.revision);
    const rows = views.map(({ source: { view }, inner, expanded }) => ({
      name: view?.name ?? "",
      isTool: !!view?.isTool,
      data: view?.data(),
      width: inner,
      expanded,
    }));
    const drawn = await connection.call("rows", { plugin, name: plugin, rows }).catch(() => undefined);
    views.forEach((view, index) => {
      // Without its plugin, a row keeps its plain form.
      if (!drawn) view.source.view = view.drawn = undefined;
      else view.drawn = { row: drawn[index], revision: asked[index] };
      view.invalidate();
    });
  }
}

function defaultToolRow(
  label: string,
  input: object,
  text: string,
  status: Status,
  ms: number | undefined,
  expanded: boolean,
): Row {
  const values = Object.entries(input);
  const shown = values.map(([key, value], index) =>
    index === 0 && typeof value === "string" ? value : `${key}=${JSON.stringify(value)}`,
  );
  const row = {
    label,
    subject: oneLine(shown.join(" ")),
    summary: "",
    status,
    ms,
    preview: PREVIEW,
    body: null,
    more: false,
  };
  const said = text.trim();
  if (status === "cancelled" || !said) return row;
  if (status === "pending") return { ...row, summary: oneLine(said) };
  if (status === "success")
    return { ...row, body: textDrawing(expanded ? text.trimEnd() : text.trimEnd().slice(0, 20_000), "toolOutput") };
  const [first, ...rest] = said.split("\n");
  return {
    ...row,
    summary: oneLine(first),
    preview: 0,
    body: rest.length ? textDrawing(rest.join("\n"), "toolOutput") : null,
  };
}
