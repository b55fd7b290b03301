// A plugin's section of the system prompt. It is asked for once, and the session's own record keeps it.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import type { BeforeAgentStartEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { agentFor, works } from "./internals.ts";

/** A relative path may be in any folder above too. One with an unset variable does not exist. */
function exists(written: string, cwd: string): boolean {
  const variable = /^\$(\w+)/.exec(written);
  const root = variable ? process.env[variable[1]] : "";
  if (variable && !root) return false;
  const path = written.replace(/^\$\w+/, () => root ?? "").replace(/^~/, homedir);
  for (let folder = cwd; !existsSync(resolve(folder, path)); folder = dirname(folder))
    if (folder === dirname(folder)) return false;
  return true;
}

export const mayRun = (hook: { ifExists?: readonly string[] | null }, cwd: string): boolean =>
  hook.ifExists?.some((path) => exists(path, cwd)) ?? true;

export async function addSection(
  hook: { plugin: string; ifExists?: readonly string[] | null },
  event: object,
  ctx: ExtensionContext,
  ask: (how: { signal?: AbortSignal }) => Promise<object | undefined>,
): Promise<undefined> {
  if (!works("sections", ctx)) return;
  const name = `plugin-${hook.plugin}`;
  const sent = getCurrentSystemMessage(agentFor(ctx, "sections").messages);
  const wanted = !sent && mayRun(hook, ctx.cwd);
  const text = wanted
    ? ((await ask({ signal: ctx.signal })) as { text: string } | undefined)?.text
    : sent?.sections?.[name]?.slice(`<${name}>\n`.length, -`\n</${name}>`.length);
  if (text) (event as BeforeAgentStartEvent).systemPromptOptions.sections[name] = text;
}
