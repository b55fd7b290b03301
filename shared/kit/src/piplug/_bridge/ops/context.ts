// One agent's context, the leader's or a child's: what changed in it, edits of it, and what it once held.
import { type Api, getPromptCacheTtlMs, type Model, type Usage } from "@earendil-works/pi-ai";
import {
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { describe } from "../core/hooks.ts";
import type { Args, Handlers } from "../core/wire.ts";
import { appendHidden, editContext, requestSettings } from "../pi/edits.ts";
import { origins } from "../pi/events.ts";
import type { ContextEntry, Message, RequestLimits } from "../protocol.gen.ts";

type Session = ExtensionContext["sessionManager"];
type Part = { type: string; data?: string };

const POINTER = "part:";

const partsOf = (message: Message): Part[] =>
  "content" in message && Array.isArray(message.content) ? message.content : [];

const isSeen = (message: Message) =>
  message.role !== "system" && !("excludeFromContext" in message && message.excludeFromContext);

/** `of` gives the `ctx` of the leader, or of a child. */
export function contextHandlers(of: (child: string | null) => ExtensionContext) {
  return {
    contextUpdate: ({ child, after }) => {
      const ctx = of(child);
      const session = ctx.sessionManager;
      const changes = changesSince(session, after) ?? { whole: true, added: everything(session), edited: [] };
      return { ...changes, position: session.getLeafId(), limits: limits(ctx) };
    },
    editAgentContext: ({ child, changes }) =>
      editContext(of(child), withImages(of(child).sessionManager, changes as Record<string, Part[] | null>)),
    appendToContext: ({ child, customType, text }) => appendHidden(of(child), customType, text),
    findStored: (wanted) => findStored(of(wanted.child).sessionManager, wanted),
  } satisfies Partial<Handlers>;
}

function light(session: Session, id: string, whole: Message): ContextEntry {
  const { details, ...message } = whole as Message & { details?: { fullOutputPath?: unknown } };
  const imageSizes = partsOf(whole).flatMap((part) => (part.type === "image" ? [part.data?.length ?? 0] : []));
  const content = partsOf(whole).map((part, at) => (part.type === "image" ? { ...part, data: POINTER + at } : part));
  return {
    id,
    message: (imageSizes.length ? { ...message, content } : message) as Message,
    imageSizes,
    outputFile: typeof details?.fullOutputPath === "string" ? details.fullOutputPath : null,
    inherited: origins.get(session)?.inherited.has(id) ?? false,
    restored: origins.get(session)?.restored.has(id) ?? false,
  };
}

const everything = (session: Session) =>
  session
    .buildSessionProjection()
    .entries.flatMap(({ sourceEntry, messages }) =>
      messages.filter(isSeen).map((message) => light(session, sourceEntry.id, message)),
    );

/** Undefined if the context did more than grow and have contents replaced. */
function changesSince(session: Session, after: string | null) {
  if (after === null) return;
  const later: SessionEntry[] = [];
  for (let entry = session.getLeafEntry(); entry?.id !== after; entry = session.getEntry(entry.parentId ?? "")) {
    if (!entry || entry.type === "compaction") return;
    later.push(entry);
  }
  const [added, edited] = [new Map<string, ContextEntry>(), new Map<string, ContextEntry>()];
  for (const entry of later.reverse()) {
    for (const message of sessionEntryToContextMessages(entry).filter(isSeen))
      added.set(entry.id, light(session, entry.id, message));
    if (entry.type !== "context_edit") continue;
    const target = session.getEntry(entry.targetId);
    if (!entry.replacement || !target) return;
    const message = { ...sessionEntryToContextMessages(target)[0], ...entry.replacement } as Message;
    (added.has(target.id) ? added : edited).set(target.id, light(session, target.id, message));
  }
  return { whole: false, added: [...added.values()], edited: [...edited.values()] };
}

function limits(ctx: ExtensionContext): RequestLimits {
  const { model, reserve } = requestSettings(ctx);
  if (!model) return {};
  const lifetime = getPromptCacheTtlMs(model, {});
  return {
    model: describe(model),
    compactsAt: model.contextWindow > reserve ? model.contextWindow - reserve : null,
    maxBytes: model.inputLimits?.maxRequestBytes,
    maxImages: model.inputLimits?.images?.maxPerRequest,
    cacheSeconds: lifetime && lifetime / 1000,
    idleSeconds: idleSeconds(ctx.sessionManager, model),
  };
}

const promptTokens = (usage: Usage) => usage.input + usage.cacheRead + usage.cacheWrite;

/**
 * Cache warming and forks read the context too, and are booked as usage. They keep a cache alive, but one that comes
 * too late may have cached another form of the context. A request that is smaller than the context did not hold it.
 */
function idleSeconds(session: Session, { provider, id }: Model<Api>): number | null {
  const uses: { time: number; tokens: number }[] = [];
  for (let entry = session.getLeafEntry(); entry; entry = session.getEntry(entry.parentId ?? "")) {
    if (entry.type === "compaction") break;
    const reply = entry.type === "message" && entry.message.role === "assistant" ? entry.message : undefined;
    const use = entry.type === "usage" ? entry : reply;
    if (use?.provider !== provider || use.model !== id) continue;
    const time = reply && origins.get(session)?.restored.has(entry.id) ? reply.timestamp : Date.parse(entry.timestamp);
    const tokens = promptTokens(use.usage);
    uses.push({ time, tokens });
    if (!reply) continue;
    const times = [Date.now(), ...uses.filter((it) => it.tokens >= tokens).map((it) => it.time)];
    return times.slice(1).reduce((longest, it, at) => Math.max(longest, times[at] - it), 0) / 1000;
  }
  return null;
}

function withImages(session: Session, changes: Record<string, Part[] | null>) {
  const points = (part: Part) => part.type === "image" && part.data?.startsWith(POINTER);
  if (!Object.values(changes).some((parts) => parts?.some(points))) return changes;
  const now = new Map(session.buildSessionProjection().entries.map((it) => [it.sourceEntry.id, it.messages[0]]));
  const resolved = (id: string, part: Part) => {
    if (!points(part)) return part;
    const message = now.get(id);
    const image = message && partsOf(message)[Number(part.data?.slice(POINTER.length))];
    if (image?.type !== "image") throw new Error(`Entry ${id} has no such image. Get a new update first.`);
    return image;
  };
  return Object.fromEntries(
    Object.entries(changes).map(([id, parts]) => [id, parts?.map((part) => resolved(id, part)) ?? null]),
  );
}

/** Every string that a model reads in it. */
function texts(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(texts) : [];
}

function searchable(message: Message): string {
  if ("summary" in message) return message.summary;
  if ("command" in message) return `${message.command}\n${message.output}`;
  if (typeof message.content === "string") return message.content;
  const parts = message.content as { text?: string; arguments?: object }[];
  return texts(parts.map((part) => [part.text, part.arguments])).join("\n");
}

function findStored(session: Session, { id, words, roles, images }: Args<"findStored">) {
  const branch = session.getBranch();
  const latest = new Map(branch.flatMap((it) => (it.type === "context_edit" ? [[it.targetId, it.replacement]] : [])));
  const groups: { id: string; message: Message }[][] = [];
  for (const entry of branch) {
    if (latest.get(entry.id) === null) continue;
    for (const message of sessionEntryToContextMessages(entry).filter(isSeen)) {
      if (message.role !== "toolResult" || !groups.length) groups.push([]);
      groups.at(-1)?.push({ id: entry.id, message });
    }
  }
  const wanted = words.map((word) => word.toLowerCase());
  const matches = (group: (typeof groups)[number]) => {
    if (!group.some((entry) => entry.id.startsWith(id))) return false;
    if (roles.length && !group.some((entry) => roles.includes(entry.message.role))) return false;
    const text = wanted.length ? group.map((entry) => searchable(entry.message).toLowerCase()).join("\n") : "";
    return wanted.every((word) => text.includes(word));
  };
  return groups
    .filter(matches)
    .flat()
    .map((entry) => {
      const { details: _, ...message } = entry.message as Message & { details?: unknown };
      return images ? { id: entry.id, message: message as Message } : light(session, entry.id, entry.message);
    });
}
