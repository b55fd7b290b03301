// Running a slash command or a program for a plugin.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Parts } from "../core/session.ts";
import type { Args } from "../core/wire.ts";
import { sendExpanded } from "../pi/conversation.ts";
import type { ProgramResult } from "../protocol.gen.ts";

const MAX_OUTPUT = 64_000_000;
/** Milliseconds that a program gets to end by itself, and that its output may pause after it has ended. */
const GRACE = 2_000;
const LAST_OUTPUT = 100;
const WINDOWS = process.platform === "win32";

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

/** Not Pi's `exec`, which can end only the program itself. Here it leads a process group, as `bash` does. */
export function exec({ program, args, cwd }: Args<"exec">, signal: AbortSignal): Promise<ProgramResult> {
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "pipe"], detached: !WINDOWS, windowsHide: true });
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  return new Promise((resolve, reject) => {
    let size = 0;
    let quiet: NodeJS.Timeout | undefined;
    const ask = () => signalGroup(child.pid, "SIGTERM");
    const letGo = () => {
      clearTimeout(quiet);
      process.off("exit", ask);
      signal.removeEventListener("abort", cancel);
      child.off("exit", ended).off("close", finish);
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    };
    const fail = (error: unknown) => {
      letGo();
      if (ask()) setTimeout(() => signalGroup(child.pid, "SIGKILL"), GRACE).unref();
      reject(error);
    };
    const cancel = () => fail(signal.reason);
    const finish = () => {
      letGo();
      const code = child.exitCode ?? 128 + (child.signalCode ? constants.signals[child.signalCode] : 0);
      resolve({
        code,
        stdout: Buffer.concat(output.stdout).toString(),
        stderr: Buffer.concat(output.stderr).toString(),
      });
    };
    // A process that it left may hold the pipes open. What is still in them is read before the immediate.
    const ended = () => {
      const before = size;
      quiet = setTimeout(() => setImmediate(() => (size === before ? finish() : ended())), LAST_OUTPUT);
    };
    child.on("exit", ended).on("close", finish);
    child.on("error", (error: NodeJS.ErrnoException) =>
      fail(error.code === "ENOENT" ? new Error(`${program} is not installed, or is not on PATH.`) : error),
    );
    for (const name of ["stdout", "stderr"] as const)
      child[name]?.on("data", (chunk: Buffer) => {
        output[name].push(chunk);
        size += chunk.length;
        if (size > MAX_OUTPUT)
          fail(new Error(`${program} wrote more than ${MAX_OUTPUT / 1e6} MB. Have it write to a file.`));
      });
    process.on("exit", ask);
    signal.addEventListener("abort", cancel);
  });
}

/** Whether any process of the group may still be there. */
function signalGroup(pid: number | undefined, signal: NodeJS.Signals): boolean {
  if (!pid) return false;
  if (WINDOWS) {
    spawn("taskkill", ["/F", "/T", "/PID", `${pid}`], { stdio: "ignore", windowsHide: true }).on("error", () => {});
    return false;
  }
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}
