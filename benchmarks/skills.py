"""500 and 5,000 skills, against Pi's own listing of them: `uv run benchmarks/skills.py [N ...]`."""

import random
import shutil
import sys
import time

from measuring import Verdicts

from piplug.testing import Call, PiHome, Repository

WORDS = [
    f"{first}{second}"
    for first in "abcdefghijklmnopqrst"
    for second in ("lamp", "tide", "gull", "rope", "fog")
]


def measure(verdicts: Verdicts, number: int) -> None:
    chance = random.Random(number)
    with PiHome() as home:
        home.only("skills")
        home.add_model("text", contextWindow=100_000_000)
        home.model.default = "Done."
        source = Repository(home.home / "many")
        for at in range(number):
            description, body = (" ".join(chance.choices(WORDS, k=it)) for it in (35, 700))
            text = f"---\nname: task-{at}\ndescription: {description}\n---\n\n{body}\n"
            source.write({f"task-{at}/SKILL.md": text, f"task-{at}/notes.md": body})
        source.git("init")
        source.git("add", "--all")
        source.git("-c", "user.name=piplug", "-c", "user.email=piplug@localhost", "commit", "-m", "Skills")
        rpc, requests = home.rpc(), home.model.requests
        rpc.prompt("/skills list")
        for line in (
            "/skills add ~/many",
            "/skills update",
            "/skills pin task-1",
            "/skills on task-1",
            "task-7",
        ):
            began = time.perf_counter()
            rpc.prompt(line, timeout=300)
            verdicts.show(f"{number:,} skills: {line}", (time.perf_counter() - began) * 1000, "ms")
        for call in Call("skill", query="alamp btide"), Call("skill", name="task-9"):
            home.model.script(call)
            rpc.prompt("Go on.")
            taken = (requests[-1].time - requests[-2].time) * 1000
            verdicts.show(f"{number:,} skills: the tool, by {next(iter(call.arguments))}", taken, "ms")

        def size() -> int:
            home.run("-p", "Hello there.")
            return len(requests[-1].raw)

        ours = size()
        home.only()
        bare = size()
        shutil.copytree(source.path, home.agent_dir / "skills/many", ignore=shutil.ignore_patterns(".git"))
        verdicts.show(f"{number:,} skills: added to a request", ours - bare, "chars", at_most=450)
        verdicts.show(f"{number:,} skills: added by Pi's own listing", size() - bare, "chars")


def main() -> int:
    verdicts = Verdicts()
    for number in map(int, sys.argv[1:] or ["500", "5000"]):
        measure(verdicts, number)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
