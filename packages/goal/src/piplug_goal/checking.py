"""Finding out whether a goal is met, and what state the work is in."""

import asyncio
import hashlib
import re
import stat
from contextlib import suppress
from pathlib import Path

from piplug import PluginError, Session
from piplug.agents import shell, spawn
from piplug.readonly import ReadOnly
from piplug_goal import prompts
from piplug_goal.goals import Goal, Verdict

_READERS = ("read", "grep", "find", "ls", "bash")
_REVIEW_TURNS = 40
_MAX_FINDINGS = 6_000
_VERDICT = re.compile(r"^\W*(?:verdict\W*)?(not[ _]|un)?met\W*$", re.IGNORECASE)
_VARYING = re.compile(r"\d[\d.,:]*\s?(?:ms|s|secs?|seconds?|m|min)\b|\d\d:\d\d:\d\d\S*|0x[0-9a-f]+|/tmp/\S+")


async def run_check(pi: Session, command: str, minutes: float) -> Verdict:
    from piplug.logs import explain

    ran = await shell(pi, command, timeout=minutes * 60)
    if ran.refused:
        raise PluginError(f"its check was refused: {ran.output}")
    return Verdict(met=ran.ok, findings="" if ran.ok else explain(ran.output, _MAX_FINDINGS))


async def review(pi: Session, goal: Goal, last_reply: str, policy: ReadOnly) -> Verdict:
    """By an agent that has seen nothing of the work, and can change nothing."""
    tools = [it.name for it in await pi.tools() if it.active and it.name in _READERS]
    async with await spawn(
        pi, "reviewer", system=prompts.REVIEWER, tools=tools, read_only=policy
    ) as reviewer:
        for question in prompts.review(goal, last_reply), prompts.NO_VERDICT:
            outcome = await reviewer.prompt(question, max_turns=_REVIEW_TURNS)
            if outcome.error:
                raise PluginError(f"the reviewer failed: {outcome.error}")
            if verdict := read_verdict(outcome.text):
                return verdict
    raise PluginError("the reviewer gave no verdict")


def read_verdict(reply: str) -> Verdict | None:
    """Only from the last line that has words, so that a quoted verdict decides nothing."""
    lines = reply.strip().splitlines()
    while lines and not re.search(r"\w", lines[-1]):
        lines.pop()
    if not (found := lines and _VERDICT.match(lines[-1][:200])):
        return None
    findings = "\n".join(lines[:-1]).strip()[-_MAX_FINDINGS:]
    return Verdict(met=not found[1], findings=findings or "It gave no reason.")


async def work_state(pi: Session, failure: str, calls: object) -> str:
    """A digest of the files and of how the check fails. Outside a repository, `calls` stand for the files."""
    from piplug.git import GitError, read_status, repository_root, run_git

    files = calls
    with suppress(GitError):
        if root := await repository_root(pi.cwd):
            paths = sorted({root / it.name for it in await read_status(root)})
            head = await run_git(root, "rev-parse", "--verify", "--quiet", "HEAD^{tree}", ok=(0, 1))
            files = head.text, await asyncio.to_thread(lambda: [(it, _content(it)) for it in paths])
    return hashlib.sha256(ascii([files, _VARYING.sub("", failure)]).encode()).hexdigest()[:16]


def _content(path: Path) -> object:
    """A file that is written again unchanged is no progress. A large one is told by its size and time."""
    try:
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= 1_000_000:
            return hashlib.sha256(path.read_bytes()).digest()
        return status.st_size, status.st_mtime_ns
    except OSError:
        return None
