"""From a command's text to the reasons for stopping it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from piplug_guard import deletes, disks
from piplug_guard.authorship import Authorship
from piplug_guard.concerns import Concern, Harm, merged
from piplug_guard.copies import Copies
from piplug_guard.git import aliases, commands
from piplug_guard.lookups import Lookups
from piplug_guard.places import Places
from piplug_guard.rules import catches, permits
from piplug_guard.scene import Scene
from piplug_guard.settings import Rules
from piplug_guard.shell.calls import Call, UnclearError, is_literal
from piplug_guard.shell.git import Command
from piplug_guard.shell.script import Trace
from piplug_guard.shell.wrappers import SHELLS
from piplug_guard.writes import may_take_long

MAX_CHARACTERS = 200_000
_MAX_ALIASES = 5
_MAX_HEADING = 150
_MAX_CONCERNS = 50
_MAX_EFFORT = 300_000_000
_FAILURES = (UnclearError, OSError, ValueError)


@dataclass(frozen=True)
class Case:
    command: str
    cwd: str
    environment: Mapping[str, str]
    rules: Rules

    def allows(self, call: Call) -> bool:
        return any(permits(rule, call) for rule in self.rules.allow)


@dataclass(frozen=True)
class Review:
    """What the text alone shows, and the calls that are left to check against the disk or a repository."""

    case: Case
    concerns: Sequence[Concern]
    calls: Sequence[Call] = ()
    suspects: Sequence[Call] = ()
    in_background: bool = False

    def finish(self, places: Places, authorship: Authorship, copies: Copies | None = None) -> list[Concern]:
        """It may wait for git. `copies` learns what has to be copied before the command runs."""
        scene = Scene(places, authorship, Copies() if copies is None else copies)
        concerns = list(islice(self._in(scene, 0), len(self.concerns) + _MAX_CONCERNS))
        if len(concerns) == len(self.concerns) + _MAX_CONCERNS:
            concerns.append(_unjudged(self.case))
        try:
            if uncopied := scene.copies.choose(places, authorship):
                harm = Harm("It destroys what was written during a command, and may be yours", uncopied)
                concerns.append(Concern("ask", "", harm, [self.case.command.strip()]))
        except _FAILURES as error:
            concerns.append(self.not_copied(error))
        return merged(concerns)

    def not_copied(self, error: Exception) -> Concern:
        text = f"It destroys what was written during a command, and no copy could be kept ({error})"
        return Concern("ask", "", Harm(text), [self.case.command.strip()])

    def late_revert(self) -> tuple[Call, Call] | None:
        """A program that may take long, and a later git command that would discard the saves of that time."""
        slow = None
        for call in self.calls:
            if slow and call.program == "git" and not self.case.allows(call):
                git = Command.of(call)
                if os.path.isdir(git.cwd) and commands.reverts_files(git):  # noqa: PTH112 (never raises)
                    return slow, call
            slow = slow or (call if may_take_long(call) else None)
        return None

    @property
    def is_one_call(self) -> bool:
        """Whether the command's own text says all that a concern could say of its call."""
        text = self.case.command.strip()
        return len(self.calls) == 1 and len(text) <= _MAX_HEADING and not re.search(r"[$`\n]", text)

    def _in(self, scene: Scene, depth: int) -> Iterator[Concern]:
        yield from self.concerns
        case, calls, lookups = self.case, self.calls, Lookups(scene.places, scene.deadline)
        if not all(is_literal(it.cwd, *it.words) for it in self.suspects):
            # If real names make it too long to follow, their stand-ins are judged, which can only ask more.
            with suppress(*_FAILURES):
                calls = Trace(case.command, case.cwd, case.environment, lookups).calls
            lookups = Lookups(scene.places, scene.deadline)
        written = {(it.cwd, *it.words) for it in self.suspects}
        seen: set[tuple[object, ...]] = set()
        for call in calls:
            key = (call.cwd, *call.words)
            repeated = (*key, call.replaces, len(call.succeeded)) in seen and call.program != "git"
            seen.add((*key, call.replaces, len(call.succeeded)))
            subjects = [_subject(call, case) if key in written else case.command.strip()]
            try:
                if _is_suspect(call) and not repeated and not case.allows(call):
                    scene.deadline.left()
                    if harm := _danger(call, scene, lookups):
                        yield Concern("ask", str(call), harm, subjects)
                    elif call.program == "git" and (script := aliases.script_for(Command.of(call), scene)):
                        if depth >= _MAX_ALIASES:
                            raise UnclearError(f"it is an alias over {_MAX_ALIASES} deep")
                        inner = review(replace(case, command=script, cwd=call.cwd))._in(scene, depth + 1)
                        yield from (replace(it, subjects=subjects) for it in inner)
                lookups.passed(call)
                scene.passed(call)
            except _FAILURES as error:
                yield Concern("unclear", str(call), Harm(f"cannot be judged: {error}"), subjects)
                if scene.deadline.has_passed:
                    yield _unjudged(case)
                    return


def review(case: Case) -> Review:
    def unclear(text: str, call: Call | None = None) -> Concern:
        return Concern("unclear", str(call or ""), Harm(text), [case.command.strip()])

    try:
        if len(case.command) > MAX_CHARACTERS:
            raise UnclearError(f"it is longer than {MAX_CHARACTERS:,} characters")
        # In a here-document, the grammar goes back to the start of the line for each expansion.
        if sum((it.count("$") + it.count("<<")) * len(it) for it in case.command.split("\n")) > _MAX_EFFORT:
            raise UnclearError("it has thousands of expansions on one line")
        trace = Trace(case.command, case.cwd, case.environment)
    except _FAILURES as error:
        return Review(case, _unread(case, unclear(f"The command cannot be followed: {error}")))
    except RecursionError:
        return Review(case, _unread(case, unclear("The command is nested too deeply")))

    concerns = [concern for call in trace.calls for concern in _by_rule(call, case)]
    concerns += [
        unclear("runs code that is known only when it runs", it) for it in trace.hidden if not case.allows(it)
    ]
    if any(_names_a_suspect(text, case.rules) for text in trace.unparsed):
        concerns += _unread(case, unclear("The command does not parse as bash"))
    suspects = [call for call in trace.calls if _is_suspect(call) and not case.allows(call)]
    return Review(case, merged(concerns), trace.calls, suspects, trace.in_background)


def _unjudged(case: Case) -> Concern:
    return Concern("unclear", "", Harm("It goes on, and the rest was not judged"), [case.command.strip()])


def _unread(case: Case, concern: Concern) -> list[Concern]:
    """The user is about to be asked, and should know if a rule of theirs may be at stake."""
    named = _words(case.command[:MAX_CHARACTERS]) if case.rules.deny else set()
    rules = [it for it in case.rules.deny if "".join(it.casefold().split()[:1]) in named]
    return [concern, *(replace(concern, harm=Harm(f'It may match the deny rule "{it}"')) for it in rules)]


def _danger(call: Call, scene: Scene, lookups: Lookups) -> Harm | None:
    if call.program == "git":
        return commands.danger(call, scene)
    if disks.WRITERS.fullmatch(call.program) and (text := disks.danger(call)):
        return Harm(text)
    return deletes.danger(call, scene, lookups) if deletes.may_delete(call) else None


def _subject(call: Call, case: Case) -> str:
    """The call alone if its words say all, so that an answer holds in another chain too."""
    if not is_literal(call.cwd, *call.words) or call.program == ">":
        return case.command.strip()
    if (folder := Path(os.path.normpath(call.cwd))) == Path(case.cwd):
        return call.text
    inside = folder.relative_to(case.cwd) if folder.is_relative_to(case.cwd) else folder
    return f"{Call(['cd', inside.as_posix()], '').text} && {call.text}"


def _by_rule(call: Call, case: Case) -> Iterator[Concern]:
    for rule in case.rules.deny:
        if catches(rule, call):
            yield Concern("deny", str(call), Harm(f'matches the deny rule "{rule}"'))
    for rule in case.rules.ask:
        if catches(rule, call):
            yield Concern("ask", str(call), Harm(f'matches the ask rule "{rule}"'), [_subject(call, case)])


def _is_suspect(call: Call) -> bool:
    if call.program == "git":
        return (action := Command.of(call).action) in commands.ACTIONS or action not in ("", *aliases.OWN)
    return deletes.may_delete(call) or bool(disks.WRITERS.fullmatch(call.program))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.+-]+", re.sub(r"""['"\\]""", "", text).casefold()))


def _names_a_suspect(text: str, rules: Rules) -> bool:
    """The grammar fails on some sound bash, which is no reason to stop a command that names nothing risky."""
    risky = {"git", "eval", *SHELLS, *deletes.DELETERS}
    programs = ["".join(it.split()[:1]) for it in rules.ask + rules.deny]
    return bool(re.search(r"/dev/(?!null)", text)) or any(
        call.program in risky or _is_suspect(call) or any(catches(it, call) for it in programs)
        for call in (Call([word], "") for word in _words(text))
    )
