"""How long a turn and lean's commands take on sessions of 2 MB and 20 MB, beside Pi alone."""

import sys
import time
from contextlib import ExitStack
from functools import partial

from measuring import EMPTY_EXTENSION, Verdicts, interleave, repeated_session

from piplug.testing import Call, PiHome, Rpc

ROUNDS = 9
RESULT = 10_000


def timed(home: PiHome, rpc: Rpc, typed: str, *calls: Call) -> float:
    home.model.requests.clear()
    home.model.script(*calls)
    start = time.perf_counter()
    rpc.prompt(typed, timeout=300)
    return (time.perf_counter() - start) * 1000


def measure(megabytes: int, verdicts: Verdicts) -> None:
    with ExitStack() as stack:
        homes = {name: stack.enter_context(PiHome(link=name == "lean")) for name in ("Pi", "lean")}
        homes["Pi"].extension("empty.ts", EMPTY_EXTENSION)
        rpcs = {}
        for name, home in homes.items():
            home.only("lean")
            home.add_model("text", contextWindow=100_000_000)
            (home.project / "aNUMBER.txt").write_text("a line of the file NUMBER\n" * (RESULT // 26))
            (home.project / "small.txt").write_text("small")
            home.model.script(Call("read", path="aNUMBER.txt"))
            (home.project / "long.jsonl").write_text(repeated_session(home, megabytes * 1_000_000 // RESULT))
            rpcs[name] = home.rpc("--session", "long.jsonl")
        turns = {
            name: partial(timed, homes[name], rpcs[name], "go", Call("read", path="small.txt"))
            for name in homes
        }
        first = {name: turn() for name, turn in turns.items()}
        took = interleave(turns, ROUNDS)
        verdicts.show(f"{megabytes} MB: a prompt with one call, in Pi alone", took["Pi"], "ms")
        verdicts.show("  with lean", took["lean"], "ms", round(took["Pi"]))
        verdicts.show("  the first after a resume, in Pi alone", first["Pi"], "ms")
        verdicts.show("  with lean, which has never seen the session", first["lean"], "ms")
        lean = partial(timed, homes["lean"], rpcs["lean"])
        verdicts.show(
            "  a prompt with a search by recall", lean("go", Call("recall", search="file 17")), "ms"
        )
        for command in "/lean", "/lean off", "/lean compact":
            verdicts.show(f"  {command}", lean(command), "ms")


def main() -> int:
    verdicts = Verdicts()
    for megabytes in map(int, sys.argv[1:] or ["2", "20"]):
        measure(megabytes, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
