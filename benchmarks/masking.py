"""What hiding a secret adds to one step of a run: a tool call, its result and the next request."""

import statistics
from functools import partial
from itertools import pairwise

from measuring import Verdicts, interleave, repeated_session

from piplug.testing import Call, PiHome, Rpc

STEPS = 10
READ = Call("read", path="a.txt")


def step_time(home: PiHome, rpc: Rpc) -> float:
    home.model.script(*[READ] * STEPS)
    home.model.requests.clear()
    rpc.prompt("go", timeout=120)
    times = [request.time for request in home.model.requests]
    return statistics.median(later - earlier for earlier, later in pairwise(times)) * 1000


def measure(verdicts: Verdicts, calls: int, rounds: int) -> None:
    with PiHome() as plain, PiHome() as declared, PiHome() as held:
        held.env["KAGI_API_KEY"] = "a-key-that-is-in-no-result"
        cases = {}
        for name, home in {"plain": plain, "declared": declared, "held": held}.items():
            home.only("todo" if home is plain else "kagi")
            home.add_model("text", contextWindow=10_000_000)
            (home.project / "a.txt").write_text("A line of an ordinary file.\n" * 70)
            home.model.script(READ)
            session = home.home / "long.jsonl"
            session.write_text(repeated_session(home, calls), encoding="utf-8")
            cases[name] = partial(step_time, home, home.rpc("--session", session))
        took = interleave(cases, rounds, warm_up=1)
    verdicts.show(f"a step after {calls} calls, with no secret", took["plain"], "ms")
    verdicts.show("with a secret that is declared but not set", took["declared"] / took["plain"], "×", 1.05)
    verdicts.show("with a secret that is held", took["held"] / took["plain"], "×", 1.25)


def main() -> int:
    verdicts = Verdicts()
    for calls in (40, 400):
        measure(verdicts, calls, rounds=5)
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
