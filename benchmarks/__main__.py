"""`uv run python benchmarks [NAME ...]` runs every benchmark, or those named, one after another."""

import subprocess
import sys
from pathlib import Path

SHARED = ("__main__", "measuring", "peers", "recordings", "workload")

known = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.py")) if path.stem not in SHARED}
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"There is no benchmark called {min(unknown)}. There are: {', '.join(known)}.")
missed = []
for name in sys.argv[1:] or known:
    print(f"\n{name}", flush=True)
    if subprocess.call([sys.executable, known[name]]):
        missed.append(name)
sys.exit(f"\nA target was missed in: {', '.join(missed)}" if missed else 0)
