// The Python process and the JSON lines to and from it.
import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Manifest } from "../protocol.gen.ts";
import { isFresh, ownDir, type Place, readCache, type Stamped, stampOf, writeCache } from "./manifest.ts";
import type { Answer, Incoming, Request, RequestArgs, Serve } from "./wire.ts";

const IMPORT_TIMEOUT = 20_000;
const KILL_AFTER = 2_500;
const MAX_LOG_BYTES = 1_000_000;
/** Read now, as this code is: an upgrade changes the file, and the next host then refuses to serve this bridge. */
const WIRE = createHash("sha256")
  .update(readFileSync(new URL("../protocol.gen.ts", import.meta.url)))
  .digest("hex");

/** A session's side of the host's requests. */
export interface Client {
  serve: Serve;
  ended: AbortSignal;
  hostEnded(error: HostError): void;
}

/** The process failed, as opposed to a plugin in it. */
export class HostError extends Error {
  /** Whether the user has just been shown it. */
  told = false;
  /** Whether one plugin's import was the cause, so that a new host can do without it. */
  hasCulprit = false;
}

export class Host {
  readonly clients = new Map<number, Client>();
  ended?: HostError;
  private readonly child: ChildProcess;
  private readonly waiting = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>();
  private readonly serving = new Map<number, AbortController>();
  private readonly loading = new Map<string | undefined, Promise<Manifest>>();
  private readonly loaded: Stamped[] = [];
  private lastId = 0;
  private loadTimer?: NodeJS.Timeout;
  /** The origin of the plugin that is being imported. */
  private importing?: string;

  constructor(place: Place) {
    const log = join(ownDir(place), "host.log");
    const stderr = openLog(place, log);
    // -P and -E keep the working directory and PYTHONPATH off the module path. Detached, the host has
    // no terminal to draw on and its own process group, which it ends when it leaves.
    this.child = spawn(place.python, ["-P", "-E", "-X", "utf8", "-m", "piplug._host"], {
      stdio: ["pipe", "pipe", stderr],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    if (stderr !== "ignore") closeSync(stderr);
    const failed = (how: string) =>
      this.end(
        existsSync(place.python)
          ? `piplug's Python process stopped (${how}). Its log is ${log}; \`piplug doctor\` checks the set-up.`
          : `piplug is linked to ${place.python}, which is gone. Install piplug again and run \`piplug link\`.`,
        `it ended Python (${how}).`,
      );
    this.child.on("error", (error) => failed(error.message));
    this.child.on("exit", (code, signal) => {
      this.kill();
      // Its last lines may still be unread.
      setImmediate(() => failed(signal ?? `exit code ${code}`));
    });
    this.child.stdin?.on("error", () => {}); // "exit" reports it
    let unfinished = "";
    this.child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() as string;
      for (const line of lines) if (/^\{"(id|op|re|cancel)":/.test(line)) this.receive(line);
    });
    this.holdPi();
  }

  /** Whether a source or setting has changed since this process read it. */
  get outdated(): boolean {
    return !this.loaded.every(isFresh);
  }

  load(place: Place): Promise<Manifest> {
    const load = async () => {
      this.loadTimer = setTimeout(
        () =>
          this.stop("Python took too long to start. Run `piplug doctor`.", `it took over ${IMPORT_TIMEOUT / 1000} s.`),
        IMPORT_TIMEOUT,
      );
      const manifest = await this.request("load", 0, {
        agentDir: place.agentDir,
        project: place.project,
        fatal: shared.fatal,
        wire: WIRE,
      }).finally(() => {
        clearTimeout(this.loadTimer);
        this.importing = undefined;
      });
      if (manifest.wire !== WIRE)
        throw new Error("piplug was replaced while Pi ran, so its plugins cannot run. Type /reload.");
      const stamped = { manifest, stamp: stampOf(manifest) };
      this.loaded.push(stamped);
      writeCache(place, stamped);
      return manifest;
    };
    if (!this.loading.has(place.project)) this.loading.set(place.project, load());
    return this.loading.get(place.project) as Promise<Manifest>;
  }

  request<K extends Request>(op: K, session: number, args: RequestArgs<K>, signal?: AbortSignal): Promise<Answer<K>> {
    const id = ++this.lastId;
    const cancel = () => {
      this.send({ cancel: id });
      this.waiting.get(id)?.reject(signal?.reason);
    };
    return new Promise<Answer<K>>((resolve, reject) => {
      if (this.ended) throw this.ended;
      signal?.throwIfAborted();
      this.send({ id, op, session, args });
      this.waiting.set(id, { resolve, reject });
      signal?.addEventListener("abort", cancel);
      this.holdPi();
    }).finally(() => {
      signal?.removeEventListener("abort", cancel);
      this.waiting.delete(id);
      this.holdPi();
    });
  }

  /** The host leaves by itself when its pipe closes. The kill is for one that cannot. */
  stop(reason = "piplug's Python process was stopped.", blame?: string): void {
    this.child.stdin?.end();
    const timer = setTimeout(() => this.kill(), KILL_AFTER).unref();
    this.child.once("exit", () => clearTimeout(timer));
    if (this.child.exitCode !== null || this.child.signalCode !== null) clearTimeout(timer);
    this.end(reason, blame);
  }

  private kill(): void {
    try {
      if (this.child.pid) process.kill(process.platform === "win32" ? this.child.pid : -this.child.pid, "SIGKILL");
    } catch {
      // Nothing was left of it.
    }
  }

  /** `blame` is what to say of a plugin that was being imported. */
  private end(reason: string, blame?: string): void {
    if (this.ended) return;
    this.ended = new HostError(reason);
    this.ended.stack = reason; // the frames of its stack would keep an ended session in memory
    if (this.importing && blame) [shared.fatal[this.importing], this.ended.hasCulprit] = [blame, true];
    for (const controller of this.serving.values()) controller.abort();
    for (const client of this.clients.values()) client.hostEnded(this.ended);
    for (const { reject } of this.waiting.values()) reject(this.ended);
  }

  /** Node must stay for an answer, but not for an idle host. */
  private holdPi(): void {
    const method = this.waiting.size ? "ref" : "unref";
    this.child[method]();
    (this.child.stdout as Socket | null)?.[method]();
  }

  private send(message: object): void {
    if (!this.ended) this.child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  private async receive(line: string): Promise<void> {
    let id: number | undefined;
    try {
      const message: Incoming = JSON.parse(line);
      if ("cancel" in message) return this.serving.get(message.cancel)?.abort();
      if ("error" in message) return this.waiting.get(message.re)?.reject(new Error(message.error));
      if ("re" in message) return this.waiting.get(message.re)?.resolve(message.result);
      if (message.op === "secret") return shared.onSecret?.(message.args.value);
      if (message.op === "importing") {
        this.importing = message.args.origin;
        return void this.loadTimer?.refresh();
      }
      id = message.id;
      const controller = new AbortController();
      if (id) this.serving.set(id, controller);
      const client = this.ended ? undefined : this.clients.get(message.session);
      if (!client || client.ended.aborted) throw new Error("The session has ended.");
      const result = await client.serve(message.op, message.args, controller.signal, (part) =>
        this.send({ re: id, part }),
      );
      if (id) this.send({ re: id, result });
    } catch (error) {
      if (id) this.send({ re: id, error: messageOf(error) });
    } finally {
      if (id) this.serving.delete(id);
    }
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

function openLog(place: Place, log: string): number | "ignore" {
  try {
    mkdirSync(ownDir(place), { recursive: true });
    const size = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
    return openSync(log, size > MAX_LOG_BYTES ? "w" : "a", 0o600);
  } catch {
    return "ignore";
  }
}

/** `meant` gives a call's arguments as the tool will get them. */
export type OwnTool = { plugin: string; hasView: boolean; label?: string; meant?(given: unknown): unknown };

interface Shared {
  host?: Host;
  lastSession: number;
  promptSent?: boolean;
  /** What the user was last told that this Pi lacks. */
  lastNotice?: string;
  /** Plugins whose import ended or hung a host, by origin. They are tried again on /reload. */
  fatal: Record<string, string>;
  /** The last session's tools. Pi rebuilds the transcript before the next session has registered them. */
  tools?: Map<string, OwnTool>;
  plugins?: Manifest["plugins"];
  onSecret?(value: string): void;
  /** What plugins keep across /reload: for the session, and for as long as Pi runs. */
  memory: Record<"session" | "process", Map<string, unknown>>;
}

// Pi loads this module again for a new project and on /reload, so what outlives that is kept globally.
const SHARED = Symbol.for("piplug");
export const shared: Shared = Reflect.get(globalThis, SHARED) ?? {
  lastSession: 0,
  fatal: {},
  memory: { session: new Map(), process: new Map() },
};
Reflect.set(globalThis, SHARED, shared);

export function runningHost(place: Place): Host {
  if (!shared.host || shared.host.ended) shared.host = new Host(place);
  return shared.host;
}

export async function loadedHost(place: Place): Promise<{ host: Host; manifest: Manifest }> {
  const host = runningHost(place);
  try {
    return { host, manifest: await host.load(place) };
  } catch (error) {
    if (error instanceof HostError && error.hasCulprit) return loadedHost(place);
    throw error;
  }
}

/** From the cache if it holds. If Python fails, the last good manifest still keeps its gates shut. */
export async function manifestFor(place: Place): Promise<Manifest> {
  if (shared.host?.outdated) shared.host.stop();
  const cached = readCache(place);
  if (cached && isFresh(cached)) return cached.manifest;
  try {
    return (await loadedHost(place)).manifest;
  } catch (error) {
    const last = (cached ?? readCache({ ...place, project: undefined }))?.manifest;
    return { plugins: last?.plugins ?? [], problems: [messageOf(error)], files: [], sections: [], variables: [] };
  }
}

/** The first plugin that has a `tool_view` for this tool. */
export const redrawerOf = (tool: string) => shared.plugins?.find((it) => it.redraws && tool.match(it.redraws))?.name;
