"""The command line of git."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from piplug_guard.shell.calls import NAME, Call, Options, words_in

_GLOBAL = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_VALUED = {
    "push": ("-o", "--push-option", "--repo"),
    "clean": ("-e", "--exclude"),
    "checkout": ("-b", "-B", "--orphan", "--pathspec-from-file"),
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
    "restore": ("-s", "--source", "--pathspec-from-file"),
    "stash": ("-m", "--message"),
    "rebase": ("-x", "--exec", "--onto", "-s", "-X"),
    "commit": ("-m", "--message", "-F", "--file", "-C", "-c", "--author", "--date"),
    "merge": ("-m", "-s", "-X", "-F"),
    "tag": ("-m", "--message", "-F", "-u"),
    "update-ref": ("-m",),
}
READERS = words_in(
    """
    blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index
    diff-tree for-each-ref grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff rev-list
    rev-parse shortlog show show-branch show-ref status var verify-commit verify-tag version whatchanged
    """
)


@dataclass(frozen=True)
class Command:
    call: Call
    globals: Options
    action: str
    options: Options

    @classmethod
    def of(cls, call: Call) -> "Command":
        leading = Options.of(call.arguments, _GLOBAL, leading=True)
        action, *rest = leading.operands or [""]
        return cls(call, leading, action, Options.of(rest, _VALUED.get(action, ())))

    @property
    def cwd(self) -> Path:
        return Path(os.path.normpath(self.call.path(*self.globals.values("-C"))))

    @property
    def verb(self) -> str:
        """The first operand, such as `drop` in `git stash drop`."""
        return "".join(self.options.operands[:1])

    @property
    def after_dashes(self) -> Sequence[str] | None:
        """The operands after `--`, which are paths."""
        words = self.globals.operands
        return words[words.index("--") + 1 :] if "--" in words else None

    @property
    def rewinds(self) -> bool:
        """Whether it moves the branch to another commit."""
        names_files = self.options.operands[1:] or self.after_dashes or os.path.lexists(self.cwd / self.verb)
        return self.action == "reset" and self.verb != "HEAD" and not names_files

    @property
    def unstages(self) -> bool:
        """Whether it takes changes out of the index, and leaves them in the files."""
        if self.action == "reset":
            return not self.options.has("--hard", "--soft")
        return self.action in ("restore", "rm") and self.options.has("-S", "--staged", "--cached")

    @property
    def unstashes(self) -> bool:
        return self.action == "stash" and self.verb in ("pop", "apply", "branch")

    @property
    def stashes(self) -> bool:
        return self.action == "stash" and (
            self.verb in ("", "push", "save") or self.options.operands == self.after_dashes
        )

    @property
    def stashes_everything(self) -> bool:
        partly = self.options.has(
            "-k", "--keep-index", "-p", "--patch", "-S", "--staged", "--pathspec-from-file"
        )
        operands = self.options.operands  # after `save` they are a message, and otherwise paths
        return self.stashes and not partly and (operands in ([], ["push"]) or operands[0] == "save")

    def runs(self) -> Iterator[Call]:
        """The commands that it is given to run."""
        call, words = replace(self.call, cwd=str(self.cwd)), self.call.arguments
        match self.action, self.options.operands[:1]:
            case "rebase", _:
                yield from (
                    replace(call, words=["sh", "-c", it]) for it in self.options.values("-x", "--exec")
                )
            case "bisect", ["run"] if command := words[words.index("run") + 1 :]:
                yield replace(call, words=command)
            case "submodule", ["foreach"]:
                if command := Options.of(words[words.index("foreach") + 1 :], leading=True).operands:
                    command = ["sh", "-c", *command] if len(command) == 1 else command
                    yield replace(call, words=command, cwd=f"{call.cwd}/{NAME}")


def git_commands(calls: Sequence[Call]) -> list[Command]:
    return [Command.of(call) for call in calls if call.program == "git"]
