// Moving in the session's tree, or to another session, from anywhere. Pi offers that only to a command's handler.
// The terminal ends Pi if a move fails, so whatever can be checked is checked first.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import {
  type ExtensionCommandContext,
  type ExtensionContext,
  type SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import type { Tracker } from "./conversation.ts";
import { type AgentFor, agentFor } from "./internals.ts";
import { ARRIVED } from "./opening.ts";
import { inheritedTrust } from "./trust.ts";

type Agent = AgentFor<"moving">;
type Move = (options: { withSession(ctx: ExtensionContext): Promise<void> }) => Promise<{ cancelled: boolean }>;

interface Origin {
  ctx: ExtensionContext;
  runs: Tracker;
}

/** What the next session starts with. */
interface Arrival {
  prompt: Parameters<Agent["sendUserMessage"]>[0] | null;
  message: Parameters<Agent["sendCustomMessage"]>[0] | null;
  name: string | null;
  draft: string | null;
  command: string | null;
  trusted: boolean | null;
}

const PREVIEW = 200;

export const commandContext = (ctx: ExtensionContext): ExtensionCommandContext =>
  agentFor(ctx, "navigating").extensionRunner.createCommandContext();

/** False if an extension cancelled it. */
export async function goTo(
  ctx: ExtensionContext,
  id: string,
  how: { summarize: boolean; instructions: string | null; replaceInstructions: boolean; label: string | null },
): Promise<boolean> {
  const options = { ...how, customInstructions: how.instructions ?? undefined, label: how.label ?? undefined };
  return !(await commandContext(ctx).navigateTree(id, options)).cancelled;
}

export function newSession(origin: Origin, cwd: string | null, arrival: Arrival): Promise<void> {
  const { ctx } = origin;
  if (isElsewhere(ctx, cwd)) return leaveForFolder(origin, cwd, [], arrival);
  const parentSession = ctx.sessionManager.getSessionFile();
  return leave(origin, (options) => commandContext(ctx).newSession({ ...options, parentSession }), arrival, true);
}

export function fork(
  origin: Origin,
  { id, before, cwd }: { id: string | null; before: boolean; cwd: string | null },
  arrival: Arrival,
): Promise<void> {
  const { ctx } = origin;
  const { sessionManager } = ctx;
  const entry = id === null ? sessionManager.getLeafEntry() : sessionManager.getEntry(id);
  if (id !== null && !entry) throw new Error(`This session has no entry ${id}.`);
  if (before && !(entry?.type === "message" && entry.message.role === "user"))
    throw new Error("A fork can stop before a message of the user's only.");
  if (isElsewhere(ctx, cwd)) {
    const branch = entry ? sessionManager.getBranch(entry.id) : [];
    return leaveForFolder(origin, cwd, before ? branch.slice(0, -1) : branch, arrival);
  }
  const file = sessionManager.getSessionFile();
  if (!entry || (file && !existsSync(file))) throw new Error("There is nothing to fork yet. Send a message first.");
  const position = before ? "before" : "at";
  return leave(origin, (options) => commandContext(ctx).fork(entry.id, { ...options, position }), arrival, true);
}

export function switchSession(origin: Origin, file: string, arrival: Arrival): Promise<void> {
  // Pi would start an empty session under a missing or empty file's name.
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat?.isFile() || !stat.size) throw new Error(`There is no session in ${file}.`);
  prepareFolder(SessionManager.open(file).getCwd(), arrival);
  return leave(origin, (options) => commandContext(origin.ctx).switchSession(file, options), arrival, false);
}

/** Resolves only if Pi did not reload. */
export function reload({ ctx, runs }: Origin): Promise<void> {
  if (!ctx.isIdle()) throw new Error("Pi cannot reload while the model is working.");
  return new Promise((stayed, failed) => {
    runs.moving = runs.track(() => commandContext(ctx).reload().then(stayed, failed));
  });
}

export async function savedSessions(ctx: ExtensionContext, cwd: string | null, signal: AbortSignal) {
  const folder = agentFor(ctx, "moving").sessionManager.getCustomSessionDir();
  const found = await (cwd === null
    ? SessionManager.listAll(folder, undefined, signal)
    : SessionManager.list(resolve(cwd), folder, undefined, signal));
  return found.map(({ path, id, cwd, name, parentSessionPath, modified, messageCount, firstMessage }) => ({
    file: path,
    id,
    cwd,
    name,
    parent: parentSessionPath,
    modified: modified.getTime() / 1000,
    messageCount,
    firstMessage: firstMessage.slice(0, PREVIEW).toWellFormed(),
  }));
}

const isElsewhere = (ctx: ExtensionContext, cwd: string | null): cwd is string =>
  cwd !== null && resolve(cwd) !== resolve(ctx.cwd);

function prepareFolder(cwd: string, { trusted }: Arrival): void {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`A session cannot work in ${cwd}, which is no folder.`);
  if (trusted !== null) inheritedTrust().set(resolve(cwd), trusted);
}

/** Pi changes its folder only by opening a session file that names another, so this writes one. */
async function leaveForFolder(origin: Origin, cwd: string, entries: SessionEntry[], arrival: Arrival): Promise<void> {
  const { sessionManager, sessionFile } = agentFor(origin.ctx, "moving");
  if (!sessionFile) throw new Error("Moving to another folder needs a session file. Start Pi without --no-session.");
  prepareFolder(cwd, arrival);
  const next = SessionManager.create(resolve(cwd), sessionManager.getCustomSessionDir(), {
    parentSession: sessionFile,
  });
  const file = next.getSessionFile() as string;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, [next.getHeader(), ...entries].map((it) => `${JSON.stringify(it)}\n`).join(""), { flag: "wx" });
  await leave(origin, (options) => commandContext(origin.ctx).switchSession(file, options), arrival, true);
  rmSync(file, { force: true });
}

/** Resolves only if this session stays. The work is tracked, so that print mode waits for the new run. */
function leave({ ctx, runs }: Origin, move: Move, arrival: Arrival, keepsModel: boolean): Promise<void> {
  const { model, thinkingLevel } = agentFor(ctx, "moving");
  const prepare = async (next: Agent) => {
    if (keepsModel) {
      if (model && (next.model?.provider !== model.provider || next.model.id !== model.id)) await next.setModel(model);
      next.setThinkingLevel(thinkingLevel);
    }
    if (arrival.name) next.setSessionName(arrival.name);
    if (arrival.message) await next.sendCustomMessage(arrival.message);
  };
  let arrived: ExtensionContext | undefined;
  const withSession = (there: ExtensionContext) =>
    reportingTo(there, async () => {
      await prepare(agentFor(there, "moving"));
      arrived = there;
      Reflect.set(globalThis, ARRIVED, new WeakRef(agentFor(there, "sending")));
    });
  const ready = Promise.withResolvers<void>();
  runs.moving = ready.promise;
  // After the move, because a fork ends by overwriting the editor.
  const begin = (there: ExtensionContext) =>
    reportingTo(there, async () => {
      if (arrival.draft) there.ui.setEditorText(arrival.draft);
      if (arrival.command) await agentFor(there, "sending").prompt(arrival.command, { source: "extension" });
      ready.resolve();
      if (arrival.prompt) await agentFor(there, "moving").sendUserMessage(arrival.prompt, { deliverAs: "followUp" });
    });
  return new Promise((stayed, failed) => {
    const whole = () =>
      move({ withSession }).then(({ cancelled }) => (cancelled ? stayed() : arrived && begin(arrived)), failed);
    void runs.track(whole).finally(ready.resolve);
  });
}

/** The session that asked is over, and the terminal would take a rejection for a fatal error. */
async function reportingTo({ hasUI, ui }: ExtensionContext, action: () => Promise<void>): Promise<void> {
  try {
    await action();
  } catch (error) {
    const text = `The session did not start as the plugin asked: ${(error as Error).message}`;
    if (hasUI) return ui.notify(text, "error");
    console.error(text);
    process.exitCode = 1;
  }
}
