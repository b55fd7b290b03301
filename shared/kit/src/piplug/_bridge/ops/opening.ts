// The commands that flags run as Pi starts.
import { messageOf } from "../core/host.ts";
import type { Parts } from "../core/session.ts";
import { beforeFirstPrompt } from "../pi/opening.ts";

export interface Opening {
  plugin: string;
  name: string;
  args: string;
  flag: string;
}

export function openWith({ ctx, connection, notices, runs, ended }: Parts, commands: Opening[]): void {
  beforeFirstPrompt(ctx, commands.map((it) => `--${it.flag}`).join(" or "), async () => {
    try {
      // What other flags store as the session starts has to be there before a command copies it.
      await connection.connect();
      await Promise.all(connection.restoring.values());
      for (const { plugin, name: written, args } of commands) {
        const [name, ...subcommands] = written.split(" ");
        const command = { plugin, name, args: [...subcommands, args].join(" ") };
        await connection.call("command", { ...command, typed: name, images: [] });
      }
      if (!ended.aborted) return "stayed";
    } catch (error) {
      notices.fail(messageOf(error));
      if (!ended.aborted) return "failed";
    }
    await runs.finish();
    return "left";
  });
}
