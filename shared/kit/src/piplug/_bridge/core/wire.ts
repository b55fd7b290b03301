// The types by which both directions of the wire are checked against the generated protocol.
import type { Operations, Requests } from "../protocol.gen.ts";

/** Something that Python asks of the bridge. */
export type Operation = keyof Operations;
export type Args<K extends Operation> = Operations[K]["args"];
export type Part<K extends Operation> = Operations[K]["part"];
type Result<K extends Operation> = Operations[K]["result"];

/** Sends a part of an answer ahead of its end. */
export type Emit<K extends Operation> = (part: Part<K>) => void;
export type Handler<K extends Operation> = (
  args: Args<K>,
  cancelled: AbortSignal,
  emit: Emit<K>,
) => Result<K> | Promise<Result<K>>;
/** `importing` and `secret` are about the process, and belong to no session. */
export type SessionOperation = Exclude<Operation, "importing" | "secret">;
export type Handlers = { [K in SessionOperation]: Handler<K> };
export type Serve = <K extends SessionOperation>(op: K, ...rest: Parameters<Handler<K>>) => ReturnType<Handler<K>>;

/** Something that the bridge asks of Python. */
export type Request = keyof Requests;
export type RequestArgs<K extends Request> = Requests[K]["args"];
export type Answer<K extends Request> = Requests[K]["result"];
/** The requests that one plugin answers. */
export type PluginRequest = { [K in Request]: RequestArgs<K> extends { plugin: string } ? K : never }[Request];

/** One line from the host. */
export type Incoming =
  | { cancel: number }
  | { re: number; error: string }
  | { re: number; result?: unknown }
  | { id?: number; op: "importing"; args: Args<"importing"> }
  | { id?: number; op: "secret"; args: Args<"secret"> }
  | { id?: number; op: SessionOperation; session: number; args: Args<SessionOperation> };
