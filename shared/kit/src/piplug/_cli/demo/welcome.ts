// Shows the demo's welcome in place of Pi's header, even if no Python plugin could load.
import { type ExtensionAPI, getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { Markdown } from "@earendil-works/pi-tui";

export default function (pi: ExtensionAPI) {
  const welcome = process.env.PIPLUG_DEMO_WELCOME ?? "";
  pi.on("session_start", (_event, ctx) => {
    ctx.ui.setHeader(() => new Markdown(welcome, 1, 1, getMarkdownTheme()));
  });
}
