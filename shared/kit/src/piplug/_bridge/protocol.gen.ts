// Written by scripts/wire_types.py from piplug/_wire/protocol. Do not edit.
import type { AssistantMessage, ImageContent, TextContent, Usage } from "@earendil-works/pi-ai";
import type { SessionMessageEntry } from "@earendil-works/pi-coding-agent";

export type Message = SessionMessageEntry["message"];

/** What Python may ask of the bridge. */
export interface Operations {
  context: { args: { last: number | null }; result: Entry[]; part: never };
  importing: { args: { origin: string }; result: void; part: never };
  secret: { args: { value: string }; result: void; part: never };
  switchHook: { args: { key: string; on: boolean }; result: void; part: never };
  recall: { args: { key: string; lasts: Lifetime }; result: unknown; part: never };
  remember: { args: { key: string; lasts: Lifetime; value: unknown }; result: void; part: never };
  trustDecision: { args: Record<never, never>; result: boolean | null | undefined; part: never };
  saveTrust: { args: Record<never, never>; result: void; part: never };
  send: { args: { content: (TextContent | ImageContent)[]; deliverAs: Delivery }; result: void; part: never };
  addMessage: { args: { message: PluginMessage; triggerTurn: boolean; deliverAs: Delivery | "nextTurn" }; result: void; part: never };
  resume: { args: Record<never, never>; result: void; part: never };
  history: { args: { first: number; last: number; after: string | null; roles: string[] | null; clip: number; originals: boolean }; result: Entry[]; part: never };
  prompts: { args: { at: string | null; last: number | null; until: number | null; clip: number | null }; result: Prompt[]; part: never };
  forget: { args: { ids: string[] }; result: void; part: never };
  editContext: { args: { changes: Record<string, unknown[] | null> }; result: void; part: never };
  contextEdits: { args: Record<never, never>; result: Record<string, "dropped" | "replaced">; part: never };
  restoreContext: { args: { ids: string[] }; result: void; part: never };
  transcript: { args: { messages: Message[] | null }; result: string; part: never };
  appendEntry: { args: { kind: string; data: unknown }; result: void; part: never };
  entries: { args: { kind: string; last: number | null }; result: unknown[]; part: never };
  contextUsage: { args: Record<never, never>; result: ContextUsage | null | undefined; part: never };
  totals: { args: Record<never, never>; result: Totals; part: never };
  systemPrompt: { args: Record<never, never>; result: string; part: never };
  promptOptions: { args: Record<never, never>; result: Record<string, unknown>; part: never };
  name: { args: Record<never, never>; result: string | null | undefined; part: never };
  setName: { args: { name: string }; result: void; part: never };
  tree: { args: { everything: boolean; at: string | null; types: string[]; last: number | null; full: boolean }; result: TreeEntry[]; part: never };
  labels: { args: Record<never, never>; result: Record<string, string>; part: never };
  setLabel: { args: { id: string; label: string | null }; result: void; part: never };
  goTo: { args: { id: string; summarize: boolean; instructions: string | null; replaceInstructions: boolean; label: string | null }; result: boolean; part: never };
  newSession: { args: { cwd: string | null; arrival: Arrival }; result: void; part: never };
  fork: { args: { id: string | null; before: boolean; cwd: string | null; arrival: Arrival }; result: void; part: never };
  switchSession: { args: { file: string; arrival: Arrival }; result: void; part: never };
  savedSessions: { args: { cwd: string | null }; result: SavedSession[]; part: never };
  reload: { args: Record<never, never>; result: void; part: never };
  commands: { args: Record<never, never>; result: CommandInfo[]; part: never };
  addCommand: { args: { plugin: string; command: CommandEntry }; result: void; part: never };
  runCommand: { args: { line: string }; result: void; part: never };
  exec: { args: { program: string; args: string[]; cwd: string }; result: ProgramResult; part: never };
  setting: { args: { path: string[] }; result: unknown; part: never };
  contextUpdate: { args: { child: string | null; after: string | null }; result: ContextUpdate; part: never };
  editAgentContext: { args: { child: string | null; changes: Record<string, unknown[] | null> }; result: void; part: never };
  appendToContext: { args: { child: string | null; customType: string; text: string }; result: void; part: never };
  findStored: { args: { child: string | null; id: string; words: string[]; roles: string[]; images: boolean }; result: Entry[]; part: never };
  isIdle: { args: Record<never, never>; result: boolean; part: never };
  hasPendingMessages: { args: Record<never, never>; result: boolean; part: never };
  waitUntilIdle: { args: Record<never, never>; result: void; part: never };
  declareWork: { args: { lines: string[]; busy: boolean; outlivesReload: boolean }; result: void; part: never };
  abort: { args: Record<never, never>; result: void; part: never };
  compact: { args: { instructions: string | null }; result: void; part: never };
  quit: { args: Record<never, never>; result: void; part: never };
  tools: { args: { schemas: boolean }; result: ToolInfo[]; part: never };
  setActiveTools: { args: { names: string[] }; result: void; part: never };
  switchTool: { args: { name: string; on: boolean }; result: void; part: never };
  addTools: { args: { plugin: string; tools: ToolEntry[] }; result: string[]; part: never };
  expectTools: { args: { namespace: Namespace }; result: void; part: never };
  settleTools: { args: { name: string; failure: string | null }; result: void; part: never };
  expectedTools: { args: Record<never, never>; result: Namespace[]; part: never };
  progress: { args: { key: string; text: string }; result: void; part: never };
  callTool: { args: { caller: string | null; child: boolean; name: string; input: Record<string, unknown> }; result: CalledTool; part: never };
  runOriginal: { args: { key: string; input: Record<string, unknown>; lent: string | null }; result: CalledTool; part: never };
  commandOutput: { args: { key: string; data: string }; result: void; part: never };
  ask: { args: { plugin: string; model: ModelName; system: string; history: Message[]; content: (TextContent | ImageContent | ImageRef)[]; thinking: ThinkingLevel; maxTokens: number | null; stream: boolean }; result: AssistantMessage; part: string };
  addUsage: { args: { plugin: string; model: ModelName; usage: Usage; note: string | null }; result: void; part: never };
  imagesBlocked: { args: Record<never, never>; result: boolean; part: never };
  model: { args: Record<never, never>; result: Model | null | undefined; part: never };
  models: { args: Record<never, never>; result: Model[]; part: never };
  scopedModels: { args: Record<never, never>; result: ScopedModel[]; part: never };
  setModel: { args: { provider: string; id: string }; result: boolean; part: never };
  thinking: { args: Record<never, never>; result: ThinkingLevel; part: never };
  thinkingLevels: { args: Record<never, never>; result: ThinkingLevel[]; part: never };
  setThinking: { args: { level: ThinkingLevel }; result: ThinkingLevel; part: never };
  emit: { args: { name: string; data: unknown }; result: unknown; part: never };
  announce: { args: { name: string; data: unknown }; result: void; part: never };
  replyPieces: { args: { id: string; pieces: Record<string, unknown>[] }; result: void; part: never };
  loginQuestion: { args: { id: string; question: LoginQuestion }; result: string; part: never };
  loginNotice: { args: { id: string; notice: LoginNotice }; result: void; part: never };
  classifiers: { args: Record<never, never>; result: Model[]; part: never };
  classify: { args: { plugin: string; model: ModelName; state: Record<string, unknown>; questions: Record<string, unknown> }; result: Record<string, unknown>; part: never };
  addMcpServer: { args: { server: McpServerEntry }; result: void; part: never };
  removeMcpServer: { args: { name: string }; result: void; part: never };
  mcpServers: { args: Record<never, never>; result: string[]; part: never };
  spawn: { args: { id: string; plugin: string; name: string; parent: string | null; fork: boolean; history: Message[]; cwd: string; model: ModelName | null; thinking: ThinkingLevel | null; system: string; tools: string[] | null; hooks: string[]; without: Inherited[] }; result: StartedChild; part: never };
  promptChild: { args: { id: string; text: string; images: ImageContent[]; maxTurns: number | null; maxCost: number | null }; result: Outcome; part: never };
  steerChild: { args: { id: string; text: string; deliverAs: Delivery }; result: boolean; part: never };
  abortChild: { args: { id: string }; result: void; part: never };
  watchChild: { args: { id: string; omit: Record<string, string[]> }; result: void; part: Record<string, unknown> };
  followReplies: { args: Record<never, never>; result: void; part: ReplyPiece };
  cutReply: { args: { child: string | null; reply: number; keep: number; note: string }; result: boolean; part: never };
  closeChild: { args: { id: string }; result: boolean; part: never };
  gatedCall: { args: { child: string | null; tool: string; input: Record<string, unknown>; cwd: string; mark: string | null }; result: GatedResult; part: never };
  permitShell: { args: { id: string; child: string | null; cwd: string; command: string }; result: Permitted; part: never };
  shellResult: { args: { id: string; child: string | null; cwd: string; command: string; output: string; ok: boolean; milliseconds: number | null }; result: string; part: never };
  runningShells: { args: Record<never, never>; result: RunningShell[]; part: never };
  releaseShell: { args: { id: string; socket: string; note: string }; result: boolean; part: never };
  notify: { args: { text: string; level: Level }; result: void; part: never };
  fail: { args: { text: string }; result: void; part: never };
  status: { args: { key: string; text: string | null }; result: void; part: never };
  confirm: { args: { title: string; message: string; timeout?: number | null }; result: boolean | null | undefined; part: never };
  select: { args: { title: string; options: string[]; timeout?: number | null }; result: string | null | undefined; part: never };
  input: { args: { title: string; placeholder: string; timeout?: number | null }; result: string | null | undefined; part: never };
  edit: { args: { title: string; text: string }; result: string | null | undefined; part: never };
  form: { args: { questions: FormQuestion[] }; result: FormAnswer[] | null | undefined; part: never };
  editorText: { args: Record<never, never>; result: string; part: never };
  setEditorText: { args: { text: string }; result: void; part: never };
  paste: { args: { text: string }; result: void; part: never };
  pressInEditor: { args: { sequences: string[] }; result: void; part: never };
  editorKeys: { args: { key: string; rules: KeyRules }; result: void; part: KeyReport };
  changeEditorKeys: { args: { key: string; rules: KeyRules }; result: void; part: never };
  completeWords: { args: { key: string; plugin: string; trigger: string }; result: void; part: never };
  runInTerminal: { args: { program: string; args: string[]; cwd: string; env: Record<string, string> }; result: number; part: never };
  copy: { args: { text: string }; result: void; part: never };
  waitForKey: { args: Record<never, never>; result: void; part: never };
  waitUntilAway: { args: { milliseconds: number }; result: void; part: never };
  writeEscape: { args: { sequence: string }; result: void; part: never };
  styledStatus: { args: { key: string; spans: Span[] }; result: void; part: never };
  setLooks: { args: { plugin: string; looks: Looks }; result: void; part: never };
  themes: { args: Record<never, never>; result: string[]; part: never };
  theme: { args: { name: string | null }; result: ThemeFacts | null | undefined; part: never };
  setTheme: { args: { name: string | null; save: boolean }; result: void; part: never };
  toolsExpanded: { args: Record<never, never>; result: boolean; part: never };
  setToolsExpanded: { args: { expanded: boolean }; result: void; part: never };
  transformMarkdown: { args: { key: string; plugin: string; kinds: ("user" | "assistant" | "assistant-thinking" | "custom" | "summary" | "changelog")[] }; result: void; part: never };
  widget: { args: { key: string; plugin: string; below: boolean; drawings?: Drawing[]; lines?: string[] }; result: void; part: never };
  footer: { args: { key: string; plugin: string }; result: void; part: FooterFacts };
  drawFooter: { args: { key: string; drawing: Drawing }; result: void; part: never };
  askInPanel: { args: { key: string; plugin: string } & PanelSettings; result: PanelAction | null | undefined; part: never };
  openPane: { args: { key: string; plugin: string; options: PaneOptions } & PanelSettings; result: void; part: PanelAction | PaneReport };
  arrangeOverlay: { args: { key: string; how: "hide" | "show" | "focus" | "unfocus" }; result: void; part: never };
  changePane: { args: { key: string; text: string | null } & PanelSettings; result: void; part: never };
}

/** What the bridge may ask of Python. */
export interface Requests {
  load: { args: { agentDir: string; fatal: Record<string, string>; project?: string | null; wire?: string }; result: Manifest; part: never };
  open: { args: { facts: Facts; project?: string | null }; result: void; part: never };
  close: { args: Record<never, never>; result: void; part: never };
  shell: { args: { mark: string; pid: number }; result: void; part: never };
  hook: { args: { plugin: string; name: string; event: Record<string, unknown>; child?: string | null }; result: HookReply; part: never };
  tool: { args: { plugin: string; name: string; input: Record<string, unknown>; toolCallId: string; batch: string; key: string; wraps: boolean; child?: string | null }; result: ToolReply; part: never };
  operate: { args: { plugin: string; key: string; method: OperationName; path: string; text?: string; limit?: number }; result: Operated; part: never };
  command: { args: { plugin: string; name: string; args: string; typed: string; images: ImageContent[] }; result: void; part: never };
  complete: { args: { plugin: string; name: string; typed: string }; result: CompletionItem[]; part: never };
  shortcut: { args: { plugin: string; name: string }; result: void; part: never };
  hear: { args: { plugin: string; name: string; data: unknown }; result: void; part: never };
  reply: { args: { plugin: string; name: string; stream: string; request: Record<string, unknown> }; result: void; part: never };
  login: { args: { plugin: string; name: string; dialog: string }; result: StoredLogin; part: never };
  refreshLogin: { args: { plugin: string; name: string; stored: StoredLogin }; result: StoredLogin; part: never };
  route: { args: { plugin: string; name: string; request: Record<string, unknown> }; result: RouteReply; part: never };
  rows: { args: { plugin: string; name: string; rows: RowRequest[] }; result: (DrawnRow | FailedRow)[]; part: never };
  suggest: { args: { plugin: string; name: string; typed: string }; result: CompletionItem[]; part: never };
  transform: { args: { plugin: string; name: string; texts: string[] }; result: (string | null)[]; part: never };
  redraw: { args: { plugin: string; name: string; width: number }; result: Drawing; part: never };
}

export interface Arrival {
  prompt: (TextContent | ImageContent)[] | null;
  message: PluginMessage | null;
  name: string | null;
  draft: string | null;
  command: string | null;
  trusted: boolean | null;
}

export interface CalledTool {
  content?: (TextContent | ImageContent)[];
  structuredContent?: unknown;
  details?: unknown;
  isError?: boolean;
  terminate?: boolean;
}

export interface CommandEntry {
  name: string;
  description: string;
  completes: boolean;
}

export interface CommandInfo {
  name: string;
  description?: string;
  source: "extension" | "prompt" | "skill";
  path: string;
}

export interface CompletionItem {
  value: string;
  label: string;
  description: string;
}

export interface ContextEntry {
  id: string;
  message: Message;
  imageSizes?: number[];
  outputFile?: string | null;
  inherited?: boolean;
  restored?: boolean;
}

export interface ContextUpdate {
  position?: string | null;
  whole: boolean;
  added: ContextEntry[];
  edited: ContextEntry[];
  limits: RequestLimits;
}

export interface ContextUsage {
  tokens?: number | null;
  contextWindow: number;
}

export type Delivery = "followUp" | "steer";

export interface Drawing {
  blocks: (MarkdownBlock | TextBlock | LinesBlock | PixelsBlock | StripBlock)[];
  width?: number;
}

export interface DrawnRow {
  label: string | null;
  subject: string;
  summary: string;
  status: Status | null;
  ms: number | null;
  preview: number;
  body: Drawing | null;
  more: boolean;
}

export interface Entry {
  id: string;
  message: Message;
}

export type Exposure = "direct" | "model-only" | "codemode" | "deferred" | "hidden";

export interface Facts {
  id: string;
  file?: string | null;
  cwd: string;
  mode: Mode;
  flags: Record<string, boolean | string>;
}

export interface FailedRow {
  failure: string;
}

export interface FlagEntry {
  name: string;
  description: string;
  type: "boolean" | "string";
  command: string | null;
}

export interface FooterFacts {
  name?: string | null;
  branch?: string | null;
  model?: Model | null;
  routedModel?: Model | null;
  subscription?: boolean;
  thinking?: ThinkingLevel;
  statuses?: Record<string, string>;
  totals?: Totals;
}

export interface FormAnswer {
  chosen: number[];
  text: string;
}

export interface FormOption {
  label: string;
  description: string;
}

export interface FormQuestion {
  tab: string;
  text: string;
  options: FormOption[];
  multiple: boolean;
}

export interface GatedResult {
  refusal?: string;
  ok?: boolean;
  output?: string;
}

export interface HookEntry {
  key: string;
  event: string;
  awaited: boolean;
  enabled: boolean;
  timeout: number | null;
  omit: string[];
  tools: string[] | null;
  exceptTools: string[];
  contains: string[] | null;
  matches: string | null;
  hasImage: boolean;
  minSize: number;
  restores: boolean;
  hasUi: boolean;
  textOnlyModel: boolean;
  ifExists: string[] | null;
}

export interface HookReply {
  answer?: unknown;
  edit?: [string, Record<string, unknown>];
  lent?: string;
}

export interface ImageRef {
  type: "imageRef";
  id: string;
}

export type Inherited = "skills" | "project-instructions" | "user-instructions";

export interface KeyReport {
  name: string;
  text: string;
  data: string;
  action: "press" | "repeat" | "release";
  draft?: string;
}

export interface KeyRules {
  take: string[];
  remap: Record<string, string[]>;
  watch: boolean;
}

export interface LastReply {
  usage: Usage;
  durationMs?: number | null;
}

export type Level = "info" | "warning" | "error";

export type Lifetime = "session" | "process";

export interface LinesBlock {
  lines: Span[][];
}

export interface Loadout {
  reaches?: "all" | string[];
  hides?: string[];
  redirects?: Record<string, string>;
}

export interface LoginNotice {
  message?: string;
  url?: string;
  code?: string;
}

export interface LoginQuestion {
  message: string;
  secret: boolean;
  options: string[];
}

export interface Looks {
  title?: string | null;
  header?: Drawing | null;
  workingMessage?: Span[] | null;
  workingVisible?: boolean | null;
  spinner?: Spinner | null;
  thinkingLabel?: string | null;
}

export interface Manifest {
  wire?: string;
  plugins: PluginEntry[];
  problems: string[];
  files: string[];
  sections: [string, string][];
  variables: string[];
}

export interface MarkdownBlock {
  markdown: string;
}

export interface McpServerEntry {
  name: string;
  config: Record<string, unknown>;
}

export type Mode = "tui" | "rpc" | "json" | "print";

export interface Model {
  provider: string;
  id: string;
  name?: string;
  reasoning?: boolean;
  input?: string[];
  cost?: Prices;
  contextWindow?: number;
  api?: string;
}

export interface ModelEntry {
  id: string;
  name: string;
  api: string | null;
  baseUrl: string;
  reasoning: boolean;
  input: ("text" | "image")[];
  cost: ModelPrices;
  contextWindow: number;
  maxTokens: number;
}

export interface ModelName {
  provider: string;
  id: string;
}

export interface ModelPrices {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Namespace {
  name: string;
  description?: string | null;
  instructions?: string | null;
  aliases?: string[] | null;
}

export interface Operated {
  value?: unknown;
  missing?: boolean;
}

export type OperationName = "run" | "read" | "write" | "is_folder" | "names" | "glob";

export interface Outcome {
  status: "completed" | "length" | "aborted" | "error";
  text: string;
  error?: string | null;
  limit?: "turns" | "cost" | null;
  cost: number;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

export interface PaneOptions {
  live?: boolean;
  raw?: boolean;
  releases?: boolean;
  close?: string;
  overlay?: Placement;
}

export interface PaneReport {
  raw?: KeyReport;
  typed?: string;
  highlighted?: [number, number];
  size?: [number, number];
}

export interface PanelAction {
  key?: string;
  text?: string;
  index?: number;
  list?: number;
}

export interface PanelChoice {
  value: string;
  label: string;
  description: string;
}

export interface PanelSettings {
  title?: string;
  body?: Drawing | null;
  footer?: string;
  prompt?: string | null;
  secret?: boolean;
  review?: boolean;
  search?: boolean;
  choices?: PanelChoice[];
  list?: number;
  selected?: number;
  keys?: Record<string, string>;
  height?: number;
  scroll?: "top" | "end";
}

export interface Permitted {
  refusal?: string;
  command?: string;
  argv?: string[];
  env?: Record<string, string>;
}

export interface PixelsBlock {
  pixels: string;
  columns: number;
}

export interface Placement {
  anchor: "center" | "top-left" | "top-center" | "top-right" | "left-center" | "right-center" | "bottom-left" | "bottom-center" | "bottom-right" | [number, number];
  width: number;
  minWidth: number;
  needsColumns: number;
  offset: [number, number];
  focus: boolean;
}

export interface PluginEntry {
  name: string;
  failure?: string;
  onDemand?: boolean;
  commands: CommandEntry[];
  tools: ToolEntry[];
  wrappers?: WrapperEntry[];
  redraws?: string;
  shortcuts: ShortcutEntry[];
  flags: FlagEntry[];
  hooks: HookEntry[];
  secrets?: SecretPlaces[];
  listens?: string[];
  providers?: ProviderEntry[];
  routers?: RouterEntry[];
  mcpServers?: McpServerEntry[];
}

export interface PluginMessage {
  customType: string;
  content: (TextContent | ImageContent)[];
  display: boolean;
  details?: unknown;
}

export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface ProgramResult {
  code: number;
  stdout: string;
  stderr: string;
}

export interface Prompt {
  id: string;
  text: string;
  time: number;
}

export interface ProviderEntry {
  id: string;
  name: string;
  keyVariable: string | null;
  hasLogin: boolean;
  models: ModelEntry[];
}

export interface ReplyPiece {
  child: string | null;
  reply: number;
  kind: "text" | "thinking";
  text: string;
}

export interface RequestLimits {
  model?: Model | null;
  compactsAt?: number | null;
  maxBytes?: number | null;
  maxImages?: number | null;
  cacheSeconds?: number | null;
  idleSeconds?: number | null;
}

export interface RouteReply {
  provider: string;
  id: string;
  thinking: ThinkingLevel;
  state?: unknown;
}

export interface RouterEntry {
  provider: string;
  id: string;
  name: string;
  thinkingLevels: ThinkingLevel[];
  contextWindow: number | null;
  full: boolean;
}

export interface RowRequest {
  name: string;
  isTool: boolean;
  data: unknown;
  width: number;
  expanded: boolean;
}

export interface RunningShell {
  id: string;
  pid: number;
  mark: string;
  written: string;
  command: string;
}

export interface SavedSession {
  file: string;
  id: string;
  cwd: string;
  name?: string | null;
  parent?: string | null;
  modified: number;
  messageCount: number;
  firstMessage: string;
}

export interface ScopedModel {
  model: Model;
  thinking?: ThinkingLevel | null;
}

export interface SecretPlaces {
  variables: string[];
  files: ([string, string | null])[];
  keys: string[];
}

export interface ShortcutEntry {
  key: string;
  description: string;
}

export type Span = [string, TextStyle];

export interface Spinner {
  frames: Span[][];
  milliseconds: number;
}

export interface StartedChild {
  tools: string[];
  model: string;
}

export type Status = "pending" | "success" | "error" | "cancelled";

export interface StoredLogin {
  access: string;
  refresh: string;
  expires: number;
  data: Record<string, unknown>;
}

export interface StripBlock {
  segments: StripSegment[];
  separator: Span[];
}

export interface StripSegment {
  spans: Span[];
  priority: number;
  overflows: boolean;
}

export interface TextBlock {
  spans: Span[];
  wrap: boolean;
}

export interface TextStyle {
  fg?: string | number;
  bg?: string | number;
  bold?: boolean;
  dim?: boolean;
  italic?: boolean;
  underline?: boolean;
  strikethrough?: boolean;
  inverse?: boolean;
}

export interface ThemeFacts {
  name: string;
  dark: boolean;
  colours: Record<string, string>;
}

export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export interface ToolConditions {
  hasUi?: boolean;
  needsBuiltin?: string[];
  needsFlag?: string;
}

export interface ToolEntry {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
  options: Record<string, unknown>;
  conditions: ToolConditions;
  raw: boolean;
  hasView: boolean;
  interruptible: boolean;
  loadout?: Loadout;
}

export interface ToolInfo {
  name: string;
  description: string;
  active: boolean;
  readOnly: boolean;
  contained: boolean;
  destructive?: boolean | null;
  idempotent?: boolean | null;
  openWorld?: boolean | null;
  exposure?: Exposure;
  namespace?: Namespace | null;
  guidelines?: string[];
  reachesTools?: boolean;
  builtin?: boolean;
  source?: string;
  parameters?: Record<string, unknown> | null;
  returns?: Record<string, unknown> | null;
}

export interface ToolReply {
  content: (TextContent | ImageContent)[];
  details: unknown;
  isError: boolean;
  terminate: boolean;
  structuredContent?: unknown;
  usage?: Usage;
}

export interface Totals {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  cost?: number;
  contextTokens?: number | null;
  contextWindow?: number;
  lastReply?: LastReply | null;
}

export interface TreeEntry {
  id: string;
  parentId?: string | null;
  type: string;
  time: number;
  label?: string | null;
  customType?: string | null;
  role?: string | null;
  text?: string;
  message?: Message | null;
  data?: unknown;
}

export interface WrapperEntry {
  plugin: string;
  name: string;
  conditions: ToolConditions;
  interruptible: boolean;
}
