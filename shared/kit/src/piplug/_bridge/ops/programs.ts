// Running a slash command or a program for a plugin.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../core/session.ts";
import type { Args } from "../core/wire.ts";
import { sendExpanded } from "../pi/conversation.ts";

const MAX_OUTPUT = 64_000_000;

export async function runCommand({ pi, ctx, runs }: Pick<Parts, "pi" | "ctx" | "runs">, line: string): Promise<void> {
  const [name] = line.split(/\s/, 1);
  const command = pi.getCommands().find((it) => it.name === name);
  if (!command) throw new Error(`No extension, prompt template or skill has the command /${name}.`);
  const run = () => sendExpanded(ctx, `/${name} ${line.slice(name.length + 1)}`.trimEnd());
  if (command.source !== "extension") return void runs.track(run);
  // Without a UI, a command ends only after the runs that plugins started, and the caller may be inside one.
  if (!ctx.hasUI && !ctx.isIdle()) return void run().catch((error) => runs.track(() => Promise.reject(error)));
  await run();
}

export async function exec(pi: ExtensionAPI, { program, args, cwd }: Args<"exec">, signal: AbortSignal) {
  const { code, stdout, stderr, truncated } = await pi.exec(program, args, { cwd, signal, maxBuffer: MAX_OUTPUT });
  if (truncated) throw new Error(`${program} wrote more than ${MAX_OUTPUT / 1e6} MB. Have it write to a file.`);
  if (stderr === `spawn ${program} ENOENT`) throw new Error(`${program} is not installed, or is not on PATH.`);
  return { code, stdout, stderr };
}
