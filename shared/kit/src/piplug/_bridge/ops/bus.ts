// Pi's event bus, in both directions.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../core/host.ts";
import type { Parts } from "../core/session.ts";
import type { PluginEntry } from "../protocol.gen.ts";

/** A session that has begun, with its plugins. */
export interface Begun {
  session: Pick<Parts, "connection" | "notices" | "ended">;
  plugins: PluginEntry[];
}

/** What Python is emitting right now. It runs its own listeners, so that must not come back. */
let own: { name: string; data: unknown } | undefined;

export function emit(pi: ExtensionAPI, name: string, data: unknown): unknown {
  own = { name, data };
  try {
    pi.events.emit(name, data);
  } finally {
    own = undefined;
  }
  return data;
}

/** Hands an event to the plugins that listen for it. One that comes before the session waits for it. */
export async function forward(begun: Promise<Begun>, name: string, given: unknown): Promise<void> {
  if (own?.name === name && own.data === given) return;
  let data: unknown;
  try {
    // Now, because the sender may go on changing it.
    data = JSON.parse(JSON.stringify(given) ?? "null");
  } catch (error) {
    const [cause] = messageOf(error).split("\n");
    return void (await begun).session.notices.warnOnce(`The event ${name} cannot be sent to Python: ${cause}`);
  }
  const { session, plugins } = await begun;
  if (session.connection.crashLooping) return;
  // A listener's failure is reported in Python, and a host's by the connection.
  for (const { name: plugin, listens } of plugins)
    if (listens?.includes(name)) session.connection.call("hear", { plugin, name, data }).catch(() => {});
}
