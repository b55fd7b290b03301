// The operations on the screen, the keys and the terminal.

import { describe } from "../core/hooks.ts";
import type { Parts } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";
import { quietUI } from "../pi/internals.ts";
import { Terminal } from "../pi/terminal.ts";
import { Totals } from "../pi/totals.ts";

/** Made on first use. Its code loads by `require`: with `import`, a later operation would overtake the first. */
function lazy<T>(make: () => T): (() => T) & { made?: T } {
  const get: (() => T) & { made?: T } = () => {
    get.made ??= make();
    return get.made;
  };
  return get;
}

export class UI {
  private readonly statuses = new Set<string>();
  private counted?: Totals;

  constructor(private readonly parts: Pick<Parts, "pi" | "ctx" | "notices" | "dialogs" | "connection">) {}

  private readonly renderer = lazy(() => {
    const { rendererOf }: typeof import("../screen/renderer.ts") = require("../screen/renderer.ts");
    const tui = rendererOf(this.parts.ctx.ui);
    if (!tui) throw new Error("This works only in the terminal.");
    return tui;
  });

  private readonly screen = lazy(() => {
    const { ctx, connection, dialogs } = this.parts;
    const { Screen }: typeof import("../screen/screen.ts") = require("../screen/screen.ts");
    return new Screen({ ctx, connection, dialogs, quietUI: quietUI(ctx) });
  });

  private readonly appearance = lazy(() => {
    const { Appearance }: typeof import("../screen/appearance.ts") = require("../screen/appearance.ts");
    return new Appearance(this.parts.pi, this.parts.ctx, this.parts.connection);
  });

  private readonly keys = lazy(() => {
    const { EditorKeys }: typeof import("../screen/keys.ts") = require("../screen/keys.ts");
    return new EditorKeys(this.parts.ctx.ui, this.renderer(), this.parts.dialogs);
  });

  private readonly completions = lazy(() => {
    const { Completions }: typeof import("../screen/completions.ts") = require("../screen/completions.ts");
    return new Completions(this.parts.ctx.ui, this.parts.connection);
  });

  private readonly markdown = lazy(() => {
    const { MarkdownTransformers }: typeof import("../screen/markdown.ts") = require("../screen/markdown.ts");
    const { redrawMarkdown }: typeof import("../pi/markdown.ts") = require("../pi/markdown.ts");
    return new MarkdownTransformers(this.parts.connection, (texts) => redrawMarkdown(this.renderer(), texts));
  });

  private get totals(): Totals {
    this.counted ??= new Totals(this.parts.ctx);
    return this.counted;
  }

  private status(key: string, text: string | null): void {
    this.statuses[text ? "add" : "delete"](key);
    this.appearance.made?.status(key);
    this.parts.ctx.ui.setStatus(key, text || undefined);
  }

  /** What a dead host showed is no longer true. */
  clear(): void {
    for (const key of this.statuses) this.status(key, null);
    this.screen.made?.clear();
    this.appearance.made?.undo();
  }

  close(): void {
    this.screen.made?.close();
    this.appearance.made?.undo();
  }

  handlers() {
    const { ctx, notices, dialogs, connection } = this.parts;
    const terminal = new Terminal(ctx);
    const orEnded = (cancelled: AbortSignal) => AbortSignal.any([cancelled, connection.ended]);
    const counting = <T>(
      cancelled: AbortSignal,
      timeout: number | null | undefined,
      show: (options: object) => Promise<T>,
    ) => dialogs.inTurn(cancelled, (own) => show(timeout ? { ...own, timeout } : own));
    return {
      notify: ({ text, level }) => notices.tell(text, level),
      fail: ({ text }) => notices.fail(text),
      status: ({ key, text }) => this.status(key, text),
      confirm: ({ title, message, timeout }, signal) =>
        counting(signal, timeout, (own) => ctx.ui.confirm(title, message, own)),
      select: ({ title, options, timeout }, signal) =>
        counting(signal, timeout, (own) => ctx.ui.select(title, options, own)),
      input: ({ title, placeholder, timeout }, signal) =>
        counting(signal, timeout, (own) => ctx.ui.input(title, placeholder, own)),
      edit: ({ title, text }, signal) => dialogs.inTurn(signal, () => ctx.ui.editor(title, text)),
      editorText: () => ctx.ui.getEditorText(),
      setEditorText: ({ text }) => (ctx.hasUI ? ctx.ui.setEditorText(text) : notices.tell(text, "info")),
      paste: ({ text }) => (ctx.hasUI ? ctx.ui.pasteToEditor(text) : notices.tell(text, "info")),
      pressInEditor: ({ sequences }) => this.keys().press(sequences),
      editorKeys: (args, signal, emit) => this.keys().listen(args, orEnded(signal), emit),
      changeEditorKeys: (args) => this.keys().change(args),
      completeWords: (args, signal) => this.completions().offer(args, orEnded(signal)),
      transformMarkdown: (args, signal) => this.markdown().add(args, orEnded(signal)),
      styledStatus: ({ key, spans }) => {
        this.statuses.add(key);
        this.appearance().status(key, spans);
      },
      setLooks: (args) => this.appearance().set(args),
      themes: () => ctx.ui.getAllThemes().map((theme) => theme.name),
      theme: ({ name }) => this.appearance().describeTheme(name),
      setTheme: (args) => this.appearance().setTheme(args),
      toolsExpanded: () => ctx.ui.getToolsExpanded(),
      setToolsExpanded: ({ expanded }) => this.appearance().setToolsExpanded(expanded),
      runInTerminal: async (args, cancelled) => {
        const { handOver }: typeof import("../screen/handover.ts") = require("../screen/handover.ts");
        return (await dialogs.inTurn(cancelled, ({ signal }) => handOver(ctx.ui, this.renderer(), args, signal))) ?? 1;
      },
      form: (args, signal) => this.screen().form(args, signal),
      widget: (args) => this.screen().widget(args),
      askInPanel: (args, signal) => this.screen().askInPanel(args, signal),
      openPane: (args, signal, emit) => this.screen().openPane(args, signal, emit),
      arrangeOverlay: (args) => this.screen().arrangeOverlay(args),
      changePane: (args) => this.screen().changePane(args),
      totals: () => this.totals.read(),
      footer: (args, signal, emit) => {
        const { totals } = this;
        return this.screen().footer.show(args, signal, emit, (data) => {
          const { model, routedModel, ...rest } = totals.selection();
          const models = { model: model && describe(model), routedModel: routedModel && describe(routedModel) };
          const statuses = Object.fromEntries(data.getExtensionStatuses());
          return { ...rest, ...models, branch: data.getGitBranch(), statuses, totals: totals.read() };
        });
      },
      drawFooter: (args) => this.screen().footer.draw(args),
      writeEscape: ({ sequence }) => terminal.write(sequence),
      copy: ({ text }) => terminal.copy(text),
      waitForKey: (_args, signal) => terminal.waitForKey(signal),
      waitUntilAway: ({ milliseconds }, signal) => terminal.waitUntilAway(milliseconds, signal),
    } satisfies Partial<Handlers>;
  }
}
