// What the parts of the screen share.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";

/** Pi hands its renderer only to a component's factory, so an empty widget comes and goes. Only a terminal has one. */
export function rendererOf(ui: ExtensionUIContext): TUI | undefined {
  let renderer: TUI | undefined;
  ui.setWidget("piplug", (tui) => {
    renderer = tui;
    return { render: () => [], invalidate() {} };
  });
  ui.setWidget("piplug", undefined);
  return renderer;
}

export const untilAborted = (signal: AbortSignal) =>
  new Promise<unknown>((resolve) => (signal.aborted ? resolve(null) : signal.addEventListener("abort", resolve)));
