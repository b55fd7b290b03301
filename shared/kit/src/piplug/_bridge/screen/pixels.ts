// A picture as half blocks: each cell shows one pixel above another.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { PixelsBlock } from "../protocol.gen.ts";

const CUBE_STEPS = [48, 115, 155, 195, 235];
const step = (value: number) => CUBE_STEPS.filter((edge) => value >= edge).length;

/** It shrinks to fit. The codes are written here, since a theme's styling of each cell is too slow for motion. */
export function paintPixels({ pixels, columns }: PixelsBlock, width: number, theme: Theme): string[] {
  const rgb = Buffer.from(pixels, "base64");
  const exact = theme.getColorMode() === "truecolor";
  const across = Math.min(columns, width);
  const scale = columns / across;
  const down = Math.max(Math.floor(rgb.length / 3 / columns / scale), 1);
  const colour = (x: number, y: number) => {
    const at = 3 * (Math.floor(y * scale) * columns + Math.floor(x * scale));
    const [red, green, blue] = [rgb[at], rgb[at + 1], rgb[at + 2]];
    return exact ? `2;${red};${green};${blue}` : `5;${16 + 36 * step(red) + 6 * step(green) + step(blue)}`;
  };
  const lines: string[] = [];
  for (let y = 0; y < down; y += 2) {
    let [line, last] = ["", ""];
    for (let x = 0; x < across; x++) {
      const style = `\x1b[38;${colour(x, y)}${y + 1 < down ? `;48;${colour(x, y + 1)}` : ""}m`;
      line += style === last ? "▀" : `${style}▀`;
      last = style;
    }
    lines.push(`${line}\x1b[39;49m`);
  }
  return lines;
}
