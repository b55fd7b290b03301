// How the user signs in to a plugin's provider. Pi stores credentials by provider id alone, so ours are marked with
// the plugin's name, and Python gets no other: one under the same id may be another extension's.
import { randomUUID } from "node:crypto";
import type { ApiKeyAuth, AuthInteraction, OAuthAuth, OAuthCredential, ProviderAuth } from "@earendil-works/pi-ai";
import type { Connection } from "../core/connection.ts";
import type { Args } from "../core/wire.ts";
import { commandLine } from "../pi/internals.ts";
import type { ProviderEntry, StoredLogin } from "../protocol.gen.ts";

const OWNER = "PIPLUG_PLUGIN";
/** Pi's own APIs refuse a request that has no key at all. */
const NO_KEY = "none";
const REFRESH_TIMEOUT = 60_000;

const dialogs = new Map<string, AuthInteraction>();

export class Logins {
  /** The keys that are the plugin's own, each with its login's data. */
  private readonly own = new Map<string, StoredLogin["data"]>();

  constructor(
    private readonly plugin: string,
    private readonly entry: ProviderEntry,
    private readonly connect: () => Promise<Pick<Connection, "call">>,
  ) {}

  get auth(): ProviderAuth {
    const { keyVariable, hasLogin, name } = this.entry;
    // The user's models.json may add models, and their key, under the same id.
    const asGiven: ApiKeyAuth["resolve"] = async ({ credential }) => ({ auth: { apiKey: credential?.key || NO_KEY } });
    if (!keyVariable && !hasLogin) return { apiKey: { name, resolve: asGiven } };
    return { apiKey: keyVariable ? this.byKey(keyVariable) : undefined, oauth: hasLogin ? this.byLogin() : undefined };
  }

  /** What Python is told of the key that Pi chose for a request. */
  forPython(key = ""): { key?: string; loginData?: StoredLogin["data"] } {
    if (!this.entry.keyVariable && !this.entry.hasLogin) return {};
    if (!this.own.has(key) && key !== commandLine().apiKey) throw this.notOurs();
    return { key, loginData: this.own.get(key) };
  }

  private notOurs(): Error {
    return new Error(`The credential that Pi has for ${this.entry.id} was not given to ${this.plugin}. Run /login.`);
  }

  private byKey(variable: string): ApiKeyAuth {
    const name = `${this.entry.name} API key`;
    return {
      name,
      login: async (dialog) => {
        const key = await dialog.prompt({ type: "secret", message: `Enter ${name}` });
        return { type: "api_key", key: key.trim(), env: { [OWNER]: this.plugin } };
      },
      resolve: async ({ ctx, credential }) => {
        const apiKey = credential?.key || (await ctx.env(variable));
        if (!apiKey) return undefined;
        if (!credential?.key || credential.env?.[OWNER] === this.plugin) this.own.set(apiKey, {});
        return { auth: { apiKey }, source: credential?.key ? "stored credential" : variable };
      },
    };
  }

  private byLogin(): OAuthAuth {
    const target = { plugin: this.plugin, name: this.entry.id };
    const marked = (login: StoredLogin): OAuthCredential => ({ ...login, type: "oauth", [OWNER]: this.plugin });
    return {
      name: this.entry.name,
      login: async (dialog) => {
        const id = randomUUID();
        dialogs.set(id, dialog);
        try {
          return marked(
            await (await this.connect()).call("login", { ...target, dialog: id }, { signal: dialog.signal }),
          );
        } catch (error) {
          throw dialog.signal.aborted ? new Error("Login cancelled") : error;
        } finally {
          dialogs.delete(id);
        }
      },
      refresh: async (credential, signal) => {
        if (credential[OWNER] !== this.plugin) throw this.notOurs();
        const args = { ...target, stored: credential as unknown as StoredLogin };
        return marked(await (await this.connect()).call("refreshLogin", args, { signal, timeout: REFRESH_TIMEOUT }));
      },
      toAuth: async (credential) => {
        if (credential[OWNER] === this.plugin) this.own.set(credential.access, credential.data as StoredLogin["data"]);
        return { apiKey: credential.access };
      },
    };
  }
}

function dialogOf(id: string): AuthInteraction {
  const dialog = dialogs.get(id);
  if (!dialog) throw new Error("The login is over.");
  return dialog;
}

/** A choice is answered with its index. */
export function askInLogin({ id, question }: Args<"loginQuestion">, signal: AbortSignal): Promise<string> {
  const { message, secret } = question;
  const options = question.options.map((label, index) => ({ id: String(index), label }));
  return dialogOf(id).prompt(
    options.length
      ? { type: "select", message, options, signal }
      : { type: secret ? "secret" : "text", message, signal },
  );
}

export function tellInLogin({ id, notice: { message = "", url, code } }: Args<"loginNotice">): void {
  const dialog = dialogOf(id);
  if (url && !code) return void dialog.notify({ type: "auth_url", url, instructions: message || undefined });
  if (url && code) dialog.notify({ type: "device_code", userCode: code, verificationUri: url });
  if (message) dialog.notify({ type: "progress", message });
}
