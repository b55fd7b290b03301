// Whether the user has really decided to trust the project.
import {
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
} from "@earendil-works/pi-coding-agent";
import { agentFor, commandLine, works } from "./internals.ts";

/** By folder, the decisions that copies of a project have from it. They outlive this module. */
export function inheritedTrust(): Map<string, boolean> {
  const key = Symbol.for("piplug.trust");
  if (!(key in globalThis)) Reflect.set(globalThis, key, new Map());
  return Reflect.get(globalThis, key);
}

export class Trust {
  /** Pi decides only for a project that held resources of Pi's at the start, and calls any other trusted. */
  private readonly decidedByPi: boolean;

  constructor(private readonly ctx: ExtensionContext) {
    this.decidedByPi = works("trust", ctx) && hasTrustRequiringProjectResources(ctx.cwd);
  }

  /** Null if nobody has decided. */
  decision(): boolean | null {
    const { ctx } = this;
    const { settingsManager } = agentFor(ctx, "trust");
    if (this.decidedByPi || !ctx.isProjectTrusted()) return ctx.isProjectTrusted();
    const byDefault = { always: true, never: false, ask: null }[settingsManager.getDefaultProjectTrust()];
    const given = commandLine().projectTrustOverride ?? inheritedTrust().get(ctx.cwd);
    return given ?? new ProjectTrustStore(getAgentDir()).get(ctx.cwd) ?? byDefault;
  }

  save(): void {
    agentFor(this.ctx, "trust");
    new ProjectTrustStore(getAgentDir()).set(this.ctx.cwd, true);
  }
}
