// Handing the terminal to another program.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import type { Args } from "../core/wire.ts";

/** Between asking a program to end and killing it. */
const GRACE = 2_000;
/** The terminal sends these to Pi as well, and they are meant for the program. */
const SIGNALS = ["SIGINT", "SIGQUIT"] as const;

function run({ program, args, cwd, env }: Args<"runInTerminal">, signal: AbortSignal): Promise<number> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: "inherit" });
    const end = () => {
      child.kill();
      setTimeout(() => child.kill("SIGKILL"), GRACE).unref();
    };
    signal.addEventListener("abort", end);
    child.on("error", (error: NodeJS.ErrnoException) => {
      const missing = existsSync(cwd) ? "it is not installed, or not on PATH" : `there is no folder ${cwd}`;
      reject(new Error(`${program} could not be started: ${error.code === "ENOENT" ? missing : error.message}.`));
    });
    child.on("exit", (code, killer) => resolve(code ?? 128 + constants.signals[killer ?? "SIGKILL"]));
  });
}

/** It counts as a dialog, so that hooks' clocks stop and other questions wait. */
export async function handOver(
  ui: ExtensionUIContext,
  tui: TUI,
  args: Args<"runInTerminal">,
  signal: AbortSignal,
): Promise<number> {
  const { promise: over, resolve } = Promise.withResolvers<void>();
  const dialog = ui.custom<void>((_tui, _theme, _keys, done) => {
    over.then(done);
    return { render: () => [], invalidate() {} };
  });
  const ignore = () => {};
  for (const name of SIGNALS) process.on(name, ignore);
  tui.stop({ preserveScreen: tui.mode !== "regular" });
  try {
    return await run(args, signal);
  } finally {
    tui.start();
    tui.requestRender(true);
    // One that ended the program may not have been delivered here yet.
    setTimeout(() => SIGNALS.map((name) => process.off(name, ignore)), GRACE).unref();
    resolve();
    await Promise.race([dialog, new Promise(setImmediate)]);
  }
}
