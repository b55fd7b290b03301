// The Pi extension through which Python plugins run. It forwards events and calls, and knows no feature.
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { Flags } from "./core/flags.ts";
import { hooksOf, type Reply } from "./core/hooks.ts";
import { manifestFor, runningHost, shared } from "./core/host.ts";
import { projectOf } from "./core/manifest.ts";
import { Session } from "./core/session.ts";

const CLAIM = "piplug:claim";

export default async function (pi: ExtensionAPI, python: string): Promise<void> {
  // `piplug run` on a linked Pi loads the bridge twice. The first copy serves.
  const claim = { taken: false };
  pi.events.emit(CLAIM, claim);
  if (claim.taken) return;
  pi.events.on(CLAIM, (later) => void ((later as typeof claim).taken = true));

  const global = { python, agentDir: getAgentDir() };
  const flags = new Flags();
  const transcript = flags.draws ? new (await import("./screen/transcript.ts")).Transcript(pi) : undefined;
  await flags.register(pi, global);
  // Python takes longer to start than Pi has left.
  if (flags.needsPythonAtOnce && !shared.lastSession) runningHost(global);

  pi.on("project_trust", async (event, ctx) => {
    const hooks = hooksOf((await manifestFor(global)).plugins).filter((hook) => hook.event === event.type && hook.enabled);
    for (const { plugin, key, timeout } of hooks) {
      const early = new Session(pi, ctx as ExtensionContext, global, flags.values);
      const limits = { timeout: ctx.hasUI ? null : timeout };
      const { answer } = await early.call<Reply>("hook", plugin, key, { event }, limits).finally(() => early.end());
      if (answer) return answer;
    }
    return { trusted: "undecided" };
  });

  // An earlier extension may start a run from its own session_start, before the gates are in place.
  const { promise: beginning, resolve: begun } = Promise.withResolvers<void>();
  const stopHolding = pi.on("before_agent_start", () => beginning);

  let session: Session | undefined;
  pi.on("session_start", async (event, ctx) => {
    try {
      if (session) return;
      const place = { ...global, project: projectOf(ctx.cwd, ctx.isProjectTrusted()) };
      const manifest = await manifestFor(place);
      session = new Session(pi, ctx, place, flags.values);
      session.begin(manifest, event);
      if (ctx.mode === "tui") transcript?.attach(session);
      flags.restorePrompt(session);
    } finally {
      stopHolding();
      begun();
    }
  });
  pi.on("session_shutdown", (event) => session?.end(event));
}
