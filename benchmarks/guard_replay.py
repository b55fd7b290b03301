"""How often guard asks in a recorded session. It takes verdicts only, and runs none of the commands.

    uv run python benchmarks/guard_replay.py SESSION

SESSION has one JSON object a line: `{"user": text}`, or `{"calls": [{"tool": name, "arguments": {...}}]}`.
The project is a lived-in repository in a throwaway home. Each file that the session reads or edits is put
there as the user's untracked work, which is the worst case. What a command redirects or copies into that
home is made as a stand-in, so that a later delete finds it.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from measuring import Verdicts

from piplug.testing import lived_in
from piplug_guard.authorship import Authorship, Notes
from piplug_guard.moves import transfers
from piplug_guard.places import Places
from piplug_guard.settings import Rules
from piplug_guard.shell.calls import Call
from piplug_guard.survey import survey
from piplug_guard.verdict import Case, review
from piplug_guard.writes import Write


def written_by(calls: Sequence[Call]) -> Iterator[Path]:
    for call in calls:
        yield from (target for _, target in transfers(call, "cp"))
        if call.program == ">":
            yield Path(call.path(*call.arguments))


def put(path: Path, home: Path, text: str) -> None:
    if (path := path.resolve()).is_relative_to(home) and not path.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def replay(session: Path, home: Path) -> tuple[list[str], list[float]]:
    """The questions, and the milliseconds of each verdict."""
    rows = [json.loads(line) for line in session.read_text(encoding="utf-8").splitlines() if line.strip()]
    project, known = lived_in(home / "project").path, Authorship()
    places = Places([project], home, Places.around().temporary)
    for call in (it for row in rows for it in row.get("calls", []) if it["tool"] in ("read", "edit")):
        put(project / call["arguments"]["path"], home, "The user's.\n")
    questions, times = [], []
    for row in rows:
        if "user" in row:
            known.learn(Notes(marks=survey(project, known)))
        for call in row.get("calls", []):
            arguments = call["arguments"]
            if call["tool"] == "bash":
                start = time.perf_counter()
                environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
                found = review(Case(arguments["command"], str(project), environment, Rules()))
                concerns = found.finish(places, known) if found.suspects else found.concerns
                write = Write.of(found.calls, in_background=found.in_background)
                times.append((time.perf_counter() - start) * 1000)
                questions += [" ".join(it.reason for it in concerns)] * bool(concerns)
                paths = list(written_by(found.calls))
            elif call["tool"] in ("edit", "write"):
                paths = [project / arguments["path"]]
                write = Write(paths, paths)
            else:
                continue
            known.learn(write.begin(known))
            for path in paths:
                put(path, home, f"The model's, {len(times)}.\n")
            known.learn(write.end(known))
    return questions, times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("session", type=Path, nargs="?")
    if not (session := parser.parse_args().session):
        print("Not measured: name a recorded session, as --help says.")
        return 0
    with tempfile.TemporaryDirectory() as home:
        questions, times = replay(session, Path(home).resolve())
    verdicts = Verdicts()
    print(*questions, f"{len(questions)} of {len(times)} bash calls ask.", sep="\n")
    verdicts.show("bash calls that ask", 100 * len(questions) / len(times), "%", 1)
    verdicts.show("the median verdict", statistics.median(times), "ms")
    return verdicts.exit_code


if __name__ == "__main__":
    raise SystemExit(main())
