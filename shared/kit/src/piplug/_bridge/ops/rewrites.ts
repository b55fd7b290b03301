// Rewriting the context one message at a time. Python decides once, and the bridge repeats the decision.
import { createHash } from "node:crypto";
import { contentText, type ImageContent, type TextContent } from "@earendil-works/pi-ai";
import { contains, hasImage, type Rewrite } from "../core/hooks.ts";
import type { ImageRef } from "../protocol.gen.ts";
import type { Images } from "./images.ts";

type Part = TextContent | ImageContent | ImageRef;
type Decide = Parameters<Rewrite>[2];
interface Message {
  role: string;
  content?: string | (TextContent | ImageContent)[];
  timestamp?: number;
  toolCallId?: string;
  stopReason?: string;
}

const MAX_PROMPT = 4_000;
const ROLES = ["user", "toolResult", "custom"];

const partsOf = ({ content = [] }: Message) =>
  typeof content === "string" ? [{ type: "text" as const, text: content }] : content;

const textOf = (message?: Message) => contentText(message?.content ?? []);

export class Rewrites {
  private readonly byHook = new Map<string, Decisions>();

  constructor(private readonly images: Images) {}

  /** A hook that is switched decides anew. */
  reset(key: string): void {
    this.byHook.delete(key);
  }

  readonly apply: Rewrite = (hook, event, decide) => {
    const decisions = this.byHook.get(hook.key) ?? new Decisions(this.images);
    this.byHook.set(hook.key, decisions);
    const wanted = (message: Message) =>
      (!hook.hasImage && !hook.contains) ||
      (hook.hasImage && hasImage(message)) ||
      (!!hook.contains && message.role === "user" && contains(textOf(message), hook.contains));
    const { messages, preparation } = event as { messages?: Message[]; preparation: Record<string, Message[]> };
    // A compaction is handed the session's own messages, where a request gets copies.
    const copied = (name: string) => {
      preparation[name] = preparation[name].map((it) => ({ ...it }));
      return preparation[name];
    };
    return decisions.apply(messages ?? ["messagesToSummarize", "turnPrefixMessages"].flatMap(copied), wanted, decide);
  };
}

class Decisions {
  /** Null leaves a message as it is. */
  private readonly decided = new Map<string, Part[] | null>();

  constructor(private readonly images: Images) {}

  /** Edits the messages in place: given new ones, Pi folds its system messages and the prefix changes. */
  async apply(messages: Message[], wanted: (message: Message) => boolean, decide: Decide): Promise<void> {
    const lastReply = messages.findLastIndex(
      (it) => it.role === "assistant" && it.stopReason !== "error" && it.stopReason !== "aborted",
    );
    let prompt: Message | undefined;
    const found = messages.flatMap((message, index) => {
      if (message.role === "user") prompt = message;
      if (!ROLES.includes(message.role) || !wanted(message)) return [];
      const { role, timestamp, toolCallId } = message;
      const content = partsOf(message).map((part) => (part.type === "image" ? this.images.refer(part) : part));
      const key = createHash("sha256")
        .update(JSON.stringify([role, timestamp, toolCallId, content]))
        .digest("hex")
        .slice(0, 24);
      return [{ message, prompt, key, content, answered: index < lastReply }];
    });
    const fresh = found.filter(({ key }) => !this.decided.has(key));
    if (fresh.length) {
      const offered = fresh.map(({ message, prompt, ...rest }) => ({
        ...rest,
        role: message.role,
        prompt: textOf(prompt).slice(0, MAX_PROMPT),
      }));
      const answers = (await this.images.lend(messages, () => decide(offered))) as Record<string, Part[]> | undefined;
      if (answers) for (const { key } of fresh) if (!this.decided.has(key)) this.decided.set(key, answers[key] ?? null);
    }
    for (const { message, key, content } of found) {
      const own = partsOf(message);
      const restore = (ref: ImageRef) =>
        own[content.findIndex((it) => it.type === "imageRef" && it.id === ref.id)] ?? this.images.find(ref.id);
      const parts = this.decided.get(key);
      if (parts) message.content = parts.map((part) => (part.type === "imageRef" ? restore(part) : { ...part }));
    }
  }
}
