// Following an agent's reply in batches, and ending the reply without ending the run, which Pi cannot do.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentFor, agentFor } from "./internals.ts";

/** Each batch is a message to Python. Small ones come first, so that a short reply is seen too. */
const FIRST_BATCHES = 200;
const LATER_BATCHES = 1_000;
const LATER = 4_000;

interface Piece {
  reply: number;
  kind: "text" | "thinking";
  text: string;
}

type Follower = (piece: Piece & { child: string | null }) => void;

export class Following {
  /** By child, with null for the leader. A `Reply` is there only while some plugin follows. */
  private readonly agents = new Map<string | null, { agent: () => AgentFor<"cutting">; reply?: Reply }>();
  private readonly followers = new Set<Follower>();

  constructor(ctx: ExtensionContext) {
    this.agents.set(null, { agent: () => agentFor(ctx, "cutting") });
  }

  addChild(id: string, agent: AgentFor<"cutting">, closing: AbortSignal): void {
    this.agents.set(id, { agent: () => agent });
    closing.addEventListener("abort", () => this.agents.delete(id));
    this.update();
  }

  async follow(follower: Follower, cancelled: AbortSignal): Promise<void> {
    this.followers.add(follower);
    try {
      this.update();
      await new Promise((resolve) => cancelled.addEventListener("abort", resolve));
    } finally {
      this.followers.delete(follower);
      this.update();
    }
  }

  cut(child: string | null, ...how: Parameters<Reply["cut"]>): boolean {
    return this.agents.get(child)?.reply?.cut(...how) ?? false;
  }

  private update(): void {
    for (const [child, it] of this.agents) {
      if (this.followers.size) {
        it.reply ??= new Reply(it.agent(), (piece) => {
          for (const follower of this.followers) follower({ ...piece, child });
        });
      } else {
        it.reply?.close();
        it.reply = undefined;
      }
    }
  }
}

class Reply {
  private number = 0;
  private request?: { stop: AbortController; cut?: { keep: number; note: string } };
  private readonly undo: (() => void)[];

  constructor(session: AgentFor<"cutting">, emit: (piece: Piece) => void) {
    const { agent } = session;
    const send = agent.streamFunction;
    let [pending, kind, seen] = ["", "text" as Piece["kind"], 0];
    const flush = () => {
      if (pending) emit({ reply: this.number, kind, text: pending.toWellFormed() });
      seen += pending.length;
      pending = "";
    };
    const cuttable: typeof send = async (model, context, options) => {
      // Summaries and a plugin's own questions come through here too.
      if (!options?.signal || options.signal !== agent.signal) return send(model, context, options);
      const request: Reply["request"] = { stop: new AbortController() };
      const { signal } = options;
      [this.request, pending, seen] = [request, "", 0];
      this.number++;
      const stream = await send(model, context, { ...options, signal: AbortSignal.any([signal, request.stop.signal]) });
      const result = stream.result.bind(stream);
      stream.result = async () => {
        const message = await result();
        if (this.request === request) this.request = undefined;
        return request.cut && !signal.aborted ? shortened(message, request.cut) : message;
      };
      return stream;
    };
    agent.streamFunction = cuttable;
    const stopListening = session.subscribe((event) => {
      const update = event.type === "message_update" ? event.assistantMessageEvent : undefined;
      if (update?.type !== "text_delta" && update?.type !== "thinking_delta") return;
      const now = update.type === "text_delta" ? "text" : "thinking";
      if (now !== kind) flush();
      kind = now;
      pending += update.delta;
      if (pending.length >= (seen < LATER ? FIRST_BATCHES : LATER_BATCHES)) flush();
    });
    this.undo = [
      stopListening,
      () => agent.streamFunction === cuttable && Object.assign(agent, { streamFunction: send }),
    ];
  }

  /** False if that reply has ended. */
  cut(number: number, keep: number, note: string): boolean {
    if (number !== this.number || !this.request) return false;
    this.request.cut = { keep, note };
    this.request.stop.abort();
    return true;
  }

  close(): void {
    for (const undo of this.undo) undo();
  }
}

/** Only text stays: unfinished thinking has no signature, and an unfinished call must not run. */
function shortened(message: AssistantMessage, { keep, note }: { keep: number; note: string }): AssistantMessage {
  const said = message.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const text = `${said.slice(0, keep).toWellFormed()}\n\n${note}`.trim();
  const { errorMessage: _, responseId: __, ...rest } = message;
  return { ...rest, content: [{ type: "text", text }], stopReason: "stop" };
}
