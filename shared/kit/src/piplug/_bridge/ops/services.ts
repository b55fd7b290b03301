// Everything that only a running host can ask for. Pi loads it while Python starts, not before it draws.
import { Children } from "./children.ts";
import { Clipboard } from "./clipboard.ts";
import { Footer } from "../screen/footer.ts";
import type { Emit } from "../core/host.ts";
import { Keys } from "./keys.ts";
import { Navigation } from "./navigation.ts";
import { Operations } from "./operations.ts";
import { Screen } from "../screen/screen.ts";
import type { Session } from "../core/session.ts";
import { Trust } from "./trust.ts";

export class Services {
  readonly operations: Operations;
  readonly screen: Screen;
  readonly children: Children;
  private readonly all: object[];

  constructor(session: Session) {
    this.operations = new Operations(session);
    this.screen = new Screen(session);
    this.children = new Children(session);
    const others = [Navigation, Keys, Trust, Clipboard, Footer].map((Service) => new Service(session));
    this.all = [this.operations, this.screen, this.children, ...others];
  }

  serve(op: string, args: unknown, signal: AbortSignal, emit: Emit): unknown {
    const service: any = this.all.find((it) => op in it);
    return service[op](args, signal, emit);
  }

  hostEnded(): void {
    this.operations.clearScreen();
    this.screen.clear();
    this.children.closeAll();
  }

  close(): void {
    this.operations.closeDialogs();
    this.screen.closePanes();
    this.children.closeAll();
  }
}
