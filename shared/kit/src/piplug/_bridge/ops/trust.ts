// Whether the user has really decided to trust the project.
import { getAgentDir, hasTrustRequiringProjectResources, ProjectTrustStore, parseArgs } from "@earendil-works/pi-coding-agent";
import type { Session } from "../core/session.ts";

export class Trust {
  /** Pi decides only for a project that held resources of Pi's at the start, and calls any other trusted. */
  private readonly decidedByPi: boolean;

  constructor(private readonly session: Session) {
    this.decidedByPi = hasTrustRequiringProjectResources(session.ctx.cwd);
  }

  /** Null if nobody has decided. */
  trustDecision(): boolean | null {
    const { ctx, agent } = this.session;
    if (this.decidedByPi || !ctx.isProjectTrusted()) return ctx.isProjectTrusted();
    const byDefault = { always: true, never: false, ask: null }[agent.settingsManager.getDefaultProjectTrust()];
    return parseArgs(process.argv.slice(2)).projectTrustOverride ?? new ProjectTrustStore(getAgentDir()).get(ctx.cwd) ?? byDefault;
  }

  saveTrust(): void {
    new ProjectTrustStore(getAgentDir()).set(this.session.ctx.cwd, true);
  }
}
