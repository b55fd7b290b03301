// A tool's arguments as models really send them. This runs in the bridge because Pi validates a call, and
// shows it to the gates, before Python hears of it.
import { type Tool, validateToolArguments } from "@earendil-works/pi-ai";

export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
  exclusiveMaximum?: number;
}
type Members = Record<string, unknown>;

/** What the kit puts first in an enum that defaults to None. */
const UNSET = "(unset)";
const SIMILAR = 0.5;

/** The arguments as they were meant. Throws one line that names each fault. */
export function prepareArguments(name: string, parameters: Schema, given: unknown): object {
  const faults: string[] = [];
  const meant = interpret(given, { ...parameters, additionalProperties: false }, "", faults);
  if (!faults.length) {
    try {
      return validateToolArguments({ name, parameters } as Tool, {
        type: "toolCall",
        id: "",
        name,
        arguments: meant as never,
      });
    } catch (error) {
      // Pi's text begins with a line that says nothing, and ends with a copy of the arguments.
      const [reasons] = (error as Error).message.split("\n\nReceived arguments");
      faults.push(`${reasons.split("\n  - ").slice(1).join("; ").replaceAll("root: ", "") || reasons}.`);
    }
  }
  throw new Error(`Invalid arguments: ${faults.join(" ")}`);
}

/** Like `prepareArguments`, for display: what cannot be interpreted stays as it is. */
export const meantArguments = (parameters: Schema, given: unknown) => interpret(given, parameters, "", []);

function interpret(given: unknown, schema: Schema, path: string, faults: string[]): unknown {
  const options = schema.anyOf ?? schema.oneOf ?? [schema];
  const kinds = options.map((it) => it.type);
  let value = given;
  if (typeof given === "string" && !kinds.includes("string") && (kinds.includes("array") || kinds.includes("object"))) {
    try {
      const parsed = JSON.parse(given);
      if (typeof parsed === "object") value = parsed;
    } catch {
      // Pi would make a list of one out of it, which suits "[WIP] tidy up" but not a broken list.
      if (/^\s*(\[\s*["'{]|\{\s*["'])/.test(given))
        faults.push(`${path} is text that is not valid JSON. Send an ${kinds[0]}.`);
    }
  }
  const suited = options.filter((it) => it.type === (Array.isArray(value) ? "array" : "object"));
  if (suited.length !== 1) return value;
  if (Array.isArray(value))
    return value.map((item, index) => interpret(item, suited[0].items ?? {}, `${path}.${index}`, faults));
  return isObject(value) ? interpretMembers(value, suited[0], path && `${path}.`, faults) : value;
}

function interpretMembers(given: Members, schema: Schema, prefix: string, faults: string[]): Members {
  const { properties = {}, required = [], additionalProperties: others } = schema;
  const names = Object.keys(properties);
  const meant = new Map<string, unknown>();
  const unknown: string[] = [];
  for (const [written, raw] of Object.entries(given)) {
    const respelled = others === false && names.find((it) => letters(it) === letters(written) && isEmpty(given[it]));
    const name = names.includes(written) ? written : respelled;
    if (name) {
      const value = interpret(raw, properties[name], prefix + name, faults);
      if (required.includes(name) ? !(isEmpty(value) && meant.has(name)) : !isFiller(value, properties[name]))
        meant.set(name, value);
    } else if (others === false) {
      if (!isEmpty(raw)) unknown.push(written);
    } else meant.set(written, isObject(others) ? interpret(raw, others, prefix + written, faults) : raw);
  }
  for (const written of unknown) {
    const near = nearest(
      written,
      schema,
      names.filter((it) => isEmpty(meant.get(it))),
    );
    faults.push(`There is no parameter ${prefix}${written}.${near ? ` Did you mean ${prefix}${near}?` : ""}`);
  }
  if (unknown.length)
    faults.push(`The parameters${prefix && ` of ${prefix.slice(0, -1)}`} are: ${names.join(", ") || "none"}.`);
  return Object.fromEntries(meant);
}

/** Whether an optional parameter's value only stands in for leaving it out. */
function isFiller(value: unknown, schema: Schema): boolean {
  const options = schema.anyOf ?? schema.oneOf ?? [schema];
  if (value === UNSET) return schema.enum?.[0] === UNSET;
  if (value === false) return !options.some((it) => !it.type || it.type === "boolean");
  if (value === 0 || value === "0") return options.every(forbidsZero);
  if (value === null) return !options.some((it) => it.type === "null");
  const kind = Array.isArray(value) ? "array" : typeof value;
  if (isEmpty(value))
    return isEmpty(schema.default) || !options.some((it) => it.type === kind && (it.enum?.includes(value) ?? true));
  // An object that must have a name, say, and has an empty one.
  const lacking = isObject(value) && schema.required?.some((name) => isEmpty(value[name]));
  return !!lacking && Object.values(value).every((it) => !it || isEmpty(it));
}

function forbidsZero(schema: Schema): boolean {
  if (schema.type !== "integer" && schema.type !== "number") return false;
  const { minimum = 0, exclusiveMinimum = -1, maximum = 0, exclusiveMaximum = 1 } = schema;
  return (
    minimum > 0 || exclusiveMinimum >= 0 || maximum < 0 || exclusiveMaximum <= 0 || schema.enum?.includes(0) === false
  );
}

/** By its spelling, else the one that is still required, else by what the descriptions say. */
function nearest(written: string, { properties = {}, required = [] }: Schema, free: string[]): string | undefined {
  const [closest] = free.toSorted((a, b) => similarity(b, written) - similarity(a, written));
  if (closest && similarity(closest, written) >= SIMILAR) return closest;
  const missing = free.filter((name) => required.includes(name));
  if (missing.length === 1) return missing[0];
  return free.find((name) => properties[name].description?.toLowerCase().split(/\W+/).includes(letters(written)));
}

/** The share of pairs of neighbouring letters that two names have in common. */
function similarity(...names: [string, string]): number {
  const [a, b] = names.map((name) => [...` ${letters(name)}`].map((letter, at) => letter + (letters(name)[at] ?? " ")));
  return (2 * a.filter((pair) => b.includes(pair)).length) / (a.length + b.length);
}

const letters = (name: string) => name.toLowerCase().replace(/[_\- ]/g, "");

const isObject = (value: unknown): value is Members =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const isEmpty = (value: unknown): boolean =>
  typeof value === "object" && value ? Object.values(value).every(isEmpty) : (value ?? "") === "";

/**
 * On the Codex API Pi sends `strict: null`, and the backend then requires every optional parameter. Pi's
 * `constrainedSampling` would prevent that too, but it refuses maps, and Anthropic allows only 16 optional
 * parameters among all strict tools.
 */
export function keepParametersOptional(payload: unknown, ours: { has(tool: string): boolean }): void {
  type Holder = { tools?: { name: string; strict?: boolean | null }[] };
  const { input } = (payload ?? {}) as { input?: unknown };
  if (!Array.isArray(input)) return;
  for (const holder of [payload, ...input] as Holder[]) {
    for (const tool of holder?.tools ?? []) if (tool.strict === null && ours.has(tool.name)) tool.strict = false;
  }
}
