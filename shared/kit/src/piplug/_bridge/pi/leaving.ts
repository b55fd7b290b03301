// A say before the terminal quits or reloads. Pi has no event for either.
import { InteractiveMode } from "@earendil-works/pi-coding-agent";
import { works } from "./internals.ts";

export type Ask = (action: "quit" | "reload") => Promise<boolean>;

interface Terminal {
  shutdownRequested?: boolean;
  shutdown(options?: { fromSignal?: boolean }): Promise<void>;
  handleReloadCommand(): Promise<void>;
}

/** It outlives /reload, as the wrappers that read it do. Keep its shape. */
const SLOT = Symbol.for("piplug.leaving");
type Slot = { ask?: Ask };

function install(): Slot {
  const slot: Slot = {};
  const terminal = InteractiveMode.prototype as unknown as Terminal;
  const { shutdown, handleReloadCommand } = terminal;
  terminal.shutdown = async function (options) {
    if (options?.fromSignal || !slot.ask || (await slot.ask("quit"))) return shutdown.call(this, options);
    // Pi would otherwise repeat an extension's request after every run.
    this.shutdownRequested = false;
  };
  terminal.handleReloadCommand = async function () {
    if (!slot.ask || (await slot.ask("reload"))) return handleReloadCommand.call(this);
  };
  Reflect.set(globalThis, SLOT, slot);
  return slot;
}

/** With no `ask`, Pi leaves at once again. A signal never asks. */
export function beforeLeaving(ask: Ask | undefined): void {
  const slot: Slot | undefined = Reflect.get(globalThis, SLOT) ?? (ask && works("leaving") ? install() : undefined);
  if (slot) slot.ask = ask;
}
