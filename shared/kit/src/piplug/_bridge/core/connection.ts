// One session's tie to the host: connecting, calling with a time limit, and connecting again after a crash.

import { setTimeout as sleep } from "node:timers/promises";
import type { Manifest } from "../protocol.gen.ts";
import { type Host, HostError, loadedHost, shared } from "./host.ts";
import type { Place } from "./manifest.ts";
import type { Dialogs, Notices } from "./notices.ts";
import type { Answer, PluginRequest, Request, RequestArgs, Serve } from "./wire.ts";

const MAX_RESTARTS = 3;
const RESTART_WINDOW = 60_000;
const CLOSE_PATIENCE = 1_200;
const ENDED = "The session has ended.";

export interface Limits {
  signal?: AbortSignal;
  timeout?: number | null;
}

/** The session's part in each step of connecting. */
export interface Owner {
  /** Loads the handlers while Python starts. */
  handlers(): Promise<{ serve: Serve }>;
  /** Takes the running host's manifest, and returns what the host is told of the session. */
  introduce(manifest: Manifest): RequestArgs<"open">;
  opened(host: Host): void;
  lost(): void;
}

export class Connection {
  /** Plugins that did not load, with the reason. */
  readonly failures = new Map<string, string>();
  /** By plugin, the session_start hooks that its calls wait for. */
  readonly restoring = new Map<string, Promise<void>>();
  /** Resolves when the host is first wanted. A hook that only watches is no reason to start it sooner. */
  readonly wanted = Promise.withResolvers<void>();
  /** Whether a running host knows this session. */
  isOpen = false;
  private readonly number = ++shared.lastSession;
  private host?: Host;
  private opening?: Promise<Host>;
  private deaths: number[] = [];
  /** By plugin, how many models it is waiting for, and when the last one answered. */
  private readonly asks = new Map<string, { open: number; answered: number }>();

  constructor(
    private readonly place: Place,
    private readonly owner: Owner,
    private readonly notices: Notices,
    private readonly dialogs: Pick<Dialogs, "asking" | "lastAnswer">,
    readonly ended: AbortSignal,
  ) {}

  /** Resolves when the host runs and knows this session. */
  connect(): Promise<Host> {
    if (this.ended.aborted) return Promise.reject(new HostError(ENDED));
    this.wanted.resolve();
    this.opening ??= this.open();
    return this.opening;
  }

  private async open(): Promise<Host> {
    const loading = loadedHost(this.place).catch((error) => {
      if (error instanceof HostError) this.hostEnded(error);
      throw error;
    });
    const [{ host, manifest }, { serve }] = await Promise.all([loading, this.owner.handlers()]);
    if (this.ended.aborted) throw new HostError(ENDED);
    if (host.ended) return this.open();
    this.host = host;
    host.clients.set(this.number, { serve, ended: this.ended, hostEnded: (error) => this.hostEnded(error) });
    await host.request("open", this.number, this.owner.introduce(manifest));
    if (this.ended.aborted) throw new HostError(ENDED);
    this.isOpen = true;
    this.owner.opened(host);
    return host;
  }

  /** Resolves when `plugin` has also restored its state. */
  async ready(plugin: string, signal?: AbortSignal): Promise<Host> {
    const wait = async () => {
      const host = await this.connect();
      await this.restoring.get(plugin);
      const failure = this.failures.get(plugin);
      if (failure) throw new Error(failure);
      return host;
    };
    if (!signal) return wait();
    signal.throwIfAborted();
    const aborted = Promise.withResolvers<never>();
    const onAbort = () => aborted.reject(signal.reason);
    signal.addEventListener("abort", onAbort);
    return Promise.race([wait(), aborted.promise]).finally(() => signal.removeEventListener("abort", onAbort));
  }

  /** Asks a plugin, once it is ready. */
  async call<K extends PluginRequest>(op: K, args: RequestArgs<K>, limits: Limits = {}): Promise<Answer<K>> {
    return this.request(await this.ready(args.plugin, limits.signal), op, args, limits);
  }

  /** The clock is here and not in Python, where a plugin may be blocking the event loop. */
  async request<K extends Request>(
    host: Host,
    op: K,
    args: RequestArgs<K>,
    { signal, timeout }: Limits,
  ): Promise<Answer<K>> {
    if (!timeout) return host.request(op, this.number, args, signal);
    signal?.throwIfAborted();
    const limit = new AbortController();
    const cancel = () => limit.abort(signal?.reason);
    const timer = setInterval(() => {
      const asks = "plugin" in args ? this.asks.get(args.plugin) : undefined;
      const answered = Math.max(this.dialogs.lastAnswer, asks?.answered ?? 0);
      if (this.dialogs.asking || asks?.open || (answered && performance.now() - answered < timeout)) return;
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

  /** Time that a plugin spends waiting for a model does not count against its hooks. */
  offTheClock<T>(plugin: string, answer: Promise<T>): Promise<T> {
    const asks = this.asks.get(plugin) ?? { open: 0, answered: 0 };
    this.asks.set(plugin, asks);
    asks.open++;
    return answer.finally(() => Object.assign(asks, { open: asks.open - 1, answered: performance.now() }));
  }

  /** A host that keeps dying is started only for calls that Pi has to wait for. */
  get crashLooping(): boolean {
    return this.deaths.filter((time) => performance.now() - time < RESTART_WINDOW).length >= MAX_RESTARTS;
  }

  private hostEnded(error: HostError): void {
    const wasOpen = this.isOpen;
    this.isOpen = false;
    this.opening = undefined;
    // Only a death after a quiet while is news.
    if (this.deaths.length && performance.now() - Math.max(...this.deaths) > RESTART_WINDOW)
      this.notices.allowAgain(error.message);
    this.deaths = [...this.deaths, performance.now()].slice(-MAX_RESTARTS);
    if (this.ended.aborted) return;
    this.owner.lost();
    error.told = this.notices.warnOnce(error.message, "error");
    if (wasOpen && !this.crashLooping) setTimeout(() => this.connect().catch(() => {})).unref();
  }

  /** Waits for the host to cancel the session's tasks, unless it is stuck. */
  async close(): Promise<void> {
    const closed = this.host?.request("close", this.number, {}).catch(() => {});
    if (this.isOpen) await Promise.race([closed, sleep(CLOSE_PATIENCE, undefined, { ref: false })]);
    this.host?.clients.delete(this.number);
  }
}
