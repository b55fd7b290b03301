// The way to Pi's objects behind its extension API, and the check that they have what the bridge uses.
import * as ai from "@earendil-works/pi-ai";
import type {
  AgentSession,
  Extension,
  ExtensionAPI,
  ExtensionContext,
  ExtensionUIContext,
} from "@earendil-works/pi-coding-agent";
import * as sdk from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";

export type Message = AgentSession["messages"][number];

import { announceRepeats, announceRequests } from "./events.ts";

/** The version of Pi that has everything below. */
const MADE_FOR = "1.11.0";

interface Needs {
  /** What a Pi without them cannot do, in the user's words. */
  for: string;
  /** Members of the SDK's session object. `agentFor` gives out no others. */
  agent?: readonly string[];
  /** Exports of Pi's packages. */
  exports?: readonly string[];
  /** Members of the extension API that older versions lack. */
  api?: readonly (keyof ExtensionAPI)[];
}

const FEATURES = {
  sending: { for: "messages from plugins", agent: ["prompt", "sendUserMessage", "sendCustomMessage", "waitForIdle"] },
  resuming: {
    for: "resuming a run",
    agent: [
      "isIdle",
      "messages",
      "sendCustomMessage",
      "agent.subscribe",
      "sessionManager.appendContextEdit",
      "refreshContext",
      "_isEmittingAgentSettled",
      "_deferredSettledActions",
    ],
  },
  forgetting: { for: "removing messages", agent: ["sessionManager.appendContextEdit", "refreshContext"] },
  following: {
    for: "following the context from request to request",
    agent: [
      "agent.prepareRequest",
      "agent.prepareNextTurnWithContext",
      "extensionRunner.hasHandlers",
      "extensionRunner.emit",
      "model",
      "refreshContext",
      "sessionManager.appendCustomMessageEntry",
      "settingsManager.getCompactionSettings",
    ],
    exports: ["ai.getPromptCacheTtlMs"],
  },
  repeats: { for: "noticing repeated calls", agent: ["subscribe", "agent.subscribe", "extensionRunner.emit"] },
  cutting: { for: "following replies", agent: ["subscribe", "agent.streamFunction", "agent.signal"] },
  stopping: { for: "stopping a hook at the end of a run", agent: ["abort"] },
  compacting: { for: "compacting from a plugin", agent: ["compact"] },
  requests: { for: "checking how a request ends", agent: ["agent.transformContext", "dispose"] },
  returning: {
    for: "keeping a prompt that is typed as a session ends",
    agent: ["prompt", "dispose", "subscribe", "agent.prompt"],
  },
  attachments: { for: "images with commands", agent: ["prompt"] },
  thinking: { for: "listing thinking levels", agent: ["getAvailableThinkingLevels"] },
  asking: {
    for: "a plugin's own requests to models",
    agent: [
      "agent.streamFunction",
      "agent.onPayload",
      "agent.onResponse",
      "settingsManager.getRetrySettings",
      "settingsManager.getBlockImages",
    ],
    exports: ["ai.normalizeContext", "ai.retryAssistantCall", "ai.cleanupSessionResources", "sdk.resizeImage"],
  },
  gating: {
    for: "commands that plugins run for a model",
    agent: [
      "extensionRunner.createContext",
      "extensionRunner.createToolContext",
      "extensionRunner.emitToolCall",
      "extensionRunner.emitToolResult",
      "extensionRunner.getToolDefinition",
      "getActiveToolNames",
      "getCallableToolNames",
      "settingsManager.getShellPath",
      "settingsManager.getShellCommandPrefix",
    ],
    exports: ["sdk.createBashToolDefinition", "sdk.getShellConfig"],
  },
  calling: { for: "calling a tool from a plugin", agent: ["getToolDefinition", "getCallableToolNames"] },
  wrapping: { for: "wrapping Pi's own tools", agent: ["settingsManager.getImageAutoResize"] },
  children: {
    for: "child agents",
    agent: [
      "model",
      "thinkingLevel",
      "modelRuntime",
      "settingsManager",
      "getAllTools",
      "getActiveToolNames",
      "setActiveToolsByName",
      "subscribe",
      "prompt",
      "abort",
      "dispose",
      "isIdle",
      "isStreaming",
      "agent.steer",
      "agent.followUp",
      "agent.signal",
      "agent.sessionId",
      "agent.streamFunction",
      "agent.transformContext",
      "sessionManager.getCwd",
      "resourceLoader.getExtensions",
      "resourceLoader.getAppendSystemPrompt",
      "resourceLoader.getSkills",
      "resourceLoader.getAgentsFiles",
      "extensionRunner.emit",
      "extensionRunner.emitContext",
      "extensionRunner.emitMessageEnd",
      "extensionRunner.emitBeforeProviderRequest",
      "extensionRunner.emitBeforeProviderHeaders",
      "extensionRunner.getAllRegisteredTools",
      "extensionRunner.hasHandlers",
    ],
    exports: [
      "sdk.createAgentSession",
      "sdk.createExtensionRuntime",
      "sdk.createSyntheticSourceInfo",
      "sdk.SessionManager.inMemory",
      "ai.getCurrentSystemMessage",
      "ai.cleanupSessionResources",
    ],
  },
  navigating: { for: "moving in the session's tree", agent: ["extensionRunner.createCommandContext"] },
  moving: {
    for: "starting a new session",
    agent: [
      "extensionRunner.createCommandContext",
      "model",
      "thinkingLevel",
      "sessionFile",
      "setModel",
      "setThinkingLevel",
      "setSessionName",
      "sendUserMessage",
      "sendCustomMessage",
      "sessionManager.getCustomSessionDir",
    ],
  },
  totals: {
    for: "a plugin's footer and totals",
    agent: [
      "model",
      "routedModel",
      "sessionName",
      "thinkingLevel",
      "getContextUsage",
      "sessionManager.getEntryCount",
      "modelRuntime.isUsingSubscription",
    ],
    exports: ["sdk.calculateContextTokens", "sdk.estimateTokens"],
  },
  trust: {
    for: "trust decisions",
    agent: ["settingsManager.getDefaultProjectTrust"],
    exports: ["sdk.ProjectTrustStore", "sdk.hasTrustRequiringProjectResources", "sdk.parseArgs"],
  },
  secrets: {
    for: "hiding secrets everywhere",
    exports: [
      "sdk.ModelRuntime.prototype.streamSimple",
      "sdk.SessionManager.prototype._appendEntry",
      "sdk.AgentSession.prototype._emit",
      "sdk.AgentSession.prototype._emitExtensionEvent",
    ],
  },
  arguments: { for: "plugins' tools", exports: ["ai.validateToolArguments"] },
  flags: { for: "plugins' flags", exports: ["sdk.parseArgs"] },
  clashes: {
    for: "sharing a flag with another extension",
    exports: ["sdk.DefaultResourceLoader.prototype.detectExtensionConflicts"],
  },
  leaving: {
    for: "asking before quitting or /reload ends background work",
    exports: ["sdk.InteractiveMode.prototype.shutdown", "sdk.InteractiveMode.prototype.handleReloadCommand"],
  },
  holding: { for: "waiting for background work in print mode", agent: ["prompt", "messages"] },
  sections: {
    for: "plugins' parts of the system prompt",
    agent: ["messages"],
    exports: ["ai.getCurrentSystemMessage"],
  },
  keys: { for: "noticing that you are away", exports: ["tui.StdinBuffer", "tui.parseKey"] },
  tree: { for: "titles in /tree", exports: ["sdk.TreeSelectorComponent.prototype.getTreeList"] },
  rows: { for: "plugins' rows", api: ["registerToolRenderer", "registerEntryRenderer"] },
  padding: { for: "the padding of cards", agent: ["settingsManager.getOutputPad"] },
  usage: { for: "counting what plugins spend", api: ["appendUsage"] },
} as const satisfies Record<string, Needs>;

type Feature = keyof typeof FEATURES;
type Head<Path> = Path extends `${infer First}.${string}` ? First : Path;
type Members<F extends Feature> = (typeof FEATURES)[F] extends { agent: readonly (infer Path)[] } ? Head<Path> : never;
interface PrivateMembers {
  _isEmittingAgentSettled: boolean;
  _deferredSettledActions: (() => Promise<void>)[];
  _refreshToolRegistry?: () => void;
}
type Whole = Omit<AgentSession, keyof PrivateMembers> & PrivateMembers;
/** The part of the SDK's session object that has been checked for a feature. */
export type AgentFor<F extends Feature> = Pick<Whole, Members<F> & keyof Whole>;

function has(root: unknown, path: string): boolean {
  const names = path.split(".");
  const last = names.pop() as string;
  const owner = names.reduce((value, name) => Reflect.get(Object(value), name), root);
  return last in Object(owner);
}

function missing(feature: Feature, ctx?: ExtensionContext): string[] {
  const { agent = [], exports = [] }: Needs = FEATURES[feature];
  const session = ctx && taps.sessions.get(ctx.sessionManager);
  if (agent.length && !session) return ["AgentSession.bindExtensions"];
  return [
    ...agent.filter((path) => !has(session, path)),
    ...exports.filter((path) => !has({ ai, sdk, tui }, path)).map((path) => path.replace(/^\w+\./, "")),
  ];
}

export const works = (feature: Feature, ctx?: ExtensionContext) => !missing(feature, ctx).length;

function explain(lacks: string[], features: Feature[]): string {
  const older = String(sdk.VERSION).localeCompare(MADE_FOR, "en", { numeric: true }) < 0;
  const advice = older
    ? `piplug needs Pi ${MADE_FOR}: run \`pi update\`.`
    : `piplug is made for Pi ${MADE_FOR}: upgrade piplug, or install that Pi.`;
  const lost = features.map((feature) => FEATURES[feature].for).join("; ");
  return `Pi ${sdk.VERSION} lacks ${[...new Set(lacks)].join(", ")}, so piplug goes without: ${lost}. ${advice}`;
}

/** What the user is told at the start, if this Pi lacks anything. */
export function compatibilityNotice(pi: ExtensionAPI, ctx: ExtensionContext): string | undefined {
  const lacksOf = (feature: Feature) => [
    ...missing(feature, ctx),
    ...((FEATURES[feature] as Needs).api ?? []).filter((name) => !pi[name]),
  ];
  const lost = (Object.keys(FEATURES) as Feature[]).filter((feature) => lacksOf(feature).length);
  return lost.length ? explain(lost.flatMap(lacksOf), lost) : undefined;
}

/** Throws, before anything is begun or paid for, if this Pi lacks something that the feature needs. */
export function agentFor<F extends Feature>(ctx: ExtensionContext, feature: F): AgentFor<F> {
  const lacks = missing(feature, ctx);
  if (lacks.length) throw new Error(explain(lacks, [feature]));
  return taps.sessions.get(ctx.sessionManager) as unknown as AgentFor<F>;
}

/** These outlive /reload and an upgrade of the kit, as the wrappers that fill them do. Keep their shape. */
interface Taps {
  sessions: WeakMap<object, AgentSession>;
  screens: WeakMap<object, ExtensionUIContext | undefined>;
  afterStart: WeakMap<object, () => Promise<void>>;
  forced: WeakMap<object, string | undefined>;
  lostFlags: Map<string, string>;
}

/** Marks the flags that the bridge registered. */
export const OWN_FLAG = Symbol.for("piplug.flag");
/** On a `ctx`, the id of the child that it stands for. */
export const CHILD = Symbol.for("piplug.child");
const TAPS = Symbol.for("piplug.taps");
const HOLD = Symbol.for("piplug.hold");
const UNSENT = Symbol.for("piplug.unsent");
const ENDING = Symbol.for("piplug.ending");
const DISPOSAL = Symbol.for("piplug.disposal");
const ATTACHED = Symbol.for("piplug.attached");

/** A system prompt that a hook puts in place of Pi's is in no transcript, and a fork has to repeat it. */
function rememberForcedPrompt(session: AgentSession, taps: Taps): void {
  if (!has(session, "agent.transformContext")) return;
  const transform = session.agent.transformContext;
  session.agent.transformContext = async (messages, signal) => {
    const sent = (await transform?.(messages, signal)) ?? messages;
    const [head] = sent;
    const replaced = head?.role === "system" && !head.sections && typeof head.content === "string" && head.content;
    taps.forced.set(session, replaced || undefined);
    return sent;
  };
}

/** Extensions cannot await a run that they start, or edit the context. The SDK's session object can. */
function tapSessions(taps: Taps): void {
  const bind = sdk.AgentSession.prototype.bindExtensions;
  sdk.AgentSession.prototype.bindExtensions = async function (bindings) {
    if (!taps.sessions.has(this.sessionManager)) rememberForcedPrompt(this, taps);
    taps.sessions.set(this.sessionManager, this);
    taps.screens.set(this, bindings.uiContext);
    await bind.call(this, bindings);
    await taps.afterStart.get(this)?.();
  };
}

/** Pi exits if two extensions have one flag, and gives neither a way to see the other's. */
function tapFlags(taps: Taps): void {
  const loader = sdk.DefaultResourceLoader.prototype as unknown as {
    detectExtensionConflicts(all: Extension[]): unknown;
  };
  const detect = loader.detectExtensionConflicts;
  loader.detectExtensionConflicts = function (extensions) {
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
}

function install(): Taps {
  const taps: Taps = {
    sessions: new WeakMap(),
    screens: new WeakMap(),
    afterStart: new WeakMap(),
    forced: new WeakMap(),
    lostFlags: new Map(),
  };
  if (has(sdk, "AgentSession.prototype.bindExtensions")) tapSessions(taps);
  if (works("clashes")) tapFlags(taps);
  Reflect.set(globalThis, TAPS, taps);
  return taps;
}

const taps: Taps = Reflect.get(globalThis, TAPS) ?? install();

/** Flags that went to another extension, with its path. */
export const lostFlags = taps.lostFlags;

export const forcedPrompt = (session: object) => taps.forced.get(session);

export const commandLine = (): Pick<sdk.Args, "messages" | "fileArgs" | "unknownFlags"> & Partial<sdk.Args> =>
  works("flags") ? sdk.parseArgs(process.argv.slice(2)) : { messages: [], fileArgs: [], unknownFlags: new Map() };

export const outputPad = (ctx: ExtensionContext) =>
  works("padding", ctx) ? agentFor(ctx, "padding").settingsManager.getOutputPad() : 1;

/** `ctx.ui` less the dialog events: while a pane counted as a dialog, real ones would raise none. */
export const quietUI = (ctx: ExtensionContext) =>
  taps.screens.get(taps.sessions.get(ctx.sessionManager) ?? ctx) ?? ctx.ui;

/** The child that a hook's `ctx`, or the `ctx.sessionManager` of a tool, stands for. */
export const childOf = (marked: object): string | undefined => Reflect.get(marked, CHILD);

/** Pi rebuilds its tool list and prompt after each new tool, which is quadratic. Have it do that once. */
export function withOneRefresh(ctx: ExtensionContext, register: () => void): void {
  const session = taps.sessions.get(ctx.sessionManager) as Whole | undefined;
  const refresh = session?._refreshToolRegistry;
  if (!refresh) return void register();
  let due = false;
  session._refreshToolRegistry = () => {
    due = true;
  };
  try {
    register();
  } finally {
    delete session._refreshToolRegistry;
    if (due) refresh.call(session);
  }
}

/** Once every extension has handled session_start, and before Pi takes its first prompt, `action` may send one. */
export function afterStart(
  ctx: ExtensionContext,
  action: (prompt: (text: string) => Promise<void>) => Promise<void>,
): void {
  const agent = agentFor(ctx, "sending");
  taps.afterStart.set(agent, () => action((text) => agent.prompt(text)));
}

/** Whether a provider gets the message. Pi leaves out broken replies, and providers drop what is empty. */
function isSent(message: Message): boolean {
  if (message.role === "assistant") return message.stopReason !== "error" && message.stopReason !== "aborted";
  if (message.role === "bashExecution") return !message.excludeFromContext;
  if (message.role !== "user" && message.role !== "custom") return message.role !== "system";
  const { content } = message;
  return typeof content === "string"
    ? content.trim() !== ""
    : content.some((part) => part.type !== "text" || part.text.trim());
}

/** Whether the messages leave the model something to answer. Pi gives results to calls that have none. */
export function awaitsReply(messages: readonly Message[]): boolean {
  const last = messages.findLast(isSent);
  return last !== undefined && (last.role !== "assistant" || last.content.some((part) => part.type === "toolCall"));
}

/** Raised just before the session is disposed of. */
function disposal(session: Pick<AgentSession, "dispose">): AbortSignal {
  if (!(DISPOSAL in session)) {
    const [{ dispose }, disposing] = [session, new AbortController()];
    Reflect.set(session, DISPOSAL, disposing.signal);
    session.dispose = () => {
      disposing.abort();
      dispose.call(session);
    };
  }
  return Reflect.get(session, DISPOSAL);
}

/** Providers refuse a request that ends in a reply. One that an extension adds itself is a prefill, and stays. */
export function endRequestsWithUser(session: AgentFor<"requests">): void {
  const { agent } = session;
  const transform = agent.transformContext;
  const closed = disposal(session);
  agent.transformContext = async (messages, signal) => {
    // Pi still starts a run that was on its way. It no longer stores the prompt, and would send all but that.
    if (closed.aborted) throw new Error("The session has ended.");
    const sent = (await transform?.(messages, signal)) ?? messages;
    const reply = awaitsReply(sent) ? undefined : sent.findLast(isSent);
    if (!reply || !messages.some((it) => it.role === "assistant" && it.timestamp === reply.timestamp)) return sent;
    return [...sent, { role: "user", content: [{ type: "text", text: "Continue." }], timestamp: reply.timestamp }];
  };
}

/** Stands between the user and Pi: it calls `send` to let the prompt through. */
type Typed = (text: string, send: () => Prompted) => Prompted;
type Prompted = ReturnType<AgentSession["prompt"]>;

/** Pi gives what is typed right after /new to the session that is ending. It goes to the next one's editor. */
function returnLatePrompts(session: AgentFor<"returning">, { ui }: ExtensionContext): Typed {
  const unsent: string[] = Reflect.get(globalThis, UNSENT) ?? [];
  Reflect.set(globalThis, UNSENT, unsent);
  if (unsent.length) {
    ui.setEditorText([...unsent.splice(0), ui.getEditorText()].filter(Boolean).join("\n\n"));
    ui.notify("The last session was ending, so your prompt was not sent. It is back in the editor.", "warning");
  }
  let onItsWay: string | undefined;
  const delivered = () => {
    if (!(ENDING in session)) onItsWay = undefined;
  };
  session.subscribe((event) => event.type === "message_end" && event.message.role === "user" && delivered());
  // Ending the session cancels the hooks that held the prompt, and Pi would then start a run on it.
  const { agent } = session;
  const run = agent.prompt;
  const isLate = () => ENDING in session && onItsWay !== undefined;
  agent.prompt = async (...args: unknown[]) => (isLate() ? undefined : Reflect.apply(run, agent, args));
  disposal(session).addEventListener("abort", () => onItsWay && unsent.unshift(onItsWay));
  return (text, send) => {
    if (ENDING in session) return Promise.resolve(void unsent.push(text));
    // A command may itself be what ends the session.
    if (text.startsWith("/")) return send();
    onItsWay = text;
    return send().finally(delivered);
  };
}

export const markEnding = (ctx: ExtensionContext) =>
  void Reflect.set(taps.sessions.get(ctx.sessionManager) ?? {}, ENDING, true);

/** Pi runs a command as soon as it is prompted with one, and drops the prompt's images, so they are kept here. */
function wrapPrompt(session: AgentFor<"attachments">, typed?: Typed): void {
  const { prompt } = session;
  session.prompt = (text, options) => {
    const send = () => {
      Reflect.set(session, ATTACHED, options?.images ?? []);
      const prompted = prompt.call(session, text, options);
      Reflect.set(session, ATTACHED, []);
      return prompted;
    };
    return typed && options?.source !== "extension" ? typed(text, send) : send();
  };
}

/** The images that came with the command whose handler has just been called. */
export const attachedImages = (ctx: ExtensionContext): ai.ImageContent[] =>
  Reflect.get(taps.sessions.get(ctx.sessionManager) ?? {}, ATTACHED) ?? [];

/** Print mode prints and exits as soon as its own prompt returns. */
const holdPrompt: Typed = async (_, send) => {
  const result = await send();
  // A session that a plugin moves to meanwhile may hold the prompt in its turn.
  for (let held: (() => Promise<void>) | undefined; held !== Reflect.get(globalThis, HOLD); await held?.())
    held = Reflect.get(globalThis, HOLD);
  return result;
};

/** With no user, a prompt returns only once `until` has. It holds across a move to a new session. */
export const holdPrompts = (until: () => Promise<void>) => void Reflect.set(globalThis, HOLD, until);

export function lastReplyFailed(ctx: ExtensionContext): boolean {
  const last = agentFor(ctx, "holding").messages.findLast((it) => it.role === "assistant");
  return last?.stopReason === "error" || last?.stopReason === "aborted";
}

const STOP = Symbol.for("piplug.stop");

/** What Escape raises for a hook on `event`. Before a run settles Pi gives no signal, and waits for the hook. */
export function signalFor(event: { type?: unknown; signal?: unknown }, ctx: ExtensionContext): AbortSignal | undefined {
  const given = (event.signal as AbortSignal | undefined) ?? ctx.signal;
  if (given || event.type !== "agent_before_settle" || !works("stopping", ctx)) return given;
  const session = agentFor(ctx, "stopping");
  if (!(STOP in session)) {
    const { abort } = session;
    session.abort = () => {
      const aborted = abort.call(session);
      Reflect.get(session, STOP).abort();
      return aborted;
    };
  }
  const stop = new AbortController();
  Reflect.set(session, STOP, stop);
  return stop.signal;
}

/** Wraps the session's own methods, once however often the bridge is loaded for it. */
export function watchSession(ctx: ExtensionContext): void {
  const session = taps.sessions.get(ctx.sessionManager);
  if (!session || ATTACHED in session) return;
  Reflect.set(session, ATTACHED, []);
  if (works("requests", ctx)) endRequestsWithUser(session);
  if (works("following", ctx)) announceRequests(session, () => session.extensionRunner);
  if (works("repeats", ctx)) announceRepeats(session, () => session.extensionRunner);
  const returning = ctx.mode === "tui" && works("returning", ctx) ? returnLatePrompts(session, ctx) : undefined;
  const holding = !ctx.hasUI && works("holding", ctx) ? holdPrompt : undefined;
  if (works("attachments", ctx)) wrapPrompt(session, returning ?? holding);
}
