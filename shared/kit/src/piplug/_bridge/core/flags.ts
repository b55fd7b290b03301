// Plugins' command-line flags.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { commandLine, lostFlags, OWN_FLAG } from "../pi/internals.ts";
import type { FlagEntry } from "../protocol.gen.ts";
import { manifestFor, shared } from "./host.ts";
import type { Place } from "./manifest.ts";
import type { Notices, Runs } from "./notices.ts";

export class Flags {
  private readonly line = commandLine();
  private given: FlagEntry[] = [];

  /** Only flags that were typed are registered, so a plain `pi` needs no manifest yet and meets no clash. */
  async register(pi: ExtensionAPI, place: Place): Promise<void> {
    const { unknownFlags, help } = this.line;
    if (!help && !unknownFlags.size) return;
    const { plugins } = await manifestFor(place);
    this.given = plugins.flatMap((plugin) => plugin.flags).filter((flag) => help || unknownFlags.has(flag.name));
    for (const { name, description, type } of this.given) {
      pi.registerFlag(name, { description, type, [OWN_FLAG]: true } as { type: "boolean" });
    }
  }

  /** Whether Pi may run in the terminal. */
  get draws(): boolean {
    return !this.line.print && this.line.mode !== "rpc" && this.line.mode !== "json";
  }

  /** Whether Pi was asked to run a command, or to draw a stored session. */
  get needsPythonAtOnce(): boolean {
    const { line } = this;
    if (line.messages[0]?.startsWith("/")) return true;
    return this.draws && Boolean(line.continue || line.resume || line.session || line.fork);
  }

  get values(): Record<string, boolean | string> {
    const ours = this.given.filter((flag) => !lostFlags.has(flag.name));
    return Object.fromEntries(ours.map((flag) => [flag.name, flag.type === "boolean" || this.typedValue(flag)]));
  }

  private typedValue(flag: FlagEntry): boolean | string {
    return this.line.unknownFlags.get(flag.name) ?? false;
  }

  /** Pi takes the word after `--flag` for its value even if the flag has none. That word was a prompt. */
  async restorePrompt(pi: ExtensionAPI, ctx: ExtensionContext, notices: Notices, runs: Runs): Promise<void> {
    for (const [name, owner] of lostFlags) notices.warnOnce(`--${name} went to ${owner}, which has the same flag.`);
    const prompt = this.given
      .filter((flag) => flag.type === "boolean" && !lostFlags.has(flag.name) && process.argv.includes(`--${flag.name}`))
      .map((flag) => this.typedValue(flag))
      .filter((value) => typeof value === "string")
      .join("\n\n");
    if (!prompt || shared.promptSent || ctx.mode === "rpc") return;
    shared.promptSent = true;
    (await import("../pi/prompt.ts")).sendFirstPrompt(pi, ctx, runs, prompt);
  }
}
