"""From a command's text to the reasons for stopping it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from piplug_guard import deletes, disks, git
from piplug_guard.calls import Call, Concern, UnclearError
from piplug_guard.deletes import Places
from piplug_guard.rules import Rules, catches, permits
from piplug_guard.script import Trace
from piplug_guard.wrappers import SHELLS

MAX_CHARACTERS = 200_000
_MAX_ALIASES = 5
_MAX_EFFORT = 300_000_000


@dataclass(frozen=True)
class Case:
    command: str
    cwd: str
    environment: Mapping[str, str]
    rules: Rules


@dataclass(frozen=True)
class Review:
    """What the text alone shows, and the calls that are left to check against the disk or a repository."""

    case: Case
    concerns: Sequence[Concern]
    calls: Sequence[Call] = ()
    suspects: Sequence[int] = ()

    def finish(self, places: Places, aliases: int = 0) -> list[Concern]:
        """It may wait for git."""
        concerns, seen = list(self.concerns), set()
        for index in self.suspects:
            call = self.calls[index]
            if (key := (call.cwd, *call.words)) in seen and call.program != "git":
                continue
            seen.add(key)
            try:
                if harm := self._danger(index, places):
                    concerns.append(Concern("ask", f"`{call}` {harm}."))
                elif call.program == "git" and (script := git.Command.of(call).expanded()):
                    if aliases >= _MAX_ALIASES:
                        raise UnclearError(f"it is an alias over {_MAX_ALIASES} deep")
                    inner = review(replace(self.case, command=script, cwd=call.cwd))
                    concerns += inner.finish(places, aliases + 1)
            except (UnclearError, OSError, ValueError) as error:
                concerns.append(Concern("unclear", f"`{call}`: {error}."))
        return list(dict.fromkeys(concerns))

    def _danger(self, index: int, places: Places) -> str | None:
        call = self.calls[index]
        if call.program == "git":
            return git.danger(call, self.calls[:index])
        return deletes.danger(call, places) if call.program in deletes.DELETERS else disks.danger(call)


def review(case: Case) -> Review:
    rules = case.rules
    try:
        if len(case.command) > MAX_CHARACTERS:
            raise UnclearError(f"it is longer than {MAX_CHARACTERS:,} characters")
        # In a here-document, the grammar goes back to the start of the line for each expansion.
        if (
            sum((line.count("$") + line.count("<<")) * len(line) for line in case.command.split("\n"))
            > _MAX_EFFORT
        ):
            raise UnclearError("it has thousands of expansions on one line")
        trace = Trace(case.command, case.cwd, case.environment)
    except (UnclearError, OSError, ValueError) as error:
        return Review(case, [Concern("unclear", f"The command cannot be followed: {error}.")])
    except RecursionError:
        return Review(case, [Concern("unclear", "The command is nested too deeply.")])

    def is_allowed(call: Call) -> bool:
        return any(permits(rule, call) for rule in rules.allow)

    concerns = [concern for call in trace.calls for concern in _by_rule(call, rules)]
    concerns += [
        Concern("unclear", f"`{call}`: what it runs is known only when it runs.")
        for call in trace.hidden
        if not is_allowed(call)
    ]
    if any(_names_a_suspect(text, rules) for text in trace.unparsed):
        concerns.append(Concern("unclear", "The command does not parse as bash."))
    suspects = [index for index, call in enumerate(trace.calls) if _is_suspect(call) and not is_allowed(call)]
    return Review(case, list(dict.fromkeys(concerns)), trace.calls, suspects)


def _by_rule(call: Call, rules: Rules) -> Iterator[Concern]:
    for rule in rules.deny:
        if catches(rule, call):
            yield Concern("deny", f'`{call}` matches the deny rule "{rule}".')
    for rule in rules.ask:
        if catches(rule, call):
            yield Concern("ask", f'`{call}` matches the ask rule "{rule}".')


def _is_suspect(call: Call) -> bool:
    if call.program == "git":
        return git.may_lose_work(call)
    return call.program in deletes.DELETERS or bool(disks.WRITERS.fullmatch(call.program))


def _names_a_suspect(text: str, rules: Rules) -> bool:
    """The grammar fails on some sound bash, which is no reason to stop a command that names nothing risky."""
    bare = re.sub(r"""['"\\]""", "", text)
    risky = {"git", "eval", *SHELLS, *deletes.DELETERS}
    programs = Rules.model_construct(ask=[], deny=["".join(it.split()[:1]) for it in rules.ask + rules.deny])
    return bool(re.search(r"/dev/(?!null)", bare)) or any(
        call.program in risky or _is_suspect(call) or any(_by_rule(call, programs))
        for call in (Call([word], "") for word in set(re.findall(r"[\w.+-]+", bare)))
    )
