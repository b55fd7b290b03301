// Plugins' providers, routers and MCP servers. This loads only if a plugin declares or asks for one.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Api,
  type ClassifierContext,
  contentText,
  getApiProvider,
  getProviders,
  type Model,
  type Provider,
} from "@earendil-works/pi-ai/compat";
import type { ExtensionAPI, ExtensionContext, ModelRouteRequest } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../core/connection.ts";
import { describe } from "../core/hooks.ts";
import { messageOf } from "../core/host.ts";
import type { Parts } from "../core/session.ts";
import type { Args } from "../core/wire.ts";
import { awaitOverlappingChecks } from "../pi/availability.ts";
import type { McpServerEntry, PluginEntry, ProviderEntry, RouterEntry } from "../protocol.gen.ts";
import type { Begun } from "./bus.ts";
import { Logins } from "./logins.ts";
import { bookUsage } from "./models.ts";
import { type Piece, streamReply } from "./replies.ts";

export { askInLogin, tellInLogin } from "./logins.ts";

const PYTHON = "piplug";
const START_PATIENCE = 10_000;
const ROUTE_TIMEOUT = 30_000;

/** By id, what takes the pieces of each reply that is being generated. */
const receivers = new Map<string, (pieces: Piece[]) => void>();

export const receivePieces = ({ id, pieces }: Args<"replyPieces">) => receivers.get(id)?.(pieces as Piece[]);

export class Providers {
  /** What undoes each registration, by its description. */
  private readonly registered = new Map<string, () => void>();

  constructor(
    private readonly pi: ExtensionAPI,
    private readonly begun: Promise<Begun>,
  ) {}

  /**
   * Pi chooses its model before there is a session, so this is called then with the global plugins, and again with the
   * session's: a project may add plugins or turn them off. Returns what to tell the user.
   */
  registerModels(plugins: PluginEntry[]): string[] {
    const { pi } = this;
    const wanted = new Map<string, () => () => void>();
    const owners = new Map<string, string>();
    const problems: string[] = [];
    for (const { name: plugin, providers = [], routers = [] } of plugins) {
      for (const entry of providers) {
        const owner = (getProviders() as string[]).includes(entry.id) ? "Pi" : owners.get(entry.id);
        if (owner) {
          problems.push(`The provider ${entry.id} belongs to ${owner}, so the one from ${plugin} is left out.`);
          continue;
        }
        owners.set(entry.id, plugin);
        wanted.set(JSON.stringify([plugin, entry]), () => {
          awaitOverlappingChecks();
          pi.registerProvider(this.provider(plugin, entry));
          return () => pi.unregisterProvider(entry.id);
        });
      }
      for (const entry of routers)
        wanted.set(JSON.stringify([plugin, entry]), () => {
          const route = (request: ModelRouteRequest, ctx: ExtensionContext) => this.route(plugin, entry, request, ctx);
          awaitOverlappingChecks();
          pi.registerVirtualModel({ ...entry, contextWindow: entry.contextWindow ?? undefined, route });
          return () => pi.unregisterVirtualModel(entry.provider, entry.id);
        });
    }
    for (const [key, undo] of this.registered) if (!wanted.has(key) && this.registered.delete(key)) undo();
    for (const [key, register] of wanted)
      if (!this.registered.has(key)) problems.push(...failureOf(() => this.registered.set(key, register())));
    return problems;
  }

  /** Returns what to tell the user. */
  registerServers(plugins: PluginEntry[]): string[] {
    const servers = plugins.flatMap((plugin) => plugin.mcpServers ?? []);
    return servers.flatMap((server) => failureOf(() => addServer(this.pi, server)));
  }

  /** An earlier extension's session_start that waits for our model would otherwise wait for ever. */
  private async connect(): Promise<Connection> {
    const begun = await Promise.race([this.begun, sleep(START_PATIENCE, undefined, { ref: false })]);
    if (!begun) throw new Error("A plugin's model cannot be used before the session has started.");
    return begun.session.connection;
  }

  private provider(plugin: string, entry: ProviderEntry): Provider {
    const logins = new Logins(plugin, entry, () => this.connect());
    const models = entry.models.map((it): Model<Api> => ({ ...it, api: it.api ?? PYTHON, provider: entry.id }));
    const streamSimple: Provider["streamSimple"] = (model, context, options = {}) => {
      if (model.api !== PYTHON) {
        const api = getApiProvider(model.api);
        if (!api) throw new Error(`Pi has no API called ${model.api}, which ${entry.id}/${model.id} names.`);
        return api.streamSimple(model, context, options);
      }
      return streamReply(model, context, options, async (payload, onPieces) => {
        const [stream, request] = [randomUUID(), { ...payload, ...logins.forPython(options.apiKey) }];
        const connection = await this.connect();
        receivers.set(stream, onPieces);
        await connection
          .call("reply", { plugin, name: entry.id, stream, request }, { signal: options.signal })
          .finally(() => receivers.delete(stream));
      });
    };
    const stream = streamSimple as Provider["stream"];
    return { id: entry.id, name: entry.name, auth: logins.auth, getModels: () => models, stream, streamSimple };
  }

  private async route(plugin: string, entry: RouterEntry, asked: ModelRouteRequest, ctx: ExtensionContext) {
    const { reason, previous, failed, state, messages, signal } = asked;
    const attempt = (it: NonNullable<typeof previous>) => ({ model: describe(it.model), thinking: it.thinkingLevel });
    const request = {
      reason,
      state,
      thinking: asked.thinkingLevel,
      prompt: contentText(messages.findLast((it) => it.role === "user")?.content ?? ""),
      previous: previous && attempt(previous),
      failed: failed && { ...attempt(failed), error: failed.message.errorMessage },
      messages: entry.full ? messages : undefined,
    };
    const args = { plugin, name: `${entry.provider}/${entry.id}`, request };
    const route = await (await this.connect()).call("route", args, { signal, timeout: ROUTE_TIMEOUT });
    const model = ctx.modelRegistry.find(route.provider, route.id);
    if (!model) throw new Error(`${args.name} chose ${route.provider}/${route.id}, which Pi does not have.`);
    // Pi stores every new object, even an equal one.
    const changed = JSON.stringify(route.state) !== JSON.stringify(state);
    return { model, thinkingLevel: route.thinking, state: changed ? route.state : undefined };
  }
}

function failureOf(action: () => unknown): string[] {
  try {
    action();
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

export const addServer = (pi: ExtensionAPI, { name, config }: McpServerEntry) =>
  pi.registerMcpServer(name, config as unknown as Parameters<ExtensionAPI["registerMcpServer"]>[1]);

export async function classifiers(ctx: ExtensionContext) {
  const found = await ctx.modelRegistry.getAvailableOfType("classifier");
  return found.map(({ provider, id, name, input, cost, contextWindow, api }) => {
    return { provider, id, name, input, cost, contextWindow, api };
  });
}

export async function classify(
  parts: Pick<Parts, "pi" | "ctx" | "ended" | "connection">,
  { plugin, model: { provider, id }, ...question }: Args<"classify">,
  signal: AbortSignal,
) {
  const { modelRegistry } = parts.ctx;
  const model = modelRegistry.findOfType("classifier", provider, id);
  if (!model) throw new Error(`Pi has no classifier called ${provider}/${id}.`);
  const asked = modelRegistry.classify(model, question as unknown as ClassifierContext, { signal });
  const { usage, stopReason, errorMessage, answers } = await parts.connection.offTheClock(plugin, asked);
  if (usage) bookUsage(parts, { kind: plugin, provider, model: id, usage });
  if (stopReason !== "stop") throw new Error(`${provider}/${id} failed: ${errorMessage ?? stopReason}`);
  return answers;
}
