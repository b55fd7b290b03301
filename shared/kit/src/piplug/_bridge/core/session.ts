// One Pi session's tie to the host: connecting, calling with a time limit, and ending.
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Hooks } from "./hooks.ts";
import { type Client, type Emit, type Host, HostError, loadedHost, messageOf, shared } from "./host.ts";
import { agentSession } from "../pi/internals.ts";
import type { Manifest, Place } from "./manifest.ts";
import { Registry } from "./registry.ts";
import type { Services } from "../ops/services.ts";

/** Long enough for Pi's first frame or reply, which starting a process would hold up. */
const START_DELAY = 40;
const SHUTDOWN_PATIENCE = 2_000;
const MAX_RESTARTS = 3;
const RESTART_WINDOW = 60_000;

export interface Limits {
  signal?: AbortSignal;
  timeout?: number | null;
}

export class Session implements Client {
  readonly number = ++shared.lastSession;
  readonly hooks: Hooks;
  readonly registry: Registry;
  /** Plugins that did not load, with the reason. */
  readonly failures = new Map<string, string>();
  /** Whether any extension's dialog is open. */
  asking = false;
  answered: Promise<void> = Promise.resolve();
  /** Whether a running host knows this session. */
  isOpen = false;
  ended = false;
  /** Resolves when the host is first wanted. A hook that only watches is no reason to start it sooner. */
  readonly wanted = Promise.withResolvers<void>();
  /** There before the host is told of this session. */
  services?: Services;
  private readonly told = new Set<string>();
  private readonly runs = new Set<Promise<void>>();
  private host?: Host;
  private connection?: Promise<Host>;
  private start?: object;
  private manifest?: Manifest;
  private lastAnswer = 0;
  private deaths: number[] = [];

  constructor(
    readonly pi: ExtensionAPI,
    readonly ctx: ExtensionContext,
    private readonly place: Place,
    readonly flags: object,
  ) {
    this.hooks = new Hooks(this);
    this.registry = new Registry(this);
  }

  get agent(): AgentSession {
    return agentSession(this.ctx);
  }

  /** Register from the manifest now, and start Python once Pi has drawn or answered. */
  begin(manifest: Manifest, event: object): void {
    this.start = event;
    let answered = () => {};
    this.pi.on("ui_prompt_start", () => {
      this.asking = true;
      this.answered = new Promise((resolve) => (answered = resolve));
    });
    this.pi.on("ui_prompt_end", () => {
      this.asking = false;
      answered();
      this.lastAnswer = performance.now();
    });
    this.adopt(manifest);
    if (!manifest.plugins.length) return shared.host?.stop();
    const connect = () => void this.connect().catch(() => {});
    // Drawing a long transcript keeps timers waiting, and its rows need Python.
    if (this.ctx.mode === "tui" && this.agent.messages.length) connect();
    else setTimeout(connect, START_DELAY).unref();
  }

  private adopt(manifest: Manifest): void {
    this.failures.clear();
    for (const { name, failure } of manifest.plugins) if (failure) this.failures.set(name, failure);
    for (const problem of [...manifest.problems, ...this.failures.values()]) this.warnOnce(problem);
    if (this.manifest && JSON.stringify(this.manifest.plugins) === JSON.stringify(manifest.plugins)) return;
    this.manifest = manifest;
    this.registry.register(manifest.plugins);
    this.hooks.declare(manifest.plugins);
  }

  /** Resolves when the host runs and knows this session. */
  connect(): Promise<Host> {
    if (this.ended) return Promise.reject(new HostError("The session has ended."));
    this.wanted.resolve();
    return (this.connection ??= this.open());
  }

  private async open(): Promise<Host> {
    const loading = loadedHost(this.place).catch((error) => {
      if (error instanceof HostError) this.hostEnded(error);
      throw error;
    });
    const [{ host, manifest }, { Services }] = await Promise.all([loading, import("../ops/services.ts")]);
    if (this.ended) throw new HostError("The session has ended.");
    if (host.ended) return this.open();
    this.services ??= new Services(this);
    this.host = host;
    host.clients.set(this.number, this);
    const { cwd, mode, sessionManager } = this.ctx;
    const facts = { cwd, mode, flags: this.flags, id: sessionManager?.getSessionId() ?? "", file: sessionManager?.getSessionFile() };
    if (this.start) this.adopt(manifest);
    await host.request("open", this.number, { project: this.place.project, facts });
    if (this.ended) throw new HostError("The session has ended.");
    this.isOpen = true;
    if (this.start) this.hooks.restore(host, this.start);
    this.start &&= { type: "session_start", reason: "restart" };
    return host;
  }

  /** Resolves when `plugin` has also restored its state. */
  async ready(plugin: string, signal?: AbortSignal): Promise<Host> {
    const wait = async () => {
      const host = await this.connect();
      await this.hooks.restored(plugin);
      const failure = this.failures.get(plugin);
      if (failure) throw new Error(failure);
      return host;
    };
    if (!signal) return wait();
    signal.throwIfAborted();
    let onAbort = () => {};
    const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", (onAbort = () => reject(signal.reason))));
    return Promise.race([wait(), aborted]).finally(() => signal.removeEventListener("abort", onAbort));
  }

  async call<T>(op: string, plugin: string, name: string, args: object, limits: Limits = {}): Promise<T> {
    return this.request(await this.ready(plugin, limits.signal), op, { plugin, name, ...args }, limits);
  }

  /** The clock is here and not in Python, where a plugin may be blocking the event loop. */
  async request<T>(host: Host, op: string, args: object, { signal, timeout }: Limits): Promise<T> {
    if (!timeout) return host.request(op, this.number, args, signal);
    signal?.throwIfAborted();
    const limit = new AbortController();
    const cancel = () => limit.abort(signal?.reason);
    const timer = setInterval(() => {
      if (this.asking || (this.lastAnswer && performance.now() - this.lastAnswer < timeout)) return;
      limit.abort(new Error(`It gave no answer in ${timeout / 1000} s.`));
    }, timeout);
    signal?.addEventListener("abort", cancel);
    try {
      return await host.request(op, this.number, args, limit.signal);
    } finally {
      clearInterval(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }

  serve(op: string, args: any, signal: AbortSignal, emit: Emit): unknown {
    if (this.ended) throw new Error("The session has ended.");
    return this.services?.serve(op, args, signal, emit);
  }

  /** A host that keeps dying is started only for calls that Pi has to wait for. */
  get crashLooping(): boolean {
    return this.deaths.filter((time) => performance.now() - time < RESTART_WINDOW).length >= MAX_RESTARTS;
  }

  hostEnded(error: HostError): void {
    const wasOpen = this.isOpen;
    this.isOpen = false;
    this.connection = undefined;
    // Only a death after a quiet while is news.
    if (this.deaths.length && performance.now() - Math.max(...this.deaths) > RESTART_WINDOW) this.told.delete(error.message);
    this.deaths = [...this.deaths, performance.now()].slice(-MAX_RESTARTS);
    if (this.ended) return;
    this.hooks.suspend();
    this.services?.hostEnded();
    error.told = !this.told.has(error.message);
    this.warnOnce(error.message, "error");
    if (wasOpen && !this.crashLooping) setTimeout(() => this.connect().catch(() => {})).unref();
  }

  tell(text: string, level: "info" | "warning" | "error"): void {
    if (this.ended) return;
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else console.error(text);
  }

  warnOnce(text: string, level: "warning" | "error" = "warning"): void {
    if (this.told.has(text)) return;
    this.told.add(text);
    this.tell(text, level);
  }

  /** Report the failure of a run that a plugin starts, and remember it for `finishRuns`. */
  track(start: () => Promise<void>): void {
    if (this.ended) return;
    const run: Promise<void> = start()
      .catch((error) => this.fail(messageOf(error)))
      .finally(() => this.runs.delete(run));
    this.runs.add(run);
  }

  /** Something that the user asked for did not happen. A script learns that from the exit code. */
  fail(text: string): void {
    if (this.ended) return;
    this.tell(text, "error");
    if (!this.ctx.hasUI) process.exitCode = 1;
  }

  async finishRuns(): Promise<void> {
    while (this.runs.size) await Promise.all(this.runs);
  }

  /** After this, Pi's `ctx` throws, so nothing from Python may reach it. */
  async end(event?: { reason: string }): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const patience = new Promise((resolve) => (timer = setTimeout(resolve, SHUTDOWN_PATIENCE)));
    if (event) await Promise.race([this.hooks.finish(event), patience]);
    this.ended = true;
    this.services?.close();
    const closed = this.host?.request("close", this.number, {}).catch(() => {});
    if (this.isOpen) await Promise.race([closed, patience]);
    clearTimeout(timer);
    this.host?.clients.delete(this.number);
    if (event && event.reason !== "reload") shared.memory.session.clear();
    if (event?.reason === "reload") shared.fatal = {};
    if (event?.reason === "quit" || event?.reason === "reload") shared.host?.stop();
  }
}
