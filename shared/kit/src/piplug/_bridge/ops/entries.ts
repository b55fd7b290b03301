// Entries of the session's tree, light unless they are asked for in full.
import { contentText } from "@earendil-works/pi-ai";
import {
  type ExtensionContext,
  type SessionEntry,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import type { Args } from "../core/wire.ts";
import type { Message, TreeEntry } from "../protocol.gen.ts";

type Session = ExtensionContext["sessionManager"];

const PREVIEW = 200;

export function selectEntries(session: Session, { everything, at, types, last, full }: Args<"tree">): TreeEntry[] {
  const wanted = (entry: SessionEntry) =>
    !types.length || [entry.type, customTypeOf(entry), messageOf(entry)?.role].some((it) => it && types.includes(it));
  if (everything)
    return session
      .getEntries()
      .filter(wanted)
      .map((entry) => describe(session, entry, full));
  let entry = at === null ? session.getLeafEntry() : session.getEntry(at);
  if (at !== null && !entry) throw new Error(`This session has no entry ${at}.`);
  const found: TreeEntry[] = [];
  for (; entry && found.length !== last; entry = session.getEntry(entry.parentId ?? ""))
    if (wanted(entry)) found.push(describe(session, entry, full));
  return found.reverse();
}

export function labels(session: Session): Record<string, string> {
  const pairs = session.getEntries().map(({ id }) => [id, session.getLabel(id)]);
  return Object.fromEntries(pairs.filter(([, label]) => label));
}

const customTypeOf = (entry: SessionEntry) => ("customType" in entry ? entry.customType : undefined);

/** A compaction also holds the system message of its time, before the summary. */
const messageOf = (entry: SessionEntry): Message | undefined => sessionEntryToContextMessages(entry).at(-1);

function textOf(message: Message): string {
  if ("summary" in message) return message.summary;
  return "command" in message ? message.command : contentText(message.content);
}

function describe(session: Session, entry: SessionEntry, full: boolean): TreeEntry {
  const { id, parentId, type, timestamp, ...fields } = entry;
  const message = messageOf(entry);
  const light = {
    id,
    parentId,
    type,
    time: Date.parse(timestamp) / 1000,
    label: session.getLabel(id),
    customType: customTypeOf(entry),
    role: message?.role,
    text: message && textOf(message).slice(0, PREVIEW).toWellFormed(),
  };
  if (!full) return light;
  if (entry.type === "custom") return { ...light, data: entry.data };
  return { ...light, message, data: message ? Reflect.get(entry, "details") : fields };
}
