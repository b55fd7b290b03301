// What the plugins declare, and its cache. The host writes the manifest and names what it was made
// from; checking those inputs here is what lets Pi start without waiting for Python.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Manifest } from "../protocol.gen.ts";

const FORMAT = 1;

export interface Stamped {
  manifest: Manifest;
  stamp: string;
}

/** Everything that selects a set of plugins. */
export interface Place {
  python: string;
  agentDir: string;
  project?: string;
}

/** Pi also calls a project trusted when it has nothing to ask about; files that appear later are not. */
export function projectOf(cwd: string, trusted: boolean): string | undefined {
  const has = (name: string) => existsSync(join(cwd, ".pi", name));
  return trusted && (has("settings.json") || has("extensions")) ? cwd : undefined;
}

export const ownDir = (place: Place) => join(place.agentDir, "piplug");

const digest = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function stampOf(manifest: Manifest): string {
  const files = manifest.files.map((file) => {
    const stat = attempt(() => statSync(file, { throwIfNoEntry: false }));
    return stat && [stat.mtimeMs, stat.ctimeMs, stat.size];
  });
  // By content, because Pi rewrites settings.json for its own reasons.
  const sections = [...Map.groupBy(manifest.sections, ([file]) => file)].map(([file, wanted]) => {
    const text = attempt(() => readFileSync(file, "utf8").trim()) || "{}";
    const entries = attempt(() => Object.entries(JSON.parse(text)));
    return (
      entries?.filter(([name]) => wanted.some(([, key]) => name.trim().toLowerCase().split(".")[0] === key)) ?? text
    );
  });
  return digest([files, sections, manifest.variables.map((name) => process.env[name])]);
}

export const isFresh = (it: Stamped) => it.stamp === stampOf(it.manifest);

function cacheFile(place: Place): string {
  const key = digest([FORMAT, place.python, place.project, process.env.PIPLUG_PLUGINS, process.env.PIPLUG_EXTENSIONS]);
  return join(ownDir(place), "manifests", `${key}.json`);
}

export function readCache(place: Place): Stamped | undefined {
  const cached = attempt(() => JSON.parse(readFileSync(cacheFile(place), "utf8")));
  return cached?.manifest?.plugins ? cached : undefined;
}

/** A cache that cannot be written costs time at the next start, and nothing else. */
export function writeCache(place: Place, stamped: Stamped): void {
  const [file, text] = [cacheFile(place), JSON.stringify(stamped)];
  if (attempt(() => readFileSync(file, "utf8")) === text) return;
  const draft = `${file}.${process.pid}`;
  attempt(() => {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(draft, text, { mode: 0o600 });
    renameSync(draft, file);
  });
  attempt(() => rmSync(draft, { force: true }));
}
