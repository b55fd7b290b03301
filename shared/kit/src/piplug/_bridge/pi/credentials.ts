// Three of Pi's events hold credentials of the user's or of other extensions. Python gets them without.
import type { Api, Model } from "@earendil-works/pi-ai";

type Event = Record<string, unknown>;
type Headers = Record<string, unknown>;

const HIDDEN = "<hidden by piplug>";
const CREDENTIAL = /auth|key|token|secret|cookie|credential|password|signature/i;

const change = (headers: Headers, to: (name: string, value: unknown) => unknown): Headers =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, to(name, value)]));

export function hide(event: Event, describe: (model: Model<Api>) => object): Event {
  if (event.type === "model_select") {
    const { model, previousModel } = event as { model: Model<Api>; previousModel?: Model<Api> };
    return { ...event, model: describe(model), previousModel: previousModel && describe(previousModel) };
  }
  if (Array.isArray(event.servers)) return { ...event, servers: event.servers.map(({ config: _, ...rest }) => rest) };
  const headers = change(event.headers as Headers, (name, value) => (value && CREDENTIAL.test(name) ? HIDDEN : value));
  return { ...event, headers };
}

/** A hook's edit of the headers, with the values that it left alone put back. */
export const reveal = (edited: Headers, original: Headers) =>
  change(edited, (name, value) => (value === HIDDEN ? (original[name] ?? null) : value));
