"""The small extension file through which Pi finds this Python environment."""

import json
import re
import sys
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.files import replace_file

BRIDGE = Path(__file__).parents[1] / "_bridge" / "index.ts"

# It must work when the environment is gone, so it holds no more than two paths and that message.
_LOADER = """\
// Written by piplug. `piplug unlink` removes it.
import { existsSync } from "node:fs";

const python = %s;
const bridge = %s;

export default async function (pi) {
  if (existsSync(bridge)) return (await import(bridge)).default(pi, python);
  pi.on("session_start", (_event, ctx) => {
    const claim = { taken: false }; // by the bridge that `piplug run` loads
    pi.events.emit("piplug:claim", claim);
    if (claim.taken) return;
    const text =
      `piplug is no longer installed for ${python}, so no Python plugin is running. ` +
      `Install it again and run \\`piplug link\\`, or delete ${__filename}.`;
    if (ctx.hasUI) ctx.ui.notify(text, "warning");
    else console.error(text);
  });
}
"""


def link_path(agent: Path) -> Path:
    return agent / "extensions" / "piplug.ts"


def linked_python(loader: Path) -> Path | None:
    """The interpreter that a loader names; None if there is no such file."""
    if not loader.exists():
        return None
    text = loader.read_text(encoding="utf-8-sig", errors="replace")
    found = re.search(
        r'^// Written by piplug\..*?^const python = ("[^\n]*");', text, re.MULTILINE | re.DOTALL
    )
    if not found:
        raise PluginError(f"{loader} was not written by piplug. Rename it and try again.")
    return Path(json.loads(found[1]))


def write_loader(loader: Path) -> None:
    """Point `loader` at the running interpreter. Someone else's file is never replaced."""
    text = _LOADER % (json.dumps(sys.executable), json.dumps(str(BRIDGE)))
    if linked_python(loader) is None or loader.read_bytes() != text.encode():
        replace_file(loader, text)


def is_current(loader: Path) -> bool:
    """Whether the loader names this copy of the bridge."""
    return json.dumps(str(BRIDGE)).encode() in loader.read_bytes()
