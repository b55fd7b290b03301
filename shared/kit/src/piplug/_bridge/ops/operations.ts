// A plugin's `Operations`, in the shapes that Pi's own tools and `!` commands ask for.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type BashOperations,
  detectSupportedImageMimeTypeFromFile,
  type EditOperations,
  type FindOperations,
  type LsOperations,
  type ReadOperations,
  type WriteOperations,
} from "@earendil-works/pi-coding-agent";
import type { Connection } from "../core/connection.ts";
import type { RequestArgs } from "../core/wire.ts";

/** More than Pi reads of a file to tell its kind. */
const HEAD_BYTES = 65_536;

type Step = Omit<RequestArgs<"operate">, "plugin" | "key">;

/** Pi exports its test for images only in the form that takes a file. */
async function imageType(content: Buffer): Promise<string | null> {
  const folder = await mkdtemp(join(tmpdir(), "piplug-"));
  try {
    await writeFile(join(folder, "head"), content.subarray(0, HEAD_BYTES));
    return await detectSupportedImageMimeTypeFromFile(join(folder, "head"));
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Serves one call of a tool, or one `!` command. Python knows the object by `key`. */
export class LentOperations {
  constructor(
    private readonly connection: Pick<Connection, "call">,
    /** By key, where the output of each running command goes. */
    private readonly outputs: Map<string, (data: Buffer) => void>,
    private readonly owner: { plugin: string; key: string },
    private readonly signal?: AbortSignal,
  ) {}

  for(tool: string): object {
    const makers = { read: this.read, write: this.write, edit: this.edit, ls: this.ls, find: this.find };
    return (Reflect.get(makers, tool) ?? this.shell).call(this);
  }

  shell(): BashOperations {
    return {
      exec: async (command, cwd, { onData, signal, timeout }) => {
        const late = timeout ? AbortSignal.timeout(Math.ceil(timeout * 1000)) : undefined;
        const stop = AbortSignal.any([signal, late].filter((it) => it !== undefined));
        this.outputs.set(this.owner.key, onData);
        try {
          return { exitCode: await this.ask<number>({ method: "run", path: cwd, text: command }, stop) };
        } catch (error) {
          // Pi's tool knows these two by their text.
          throw stop.aborted ? new Error(signal?.aborted ? "aborted" : `timeout:${timeout}`) : error;
        } finally {
          this.outputs.delete(this.owner.key);
        }
      },
    };
  }

  /** Pi looks at a file three times, and one transfer answers them all. */
  private read(): ReadOperations {
    const files = new Map<string, Buffer>();
    const readFile = async (path: string) => {
      if (!files.has(path)) files.set(path, await this.readFile(path));
      return files.get(path) as Buffer;
    };
    return {
      readFile,
      access: async (path) => void (await readFile(path)),
      detectImageMimeType: async (path) => imageType(await readFile(path)),
    };
  }

  private write(): WriteOperations {
    return { writeFile: (path, text) => this.ask({ method: "write", path, text }), mkdir: async () => {} };
  }

  private edit(): EditOperations {
    return {
      ...this.write(),
      readFile: (path) => this.readFile(path),
      access: (path) => this.ask({ method: "is_folder", path }),
    };
  }

  /** A listing says which entries are folders, so that Pi's question about each costs no call. */
  private ls(): LsOperations {
    const known = new Map<string, boolean>();
    return {
      exists: (path) => this.exists(path),
      stat: async (path) => {
        const isFolder = known.get(path) ?? (await this.ask<boolean>({ method: "is_folder", path }));
        return { isDirectory: () => isFolder };
      },
      readdir: async (path) =>
        (await this.ask<string[]>({ method: "names", path })).map((entry) => {
          const name = entry.replace(/\/$/, "");
          known.set(join(path, name), name !== entry);
          return name;
        }),
    };
  }

  private find(): FindOperations {
    return {
      exists: (path) => this.exists(path),
      glob: (text, path, { limit }) => this.ask({ method: "glob", path, text, limit }),
    };
  }

  private async readFile(path: string): Promise<Buffer> {
    return Buffer.from(await this.ask<string>({ method: "read", path }), "base64");
  }

  private exists(path: string): Promise<boolean> {
    return this.ask({ method: "is_folder", path }).then(
      () => true,
      (error) => (error.code === "ENOENT" ? false : Promise.reject(error)),
    );
  }

  private async ask<T>(step: Step, signal = this.signal): Promise<T> {
    const { value, missing } = await this.connection.call("operate", { ...this.owner, ...step }, { signal });
    if (missing) throw Object.assign(new Error(`No such file or folder: ${step.path}`), { code: "ENOENT" });
    return value as T;
  }
}
