// The three places that all text passes on its way to a model, a session file or a listener. Pi's extension
// API has no hook for `!` commands, partial results, or the requests of a compaction.
import * as sdk from "@earendil-works/pi-coding-agent";

/** Gives `value`, or a copy without secrets. With `unfinished`, a text may also end in the middle of one. */
export type Mask = <T extends object>(value: T, unfinished?: boolean) => T;

interface AgentEvent {
  type: string;
  message?: { role: string };
  partialResult?: object;
  result?: object;
}

/** Lets `change` see, and replace, the arguments of each call of a method. */
function before<Args extends unknown[]>(
  target: object | undefined,
  method: string,
  change: (...args: Args) => Args,
): void {
  const methods = target as Record<string, (...args: Args) => unknown> | undefined;
  const original = methods?.[method];
  // The notice at the start names what this Pi lacks.
  if (!original) return;
  methods[method] = function (...args) {
    return original.apply(this, change(...args));
  };
}

/** For every session of this process, children included, and for as long as it runs. */
export function maskEverywhere(mask: Mask): void {
  // Pi knows entries and messages by their identity, so they change in place.
  const overwrite = (holder: object) => Object.assign(holder, mask(holder));
  const maskEvent = (event: AgentEvent): [AgentEvent] => {
    if (event.partialResult) event.partialResult = mask(event.partialResult, true);
    if (event.type === "tool_execution_end" && event.result) event.result = mask(event.result);
    // The calls in a reply have yet to run, with the arguments that the model gave.
    if (event.message?.role && event.message.role !== "assistant") overwrite(event.message);
    return [event];
  };
  type Request = [model: unknown, context: { messages: object[] }, options: unknown];
  before<Request>(sdk.ModelRuntime?.prototype, "streamSimple", (model, { messages, ...rest }, options) => [
    model,
    { ...mask(rest), messages: messages.map((it) => mask(it)) },
    options,
  ]);
  before(sdk.SessionManager.prototype, "_appendEntry", (entry: object): [object] => [overwrite(entry)]);
  before(sdk.AgentSession.prototype, "_emit", maskEvent);
  before(sdk.AgentSession.prototype, "_emitExtensionEvent", maskEvent);
}
