// Which processes Pi's bash tool starts. It gives each shell a process group of its own, but keeps the id.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

export type OnShell = (pid: number) => void;

const current = new AsyncLocalStorage<object>();

/** Whether a process that is being made now is a child agent's shell, or a plugin's. */
export const isChildsShell = () => current.getStore() !== undefined;

/** Calls `onShell` when the shell that `run` starts has begun, and again when it has ended. */
export async function watchingShell<T>(onShell: OnShell, run: () => Promise<T>): Promise<T> {
  const own = {};
  const created = (message: unknown) => {
    if (current.getStore() !== own) return;
    const shell = (message as { process: ChildProcess }).process;
    const report = () => shell.pid && onShell(shell.pid);
    shell.once("spawn", report).once("exit", report);
  };
  subscribe("child_process", created);
  try {
    return await current.run(own, run);
  } finally {
    unsubscribe("child_process", created);
  }
}
