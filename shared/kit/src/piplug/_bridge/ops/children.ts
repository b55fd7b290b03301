// Python's requests for child agent sessions, which run inside Pi's process.
import { randomUUID } from "node:crypto";
import { cleanupSessionResources, type ImageContent, type Usage } from "@earendil-works/pi-ai";
import {
  type AgentSession,
  type AgentSessionEvent,
  createAgentSession,
  createBashToolDefinition,
  createExtensionRuntime,
  createSyntheticSourceInfo,
  type Extension,
  type ExtensionRunner,
  type ResourceLoader,
  SessionManager,
  type ToolCallEvent,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { CHILD, labelledUI, runnerWith, withdrawn } from "../pi/binding.ts";
import { asEntries, type Message, pinToParent, startingMessages } from "../pi/forks.ts";
import { without } from "../core/hooks.ts";
import { type Emit, messageOf } from "../core/host.ts";
import { textOf } from "../core/rewrites.ts";
import type { Session } from "../core/session.ts";

interface Plan {
  id: string;
  plugin: string;
  name: string;
  parent: string | null;
  fork: boolean;
  history: Message[];
  cwd: string;
  model: { provider: string; id: string } | null;
  thinking: AgentSession["thinkingLevel"] | null;
  system: string;
  tools: string[] | null;
  /** Keys of hooks that are on for this child, whatever they are for the leader. */
  hooks: string[];
}

interface Prompt {
  id: string;
  text: string;
  images: ImageContent[];
  maxTurns: number | null;
  maxCost: number | null;
}

interface Child {
  plan: Plan;
  agent: AgentSession;
  /** The leader's extensions, acting for this child. */
  runner: ExtensionRunner;
  closing: AbortController;
  ranShell: boolean;
}

const END_PATIENCE = 1_000;

export class Children {
  private readonly all = new Map<string, Child>();
  private readonly ids = new WeakMap<object, string>();

  constructor(private readonly session: Session) {}

  /** The child that a tool's or a hook's `ctx` stands for. */
  idOf(ctx: any): string | undefined {
    return ctx[CHILD] ?? (this.all.size ? this.ids.get(ctx.sessionManager) : undefined);
  }

  get messages(): Message[][] {
    return [...this.all.values()].map((child) => child.agent.messages);
  }

  /** No child may outlive the host that holds its state, or its leader. */
  closeAll(): void {
    for (const id of [...this.all.keys()]) void this.closeChild({ id });
  }

  private find(id: string): Child {
    const child = this.all.get(id);
    if (!child) throw new Error("The child session is closed.");
    return child;
  }

  async spawn(plan: Plan, cancelled: AbortSignal): Promise<{ tools: string[]; model: string }> {
    const { session } = this;
    const leader = session.agent;
    const above = plan.parent ? this.find(plan.parent) : undefined;
    const parent = above?.agent ?? leader;
    const model = plan.model ? session.ctx.modelRegistry.find(plan.model.provider, plan.model.id) : parent.model;
    if (!model) throw new Error("No model is selected. Choose one with /model.");
    const known = parent.getAllTools().map((tool) => tool.name).filter((name) => above?.plan.tools?.includes(name) ?? true);
    const unknown = plan.tools?.filter((name) => !known.includes(name)) ?? [];
    if (unknown.length) throw new Error(`There is no tool called ${unknown.join(", ")}. There are: ${known.join(", ")}.`);
    plan.tools ??= above?.plan.tools ?? null;
    plan.hooks = [...new Set([...(above?.plan.hooks ?? []), ...plan.hooks])];

    const messages = startingMessages(plan.fork ? parent : undefined, plan.history);
    const inherited = messages.filter((message) => message.role === "system").length;
    const same = model.provider === parent.model?.provider && model.id === parent.model.id && plan.cwd === parent.sessionManager.getCwd();
    const pinned = same && inherited > 0;
    const closing = new AbortController();
    const ui = session.ctx.hasUI ? labelledUI(session, plan.name, closing.signal) : session.ctx.ui;
    const runner = runnerWith(session, {
      [CHILD]: { value: plan.id },
      cwd: { value: plan.cwd },
      ui: { value: ui },
      model: { value: model },
      signal: { get: () => agent.agent.signal },
      abort: { value: () => void agent.abort() },
    });
    const { session: agent } = await createAgentSession({
      cwd: plan.cwd,
      model,
      thinkingLevel: plan.thinking ?? parent.thinkingLevel,
      modelRuntime: leader.modelRuntime,
      // The leader's own, so the child has its project trust. By default a child would trust anything.
      settingsManager: leader.settingsManager,
      sessionManager: SessionManager.inMemory(plan.cwd, undefined, asEntries(messages)),
      resourceLoader: this.resources(plan, runner, pinned),
      // A fork is offered its parent's tools, and held to its own by refusal.
      tools: (!plan.fork && plan.tools) || known,
    });
    if (plan.fork || !plan.tools) agent.setActiveToolsByName([...new Set([...parent.getActiveToolNames(), ...(plan.tools ?? [])])]);
    // Under any id but its session's own, a child's cache is not kept warm at the user's cost.
    agent.agent.sessionId = plan.id;
    if (pinned) pinToParent(agent, parent, leader, inherited);
    const child = { plan, agent, runner, closing, ranShell: false };
    this.all.set(plan.id, child);
    this.ids.set(agent.sessionManager, plan.id);
    agent.subscribe((event) => {
      child.ranShell ||= event.type === "tool_execution_start" && event.toolName === "bash";
      this.book(plan, agent, event);
    });
    await agent.bindExtensions({ mode: session.ctx.mode, uiContext: session.ctx.hasUI ? ui : undefined });
    if (cancelled.aborted || session.ended) await this.closeChild(plan);
    return { tools: plan.tools ?? agent.getActiveToolNames(), model: `${model.provider}/${model.id}` };
  }

  /** The leader's prompt, skills and tools, and one extension that hands events to the leader's. */
  private resources(plan: Plan, runner: ExtensionRunner, pinned: boolean): ResourceLoader {
    const { session } = this;
    const loader = session.agent.resourceLoader;
    // Pi's own extensions describe their tools here. Others' hooks are about the leader's runs.
    const builtIn = loader.getExtensions().extensions.filter((it) => it.path.startsWith("builtin:"));
    const handlers: Record<string, ((event: any, ctx: any) => any)[]> = {
      tool_call: [(event) => this.judge(runner, plan, event)],
      tool_result: [(event) => runner.emitToolResult(event), (event) => session.hooks.runAlso(plan.hooks, event, runner.createContext())],
      context_with_system: [async (event) => (hasContextHooks(runner) ? { messages: await runner.emitContext(event.messages) } : undefined)],
      before_provider_request: [(event) => runner.emitBeforeProviderRequest(event.payload)],
      before_provider_headers: [(event) => runner.emitBeforeProviderHeaders(event.headers)],
      tool_execution_start: [(event) => runner.emit(event)],
      tool_execution_end: [(event) => runner.emit(event)],
      before_agent_start: pinned ? [] : builtIn.flatMap((it) => it.handlers.get("before_agent_start") ?? []),
    };
    const sourceInfo = createSyntheticSourceInfo("<piplug>", { source: "sdk" });
    const tools = [{ definition: this.bash(plan.cwd, plan.id), sourceInfo }, ...runner.getAllRegisteredTools()];
    const extension: Extension = {
      path: "<piplug>",
      resolvedPath: "<piplug>",
      sourceInfo,
      handlers: new Map(Object.entries(handlers)),
      tools: new Map(tools.map((tool) => [tool.definition.name, tool])),
      messageRenderers: new Map(),
      commands: new Map(),
      flags: new Map(),
      shortcuts: new Map(),
    };
    const loaded = { extensions: [extension], errors: [], runtime: createExtensionRuntime() };
    const appended = [...loader.getAppendSystemPrompt(), ...(plan.system ? [plan.system] : [])];
    return Object.create(loader, { getExtensions: { value: () => loaded }, getAppendSystemPrompt: { value: () => appended } });
  }

  /** Marked in its environment, so that the host can find whatever it leaves running. */
  private bash(cwd: string, mark: string): ToolDefinition {
    const settings = this.session.agent.settingsManager;
    return createBashToolDefinition(cwd, {
      commandPrefix: settings.getShellCommandPrefix(),
      shellPath: settings.getShellPath(),
      spawnHook: (command) => ({ ...command, env: { ...command.env, PIPLUG_CHILD: mark } }),
    }) as ToolDefinition<any, any>;
  }

  private async judge(runner: ExtensionRunner, plan: Plan | undefined, event: ToolCallEvent) {
    if (plan?.tools && !plan.tools.includes(event.toolName)) {
      return { block: true, reason: `You may not use ${event.toolName}. Your tools are: ${plan.tools.join(", ") || "none"}.` };
    }
    const verdict = withdrawn(this.session, event) ?? (await runner.emitToolCall(event));
    return verdict?.block ? verdict : this.session.hooks.runAlso(plan?.hooks ?? [], event, runner.createContext());
  }

  private book(plan: Plan, agent: AgentSession, event: AgentSessionEvent): void {
    const spent = event.type === "message_end" ? event.message : event.type === "compaction_end" ? event.result : undefined;
    const { usage, provider = agent.model?.provider ?? "", model = agent.model?.id ?? "" } = (spent ?? {}) as { usage?: Usage; provider?: string; model?: string };
    if (usage?.totalTokens && !this.session.ended) this.session.pi.appendUsage({ kind: plan.plugin, provider, model, usage, note: plan.name });
  }

  /** Resolves when the run has settled, retries and queued messages included. */
  async promptChild({ id, text, images, maxTurns, maxCost }: Prompt, signal: AbortSignal) {
    const { agent } = this.find(id);
    if (!agent.isIdle) throw new Error("The child is busy. Steer it, or wait for it.");
    const outcome = { status: "completed", text: "", error: null as string | null, cost: 0, inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
    let [turns, limit] = [0, null as string | null];
    const stop = agent.subscribe((event) => {
      // Here and not in Python, whose abort would arrive after the next request has left.
      if (event.type === "turn_start") limit ??= turns++ >= (maxTurns ?? Infinity) ? "turns" : outcome.cost >= (maxCost ?? Infinity) ? "cost" : null;
      if (event.type === "turn_start" && limit) void agent.abort();
      if (event.type === "agent_settled" && event.aborted) outcome.status = "aborted";
      if (event.type !== "message_end" || event.message.role !== "assistant") return;
      const { usage, stopReason, errorMessage } = event.message;
      outcome.status = stopReason === "error" || stopReason === "aborted" || stopReason === "length" ? stopReason : "completed";
      outcome.text = textOf(event.message);
      outcome.error = stopReason === "error" ? (errorMessage ?? "The provider gave no reason.") : null;
      outcome.cost += usage.cost.total;
      outcome.inputTokens += usage.input + usage.cacheWrite;
      outcome.cachedTokens += usage.cacheRead;
      outcome.outputTokens += usage.output;
    });
    // Until the run has begun there is nothing to abort, so each start looks again.
    const abort = () => void (signal.aborted && agent.abort());
    const stopWatching = agent.subscribe((event) => event.type === "agent_start" && abort());
    signal.addEventListener("abort", abort);
    try {
      await agent.prompt(text, { images, expandPromptTemplates: false, source: "extension" });
      return limit ? { ...outcome, status: "aborted", error: null, limit } : outcome;
    } catch (error) {
      return { ...outcome, status: "error", error: messageOf(error) };
    } finally {
      stop();
      stopWatching();
    }
  }

  /** False if no run is there to take it. */
  async steerChild({ id, text, deliverAs }: { id: string; text: string; deliverAs: "steer" | "followUp" }): Promise<boolean> {
    const { agent } = this.find(id);
    if (!agent.isStreaming) return false;
    agent.agent[deliverAs]({ role: "user", content: [{ type: "text", text }], timestamp: Date.now() });
    return true;
  }

  abortChild({ id }: { id: string }): void {
    void this.find(id).agent.abort();
  }

  /** Sends the events named in `omit`, less the paths listed for each, until the child closes. */
  watchChild({ id, omit }: { id: string; omit: Record<string, string[]> }, cancelled: AbortSignal, emit: Emit): Promise<void> {
    const { agent, closing } = this.find(id);
    const stop = agent.subscribe((event) => {
      if (omit[event.type] && !("message" in event && event.message.role === "system")) emit(without(event, omit[event.type]));
    });
    return new Promise<void>((resolve) => {
      for (const signal of [cancelled, closing.signal]) signal.addEventListener("abort", () => resolve());
    }).finally(stop);
  }

  /** Returns whether it may have left processes behind. */
  async closeChild({ id }: { id: string }): Promise<boolean> {
    const child = this.all.get(id);
    if (!child) return true;
    this.all.delete(id);
    const idle = child.agent.abort();
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([idle, new Promise((resolve) => (timer = setTimeout(resolve, END_PATIENCE)))]);
    clearTimeout(timer);
    child.closing.abort();
    child.agent.dispose();
    cleanupSessionResources(id);
    return child.ranShell;
  }

  /** Put a call that no model made to the gates. Returns why it is refused; otherwise runs it if it is `bash`. */
  async gatedCall(call: { child: string | null; tool: string; input: any; cwd: string; mark: string | null }, signal: AbortSignal) {
    const child = call.child ? this.find(call.child) : undefined;
    const runner = runnerWith(this.session, { [CHILD]: { value: call.child ?? undefined }, cwd: { value: call.cwd }, signal: { value: signal } });
    const event = { type: "tool_call", toolName: call.tool, toolCallId: randomUUID(), input: call.input } as ToolCallEvent;
    const verdict = await this.judge(runner, child?.plan, event);
    if (verdict?.block) return { refusal: verdict.reason ?? "An extension refused it." };
    if (!call.mark) return {};
    const ctx = runner.createToolContext(event.toolCallId, signal);
    const bash = runner.getToolDefinition("bash") ?? this.bash(call.cwd, call.mark);
    const ran = await bash.execute(event.toolCallId, event.input, signal, undefined, ctx).catch((error) => {
      return { content: [{ type: "text" as const, text: messageOf(error) }], details: undefined, isError: true };
    });
    const result = { ...event, type: "tool_result", content: ran.content, details: ran.details, isError: ran.isError === true };
    const { content = ran.content } = (await runner.emitToolResult(result as any)) ?? {};
    return { ok: !result.isError, output: textOf({ content }) };
  }
}

const hasContextHooks = (runner: ExtensionRunner) => runner.hasHandlers("context") || runner.hasHandlers("context_with_system");
