"""Finds out what a command's `find`, `ls` or `git ls-files` would list, by running only the listing."""

import glob
import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from piplug_guard.places import Places
from piplug_guard.repository import Deadline, Repository
from piplug_guard.shell.calls import MAX_MATCHES, Call, Options, UnclearError, is_literal
from piplug_guard.shell.find import Search
from piplug_guard.shell.git import READERS, Command

_DIFF_OPTIONS = {"--name-only", "--cached", "--staged", "--diff-filter", "--relative", "--no-renames", "-z"}
_BRANCH_FILTERS = {"--list", "--merged", "--no-merged", "--contains", "--no-contains"}
_LS_OPTIONS = {"-1", "-a", "-A", "-d", "-r", "-t", "-S"}
# Files that these bring in are the model's, so a listing that lacks them misses no loss.
_KEEPING_NAMES = {*READERS, "fetch", "push", "pull", "branch", "clean", "checkout", "restore"}


class Lookups:
    def __init__(self, places: Places, deadline: Deadline) -> None:
        self._places, self._deadline = places, deadline
        self._outdated = False
        """Whether the command has by now moved files, so that today's listings may be wrong."""
        self._git_outdated = False
        self._searches: dict[tuple[str, ...], list[str] | None] = {}

    def passed(self, call: Call) -> None:
        git = Command.of(call) if call.program == "git" else None
        self._outdated |= call.program in ("mv", "ln") or bool(git and (git.action == "mv" or git.unstashes))
        self._git_outdated |= bool(git and git.action not in _KEEPING_NAMES)

    def output(self, call: Call) -> str | None:
        self.passed(call)
        if self._outdated or not is_literal(call.cwd, *call.words):
            return None
        names = None
        with suppress(UnclearError, OSError):
            if call.program == "git" and not self._git_outdated:
                names = self._git(Command.of(call))
            elif call.program == "ls":
                names = self._ls(call)
            elif call.program == "find" and (search := Search.of(call)).only_prints:
                names = self._find(search, None)
        return None if names is None else "\n".join(names) + "\n"

    def found(self, search: Search, place: int) -> Sequence[str]:
        known = not self._outdated and is_literal(search.call.cwd, *search.roots)
        paths = self._find(search, place) if known else None
        return search.stand_ins() if paths is None else paths

    def matches(self, call: Call, word: str) -> Sequence[str]:
        if self._outdated or not glob.has_magic(word) or not is_literal(call.cwd, word):
            return [word]
        return [it.removeprefix(call.path("")) for it in call.paths(word)[1:]] or [word]

    def _git(self, git: Command) -> list[str] | None:
        given = {name for name, _ in git.options.given}
        match git.action:
            case "diff" if "--name-only" in given and given <= _DIFF_OPTIONS:
                pass
            case "branch" if given <= {*_BRANCH_FILTERS, "--format"} and (
                given & _BRANCH_FILTERS or not git.options.operands
            ):
                pass
            case "ls-files" | "for-each-ref":
                pass
            case _:
                return None
        if not git.cwd.is_dir():
            return None
        return (
            Repository.of(git, self._deadline)
            .run(*git.globals.operands)
            .text.replace("\0", "\n")
            .splitlines()
        )

    def _ls(self, call: Call) -> list[str] | None:
        options = Options.of(call.arguments)
        if not {name for name, _ in options.given} <= _LS_OPTIONS:
            return None
        names = []
        for word in (it for operand in options.operands or ["."] for it in self.matches(call, operand)):
            if options.has("-d") or not (folder := Path(call.path(word))).is_dir():
                names.append(word)
            else:
                names += sorted(
                    it.name for it in folder.iterdir() if it.name[0] != "." or options.has("-a", "-A")
                )
        return names

    def _find(self, search: Search, place: int | None) -> list[str] | None:
        call, expression, program = search.call, search.listing(place), shutil.which("find")
        roots = [it for root in search.roots for it in self.matches(call, root)]
        # The `find` of Windows is another program.
        if expression is None or not is_literal(*expression) or not program or os.name == "nt":
            return None
        if not all(self._places.project_of(Path(os.path.realpath(call.path(it)))) for it in roots):
            return None
        if (key := (call.cwd, *search.flags, *roots, *expression)) not in self._searches:
            self._searches[key] = self._run([program, *key[1:]], call.cwd)
        return self._searches[key]

    def _run(self, words: Sequence[str], cwd: str) -> list[str] | None:
        try:
            timeout = self._deadline.left() / 2
            done = subprocess.run(
                words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        paths = os.fsdecode(done.stdout).split("\0")[:-1]
        return paths if len(paths) <= MAX_MATCHES and not any("\n" in it for it in paths) else None
