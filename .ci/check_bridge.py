"""Type-check the kit's TypeScript against the pinned Pi. The compiler lives in the user's cache."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from piplug._install.pi import pinned_pi, provision

TYPESCRIPT = "5.9.3"
NODE_TYPES = "22.19.19"
KIT = Path(__file__).resolve().parents[1] / "shared/kit/src/piplug"


def main() -> int:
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
        "paths": {"@earendil-works/*": [str(pi.parent / "*")]},
    }
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "tsconfig.json")
        project.write_text(json.dumps({"compilerOptions": options, "files": [*map(str, KIT.rglob("*.ts"))]}))
        return subprocess.run([node, tools / "typescript/bin/tsc", "--project", project]).returncode


if __name__ == "__main__":
    sys.exit(main())
