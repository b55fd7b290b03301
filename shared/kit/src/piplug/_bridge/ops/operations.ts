// What Python may ask of Pi. Each public method that takes `(args, signal, emit)` is one request.
import type { Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { ask, type Question } from "./ask.ts";
import { history, type Selection } from "./history.ts";
import { type Emit, shared } from "../core/host.ts";
import { CONTAINED } from "../core/registry.ts";
import type { Session } from "../core/session.ts";

type Delivery = "steer" | "followUp";
type CustomMessage = Parameters<ExtensionAPI["sendMessage"]>[0];
type ThinkingLevel = ReturnType<ExtensionAPI["getThinkingLevel"]>;

const RESUME = "piplug.resume";

/** Without its URL and headers, which may hold a credential. */
export function describe({ provider, id, name, reasoning, input, cost, contextWindow, api }: Model<any>) {
  return { provider, id, name, reasoning, input, cost, contextWindow, api };
}

const tail = <T>(items: T[], last: number | null) => (last === null ? items : items.slice(Math.max(0, items.length - last)));

export class Operations {
  private dialogs: Promise<unknown> = Promise.resolve();
  private readonly closing = new AbortController();
  private readonly statuses = new Set<string>();

  constructor(private readonly session: Session) {}

  private get pi() {
    return this.session.pi;
  }

  private get ctx() {
    return this.session.ctx;
  }

  closeDialogs(): void {
    this.closing.abort();
  }

  /** What a dead host showed is no longer true. */
  clearScreen(): void {
    for (const key of this.statuses) this.status({ key, text: null });
  }

  /** One dialog at a time: a second one would hide the first. */
  inTurn<T>(cancelled: AbortSignal, show: (options: { signal: AbortSignal }) => Promise<T>): Promise<T | undefined> {
    const signal = AbortSignal.any([cancelled, this.closing.signal]);
    const turn = this.dialogs.then(() => (signal.aborted ? undefined : show({ signal })));
    this.dialogs = turn.catch(() => {});
    return turn;
  }

  // The screen

  notify({ text, level }: { text: string; level: "info" | "warning" | "error" }) {
    this.session.tell(text, level);
  }

  fail({ text }: { text: string }) {
    this.session.fail(text);
  }

  status({ key, text }: { key: string; text: string | null }) {
    this.statuses[text ? "add" : "delete"](key);
    this.ctx.ui.setStatus(key, text || undefined);
  }

  confirm({ title, message }: { title: string; message: string }, signal: AbortSignal) {
    return this.inTurn(signal, (options) => this.ctx.ui.confirm(title, message, options));
  }

  select({ title, options }: { title: string; options: string[] }, signal: AbortSignal) {
    return this.inTurn(signal, (settings) => this.ctx.ui.select(title, options, settings));
  }

  input({ title, placeholder }: { title: string; placeholder: string }, signal: AbortSignal) {
    return this.inTurn(signal, (options) => this.ctx.ui.input(title, placeholder, options));
  }

  edit({ title, text }: { title: string; text: string }, signal: AbortSignal) {
    return this.inTurn(signal, () => this.ctx.ui.editor(title, text));
  }

  editorText() {
    return this.ctx.ui.getEditorText();
  }

  setEditorText({ text }: { text: string }) {
    if (this.ctx.hasUI) this.ctx.ui.setEditorText(text);
    else this.session.tell(text, "info");
  }

  progress({ id, text }: { id: string; text: string }) {
    this.session.registry.updates.get(id)?.({ content: [{ type: "text", text }], details: undefined });
  }

  switchHook({ key, on }: { key: string; on: boolean }) {
    this.session.hooks.switch(key, on);
  }

  recall({ key, lasts }: { key: string; lasts: keyof typeof shared.memory }) {
    return shared.memory[lasts].get(key);
  }

  remember({ key, lasts, value }: { key: string; lasts: keyof typeof shared.memory; value: unknown }) {
    shared.memory[lasts].set(key, value);
  }

  // The conversation

  send({ content, deliverAs }: { content: Exclude<CustomMessage["content"], string>; deliverAs: Delivery }) {
    const { agent } = this.session;
    this.session.track(() => agent.sendUserMessage(content, { deliverAs }));
  }

  addMessage({ message, ...options }: { message: CustomMessage; triggerTurn: boolean; deliverAs: Delivery }) {
    const { agent } = this.session;
    this.session.track(() => agent.sendCustomMessage(message, options));
  }

  /** Only a message starts a run. Some providers pad an empty one, so it is forgotten once stored. */
  resume() {
    const { agent } = this.session;
    if (!agent.isIdle) throw new Error("Pi is busy.");
    const stop = agent.agent.subscribe((event) => {
      const stored = event.type === "message_end" && agent.sessionManager.getLeafEntry();
      if (!stored || stored.type !== "custom_message" || stored.customType !== RESUME) return;
      stop();
      this.forget({ ids: [stored.id] });
    });
    const message = { customType: RESUME, content: [], display: false, details: { version: 1 } };
    this.session.track(() => agent.sendCustomMessage(message, { triggerTurn: true }).finally(stop));
  }

  context({ last }: { last: number | null }) {
    const { entries } = this.ctx.sessionManager.buildSessionProjection();
    const all = entries.flatMap(({ sourceEntry, messages }) => messages.map((message) => ({ id: sourceEntry.id, message })));
    return tail(all.filter(({ message }) => message.role !== "system"), last);
  }

  history(selection: Selection) {
    return history(this.ctx.sessionManager.getBranch(), selection);
  }

  forget({ ids }: { ids: string[] }) {
    const { agent } = this.session;
    for (const id of ids) agent.sessionManager.appendContextEdit(id, null);
    agent.refreshContext();
  }

  appendEntry({ kind, data }: { kind: string; data: unknown }) {
    this.pi.appendEntry(kind, data);
  }

  entries({ kind, last }: { kind: string; last: number | null }) {
    const branch = this.ctx.sessionManager.getBranch();
    return tail(branch.flatMap((entry) => (entry.type === "custom" && entry.customType === kind ? [entry.data] : [])), last);
  }

  contextUsage() {
    return this.ctx.getContextUsage();
  }

  systemPrompt() {
    return this.ctx.getSystemPrompt();
  }

  name() {
    return this.pi.getSessionName();
  }

  setName({ name }: { name: string }) {
    this.pi.setSessionName(name);
  }

  // The run

  isIdle() {
    return this.ctx.isIdle();
  }

  async waitUntilIdle() {
    await this.session.finishRuns();
    await this.session.agent.waitForIdle();
  }

  abort() {
    this.ctx.abort();
  }

  async compact({ instructions }: { instructions: string | null }) {
    await this.session.agent.compact(instructions ?? undefined);
  }

  quit() {
    this.ctx.shutdown();
  }

  tools() {
    const active = new Set(this.pi.getActiveTools());
    return this.pi.getAllTools().map(({ name, description, annotations }) => {
      const contained = (annotations as Record<string, unknown> | undefined)?.[CONTAINED] === true;
      return { name, description, active: active.has(name), readOnly: annotations?.readOnlyHint === true, contained };
    });
  }

  setActiveTools({ names }: { names: string[] }) {
    this.pi.setActiveTools(names);
  }

  // Models

  ask(question: Question, signal: AbortSignal, emit: Emit) {
    return ask(this.session, question, signal, emit);
  }

  imagesBlocked() {
    return this.session.agent.settingsManager.getBlockImages();
  }

  model() {
    return this.ctx.model && describe(this.ctx.model);
  }

  models() {
    return this.ctx.modelRegistry.getAvailable().map(describe);
  }

  setModel({ provider, id }: { provider: string; id: string }) {
    const model = this.ctx.modelRegistry.find(provider, id);
    return model !== undefined && this.pi.setModel(model);
  }

  thinking() {
    return this.pi.getThinkingLevel();
  }

  thinkingLevels() {
    return this.session.agent.getAvailableThinkingLevels();
  }

  setThinking({ level }: { level: ThinkingLevel }) {
    this.pi.setThinkingLevel(level);
    return this.thinking();
  }
}
