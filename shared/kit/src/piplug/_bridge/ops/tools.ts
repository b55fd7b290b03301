// Running plugins' tools and wrappers, and the operations on tools.
import { randomUUID } from "node:crypto";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { shared } from "../core/host.ts";
import { CANCELLED, CONTAINED, piTools } from "../core/registry.ts";
import type { Parts } from "../core/session.ts";
import type { Args, Handlers } from "../core/wire.ts";
import { Binding, MARKED_BASH } from "../pi/binding.ts";
import { childOf, withOneRefresh } from "../pi/internals.ts";
import type { Execution, Result, Step } from "../pi/tools.ts";
import type { CalledTool, ToolInfo } from "../protocol.gen.ts";
import type { LentOperations } from "./operations.ts";

const STILL_RUNNING = "Asked to stop. This tool cannot be interrupted, so it may still make its change.";
/** Begins the id of each call that no model made. */
const PLUGIN_CALL = "piplug-";

interface Running {
  steps: Step[];
  name: string;
  execution: Execution;
  /** What an outer wrapper gave the tool in place of this computer. */
  operations?: LentOperations;
}

/** Names the reply whose tool calls are running. */
function batchOf({ sessionManager }: ExtensionContext): string {
  let entry = sessionManager.getLeafEntry();
  while (entry && !(entry.type === "message" && entry.message.role === "assistant"))
    entry = sessionManager.getEntry(entry.parentId ?? "");
  return `${sessionManager.getSessionId()}/${entry?.id}`;
}

const childIn = (ctx: ExtensionContext) => childOf(ctx) ?? childOf(ctx.sessionManager);

export class Tools {
  /** By a key of our own, since the calls of two agents may have one id. */
  private readonly running = new Map<string, Running>();
  private readonly outputs = new Map<string, (data: Buffer) => void>();
  private readonly expected = new Map<string, PromiseWithResolvers<void>>();

  constructor(
    private readonly parts: Pick<Parts, "pi" | "ctx" | "connection" | "registry">,
    private readonly reportShell: (mark: string, pid: number) => void,
  ) {}

  /** Runs a plugin's tool, or the first of the wrappers around one of Pi's. */
  async run(steps: Step[], name: string, execution: Execution, operations?: LentOperations): Promise<Result> {
    const [toolCallId, input, signal, , ctx] = execution;
    if (!steps.length) return this.runBuiltin(name, execution, operations);
    const [{ plugin, interruptible, wraps = false }] = steps;
    const key = randomUUID();
    // A call that a plugin made belongs to no reply, and shares nothing with the last one.
    const batch = toolCallId.startsWith(PLUGIN_CALL) ? toolCallId : batchOf(ctx);
    const call = { plugin, name, key, toolCallId, batch, child: childIn(ctx), wraps };
    this.running.set(key, { steps, name, execution, operations });
    try {
      const args = { ...call, input: input as Record<string, unknown> };
      return (await this.parts.connection.call("tool", args, { signal })) as Result;
    } catch (error) {
      throw signal?.aborted ? new Error(interruptible ? CANCELLED : STILL_RUNNING) : error;
    } finally {
      this.running.delete(key);
    }
  }

  lent(plugin: string, key: string, signal?: AbortSignal): LentOperations {
    const module: typeof import("./operations.ts") = require("./operations.ts");
    return new module.LentOperations(this.parts.connection, this.outputs, { plugin, key }, signal);
  }

  hostEnded(): void {
    for (const name of [...this.expected.keys()]) this.settle(name, "piplug's Python process ended.");
  }

  handlers() {
    const { pi, ctx, registry } = this.parts;
    return {
      progress: ({ key, text }) =>
        this.running.get(key)?.execution[3]?.({ content: [{ type: "text", text }], details: undefined }),
      tools: ({ schemas }) => this.list(schemas),
      setActiveTools: ({ names }) => pi.setActiveTools(names),
      switchTool: ({ name, on }) => {
        if (!pi.getAllTools().some((it) => it.name === name && it.exposure !== "hidden"))
          throw new Error(`There is no tool called ${name}.`);
        const active = pi.getActiveTools();
        if (active.includes(name) !== on)
          pi.setActiveTools(on ? [...active, name] : active.filter((it) => it !== name));
      },
      addTools: ({ plugin, tools }) => {
        const clashes: string[] = [];
        withOneRefresh(ctx, () => clashes.push(...registry.addTools(plugin, tools)));
        return clashes;
      },
      expectTools: ({ namespace }) => {
        const coming = this.expected.get(namespace.name) ?? Promise.withResolvers<void>();
        this.expected.set(namespace.name, coming);
        coming.promise.catch(() => {}); // no script may be waiting for it
        pi.registerPendingNamespace(namespace as { name: string }, coming.promise);
      },
      settleTools: ({ name, failure }) => this.settle(name, failure),
      expectedTools: () => pi.getPendingNamespaces().map((it) => it.namespace as { name: string }),
      callTool: (args, cancelled) => this.call(args, cancelled) as Promise<CalledTool>,
      runOriginal: (args, cancelled) => this.runOriginal(args, cancelled) as Promise<CalledTool>,
      commandOutput: ({ key, data }) => this.outputs.get(key)?.(Buffer.from(data, "base64")),
    } satisfies Partial<Handlers>;
  }

  private settle(name: string, failure: string | null): void {
    if (failure) this.expected.get(name)?.reject(new Error(failure));
    else this.expected.get(name)?.resolve();
    this.expected.delete(name);
  }

  private list(schemas: boolean): ToolInfo[] {
    const { pi } = this.parts;
    const active = new Set(pi.getActiveTools());
    return pi.getAllTools().map(({ name, description, annotations = {}, sourceInfo, ...tool }) => ({
      name,
      description,
      active: active.has(name),
      readOnly: annotations.readOnlyHint === true,
      contained: Reflect.get(annotations, CONTAINED) === true,
      destructive: annotations.destructiveHint,
      idempotent: annotations.idempotentHint,
      openWorld: annotations.openWorldHint,
      exposure: tool.exposure,
      namespace: tool.namespace as ToolInfo["namespace"],
      guidelines: tool.promptGuidelines,
      reachesTools: !!tool.reachesTools,
      builtin: sourceInfo.source === "builtin",
      source: shared.tools?.get(name)?.plugin ?? Reflect.get(annotations, piTools().WRAPPERS) ?? sourceInfo.path,
      ...(schemas && { parameters: { ...tool.parameters }, returns: tool.outputSchema && { ...tool.outputSchema } }),
    }));
  }

  private async call({ caller, child, name, input }: Args<"callTool">, signal: AbortSignal): Promise<Result> {
    const { callableTools, callOutsideReply } = piTools();
    const { ctx } = this.parts;
    const execution = this.running.get(caller ?? "")?.execution;
    const within = execution?.[0].startsWith(PLUGIN_CALL) ? undefined : execution?.[4];
    if (child && !within) throw new Error("For a child agent, pi.call_tool works only inside a tool.");
    const callable = within?.tools.map((it) => it.name) ?? callableTools(ctx);
    if (!callable.includes(name))
      throw new Error(`The tool ${name} is unknown or switched off. These can be called: ${callable.join(", ")}.`);
    if (!within) {
      const binding = new Binding(ctx, undefined, ctx.cwd, undefined, { signal: { value: signal } });
      return callOutsideReply(ctx, binding, PLUGIN_CALL + randomUUID(), name, input, signal);
    }
    const { result, isError } = await within.executeTool(name, input, { signal });
    return { ...result, isError };
  }

  private async runOriginal({ key, input, lent }: Args<"runOriginal">, cancelled: AbortSignal): Promise<Result> {
    const running = this.running.get(key);
    if (!running) throw new Error("The call has ended, so its tool can no longer be run.");
    const { steps, name, execution } = running;
    const [toolCallId, , aborted = cancelled, onUpdate, ctx] = execution;
    const signal = AbortSignal.any([aborted, cancelled]);
    const operations = lent ? this.lent(steps[0].plugin, lent, signal) : running.operations;
    return this.run(steps.slice(1), name, [toolCallId, input, signal, onUpdate, ctx], operations).catch(
      (error: Error) => piTools().failed(error.message),
    );
  }

  private runBuiltin(name: string, [id, input, ...rest]: Execution, operations?: LentOperations): Promise<Result> {
    const { builtinTool, checkedInput } = piTools();
    const marked = name === "bash" && !operations ? this.markedBash(rest[2]) : undefined;
    const tool = marked ?? builtinTool(this.parts.ctx, name, operations?.for(name));
    return tool.execute(id, checkedInput(tool, input as object), ...rest);
  }

  /** What a child or `agents.shell` leaves running is found by its mark, also when a wrapper is in between. */
  private markedBash(ctx: ExtensionContext): ToolDefinition | undefined {
    const child = childIn(ctx);
    const own = Reflect.get(ctx, MARKED_BASH);
    if (own || !child) return own;
    return new Binding(this.parts.ctx, child, ctx.cwd, undefined, {}).bash(child, (pid) =>
      this.reportShell(child, pid),
    );
  }
}
