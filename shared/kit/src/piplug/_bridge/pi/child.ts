// A child agent: a session of Pi's SDK, in Pi's process.
import { dirname, resolve } from "node:path";
import {
  type Api,
  cleanupSessionResources,
  contentText,
  type ImageContent,
  type Model,
  type Usage,
} from "@earendil-works/pi-ai";
import {
  type AgentSession,
  type AgentSessionEvent,
  createAgentSession,
  createExtensionRuntime,
  createSyntheticSourceInfo,
  type Extension,
  type ExtensionContext,
  type ExtensionEvent,
  type ExtensionUIContext,
  getAgentDir,
  type ResourceLoader,
} from "@earendil-works/pi-coding-agent";
import { Binding, type Rules } from "./binding.ts";
import { announceRepeats, announceRequests } from "./events.ts";
import { checkpoint, pinToParent, startingSession } from "./forks.ts";
import { agentFor, CHILD, endRequestsWithUser, type Message } from "./internals.ts";
import type { OnShell } from "./shells.ts";

const END_PATIENCE = 1_000;

export interface Plan {
  id: string;
  parent?: Child;
  fork: boolean;
  history: Message[];
  cwd: string;
  /** The parent's, if none is given. */
  model?: Model<Api>;
  thinking: AgentSession["thinkingLevel"] | null;
  system: string;
  without: ("skills" | "project-instructions" | "user-instructions")[];
  rules: Rules;
  ui: ExtensionUIContext;
  onUsage(spent: { provider: string; model: string; usage: Usage }): void;
  onShell: OnShell;
}

export interface Outcome {
  status: "completed" | "length" | "aborted" | "error";
  text: string;
  error: string | null;
  limit: "turns" | "cost" | null;
  cost: number;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

type Relays = { [Type in ExtensionEvent["type"]]?: ((event: Extract<ExtensionEvent, { type: Type }>) => unknown)[] };

export class Child {
  /** Whether it may have left processes behind. */
  ranShell = false;
  /** The latest update of each running tool. A command that has gone quiet sends a new watcher none. */
  private readonly progress = new Map<string, AgentSessionEvent>();

  private constructor(
    private readonly id: string,
    readonly rules: Rules,
    readonly agent: AgentSession,
  ) {}

  static async start(ctx: ExtensionContext, plan: Plan): Promise<Child> {
    const leader = agentFor(ctx, "children");
    const parent = plan.parent?.agent ?? leader;
    const { id, cwd, rules, ui, model = parent.model } = plan;
    if (!model) throw new Error("No model is selected. Choose one with /model.");
    const known = parent
      .getAllTools()
      .map((tool) => tool.name)
      .filter((name) => plan.parent?.rules.tools?.includes(name) ?? true);
    const unknown = rules.tools?.filter((name) => !known.includes(name)) ?? [];
    if (unknown.length)
      throw new Error(`There is no tool called ${unknown.join(", ")}. There are: ${known.join(", ")}.`);

    const sessionManager = startingSession(cwd, plan.fork ? parent : undefined, plan.history);
    Reflect.set(sessionManager, CHILD, id);
    const inherited = sessionManager.buildSessionProjection().messages.filter((it) => it.role === "system").length;
    const same =
      model.provider === parent.model?.provider &&
      model.id === parent.model.id &&
      cwd === parent.sessionManager.getCwd();
    const pinned = same && inherited > 0;
    const binding = new Binding(ctx, id, cwd, rules, {
      ui: { value: ui },
      model: { value: model },
      signal: { get: () => agent.agent.signal },
      abort: { value: () => void agent.abort() },
    });
    const { session: agent } = await createAgentSession({
      cwd,
      model,
      thinkingLevel: plan.thinking ?? parent.thinkingLevel,
      modelRuntime: leader.modelRuntime,
      // The leader's own, so the child has its project trust. By default a child would trust anything.
      settingsManager: leader.settingsManager,
      sessionManager,
      resourceLoader: resources(leader.resourceLoader, plan, binding, pinned),
      // A fork is offered its parent's tools, and held to its own by refusal.
      tools: (!plan.fork && rules.tools) || known,
    });
    // MCP tools that the parent reaches by a script or a search stay that way, if the child can do so too.
    const active = parent.getActiveToolNames();
    const finds = rules.tools?.some((name) => name === "codemode" || name === "tool_search");
    const offered = rules.tools?.filter((name) => !finds || !name.startsWith("mcp__") || active.includes(name)) ?? [];
    if (plan.fork || !rules.tools) agent.setActiveToolsByName([...new Set([...active, ...offered])]);
    else if (offered.length < rules.tools.length) agent.setActiveToolsByName(offered);
    // Under any id but its session's own, a child's cache is not kept warm at the user's cost.
    agent.agent.sessionId = id;
    if (pinned) pinToParent(agent, parent, leader, inherited);
    endRequestsWithUser(agent);
    announceRequests(agent, () => binding.runner);
    announceRepeats(agent, () => binding.runner);
    const child = new Child(id, rules, agent);
    agent.subscribe((event) => {
      child.ranShell ||= event.type === "tool_execution_start" && event.toolName === "bash";
      if (event.type === "tool_execution_update") child.progress.set(event.toolCallId, event);
      if (event.type === "tool_execution_end") child.progress.delete(event.toolCallId);
      const spent =
        event.type === "message_end" ? event.message : event.type === "compaction_end" ? event.result : undefined;
      const { usage, ...by } = (spent ?? {}) as { usage?: Usage; provider?: string; model?: string };
      if (usage) plan.onUsage({ provider: by.provider ?? model.provider, model: by.model ?? model.id, usage });
    });
    await agent.bindExtensions({ mode: ctx.mode, uiContext: ctx.hasUI ? ui : undefined });
    return child;
  }

  get sessionManager(): ExtensionContext["sessionManager"] {
    return this.agent.sessionManager;
  }

  get messages(): Message[] {
    return this.agent.messages;
  }

  describe(): { tools: string[]; model: string } {
    const { model } = this.agent;
    return { tools: this.rules.tools ?? this.agent.getActiveToolNames(), model: `${model?.provider}/${model?.id}` };
  }

  /** Resolves when the run has settled, retries and queued messages included. */
  async prompt(
    text: string,
    images: ImageContent[],
    max: { turns: number; cost: number },
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { agent } = this;
    if (!agent.isIdle) throw new Error("The child is busy. Steer it, or wait for it.");
    const outcome: Outcome = {
      status: "completed",
      text: "",
      error: null,
      limit: null,
      cost: 0,
      inputTokens: 0,
      cachedTokens: 0,
      outputTokens: 0,
    };
    let turns = 0;
    // Until the run has begun there is nothing to abort, so each start looks again.
    const abort = () => void (signal.aborted && agent.abort());
    const stop = agent.subscribe((event) => {
      if (event.type === "agent_start") abort();
      // Here and not in Python, whose abort would arrive after the next request has left.
      if (event.type === "turn_start")
        outcome.limit ??= turns++ >= max.turns ? "turns" : outcome.cost >= max.cost ? "cost" : null;
      if (event.type === "turn_start" && outcome.limit) void agent.abort();
      if (event.type === "agent_settled" && event.aborted) outcome.status = "aborted";
      if (event.type !== "message_end" || event.message.role !== "assistant") return;
      const { usage, stopReason, errorMessage, content } = event.message;
      outcome.status =
        stopReason === "error" || stopReason === "aborted" || stopReason === "length" ? stopReason : "completed";
      outcome.text = contentText(content);
      outcome.error = stopReason === "error" ? (errorMessage ?? "The provider gave no reason.") : null;
      outcome.cost += usage.cost.total;
      outcome.inputTokens += usage.input + usage.cacheWrite;
      outcome.cachedTokens += usage.cacheRead;
      outcome.outputTokens += usage.output;
    });
    signal.addEventListener("abort", abort);
    try {
      await agent.prompt(text, { images, expandPromptTemplates: false, source: "extension" });
      return outcome.limit ? { ...outcome, status: "aborted", error: null } : outcome;
    } catch (error) {
      return { ...outcome, status: "error", error: (error as Error).message };
    } finally {
      stop();
    }
  }

  /** False if no run is there to take it. */
  steer(text: string, deliverAs: "steer" | "followUp"): boolean {
    if (!this.agent.isStreaming) return false;
    this.agent.agent[deliverAs]({ role: "user", content: [{ type: "text", text }], timestamp: Date.now() });
    return true;
  }

  abort(): void {
    void this.agent.abort();
  }

  /** A compaction comes as a message too, so that the messages alone are a history to go on from. */
  watch(listener: (event: AgentSessionEvent) => void): () => void {
    for (const event of this.progress.values()) listener(event);
    return this.agent.subscribe((event) => {
      const message = event.type === "compaction_end" && event.result && checkpoint(this.agent);
      if (message) listener({ type: "message_end", message });
      else if (!("message" in event && event.message.role === "system")) listener(event);
    });
  }

  /** `stopped` is called once the run is over, or has had its time to end. */
  async close(stopped: () => void): Promise<void> {
    const { promise: patience, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, END_PATIENCE);
    await Promise.race([this.agent.abort(), patience]);
    clearTimeout(timer);
    stopped();
    this.agent.dispose();
    cleanupSessionResources(this.id);
  }
}

/** The leader's prompt, skills and tools, and one extension that hands events to the leader's. */
function resources(loader: ResourceLoader, plan: Plan, binding: Binding, pinned: boolean): ResourceLoader {
  const { runner } = binding;
  const hasContextHooks = () => runner.hasHandlers("context") || runner.hasHandlers("context_with_system");
  const relays: Relays = {
    tool_call: [(event) => binding.judge(event)],
    tool_result: [
      (event) => runner.emitToolResult(event),
      (event) => plan.rules.runHooks(event, runner.createContext()),
    ],
    context_with_system: [
      async (event) => (hasContextHooks() ? { messages: await runner.emitContext(event.messages) } : undefined),
    ],
    before_provider_request: [(event) => runner.emitBeforeProviderRequest(event.payload)],
    before_provider_headers: [(event) => runner.emitBeforeProviderHeaders(event.headers)],
    // A provider's extension rewords its errors here, so that Pi knows to compact or retry.
    message_end: [
      async (event) => {
        const failed = event.message.role === "assistant" && event.message.stopReason === "error";
        return failed ? { message: await runner.emitMessageEnd(event) } : undefined;
      },
    ],
    tool_execution_start: [(event) => runner.emit(event)],
    tool_execution_end: [(event) => runner.emit(event)],
  };
  const handlers = new Map(Object.entries(relays)) as Extension["handlers"];
  // Pi's own extensions describe their tools here. Others' hooks are about the leader's runs.
  const builtIn = loader.getExtensions().extensions.filter((it) => it.path.startsWith("builtin:"));
  if (!pinned)
    handlers.set(
      "before_agent_start",
      builtIn.flatMap((it) => it.handlers.get("before_agent_start") ?? []),
    );
  const sourceInfo = createSyntheticSourceInfo("<piplug>", { source: "sdk" });
  const tools = [{ definition: binding.bash(plan.id, plan.onShell), sourceInfo }, ...runner.getAllRegisteredTools()];
  const extension: Extension = {
    path: "<piplug>",
    resolvedPath: "<piplug>",
    sourceInfo,
    handlers,
    tools: new Map(tools.map((tool) => [tool.definition.name, tool])),
    messageRenderers: new Map(),
    commands: new Map(),
    flags: new Map(),
    shortcuts: new Map(),
  };
  const loaded = { extensions: [extension], errors: [], runtime: createExtensionRuntime() };
  const appended = [...loader.getAppendSystemPrompt(), ...(plan.system ? [plan.system] : [])];
  const isInherited = ({ path }: { path: string }) =>
    !plan.without.includes(dirname(path) === resolve(getAgentDir()) ? "user-instructions" : "project-instructions");
  return Object.create(loader, {
    getExtensions: { value: () => loaded },
    getAppendSystemPrompt: { value: () => appended },
    getSkills: {
      value: () => (plan.without.includes("skills") ? { skills: [], diagnostics: [] } : loader.getSkills()),
    },
    getAgentsFiles: { value: () => ({ agentsFiles: loader.getAgentsFiles().agentsFiles.filter(isInherited) }) },
  });
}
