// Laying out a few messages again. Pi's API can only do that for the whole transcript, which is slow in a long one.
import { type Component, Markdown, type TUI } from "@earendil-works/pi-tui";

/** If a text is not found, as in a Pi that keeps it elsewhere, everything is laid out. */
export function redrawMarkdown(tui: TUI, texts?: string[]): void {
  const wanted = new Set(texts);
  const missing = new Set(texts);
  const visit = (component: Component) => {
    const text = component instanceof Markdown && Reflect.get(component, "text");
    if (wanted.has(text)) {
      missing.delete(text);
      component.invalidate();
    }
    for (const child of Reflect.get(component, "children") ?? []) visit(child);
  };
  if (texts) visit(tui);
  if (!texts || missing.size) tui.invalidate();
  tui.requestRender();
}
