// The operations on the screen, the keys and the terminal.

import { describe } from "../core/hooks.ts";
import type { Parts } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";
import { quietUI } from "../pi/internals.ts";
import { Terminal } from "../pi/terminal.ts";
import { Totals } from "../pi/totals.ts";
import type { Screen } from "../screen/screen.ts";

export class UI {
  private readonly statuses = new Set<string>();
  private loadedScreen?: Screen;
  private counted?: Totals;

  constructor(private readonly parts: Pick<Parts, "ctx" | "notices" | "dialogs" | "connection">) {}

  /** Loaded on first use. With `import`, a later operation would overtake the one that waits for it. */
  private get screen(): Screen {
    if (this.loadedScreen) return this.loadedScreen;
    const { ctx, connection, dialogs } = this.parts;
    const { Screen }: typeof import("../screen/screen.ts") = require("../screen/screen.ts");
    this.loadedScreen = new Screen({ ctx, connection, dialogs, quietUI: quietUI(ctx) });
    return this.loadedScreen;
  }

  private get totals(): Totals {
    this.counted ??= new Totals(this.parts.ctx);
    return this.counted;
  }

  private status(key: string, text: string | null): void {
    this.statuses[text ? "add" : "delete"](key);
    this.parts.ctx.ui.setStatus(key, text || undefined);
  }

  /** What a dead host showed is no longer true. */
  clear(): void {
    for (const key of this.statuses) this.status(key, null);
    this.loadedScreen?.clear();
  }

  close(): void {
    this.loadedScreen?.close();
  }

  handlers() {
    const { ctx, notices, dialogs } = this.parts;
    const terminal = new Terminal(ctx);
    return {
      notify: ({ text, level }) => notices.tell(text, level),
      fail: ({ text }) => notices.fail(text),
      status: ({ key, text }) => this.status(key, text),
      confirm: ({ title, message }, signal) => dialogs.inTurn(signal, (own) => ctx.ui.confirm(title, message, own)),
      select: ({ title, options }, signal) => dialogs.inTurn(signal, (own) => ctx.ui.select(title, options, own)),
      input: ({ title, placeholder }, signal) => dialogs.inTurn(signal, (own) => ctx.ui.input(title, placeholder, own)),
      edit: ({ title, text }, signal) => dialogs.inTurn(signal, () => ctx.ui.editor(title, text)),
      editorText: () => ctx.ui.getEditorText(),
      setEditorText: ({ text }) => (ctx.hasUI ? ctx.ui.setEditorText(text) : notices.tell(text, "info")),
      widget: (args) => this.screen.widget(args),
      askInPanel: (args, signal) => this.screen.askInPanel(args, signal),
      openPane: (args, signal, emit) => this.screen.openPane(args, signal, emit),
      changePane: (args) => this.screen.changePane(args),
      totals: () => this.totals.read(),
      footer: (args, signal, emit) => {
        const { totals } = this;
        return this.screen.footer.show(args, signal, emit, (data) => {
          const { model, routedModel, ...rest } = totals.selection();
          const models = { model: model && describe(model), routedModel: routedModel && describe(routedModel) };
          const statuses = Object.fromEntries(data.getExtensionStatuses());
          return { ...rest, ...models, branch: data.getGitBranch(), statuses, totals: totals.read() };
        });
      },
      drawFooter: (args) => this.screen.footer.draw(args),
      writeEscape: ({ sequence }) => terminal.write(sequence),
      copy: ({ text }) => terminal.copy(text),
      waitForKey: (_args, signal) => terminal.waitForKey(signal),
      waitUntilAway: ({ milliseconds }, signal) => terminal.waitUntilAway(milliseconds, signal),
    } satisfies Partial<Handlers>;
  }
}
