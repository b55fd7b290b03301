// The operations on the session's tree, on edits of its context, and for leaving it. Each loads on first use.
import { convertToLlm, serializeConversation } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";

const navigation = () => import("../pi/navigation.ts");
const edits = () => import("../pi/edits.ts");
const entries = () => import("./entries.ts");
const programs = () => import("./programs.ts");

export function sessionHandlers(parts: Pick<Parts, "pi" | "ctx" | "runs" | "ended" | "registry">) {
  const { pi, ctx, registry } = parts;
  return {
    goTo: async ({ id, ...how }) => (await navigation()).goTo(ctx, id, how),
    newSession: async ({ cwd, arrival }) => (await navigation()).newSession(parts, cwd, arrival),
    fork: async ({ arrival, ...where }) => (await navigation()).fork(parts, where, arrival),
    switchSession: async ({ file, arrival }) => (await navigation()).switchSession(parts, file, arrival),
    savedSessions: async ({ cwd }, signal) => (await navigation()).savedSessions(ctx, cwd, signal),
    reload: async () => (await navigation()).reload(parts),
    promptOptions: async () => ({ ...(await navigation()).commandContext(ctx).getSystemPromptOptions() }),
    tree: async (selection) => (await entries()).selectEntries(ctx.sessionManager, selection),
    labels: async () => (await entries()).labels(ctx.sessionManager),
    setLabel: ({ id, label }) => pi.setLabel(id, label ?? undefined),
    editContext: async ({ changes }) => (await edits()).editContext(ctx, changes),
    restoreContext: async ({ ids }) => (await edits()).restoreContext(ctx, ids),
    contextEdits: async () => (await edits()).contextEdits(ctx),
    transcript: ({ messages }) =>
      serializeConversation(convertToLlm(messages ?? ctx.sessionManager.buildSessionProjection().messages)),
    hasPendingMessages: () => ctx.hasPendingMessages(),
    setting: ({ path }) =>
      path.reduce<unknown>(
        (value, key) => Object.getOwnPropertyDescriptor(Object(value), key)?.value,
        pi.getSettings(),
      ),
    commands: () => pi.getCommands().map(({ sourceInfo, ...command }) => ({ ...command, path: sourceInfo.path })),
    addCommand: ({ plugin, command }) => {
      registry.register([{ name: plugin, commands: [command], tools: [], shortcuts: [], flags: [], hooks: [] }]);
      // The terminal reads the list of commands again only when its completion changes.
      ctx.ui.addAutocompleteProvider((same) => same);
    },
    runCommand: async ({ line }) => (await programs()).runCommand(parts, line),
    exec: async (program, signal) => (await programs()).exec(program, AbortSignal.any([signal, parts.ended])),
  } satisfies Partial<Handlers>;
}
