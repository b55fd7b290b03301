// Keeps plugins' secrets from models and session files. It is done here and not in Python so that it also
// holds before Python has started, and after it has died. Nothing in Pi is wrapped until there is a secret.
import { readFileSync, statSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { CONTAINED } from "../core/registry.ts";
import type { SecretPlaces } from "../protocol.gen.ts";

const MASK = "<secret hidden by piplug>";
/** A shorter one would also be found in ordinary text. */
const SHORTEST = 8;
/** Fewer characters than these, at the end of a partial result, are not taken for the start of a secret. */
const SHORTEST_START = 4;
/** What a cut leaves of a secret is hidden from this length. A short text, such as a name, was never cut. */
const SHORTEST_PIECE = 8;
const SHORTEST_CUT_TEXT = 200;
/** How Pi and the kit mark a cut. Bare dots are none: manuals write a key as its well-known start and three dots. */
const CUT = /(\.\.\. \[truncated\]|…\d+ \w+ truncated…|\n\n\[|\]\n\n)/;
const REFUSAL =
  `Nothing was done: this call contains ${MASK}, which only stands in for a secret, and would be stored in its place. ` +
  "Edit only the text around it, copy or move it with a command, or ask the user to put the value in.";

class Secrets {
  /** Longest first, since one may contain another. */
  private texts: string[] = [];
  /** The two ends of those texts, as JSON writes them, to look for in finished and in unfinished values. */
  private ends = { finished: [] as string[], unfinished: [] as string[] };
  private readonly stamps = new Map<string, string>();

  add(value: string): void {
    const secret = value.trim();
    if (secret.length < SHORTEST || MASK.includes(secret) || this.texts.includes(secret)) return;
    if (!this.texts.length) {
      const { maskEverywhere }: typeof import("../pi/masking.ts") = require("../pi/masking.ts");
      maskEverywhere((value, unfinished) => this.mask(value, unfinished));
    }
    // Pi's read tool shows a UTF-16 file, as PowerShell writes them, with a NUL between its letters.
    const spellings = [secret, inJson(secret), encodeURIComponent(secret.toWellFormed()), [...secret].join("\0")];
    this.texts = [...new Set([...this.texts, ...spellings])].sort((a, b) => b.length - a.length);
    const ends = (start: number) => [
      ...new Set(this.texts.flatMap((it) => [it.slice(0, start), it.slice(-SHORTEST_PIECE)]).map(inJson)),
    ];
    this.ends = { finished: ends(SHORTEST_PIECE), unfinished: ends(SHORTEST_START) };
  }

  /** Take what is in these variables and files now. */
  collect({ variables, files, keys }: SecretPlaces): void {
    for (const name of variables) this.add(process.env[name] ?? "");
    for (const [path, section] of files) {
      const text = this.readIfChanged(path, `${path} ${section} ${keys}`);
      if (text) for (const secret of secretsIn(text, section, keys)) this.add(secret);
    }
  }

  private readIfChanged(path: string, key: string): string | undefined {
    try {
      const status = statSync(path, { throwIfNoEntry: false });
      const stamp = `${status?.ctimeMs} ${status?.size} ${status?.ino}`;
      if (!status?.isFile() || this.stamps.get(key) === stamp) return;
      this.stamps.set(key, stamp);
      return new TextDecoder().decode(readFileSync(path)).replaceAll("\0", "");
    } catch {
      // What Pi may not read, its tools cannot show.
    }
  }

  /** `record` itself if it holds no secret. Otherwise a copy, which shares the members that hold none. */
  mask<T extends object>(record: T, unfinished = false): T {
    if (!this.texts.length) return record;
    // Every message of a session passes before each request, and nearly none holds a secret.
    const whole = asJson(record);
    if (whole && !this.mayHold(whole, unfinished)) return record;
    let masked = record;
    for (const [key, member] of Object.entries(record)) {
      const hidden = this.maskJson(member, unfinished);
      if (!Object.is(hidden, member)) masked = { ...masked, [key]: hidden };
    }
    return masked;
  }

  private mayHold(json: string, unfinished: boolean): boolean {
    return this.ends[unfinished ? "unfinished" : "finished"].some((it) => json.includes(it));
  }

  private maskJson(value: unknown, unfinished: boolean): unknown {
    const json = asJson(value);
    if (!this.mayHold(json, unfinished)) return value;
    let changed = false;
    const hide = (text: string) => {
      const hidden = this.hide(text, unfinished);
      changed ||= hidden !== text;
      return hidden;
    };
    const masked = JSON.parse(json, function (this: { type?: string }, _, item) {
      // A provider refuses reasoning that no longer matches its signature.
      if (typeof item === "string") return this.type === "thinking" || this.type === "image" ? item : hide(item);
      const keyed = item && typeof item === "object" && !Array.isArray(item);
      return keyed ? Object.fromEntries(Object.entries(item).map(([key, member]) => [hide(key), member])) : item;
    });
    return changed ? masked : value;
  }

  private hide(text: string, unfinished: boolean): string {
    let hidden = this.texts.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
    if (text.length >= SHORTEST_CUT_TEXT)
      hidden = hidden
        .split(CUT)
        .map((piece) => this.texts.reduce(withoutCutEnds, piece))
        .join("");
    for (const secret of unfinished ? this.texts : []) {
      for (let length = secret.length - 1; length >= SHORTEST_START; length--) {
        if (hidden.endsWith(secret.slice(0, length))) return hidden.slice(0, -length);
      }
    }
    return hidden;
  }
}

/** A long output is cut before it is masked, so `piece` may begin or end in the middle of `secret`. */
function withoutCutEnds(piece: string, secret: string): string {
  const [head, tail] = [secret.slice(0, SHORTEST_PIECE), secret.slice(-SHORTEST_PIECE)];
  let rest = piece;
  for (let at = rest.indexOf(head, rest.length - secret.length); at >= 0; at = rest.indexOf(head, at + 1))
    if (secret.startsWith(rest.slice(at))) {
      rest = rest.slice(0, at) + MASK;
      break;
    }
  const opening = rest.slice(0, secret.length);
  for (let at = opening.lastIndexOf(tail); at >= 0; at = at ? opening.lastIndexOf(tail, at - 1) : -1)
    if (secret.endsWith(rest.slice(0, at + tail.length))) return MASK + rest.slice(at + tail.length);
  return rest;
}

/** Empty for what is not JSON, which can be neither sent nor stored. */
function asJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "";
  } catch {
    return "";
  }
}

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** The texts under any of `keys`, in a settings file or in one section of it. */
function secretsIn(text: string, section: string | null, keys: string[]): string[] {
  const under = (value: unknown, secret: boolean): string[] => {
    if (typeof value === "string") return secret ? [value] : [];
    return Object.entries(value ?? {}).flatMap(([key, member]) => under(member, secret || keys.includes(key)));
  };
  try {
    const document = JSON.parse(text);
    return under(section === null ? document : document[section], false);
  } catch {
    // A file that does not parse is the one that the model is asked to look at.
    return [...text.matchAll(/([\w-]+)["']?\s*:\s*["']([^"'\n]+)/g)]
      .filter(([, key]) => keys.includes(key))
      .map((it) => it[2]);
  }
}

/** One for the process: a secret stays hidden through `/reload`, and after its plugin has dropped it. */
const KEY = Symbol.for("piplug.secrets");
export const secrets: Secrets = Reflect.get(globalThis, KEY) ?? new Secrets();
Reflect.set(globalThis, KEY, secrets);

/** Look at `places` again before anything is read from outside, and let no call store the mask. Returns what looks. */
export function protectSession(pi: ExtensionAPI, places: SecretPlaces[]): () => void {
  const collect = () => {
    for (const it of places) secrets.collect(it);
  };
  const mayStore = (tool: string) => {
    const hints = pi.getAllTools().find((it) => it.name === tool)?.annotations ?? {};
    return !(hints.readOnlyHint || Reflect.get(hints, CONTAINED));
  };
  pi.on("input", collect);
  pi.on("user_bash", collect);
  pi.on("tool_call", ({ toolName, input }) => {
    collect();
    if (JSON.stringify(input).includes(MASK) && mayStore(toolName)) return { block: true, reason: REFUSAL };
  });
  // Scripts, and the commands that plugins run, get a result that passes no other place.
  pi.on("tool_result", ({ content, details, structuredContent }) => {
    collect();
    const result = { content, details, structuredContent };
    const masked = secrets.mask(result);
    return masked === result ? undefined : masked;
  });
  return collect;
}
