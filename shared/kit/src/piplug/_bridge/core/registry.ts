// Plugins' commands, tools and shortcuts. They are registered at session_start, when other
// extensions' names are known; on a clash the other extension keeps the name.
import type { AgentToolResult, AgentToolUpdateCallback, ExtensionContext, ToolAnnotations } from "@earendil-works/pi-coding-agent";
import { type AutocompleteItem, isKeyRelease, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { HostError, messageOf, shared } from "./host.ts";
import { withOneRefresh } from "../pi/internals.ts";
import type { Plugin } from "./manifest.ts";
import type { Session } from "./session.ts";

const COMPLETION_TIMEOUT = 3_000;
export const CANCELLED = "Cancelled.";
export const CONTAINED = "piplugContained";

/** Names the reply whose tool calls are running. */
function batchOf({ sessionManager }: ExtensionContext): string {
  let entry = sessionManager.getLeafEntry();
  while (entry && !(entry.type === "message" && entry.message.role === "assistant")) entry = sessionManager.getEntry(entry.parentId ?? "");
  return `${sessionManager.getSessionId()}/${entry?.id}`;
}

export class Registry {
  /** Progress callbacks of the tool calls that are running. */
  readonly updates = new Map<string, AgentToolUpdateCallback<unknown> | undefined>();
  private readonly commands = new Map<string, { plugin: string; name: string }>();
  private readonly tools = new Map<string, { plugin: string; hasView: boolean }>();
  private listening = false;

  constructor(private readonly session: Session) {}

  register(plugins: Plugin[]): void {
    this.registerCommands(plugins);
    withOneRefresh(this.session.agent, () => this.registerTools(plugins));
    for (const { name: plugin, shortcuts } of plugins) {
      for (const { key, description } of shortcuts) {
        const handler = () => this.run("shortcut", plugin, key, key, {});
        this.session.pi.registerShortcut(key as KeyId, { description, handler });
      }
    }
  }

  private registerCommands(plugins: Plugin[]): void {
    const { session } = this;
    const foreign = session.pi.getCommands().filter((it) => it.source === "extension" && !this.commands.has(it.name));
    const owners = new Map(foreign.map((it) => [it.name.replace(/:\d+$/, ""), it.sourceInfo.path]));
    for (const { name: plugin, commands } of plugins) {
      for (const { name, description, completes } of commands) {
        const typed = owners.has(name) ? `${plugin}:${name}` : name;
        if (typed !== name) session.warnOnce(`/${name} belongs to ${owners.get(name)}. The one from ${plugin} is /${typed}.`);
        owners.set(typed, plugin);
        this.commands.set(typed, { plugin, name });
        const complete = (typed: string) =>
          session.call<AutocompleteItem[]>("complete", plugin, name, { typed }, { timeout: COMPLETION_TIMEOUT }).catch(() => null);
        session.pi.registerCommand(typed, {
          description,
          handler: (args) => this.run("command", plugin, name, `/${typed}`, { args }),
          getArgumentCompletions: completes ? complete : undefined,
        });
      }
    }
    if (this.listening || !this.commands.size) return;
    this.listening = true;
    // Pi would send these to the model: a command followed by a line break or tab, and a command that
    // it renamed because another extension took the name later.
    session.pi.on("input", async ({ text, source }) => {
      const typed = source === "extension" ? undefined : /^\/(\S+)/.exec(text)?.[1];
      const command = typed && this.commands.get(typed);
      if (!command) return { action: "continue" };
      await this.run("command", command.plugin, command.name, `/${typed}`, { args: text.slice(typed.length + 2) });
      return { action: "handled" };
    });
  }

  private registerTools(plugins: Plugin[]): void {
    const { session } = this;
    shared.tools = this.tools;
    if (!plugins.some((plugin) => plugin.tools.length)) return;
    const foreign = session.pi.getAllTools().filter((it) => it.sourceInfo.source !== "builtin" && !this.tools.has(it.name));
    const owners = new Map(foreign.map((it) => [it.name, it.sourceInfo.path]));
    for (const { name: plugin, tools } of plugins) {
      for (const { name, description, parameters, readOnly, sequential, contained, hasView } of tools) {
        if (owners.has(name)) {
          session.warnOnce(`The tool ${name} belongs to ${owners.get(name)}, so the one from ${plugin} is left out.`);
          continue;
        }
        owners.set(name, plugin);
        this.tools.set(name, { plugin, hasView });
        session.pi.registerTool({
          name,
          label: name,
          description,
          parameters,
          annotations: { readOnlyHint: readOnly, [CONTAINED]: contained } as ToolAnnotations,
          executionMode: sequential ? "sequential" : undefined,
          execute: async (toolCallId, input, signal, onUpdate, ctx) => {
            const call = { toolCallId, input, child: session.services?.children.idOf(ctx), batch: batchOf(ctx) };
            this.updates.set(toolCallId, onUpdate);
            try {
              return await session.call<AgentToolResult<unknown>>("tool", plugin, name, call, { signal });
            } catch (error) {
              throw signal?.aborted ? new Error(CANCELLED) : error;
            } finally {
              this.updates.delete(toolCallId);
            }
          },
        });
      }
    }
  }

  private async run(op: string, plugin: string, name: string, shown: string, args: object): Promise<void> {
    const { session } = this;
    const { hasUI, ui } = session.ctx;
    const escape = new AbortController();
    const stopListening = ui.onTerminalInput((data) => {
      if (matchesKey(data, "escape") && !isKeyRelease(data) && !session.asking && !session.services?.screen.hasPane) escape.abort();
      return undefined;
    });
    try {
      await session.call(op, plugin, name, args, { signal: escape.signal });
    } catch (error) {
      if (escape.signal.aborted) session.tell(`${shown} was cancelled.`, "info");
      else if (!(error instanceof HostError && error.told && hasUI)) session.fail(`${shown}: ${messageOf(error)}`);
    } finally {
      stopListening();
    }
    // Print mode would otherwise exit before a run that the command started.
    if (!hasUI) await session.finishRuns();
  }
}
