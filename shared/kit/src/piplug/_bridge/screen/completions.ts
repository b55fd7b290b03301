// Plugins' completions of the word at the cursor, listed above Pi's own.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import type { Connection } from "../core/connection.ts";
import type { Args } from "../core/wire.ts";
import { untilAborted } from "./renderer.ts";

/** How long Pi's own completions wait for a plugin's, and how long a list that has nothing else does. */
const PATIENCE = { withOthers: 200, alone: 5_000 };
const WORD = /(?:^|\s)[(["'`]*(\S+)$/;

export class Completions {
  private readonly sources = new Set<Args<"completeWords">>();
  /** Pi cannot remove a provider, so there is one for each trigger, which stays. */
  private readonly triggers = new Set<string>();

  constructor(
    private readonly ui: ExtensionUIContext,
    private readonly connection: Pick<Connection, "call">,
  ) {}

  async offer(source: Args<"completeWords">, signal: AbortSignal): Promise<void> {
    const { trigger } = source;
    if (!this.triggers.has(trigger)) this.ui.addAutocompleteProvider((inner) => this.provider(trigger, inner));
    this.triggers.add(trigger);
    this.sources.add(source);
    await untilAborted(signal);
    this.sources.delete(source);
  }

  private provider(trigger: string, inner: AutocompleteProvider): AutocompleteProvider {
    const ours = new WeakSet<AutocompleteItem>();
    return {
      triggerCharacters: [trigger],
      shouldTriggerFileCompletion: (...args) => inner.shouldTriggerFileCompletion?.(...args) ?? true,
      getSuggestions: async (lines, line, column, options) => {
        const others = inner.getSuggestions(lines, line, column, options);
        const word = WORD.exec((lines[line] ?? "").slice(Math.max(0, column - 500), column))?.[1];
        if (!word?.startsWith(trigger)) return others;
        const late = new AbortController();
        const signal = AbortSignal.any([options.signal, late.signal]);
        const asked = [...this.sources]
          .filter((source) => source.trigger === trigger)
          .map(({ plugin, key }) => {
            const answer = this.connection.call("suggest", { plugin, name: key, typed: word.slice(1) }, { signal });
            return Promise.race([answer.catch(() => []), untilAborted(signal).then(() => [])]);
          });
        const theirs = await others;
        const timer = setTimeout(() => late.abort(), PATIENCE[theirs?.items.length ? "withOthers" : "alone"]);
        const items = (await Promise.all(asked)).flat();
        clearTimeout(timer);
        for (const item of items) ours.add(item);
        return items.length ? { items: [...items, ...(theirs?.items ?? [])], prefix: theirs?.prefix ?? word } : theirs;
      },
      applyCompletion: (lines, cursorLine, column, item, prefix) => {
        if (!ours.has(item)) return inner.applyCompletion(lines, cursorLine, column, item, prefix);
        const line = lines[cursorLine];
        // The user may have typed on since the list was made.
        const start = line.slice(0, column).replace(WORD, (all, now: string) => all.slice(0, -now.length));
        const after = line.slice(column);
        const before = `${start}${item.value.replaceAll("\n", " ")}${after.startsWith(" ") ? "" : " "}`;
        return { lines: lines.with(cursorLine, before + after), cursorLine, cursorCol: before.length };
      },
    };
  }
}
