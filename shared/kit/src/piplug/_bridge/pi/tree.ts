// Readable rows in /tree, which shows a custom message as its type and the text that the model got.
import { type SessionEntry, TreeSelectorComponent } from "@earendil-works/pi-coding-agent";
import { works } from "./internals.ts";

const TITLED = Symbol.for("piplug.titled");

interface TreeList {
  getEntryDisplayText?(node: { entry: SessionEntry }, selected: boolean): string;
}

function titled(entry: SessionEntry): SessionEntry {
  if (entry.type !== "custom_message") return entry;
  if (entry.customType === "piplug.resume") return { ...entry, customType: "resumed" };
  if (entry.customType !== "piplug.message") return entry;
  const { plugin, title } = (entry.details ?? {}) as { plugin?: string; title?: string };
  return { ...entry, customType: plugin ?? entry.customType, content: title || entry.content };
}

export function showTitlesInTree(): void {
  if (!works("tree") || TITLED in TreeSelectorComponent.prototype) return;
  const { render } = TreeSelectorComponent.prototype;
  Reflect.set(TreeSelectorComponent.prototype, TITLED, true);
  TreeSelectorComponent.prototype.render = function (width) {
    const list = this.getTreeList() as unknown as TreeList;
    const display = (Object.getPrototypeOf(list) as TreeList).getEntryDisplayText;
    if (display)
      list.getEntryDisplayText = (node, selected) =>
        display.call(list, { ...node, entry: titled(node.entry) }, selected);
    return render.call(this, width);
  };
}
