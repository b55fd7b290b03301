// A plugin's drawing in the place of Pi's footer.
import type { ExtensionUIContext, ReadonlyFooterDataProvider } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../core/connection.ts";
import type { Args, Emit, Part } from "../core/wire.ts";
import { clip, Surface } from "./drawing.ts";

/** The least time between two reports, so that a busy run does not keep Python drawing. */
const PACE = 100;

export class Footer {
  private readonly surfaces = new Map<string, Surface>();

  constructor(
    private readonly ui: ExtensionUIContext,
    private readonly connection: Pick<Connection, "call" | "ended">,
  ) {}

  /** Pi draws a frame whenever one of the facts changes, so drawing is the time to look at them. */
  async show(
    { key, plugin }: Args<"footer">,
    cancelled: AbortSignal,
    emit: Emit<"footer">,
    read: (data: ReadonlyFooterDataProvider) => Part<"footer">,
  ): Promise<void> {
    const { ui, connection } = this;
    const { promise: replaced, resolve } = Promise.withResolvers<void>();
    const restore = () => this.surfaces.has(key) && ui.setFooter(undefined);
    cancelled.addEventListener("abort", restore);
    ui.setFooter((tui, theme, data) => {
      let reported = "";
      let pause: NodeJS.Timeout | undefined;
      const report = () => {
        if (pause || connection.ended.aborted) return;
        const facts = read(data);
        const text = JSON.stringify(facts);
        if (text === reported) return;
        reported = text;
        emit(facts);
        pause = setTimeout(() => {
          pause = undefined;
          report();
        }, PACE).unref();
      };
      const redraw = (width: number) => connection.call("redraw", { plugin, name: key, width });
      const surface = new Surface(
        () => theme,
        redraw,
        () => tui.requestRender(),
      );
      surface.set({ blocks: [{ lines: [[]] }] });
      this.surfaces.set(key, surface);
      return {
        render: (width) => {
          report();
          return surface.render(width).map((line) => clip(line, width));
        },
        invalidate: () => surface.invalidate(),
        dispose: () => {
          clearTimeout(pause);
          this.surfaces.delete(key);
          resolve();
        },
      };
    });
    await replaced;
  }

  draw({ key, drawing }: Args<"drawFooter">): void {
    this.surfaces.get(key)?.set(drawing);
  }
}
