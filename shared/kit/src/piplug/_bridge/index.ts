// The Pi extension through which Python plugins run. It forwards events and calls, and knows no feature.
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { Flags } from "./core/flags.ts";
import { hooksOf } from "./core/hooks.ts";
import { manifestFor, redrawerOf, runningHost, shared } from "./core/host.ts";
import { type Place, projectOf } from "./core/manifest.ts";
import { Session } from "./core/session.ts";
import type { Begun } from "./ops/bus.ts";
import type { Providers } from "./ops/providers.ts";
import type { protectSession } from "./ops/secrets.ts";
import { markEnding, outputPad } from "./pi/internals.ts";
import type { Transcript } from "./screen/transcript.ts";

const CLAIM = "piplug:claim";
const MARKDOWN = Symbol.for("piplug.markdown");
const OPENED = Symbol.for("piplug.opened");
const SECRETS_HELD = Symbol.for("piplug.secrets");

type Places = Parameters<typeof protectSession>[1];

export default async function (pi: ExtensionAPI, python: string): Promise<void> {
  // `piplug run` on a linked Pi loads the bridge twice. The first copy serves.
  const claim = { taken: false };
  pi.events.emit(CLAIM, claim);
  if (claim.taken) return;
  pi.events.on(CLAIM, (later) => Object.assign(later as typeof claim, { taken: true }));

  const global = { python, agentDir: getAgentDir() };
  const flags = new Flags();
  const attachRows = flags.draws ? registerRows(pi) : undefined;
  const protectSecrets = watchForSecrets(pi);
  await flags.register(pi, global);
  // Python takes longer to start than Pi has left.
  if (flags.needsPythonAtOnce && !shared.lastSession) runningHost(global);
  const started = Promise.withResolvers<Begun>();
  const offer = offerToPi(pi, started.promise);
  const globalManifest = await manifestFor(global);
  offer(globalManifest.plugins);
  const newSession = (ctx: ExtensionContext, place: Place) =>
    new Session(pi, ctx, place, flags.values, () => import("./ops/table.ts"));

  pi.on("project_trust", async (event, ctx) => {
    const inherited = (await import("./pi/trust.ts")).inheritedTrust().get(event.cwd);
    if (inherited !== undefined) return { trusted: inherited ? "yes" : "no" };
    const hooks = hooksOf((await manifestFor(global)).plugins).filter(
      (hook) => hook.event === event.type && hook.enabled,
    );
    for (const { plugin, key, timeout } of hooks) {
      const early = newSession(ctx as ExtensionContext, global);
      const reply = early.connection.call(
        "hook",
        { plugin, name: key, event: { ...event } },
        { timeout: ctx.hasUI ? null : timeout },
      );
      const { answer } = await reply.finally(() => early.end());
      if (answer) return answer as { trusted: "yes" | "no" };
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
      const manifest = place.project ? await manifestFor(place) : globalManifest;
      protectSecrets(manifest.plugins.flatMap((plugin) => plugin.secrets ?? []));
      session = newSession(ctx, place);
      session.begin(manifest, event);
      started.resolve({ session, plugins: manifest.plugins });
      offer(manifest.plugins, session);
      if (ctx.mode === "tui") attachRows?.(session);
      await runFlagCommands(session, manifest.plugins, flags.values);
      await flags.restorePrompt(pi, ctx, session.notices, session.runs);
    } finally {
      stopHolding();
      begun();
    }
  });
  pi.on("session_shutdown", (event, ctx) => {
    if (event.reason !== "reload") markEnding(ctx);
    return session?.end(event);
  });
}

/** Only in Pi's first session. */
async function runFlagCommands(session: Session, plugins: Begun["plugins"], typed: Flags["values"]): Promise<void> {
  if (Reflect.get(globalThis, OPENED)) return;
  Reflect.set(globalThis, OPENED, true);
  const commands = plugins.flatMap(({ name: plugin, flags }) =>
    flags.flatMap(({ name: flag, command: name }) => {
      const value = typed[flag];
      return name && value !== undefined ? { plugin, name, flag, args: typeof value === "string" ? value : "" } : [];
    }),
  );
  if (commands.length) (await import("./ops/opening.ts")).openWith(session, commands);
}

/**
 * Renderers are registered on loading, because /reload and /resume draw before session_start. Their code loads with
 * the first row, by `require`, because a renderer must answer at once. Returns what ties the rows to their session.
 */
function registerRows(pi: ExtensionAPI): (session: Session) => void {
  let transcript: Transcript | undefined;
  let link: Parameters<Transcript["attach"]>[0] | undefined;
  const rows = () => {
    if (transcript) return transcript;
    const screen: typeof import("./screen/transcript.ts") = require("./screen/transcript.ts");
    transcript = new screen.Transcript();
    if (link) transcript.attach(link);
    return transcript;
  };
  pi.registerEntryRenderer?.("piplug.card", (...args) => rows().card(...args));
  // A message keeps the transformers that there were when it was drawn, so `screen/markdown.ts` would be too late.
  pi.registerMarkdownTransformer?.((text, about) => Reflect.get(globalThis, MARKDOWN)?.(text, about) ?? text, {
    messageTypes: ["user", "assistant", "assistant-thinking", "custom", "summary", "changelog"],
  });
  pi.registerMessageRenderer("piplug.message", (...args) => rows().message(...args));
  pi.registerToolRenderer?.((name, next) => (shared.tools?.has(name) || redrawerOf(name) ? rows().tool(name) : next()));
  return ({ ctx, connection }) => {
    link = { ui: ctx.ui, connection, padding: () => outputPad(ctx), isIdle: () => ctx.isIdle() };
    transcript?.attach(link);
  };
}

/**
 * Models and listeners are registered on loading, because Pi chooses its model and other extensions emit before
 * session_start, and again with the session's own plugins. Their code loads only if a plugin has a use for it.
 */
function offerToPi(pi: ExtensionAPI, begun: Promise<Begun>): (plugins: Begun["plugins"], session?: Session) => void {
  const heard = new Set<string>();
  const bus = (): typeof import("./ops/bus.ts") => require("./ops/bus.ts");
  const load = (): typeof import("./ops/providers.ts") => require("./ops/providers.ts");
  let providers: Providers | undefined;
  return (plugins, session) => {
    for (const name of plugins.flatMap((plugin) => plugin.listens ?? [])) {
      if (!heard.has(name)) pi.events.on(name, (data) => bus().forward(begun, name, data));
      heard.add(name);
    }
    if (plugins.some((it) => it.providers?.length || it.routers?.length || it.mcpServers?.length))
      providers ??= new (load().Providers)(pi, begun);
    const problems = providers?.registerModels(plugins) ?? [];
    if (!session || !providers) return;
    for (const problem of [...problems, ...providers.registerServers(plugins)]) session.notices.warnOnce(problem);
  };
}

/** Loads nothing until a plugin declares or makes a secret. Returns what takes the places that a session declares. */
function watchForSecrets(pi: ExtensionAPI): (declared: Places) => void {
  const places: Places = [];
  let collect: (() => void) | undefined;
  const load = (): typeof import("./ops/secrets.ts") => require("./ops/secrets.ts");
  shared.onSecret = (value) => {
    load().secrets.add(value);
    collect ??= load().protectSession(pi, places);
  };
  return (declared) => {
    places.push(...declared);
    if (places.length || SECRETS_HELD in globalThis) collect ??= load().protectSession(pi, places);
    collect?.();
  };
}
