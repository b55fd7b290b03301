"""Check the kit's TypeScript: its layers, its format and lint, and its types against the pinned Pi.

`--fix` formats it first. The tools live in the user's cache.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from piplug._install.pi import pinned_pi, provision

TYPESCRIPT = "5.9.3"
NODE_TYPES = "22.19.19"
BIOME = "2.6.12"
ROOT = Path(__file__).resolve().parents[1]
KIT = ROOT / "shared/kit/src/piplug"

MAY_IMPORT = {
    "pi": {"pi"},
    "core": {"core", "pi", "protocol.gen.ts"},
    "screen": {"screen", "core", "protocol.gen.ts"},
    "ops": {"ops", "screen", "core", "pi", "protocol.gen.ts"},
    "index.ts": {"ops", "screen", "core", "pi"},
    "protocol.gen.ts": set(),
}
LOADED_ON_FIRST_USE = {"screen", "ops"}
MAX_CORE_LINES = 1_300
# The ways to Pi's objects behind its extension API.
UNOFFICIAL = re.compile(
    r"\b(agentFor|AgentFor|AgentSession|createAgentSession|ExtensionRunner|\w*ResourceLoader|SessionManager"
    r"|ProjectTrustStore|parseArgs|StdinBuffer|prototype)\b"
)
IMPORT = re.compile(
    r'^(?:import|export) (?P<type>type )?[^;]*?"(?P<at_once>\.[^"]+)";'
    r'|\b(?:import|require)\("(?P<later>\.[^"]+)"\)',
    re.MULTILINE,
)


def layer_faults(bridge: Path) -> Iterator[str]:
    """Biome finds cycles. These are the rules that it cannot state."""
    core_lines = 0
    for file in sorted(bridge.rglob("*.ts")):
        name, text = file.relative_to(bridge), file.read_text(encoding="utf-8")
        layer = name.parts[0]
        if layer not in MAY_IMPORT:
            yield f"{name} is in no layer."
            continue
        core_lines += len(text.splitlines()) if layer == "core" else 0
        if layer != "pi" and (found := UNOFFICIAL.search(re.sub(r"//.*|/\*[\s\S]*?\*/", "", text))):
            yield f"{name} uses {found[0]}, which is beyond Pi's extension API. Move that to pi/."
        for found in IMPORT.finditer(text):
            target = (file.parent / (found["at_once"] or found["later"])).resolve().relative_to(bridge)
            other = target.parts[0]
            if other not in MAY_IMPORT[layer]:
                yield f"{name} may not import {target}."
            elif other != layer and other in LOADED_ON_FIRST_USE and found["at_once"] and not found["type"]:
                yield f"{name} loads {target} at once. Load it on first use."
    if core_lines > MAX_CORE_LINES:
        yield f"core/ has {core_lines} lines, over its {MAX_CORE_LINES}. Move what start-up does not need."


def biome(root: Path, *, fix: bool = False) -> subprocess.CompletedProcess[str]:
    node, tools = provision(f"biome-{BIOME}", [f"@biomejs/biome@{BIOME}"], f"Biome {BIOME}")
    action = ["check", "--write"] if fix else ["ci"]
    program = str(tools / "@biomejs/biome/bin/biome")
    command = [str(node), program, *action, "--error-on-warnings", "--colors=off"]
    return subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8")


def tsc(files: list[Path]) -> subprocess.CompletedProcess[str]:
    pi = pinned_pi().package
    assert pi
    node, tools = provision(
        f"typescript-{TYPESCRIPT}-{NODE_TYPES}",
        [f"typescript@{TYPESCRIPT}", f"@types/node@{NODE_TYPES}"],
        f"TypeScript {TYPESCRIPT}",
    )
    options = {
        "strict": True,
        "noEmit": True,
        "skipLibCheck": True,
        "target": "es2023",
        "lib": ["es2024"],
        "module": "preserve",
        "allowImportingTsExtensions": True,
        "types": ["node"],
        "typeRoots": [str(tools / "@types")],
        "paths": {
            "@earendil-works/pi-ai/compat": [str(pi.parent / "pi-ai/dist/compat.d.ts")],
            "@earendil-works/*": [str(pi.parent / "*")],
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "tsconfig.json")
        project.write_text(json.dumps({"compilerOptions": options, "files": [*map(str, files)]}))
        command = [str(node), str(tools / "typescript/bin/tsc"), "--project", str(project)]
        return subprocess.run(command, capture_output=True, encoding="utf-8")


def main() -> int:
    linted = biome(ROOT, fix="--fix" in sys.argv)
    faults = list(layer_faults(KIT / "_bridge"))
    typed = tsc([*KIT.rglob("*.ts")])
    print(linted.stdout + linted.stderr, *faults, typed.stdout + typed.stderr, sep="\n", end="")
    return 1 if linted.returncode or faults or typed.returncode else 0


if __name__ == "__main__":
    sys.exit(main())
