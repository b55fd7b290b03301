// One Pi session: it makes the parts of the core, hands each what it uses, and ends them.
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionShutdownEvent,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { compatibilityNotice, watchSession } from "../pi/internals.ts";
import type { RunTool } from "../pi/tools.ts";
import type { Facts, Manifest } from "../protocol.gen.ts";
import { Connection, type Owner } from "./connection.ts";
import { Hooks, type Rewrite } from "./hooks.ts";
import { HostError, shared } from "./host.ts";
import type { Place } from "./manifest.ts";
import { Dialogs, Notices, Runs } from "./notices.ts";
import { Registry } from "./registry.ts";
import type { RequestArgs, Serve } from "./wire.ts";

/** Long enough for Pi's first frame or reply, which starting a process would hold up. */
const START_DELAY = 40;

/** What `ops/` is built from. Each of its modules picks what it uses. */
export type Parts = Pick<
  Session,
  "pi" | "ctx" | "ended" | "notices" | "runs" | "dialogs" | "connection" | "hooks" | "registry"
>;

/** What `ops/` gives the core: everything that only a running host has a use for. */
export interface Services {
  serve: Serve;
  rewrite: Rewrite;
  runTool: RunTool;
  shell(plugin: string, key: string): object | undefined;
  hostEnded(): void;
  close(): void;
}

export class Session {
  private readonly ending = new AbortController();
  /** Once it is raised, Pi's `ctx` throws, so nothing from Python may reach it. */
  readonly ended = this.ending.signal;
  readonly notices: Notices;
  readonly runs: Runs;
  readonly dialogs = new Dialogs(this.ended);
  readonly connection: Connection;
  readonly hooks: Hooks;
  readonly registry: Registry;
  private services?: Services;
  private loading?: Promise<{ startServices(parts: Parts): Services }>;
  /** What the next host's session_start hooks get. The session that asks about trust has none. */
  private start?: object;
  private manifest?: Manifest;

  constructor(
    readonly pi: ExtensionAPI,
    readonly ctx: ExtensionContext,
    private readonly place: Place,
    private readonly flags: Facts["flags"],
    private readonly importServices: () => NonNullable<Session["loading"]>,
  ) {
    const owner: Owner = {
      handlers: () => this.loadServices(),
      introduce: (manifest) => this.introduce(manifest),
      opened: (host) => {
        if (this.start) this.hooks.restore(host, this.start);
        this.start &&= { type: "session_start", reason: "restart" };
      },
      lost: () => {
        this.hooks.suspend();
        this.services?.hostEnded();
      },
    };
    const notices = new Notices(ctx, this.ended);
    const runs = new Runs(notices, this.ended);
    const connection = new Connection(place, owner, notices, this.dialogs, this.ended);
    // Pi may still prepare a request for a session that it has closed.
    const unlessEnded = (error: unknown) => (this.ended.aborted ? undefined : Promise.reject(error));
    const rewrite: Rewrite = async (...args) => (await this.loadServices().catch(unlessEnded))?.rewrite(...args);
    const runTool: RunTool = async (...args) => (await this.loadServices()).runTool(...args);
    const shell: Services["shell"] = (...args) => this.services?.shell(...args);
    this.notices = notices;
    this.runs = runs;
    this.connection = connection;
    this.hooks = new Hooks({ pi, ctx, flags, connection, notices, runs, rewrite, shell });
    this.registry = new Registry({ pi, ctx, connection, notices, runs, dialogs: this.dialogs, runTool });
  }

  /** Register from the manifest now, and start Python once Pi has drawn or answered. */
  begin(manifest: Manifest, event: SessionStartEvent): void {
    const { pi, ctx } = this;
    this.start = event;
    this.dialogs.watch(pi);
    this.adopt(manifest);
    if (manifest.plugins.every((it) => it.onDemand)) return void shared.host?.stop();
    watchSession(ctx);
    const notice = compatibilityNotice(pi, ctx);
    if (notice && notice !== shared.lastNotice) this.notices.tell(notice, "warning");
    shared.lastNotice = notice;
    const connect = () => void this.connection.connect().catch(() => {});
    // Drawing a long transcript keeps timers waiting, and its rows need Python.
    if (ctx.mode === "tui" && ctx.sessionManager.getEntries().some((entry) => entry.type === "message")) connect();
    else setTimeout(connect, START_DELAY).unref();
  }

  private adopt(manifest: Manifest): void {
    const { failures } = this.connection;
    failures.clear();
    for (const { name, failure } of manifest.plugins) if (failure) failures.set(name, failure);
    for (const problem of [...manifest.problems, ...failures.values()]) this.notices.warnOnce(problem);
    if (this.manifest && JSON.stringify(this.manifest.plugins) === JSON.stringify(manifest.plugins)) return;
    this.manifest = manifest;
    this.registry.register(manifest.plugins);
    this.hooks.declare(manifest.plugins);
  }

  private async loadServices(): Promise<Services> {
    this.loading ??= this.importServices();
    const { startServices } = await this.loading;
    if (this.ended.aborted) throw new HostError("The session has ended.");
    this.services ??= startServices(this);
    return this.services;
  }

  private introduce(manifest: Manifest): RequestArgs<"open"> {
    if (this.start) this.adopt(manifest);
    const { cwd, mode, sessionManager } = this.ctx;
    const facts = {
      cwd,
      mode,
      flags: this.flags,
      id: sessionManager?.getSessionId() ?? "",
      file: sessionManager?.getSessionFile(),
    };
    return { project: this.place.project, facts };
  }

  async end(event?: SessionShutdownEvent): Promise<void> {
    if (event) await this.hooks.finish(event);
    this.ending.abort();
    this.services?.close();
    await this.connection.close();
    if (event && event.reason !== "reload") shared.memory.session.clear();
    if (event?.reason === "reload") shared.fatal = {};
    if (event?.reason === "quit" || event?.reason === "reload") shared.host?.stop();
  }
}
