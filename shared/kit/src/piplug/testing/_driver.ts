// The two things that a test needs and Pi's RPC protocol lacks.
import { AgentSession, type ExtensionAPI } from "@earendil-works/pi-coding-agent";

const SENDING = Symbol.for("piplug.testing.sending");

/**
 * Messages that extensions have sent and Pi has not finished with. While one passes through the
 * input hooks Pi looks idle, so only its promise tells that a run is about to start.
 */
function sending(): Set<Promise<void>> {
  const session: AgentSession & { [SENDING]?: Set<Promise<void>> } = AgentSession.prototype;
  if (session[SENDING]) return session[SENDING];
  const pending = new Set<Promise<void>>();
  session[SENDING] = pending;
  const send = session.sendUserMessage;
  session.sendUserMessage = function (...args) {
    const sent = send.apply(this, args);
    pending.add(sent);
    return sent.finally(() => pending.delete(sent));
  };
  return pending;
}

export default function (pi: ExtensionAPI) {
  const pending = sending();
  pi.registerCommand("piplug-testing-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("piplug-testing-drain", {
    handler: async () => {
      while (pending.size) await Promise.allSettled(pending);
    },
  });
}
