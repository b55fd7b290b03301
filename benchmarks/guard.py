"""What guard's verdicts take, from one program to the longest command."""

import os
import time
from functools import partial
from pathlib import Path

from measuring import Verdicts, interleave

from piplug_guard.rules import Rules
from piplug_guard.verdict import MAX_CHARACTERS, Case, review

CHAIN = 'cd src && grep -rn "TODO" . | sort | head -20; git status --short 2>/dev/null'
COMMANDS = {
    "one program": ("uv run pytest -q tests/test_lamp.py", 0.25),
    "a chain": (CHAIN, 0.5),
    "ten chains": ("\n".join([f"({CHAIN})"] * 10), None),
    "a here-document of 20 KB": ("cat > a.py <<'EOF'\n" + "print(1 + 1, 'a b')\n" * 1_000 + "EOF", None),
    "a here-document of 180 KB": ("cat > a.py <<'EOF'\n" + "print(1 + 1, 'a b')\n" * 9_000 + "EOF", None),
    "the longest command, as one line of words": ("ls" + " a" * (MAX_CHARACTERS // 2 - 1), None),
}


def verdict_time(command: str) -> float:
    start = time.perf_counter()
    review(Case(command, str(Path.cwd()), os.environ, Rules()))
    return (time.perf_counter() - start) * 1000


def main() -> int:
    verdicts = Verdicts()
    for name, (command, target) in COMMANDS.items():
        took = interleave({name: partial(verdict_time, command)}, rounds=200 if target else 5)
        verdicts.show(f"a verdict on {name}", took[name], "ms", target)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
