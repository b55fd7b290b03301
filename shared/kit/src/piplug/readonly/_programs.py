"""The programs that the allowlist takes to only read, and the options that keep them so."""

import re
import shlex
from dataclasses import dataclass
from typing import Self

from piplug._base.errors import PluginError


@dataclass(frozen=True)
class Word:
    value: str
    source: str
    """How to write it for the shell."""
    expands: bool = False
    """It holds a glob or a tilde, so the program may get other words than `value`."""

    @classmethod
    def literal(cls, value: str) -> Self:
        return cls(value, shlex.quote(value))


# No argument makes these write or run another program.
_HARMLESS = re.compile(
    r"basename|cat|cd|cksum|cmp|comm|cut|df|diff|dirname|du|echo|egrep|false|fgrep|fold|grep|head|id|jq|ls"
    r"|md5sum|nl|od|paste|pwd|readlink|realpath|rev|seq|sha(1|256|512)sum|stat|tac|tail|tr|true|uname|wc"
    r"|which|whoami"
)
# For these, each word that starts with a dash must match, even one that is another option's value.
_OPTIONS = {
    "find": r"-(i?name|i?path|i?regex|type|m(ax|in)depth|size|[acm](time|min)|newer|empty|perm|user|group"
    r"|not|a|and|o|or|prune|print[0f]?|ls|quit|xdev|[HLP]|\d+[a-zA-Z]?)",
    "rg": r"-[ABCEFHILNPSTUabcefgilmnoqstuvwx0-9]+|--(files(-with(out)?-match(es)?)?|hidden|no-ignore|count"
    r"|glob|type|ignore-case|line-number|fixed-strings|(after-|before-)?context|max-count|no-heading)?(=.*)?",
    "sort": r"-[bdfghnrsuVz]*(k[\d.,bdfghnr]*|t.?)?",
    "test": r"-[defhLnrswxz]",
}
# These take nothing else: a further word could name a file to write or a branch to make.
_WHOLE = {
    "sed": r"-n (\d+|\$)(,(\d+|\$))?p( [^-\s]\S*)*",
    "uniq": r"(-[cdiu]+ ?)*([^-\s]\S*)?",
    "tar": r"-?t[vz]*f [\w./][\w./-]*",
    "git branch": r"((-[arv]+|--all|--list|--show-current)( |$))*",
    "git config": r"--get [\w.][\w.-]*|--list|-l",
    "git remote": r"(-v)?",
    "git stash": r"list",
    "git tag": r"(-l|--list)?",
}
_GIT_READERS = r"blame|cat-file|diff|grep|log|ls-files|ls-tree|merge-base|rev-list|rev-parse|show|status"
_GIT_OPTIONS = (
    r"-[ABCEFHILMRSGUabcefhilnpqrstuvwz0-9]+|-S.+|-L[\d,+]+|--(abbrev-ref|after|all|author|before|branch|cached"
    r"|color|count|date|decorate|diff-filter|exclude-standard|first-parent|follow|format|graph|grep"
    r"|ignore-case|line-number|max-count|merges|name-only|name-status|no-color|no-merges|no-patch|numstat"
    r"|oneline|others|patch|porcelain|pretty|reverse|short|shortstat|show-toplevel|since|staged|stat"
    r"|unified|until|verify|word-diff)?(=(?!.*%.?G).*)?"  # %G runs gpg
)
# Left alone, `git status` and `git diff` rewrite the index, and may start a daemon or fetch objects.
_QUIET_GIT = (
    "GIT_NO_LAZY_FETCH=1 git --no-pager --no-optional-locks -c diff.autoRefreshIndex=false"
    " -c core.fsmonitor=false -c protocol.allow=never"
)
_NO_DRIVERS = {
    **dict.fromkeys(("diff", "log", "show"), "--no-ext-diff --no-textconv"),
    "blame": "--no-textconv",
}


def checked_words(words: list[Word]) -> list[str]:
    """The shell words to run for a simple command. Raises PluginError unless it only reads."""
    program, *arguments = words
    if program.value == "git":
        return _git(arguments)
    if not _HARMLESS.fullmatch(program.value):
        _check(program.value, arguments, _OPTIONS.get(program.value))
    return [word.source for word in words]


def _git(arguments: list[Word]) -> list[str]:
    start = [_QUIET_GIT]
    while len(arguments) > 1 and arguments[0].value in ("-C", "--no-pager"):
        if arguments[0].value == "-C":
            start += ["-C", shlex.quote(arguments[1].value)]
        arguments = arguments[2 if arguments[0].value == "-C" else 1 :]
    action, *rest = arguments or [Word.literal("")]
    _check(f"git {action.value}", rest, _GIT_OPTIONS if re.fullmatch(_GIT_READERS, action.value) else None)
    return [*start, action.value, *_NO_DRIVERS.get(action.value, "").split(), *(it.source for it in rest)]


def _check(name: str, arguments: list[Word], options: str | None) -> None:
    if options is None:
        if name not in _WHOLE:
            raise PluginError(f"{shlex.quote(name[:60])} is not known to only read")
        plain = not any(word.expands or " " in word.value for word in arguments)
        if not (plain and re.fullmatch(_WHOLE[name], " ".join(word.value for word in arguments))):
            raise PluginError(f"{name} is not known to only read with these arguments")
        return
    for word in arguments:
        # A file may be called --output=x, so a glob has to start with something that is no dash.
        if word.expands and not re.match(r"[\w./~]", word.value):
            raise PluginError(f"{name} could take a match of {word.source} for an option (start it with ./)")
        if word.value.startswith("-") and not re.fullmatch(options, word.value):
            raise PluginError(f"{name} is not known to only read with {word.source[:60]}")
