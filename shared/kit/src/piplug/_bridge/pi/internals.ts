// Where the bridge reaches past Pi's extension API to get at Pi's objects. Each place has a test.
import {
  AgentSession,
  DefaultResourceLoader,
  type Extension,
  type ExtensionContext,
  type ExtensionUIContext,
} from "@earendil-works/pi-coding-agent";

interface Taps {
  sessions: WeakMap<object, AgentSession>;
  screens: WeakMap<AgentSession, ExtensionUIContext | undefined>;
  afterStart: WeakMap<AgentSession, () => Promise<void>>;
  forced: WeakMap<AgentSession, string | undefined>;
  lostFlags: Map<string, string>;
}

/** Marks the flags that the bridge registered. */
export const OWN_FLAG = Symbol.for("piplug.flag");

/** A system prompt that a hook puts in place of Pi's is in no transcript, and a fork has to repeat it. */
function rememberForcedPrompt(session: AgentSession, taps: Taps): void {
  const transform = session.agent.transformContext;
  session.agent.transformContext = async (messages, signal) => {
    const sent = (await transform?.(messages, signal)) ?? messages;
    const [head] = sent;
    const replaced = head?.role === "system" && !head.sections && typeof head.content === "string" && head.content;
    taps.forced.set(session, replaced || undefined);
    return sent;
  };
}

function install(): Taps {
  const taps: Taps = { sessions: new WeakMap(), screens: new WeakMap(), afterStart: new WeakMap(), forced: new WeakMap(), lostFlags: new Map() };

  // Extensions cannot await a run that they start, or edit the context. The SDK's session object can.
  const bind = AgentSession.prototype.bindExtensions;
  AgentSession.prototype.bindExtensions = async function (bindings) {
    if (!taps.sessions.has(this.sessionManager)) rememberForcedPrompt(this, taps);
    taps.sessions.set(this.sessionManager, this);
    taps.screens.set(this, bindings.uiContext);
    await bind.call(this, bindings);
    await taps.afterStart.get(this)?.();
  };

  // Pi exits if two extensions have one flag, and gives neither a way to see the other's.
  const loader = DefaultResourceLoader.prototype as any;
  const detect = loader.detectExtensionConflicts;
  loader.detectExtensionConflicts = function (extensions: Extension[]) {
    for (const ours of extensions) {
      for (const [name, flag] of ours.flags) {
        const rival = OWN_FLAG in flag && extensions.find((other) => other !== ours && other.flags.has(name));
        if (!rival) continue;
        ours.flags.delete(name);
        taps.lostFlags.set(name, rival.path);
      }
    }
    return detect.call(this, extensions);
  };
  return taps;
}

const taps: Taps = ((globalThis as any)[Symbol.for("piplug.taps")] ??= install());

/** Flags that went to another extension, with its path. */
export const lostFlags = taps.lostFlags;

export const forcedPrompt = (session: AgentSession) => taps.forced.get(session);

export function agentSession(ctx: ExtensionContext): AgentSession {
  const session = taps.sessions.get(ctx.sessionManager);
  if (!session) throw new Error("This version of Pi does not work with this piplug. Run `piplug doctor`.");
  return session;
}

/** `ctx.ui` less the dialog events: while a pane counted as a dialog, real ones would raise none. */
export function quietUI(ctx: ExtensionContext): ExtensionUIContext {
  return taps.screens.get(agentSession(ctx)) ?? ctx.ui;
}

/** Pi rebuilds its tool list and prompt after each new tool, which is quadratic. Have it do that once. */
export function withOneRefresh(session: AgentSession, register: () => void): void {
  const inner = session as any;
  let due = false;
  inner._refreshToolRegistry = () => (due = true);
  try {
    register();
  } finally {
    delete inner._refreshToolRegistry;
    if (due) inner._refreshToolRegistry();
  }
}

/** Run `action` once every extension has handled session_start, before Pi takes its first prompt. */
export function afterStart(ctx: ExtensionContext, action: () => Promise<void>): void {
  taps.afterStart.set(agentSession(ctx), action);
}
