// The one table of what Python may ask of Pi. A missing, unknown or misspelt operation or field fails to compile.
import { shared } from "../core/host.ts";
import type { Parts, Services } from "../core/session.ts";
import type { Handlers } from "../core/wire.ts";
import { Following } from "../pi/following.ts";
import { showTitlesInTree } from "../pi/tree.ts";
import { Trust } from "../pi/trust.ts";
import { Background } from "./background.ts";
import { Children } from "./children.ts";
import { contextHandlers } from "./context.ts";
import { conversationHandlers } from "./conversation.ts";
import { Images } from "./images.ts";
import { modelHandlers } from "./models.ts";
import { Rewrites } from "./rewrites.ts";
import { sessionHandlers } from "./sessions.ts";
import { shellHandlers } from "./shells.ts";
import { Tools } from "./tools.ts";
import { UI } from "./ui.ts";

// By `require`, because these must take effect in the order in which Python sent them.
const bus = (): typeof import("./bus.ts") => require("./bus.ts");
let loaded: typeof import("./providers.ts") | undefined;
function providers(): typeof import("./providers.ts") {
  loaded ??= require("./providers.ts") as typeof import("./providers.ts");
  return loaded;
}

export function startServices(parts: Parts): Services {
  const { ctx, hooks } = parts;
  const ui = new UI(parts);
  const following = new Following(ctx);
  const children = new Children(parts, following);
  const background = new Background(parts);
  const tools = new Tools(parts, (mark, pid) => children.reportShell(mark, pid));
  const trust = new Trust(ctx);
  const stored = () =>
    ctx.sessionManager.getBranch().map((entry) => (entry.type === "message" ? entry.message : entry));
  const images = new Images(() => [stored(), ...children.messages]);
  const rewrites = new Rewrites(images);
  if (ctx.mode === "tui") showTitlesInTree();

  const handlers: Handlers = {
    ...conversationHandlers(parts),
    ...sessionHandlers(parts),
    ...contextHandlers((child) => (child ? children.contextOf(child) : ctx)),
    ...modelHandlers(parts, images),
    ...children.handlers(),
    followReplies: (_, cancelled, emit) => following.follow(emit, cancelled),
    cutReply: ({ child, reply, keep, note }) => following.cut(child, reply, keep, note),
    ...shellHandlers(parts, (...args) => children.binding(...args)),
    ...ui.handlers(),
    ...tools.handlers(),
    switchHook: ({ key, on }) => {
      rewrites.reset(key);
      hooks.switch(key, on);
    },
    declareWork: (work) => background.declare(work),
    recall: ({ key, lasts }) => shared.memory[lasts].get(key),
    remember: ({ key, lasts, value }) => void shared.memory[lasts].set(key, value),
    emit: ({ name, data }) => bus().emit(parts.pi, name, data),
    announce: ({ name, data }) => void bus().emit(parts.pi, name, data),
    replyPieces: (pieces) => providers().receivePieces(pieces),
    loginQuestion: (question, signal) => providers().askInLogin(question, signal),
    loginNotice: (notice) => providers().tellInLogin(notice),
    classifiers: () => providers().classifiers(ctx),
    classify: (question, signal) => providers().classify(parts, question, signal),
    addMcpServer: ({ server }) => providers().addServer(parts.pi, server),
    removeMcpServer: ({ name }) => parts.pi.unregisterMcpServer(name),
    mcpServers: () => parts.pi.getMcpServers().map(({ name }) => name),
    trustDecision: () => trust.decision(),
    saveTrust: () => trust.save(),
  };

  return {
    serve: (op, ...rest) => {
      if (!Object.hasOwn(handlers, op)) throw new Error(`The bridge has no operation called ${op}. Run /reload.`);
      return handlers[op](...rest);
    },
    rewrite: rewrites.apply,
    runTool: (...args) => tools.run(...args),
    shell: (plugin, key) => tools.lent(plugin, key).shell(),
    hostEnded() {
      tools.hostEnded();
      ui.clear();
      background.clear();
      children.closeAll();
    },
    close() {
      ui.close();
      background.clear();
      children.closeAll();
    },
  };
}
