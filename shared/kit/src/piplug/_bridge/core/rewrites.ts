// Rewriting the context one message at a time. Python decides once, and the bridge repeats the decision.
import { createHash } from "node:crypto";
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { ImageRef, Images } from "./images.ts";

type Message = Record<string, any>;
type Part = TextContent | ImageContent | ImageRef;
export type Decide = (messages: object[]) => Promise<Record<string, Part[]> | undefined>;

const MAX_PROMPT = 4_000;
const ROLES = ["user", "toolResult", "custom"];

const partsOf = ({ content }: Message): Part[] => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

export const textOf = (message: Message) => partsOf(message).flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

export class Rewrites {
  /** Null leaves a message as it is. */
  private readonly decided = new Map<string, Part[] | null>();

  constructor(private readonly images: Images) {}

  /** Edits the messages in place: given new ones, Pi folds its system messages and the prefix changes. */
  async apply(messages: Message[], wanted: (message: Message) => boolean, decide: Decide): Promise<void> {
    const lastReply = messages.findLastIndex((it) => it.role === "assistant" && !["error", "aborted"].includes(it.stopReason));
    let prompt: Message = {};
    const found = messages.flatMap((message, index) => {
      if (message.role === "user") prompt = message;
      if (!ROLES.includes(message.role) || !wanted(message)) return [];
      const { role, timestamp, toolCallId } = message;
      const content = partsOf(message).map((part) => (part.type === "image" ? this.images.refer(part) : part));
      const key = createHash("sha256").update(JSON.stringify([role, timestamp, toolCallId, content])).digest("hex").slice(0, 24);
      return [{ message, prompt, key, content, answered: index < lastReply }];
    });
    const fresh = found.filter(({ key }) => !this.decided.has(key));
    if (fresh.length) {
      const offered = fresh.map(({ message, prompt, ...rest }) => ({ ...rest, role: message.role, prompt: textOf(prompt).slice(0, MAX_PROMPT) }));
      const answers = await this.images.lend(messages, () => decide(offered));
      if (answers) for (const { key } of fresh) if (!this.decided.has(key)) this.decided.set(key, answers[key] ?? null);
    }
    for (const { message, key, content } of found) {
      const own = partsOf(message);
      const restore = (ref: ImageRef) => own[content.findIndex((it) => it.type === "imageRef" && it.id === ref.id)] ?? this.images.find(ref.id);
      const parts = this.decided.get(key);
      if (parts) message.content = parts.map((part) => (part.type === "imageRef" ? restore(part) : { ...part }));
    }
  }
}
