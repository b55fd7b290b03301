// Plugins' rewriting of Markdown. Pi needs the text at once, so it shows the original until Python has answered.
import type { MarkdownTransformContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../core/connection.ts";
import type { Args } from "../core/wire.ts";
import { untilAborted } from "./renderer.ts";

/** Where the transformer that `index.ts` registers looks for this one. */
const TRANSFORMER = Symbol.for("piplug.markdown");

interface Transformer extends Args<"transformMarkdown"> {
  /** Null while Python is asked, and if it changes nothing. */
  results: Map<string, string | null>;
  /** The texts to ask about, each with the message that it came from. */
  due: Map<string, string>;
}

export class MarkdownTransformers {
  private readonly all = new Set<Transformer>();

  constructor(
    private readonly connection: Pick<Connection, "call" | "ended">,
    /** Has Pi lay out the messages with these texts again, or all of them. */
    private readonly redraw: (texts?: string[]) => void,
  ) {
    Reflect.set(globalThis, TRANSFORMER, this.apply);
    connection.ended.addEventListener("abort", () => Reflect.deleteProperty(globalThis, TRANSFORMER));
  }

  async add(args: Args<"transformMarkdown">, signal: AbortSignal): Promise<void> {
    const transformer: Transformer = { ...args, results: new Map(), due: new Map() };
    this.all.add(transformer);
    this.redraw();
    await untilAborted(signal);
    this.all.delete(transformer);
    if (!this.connection.ended.aborted) this.redraw();
  }

  private readonly apply = (original: string, { messageType, isStreaming }: MarkdownTransformContext): string => {
    let text = original;
    for (const transformer of isStreaming ? [] : this.all) {
      const { kinds, results, due } = transformer;
      if (!kinds.includes(messageType)) continue;
      if (!results.has(text)) {
        if (!due.size) setImmediate(() => this.ask(transformer).catch(() => {}));
        results.set(text, null);
        due.set(text, original);
      }
      text = results.get(text) ?? text;
    }
    return text;
  };

  private async ask({ plugin, key, results, due }: Transformer): Promise<void> {
    const [texts, originals] = [[...due.keys()], [...due.values()]];
    due.clear();
    const answers = await this.connection.call("transform", { plugin, name: key, texts });
    for (const [index, text] of texts.entries()) results.set(text, answers[index]);
    const changed = originals.filter((_, index) => answers[index] !== null);
    if (changed.length && !this.connection.ended.aborted) this.redraw(changed);
  }
}
