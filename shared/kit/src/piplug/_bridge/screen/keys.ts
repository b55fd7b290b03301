// Keys as Python gets them, and the rules by which they are taken from the editor. No key waits for Python.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import {
  decodePrintableKey,
  isKeyRelease,
  isKeyRepeat,
  type KeyId,
  matchesKey,
  parseKey,
  type TUI,
  type TuiMainScreen,
} from "@earendil-works/pi-tui";
import type { Args, Emit } from "../core/wire.ts";
import type { KeyReport, KeyRules } from "../protocol.gen.ts";
import { untilAborted } from "./renderer.ts";

const PASTE = /^\x1b\[200~([\s\S]*)\x1b\[201~$/;

/** Nothing for what is no key, such as a report of the mouse. */
export function describeKey(data: string): KeyReport | undefined {
  const pasted = PASTE.exec(data)?.[1];
  if (pasted !== undefined) return { name: "paste", text: pasted, data: "", action: "press" };
  const text = /^[^\x00-\x1f\x7f]+$/.test(data) ? data : (decodePrintableKey(data) ?? "");
  const name = parseKey(data) ?? "";
  const action = isKeyRelease(data) ? "release" : isKeyRepeat(data) ? "repeat" : "press";
  return name || text ? { name, text, data, action } : undefined;
}

/** A single character means the key that types it, so that `G` is not `g`. */
const isKey = (key: KeyReport, name: string) =>
  name.length === 1 ? key.name !== "paste" && key.text === name : matchesKey(key.data, name as KeyId);

export class EditorKeys {
  private readonly rules = new Map<string, KeyRules>();

  constructor(
    private readonly ui: ExtensionUIContext,
    private readonly tui: TUI,
    private readonly dialogs: { asking: boolean },
  ) {}

  /** Pi's editor or another extension's, while it has the keys. */
  private get editor(): { handleInput(data: string): void; isShowingAutocomplete?(): boolean } | undefined {
    const focused = (this.tui as TUI & Pick<TuiMainScreen, "getFocusedComponent">).getFocusedComponent();
    const isEditor = focused?.handleInput && "getText" in focused && "setText" in focused;
    return isEditor && !this.dialogs.asking ? (focused as never) : undefined;
  }

  press(sequences: string[]): void {
    for (const sequence of sequences) this.editor?.handleInput(sequence);
    this.tui.requestRender();
  }

  async listen({ key: id, rules }: Args<"editorKeys">, signal: AbortSignal, emit: Emit<"editorKeys">): Promise<void> {
    this.rules.set(id, rules);
    const tell = (key: KeyReport) => signal.aborted || emit({ ...key, draft: this.ui.getEditorText() });
    const stop = this.ui.onTerminalInput((data) => {
      const { editor } = this;
      const key = editor && describeKey(data);
      if (!key || key.action === "release") return undefined;
      const { take, remap, watch } = this.rules.get(id) ?? rules;
      // An open list of completions needs its arrows, Tab and Escape.
      const free = !editor.isShowingAutocomplete?.();
      const remapped = free ? Object.keys(remap).find((name) => isKey(key, name)) : undefined;
      const named = free && take.some((name) => name !== "text" && isKey(key, name));
      const typing = free && !remapped && take.includes("text") && Boolean(key.text);
      if (remapped) this.press(remap[remapped]);
      if (named || typing) tell(key);
      else if (watch) queueMicrotask(() => tell(key));
      return remapped || named || typing ? { consume: true } : undefined;
    });
    await untilAborted(signal);
    stop();
    this.rules.delete(id);
  }

  change({ key, rules }: Args<"changeEditorKeys">): void {
    if (this.rules.has(key)) this.rules.set(key, rules);
  }
}
