// The rows that widgets share. Pi gives each as many as it draws, and the conversation gets what is left.
import type { Surface } from "./drawing.ts";

/** Of the screen's rows, those that all widgets together should fit in. */
export const WIDGET_SHARE = 1 / 4;

/** A widget's view, and then its shorter ones. */
export type Forms = readonly Surface[];

/** Each widget's lines. While they do not fit, the one that would still be tallest takes its next form. */
export function share(widgets: readonly Forms[], width: number, rows: number): string[][] {
  const left = widgets.map((forms) => [...forms]);
  const height = (form: Surface) => form.render(width).length;
  while (left.reduce((sum, [form]) => sum + height(form), 0) > rows) {
    const [next] = left
      .filter((forms) => forms.length > 1)
      .sort((a, b) => height(b[1]) - height(a[1]) || height(a[0]) - height(b[0]));
    if (!next) break;
    next.shift();
  }
  return left.map(([form]) => form.render(width));
}
