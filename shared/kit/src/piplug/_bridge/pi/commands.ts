// How Pi's bash tool would run a command, and taking a running command away from it.
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { writeFile } from "node:fs";
import { connect, type Socket } from "node:net";
import { constants } from "node:os";
import {
  createBashToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
  getShellConfig,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { agentFor, childOf } from "./internals.ts";
import { isChildsShell } from "./shells.ts";

const KEPT_BYTES = 1_000_000;
/** How long output may go on after the shell has ended, from processes that it left. */
const LAST_OUTPUT = 200;

/** Pi's own tool works it out, and is stopped just short of running it. */
export async function invocation(
  ctx: ExtensionContext,
  callers: Parameters<ToolDefinition["execute"]>[4],
  command: string,
) {
  const settings = agentFor(ctx, "gating").settingsManager;
  const { shell, args, commandTransport = "argv" } = getShellConfig(settings.getShellPath());
  if (commandTransport !== "argv") throw new Error(`${shell} can be run only by Pi's bash tool.`);
  const how = { argv: [shell, ...args], env: {} as Record<string, string> };
  const tool = createBashToolDefinition(callers.cwd, {
    commandPrefix: settings.getShellCommandPrefix(),
    operations: {
      exec: async (script, _, { env }) => {
        how.argv.push(script);
        Object.assign(how.env, env);
        return { exitCode: 0 };
      },
    },
  });
  await tool.execute("", { command }, undefined, undefined, callers);
  return how;
}

interface Call {
  written: string;
  /** Gates change it in place. */
  input: { command?: unknown };
  shell?: ChildProcess;
  mark?: string;
  output: Buffer[];
}

/** The model's open calls of bash, each with the shell that Pi has started for it. */
export class BashCalls {
  private readonly calls = new Map<string, Call>();

  constructor(pi: Pick<ExtensionAPI, "on">, ended: AbortSignal) {
    pi.on("tool_execution_start", ({ toolName, toolCallId, parentToolCallId, args }, ctx) => {
      if (toolName !== "bash" || parentToolCallId || childOf(ctx) || toolCallId.startsWith("piplug-")) return;
      if (!this.calls.size) subscribe("child_process", this.created);
      this.calls.set(toolCallId, { written: String(args?.command), input: {}, output: [] });
    });
    pi.on("tool_call", ({ toolCallId, input }, ctx) => {
      const call = this.calls.get(toolCallId);
      if (call && !childOf(ctx)) call.input = input as Call["input"];
    });
    pi.on("tool_execution_end", ({ toolCallId }, ctx) => {
      if (!childOf(ctx) && this.calls.delete(toolCallId) && !this.calls.size)
        unsubscribe("child_process", this.created);
    });
    ended.addEventListener("abort", () => unsubscribe("child_process", this.created));
  }

  private readonly created = (message: unknown) => {
    const shell = (message as { process: ChildProcess }).process;
    if (isChildsShell()) return;
    const mark = randomUUID();
    addVariable(shell, `PIPLUG_CALL=${mark}`);
    shell.once("spawn", () => {
      const script = `\n${shell.spawnargs.at(-1)}`;
      const call = [...this.calls.values()].find((it) => !it.shell && script.endsWith(`\n${it.input.command}`));
      if (!call) return;
      call.shell = shell;
      call.mark = mark;
      let size = 0;
      const keep = (chunk: Buffer) => {
        call.output.push(chunk);
        for (size += chunk.length; size > KEPT_BYTES; ) size -= call.output.shift()?.length ?? size;
      };
      for (const stream of [shell.stdout, shell.stderr]) stream?.on("data", keep);
    });
  };

  running() {
    return [...this.calls].flatMap(([id, { written, input, shell, mark = "" }]) =>
      isRunning(shell) ? { id, written, command: String(input.command), pid: shell.pid as number, mark } : [],
    );
  }

  release(id: string, path: string, note: string): boolean {
    const { shell, output = [] } = this.calls.get(id) ?? {};
    if (!isRunning(shell)) return false;
    const streams = [shell.stdout, shell.stderr] as Socket[];
    const socket = connect(path).unref();
    // Once nobody takes the output, it is dropped, or the command would block.
    socket.on("error", () => {}).on("close", () => streams.map((it) => it.unpipe(socket).resume()));
    socket.write(Buffer.concat(output));
    streams[0].emit("data", Buffer.from(`${output.length ? "\n" : ""}${note}`));
    for (const stream of streams) stream.removeAllListeners("data").unref().pipe(socket, { end: false });
    // Pi takes this for the shell's end, and would destroy the streams if it still found them.
    shell.stdout = shell.stderr = null;
    shell.emit("close", 0);
    shell.unref();
    shell.once("exit", (code, signal) => {
      const finish = () => {
        clearTimeout(timer);
        shell.off("close", finish);
        const exitCode = code ?? 128 + (signal ? constants.signals[signal] : 0);
        writeFile(`${path}.exit`, `${exitCode}`, () => socket.end());
      };
      const timer = setTimeout(finish, LAST_OUTPUT);
      shell.once("close", finish);
    });
    return true;
  }
}

/** Node announces a process before it gives it its options. */
function addVariable(shell: ChildProcess, pair: string): void {
  const methods = shell as unknown as { spawn(options: { envPairs?: string[] }): unknown };
  const { spawn } = methods;
  methods.spawn = (options) => {
    const name = pair.slice(0, pair.indexOf("=") + 1);
    options.envPairs &&= [...options.envPairs.filter((it) => !it.startsWith(name)), pair];
    return spawn.call(shell, options);
  };
}

const isRunning = (shell?: ChildProcess): shell is ChildProcess =>
  !!shell?.stdout && shell.exitCode === null && shell.signalCode === null;
