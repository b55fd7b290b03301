"""Git commands that lose work. The repository is asked only when the answer depends on it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from piplug_guard.calls import FOUND, NAME, UNKNOWN, Call, Options, UnclearError

STASHED = "just stashed"
"""Among a call's variables: the folder whose changes the script has put away."""
_PATIENCE = 8
_GLOBAL = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_VALUED = {
    "push": ("-o", "--push-option", "--repo"),
    "clean": ("-e", "--exclude"),
    "checkout": ("-b", "-B"),
    "switch": ("-c", "-C"),
    "restore": ("-s", "--source"),
    "stash": ("-m", "--message"),
    "rebase": ("-x", "--exec", "--onto", "-s", "-X"),
}
_RISKY = ("push", "clean", "checkout", "switch", "restore", "reset", "stash", "read-tree", "checkout-index")
# An alias cannot take the name of one of git's own commands, so the usual ones need no looking up.
_OWN = (
    "add am apply bisect blame branch cat-file check-ignore cherry-pick clone commit config describe diff"
    " fetch grep help init log ls-files ls-remote ls-tree merge merge-base mv pull rebase reflog remote"
    " rev-list rev-parse revert rm shortlog show status submodule tag version worktree"
)
_FORCES = ("-f", "--force", "--force-with-lease", "--mirror")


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
        return Path(self.call.cwd, *self.globals.values("-C"))

    @property
    def unstashes(self) -> bool:
        return self.action == "stash" and self.options.operands[:1] in (["pop"], ["apply"])

    @property
    def stashes(self) -> bool:
        return self.action == "stash" and self.options.operands[:1] in ([], ["push"], ["save"])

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

    def expanded(self) -> str | None:
        """If it is an alias, the script that it stands for."""
        if self.action in _RISKY or not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9-]*", self.action):
            return None
        # Its folder may not be there yet, and the user's own aliases hold everywhere.
        place = next((it for it in (self.cwd, *self.cwd.parents) if it.is_dir()), Path.home())
        git = Command.of(Call(["git"], str(place)))
        key = f"alias.{self.action}".casefold()
        settings = (it.partition("=") for it in self.globals.values("-c"))
        given = [value for name, _, value in settings if name.casefold() == key]
        if not (alias := given[-1] if given else "\n".join(git.ask("config", "--default=", "--get", key))):
            return None
        arguments = self.globals.operands[1:]
        if alias.startswith("!"):
            top = git.ask("rev-parse", "--show-toplevel") if place == self.cwd else []
            words = ["sh", "-c", f'{alias[1:]} "$@"' if arguments else alias[1:], "git", *arguments]
            return f"cd {shlex.quote(top[0] if top else str(self.cwd))} && {shlex.join(words)}"
        return shlex.join([*self.call.words[: -len(arguments) - 1], *shlex.split(alias), *arguments])

    def ask(self, *arguments: str) -> list[str]:
        """Lines that git prints. It takes no lock, and gets none of the command's `-c` settings."""
        place = [f"{name}={it}" for name in ("--git-dir", "--work-tree") for it in self.globals.values(name)]
        moved = {name: it for name, it in self.call.variables.items() if name in ("GIT_DIR", "GIT_WORK_TREE")}
        if {UNKNOWN, NAME, FOUND} & set("".join([str(self.cwd), *place, *moved.values(), *arguments])):
            raise UnclearError("the repository, commit or files that it acts on are known only when it runs")
        try:
            done = subprocess.run(
                ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *place, *arguments],
                cwd=self.cwd,
                env={**os.environ, **moved, "LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UnclearError(f"git could not be asked what would be lost ({error})") from error
        if done.returncode and "not a git repository" not in done.stderr:
            cause = done.stderr.strip().partition("\n")[0]
            raise UnclearError(f"git could not say what would be lost ({cause})")
        return done.stdout.splitlines()


def may_lose_work(call: Call) -> bool:
    return Command.of(call).action not in ("", *_OWN.split())


def danger(call: Call, earlier: Sequence[Call]) -> str | None:
    git = Command.of(call)
    options = git.options
    match git.action:
        case action if UNKNOWN in action:
            raise UnclearError("its git command is known only when it runs")
        case "push" if not options.has("-n", "--dry-run"):
            if options.has(*_FORCES) or any(it.startswith("+") for it in options.operands):
                return "force-pushes, which can erase commits on the remote"
            if options.has("-d", "--delete", "--prune") or any(
                it[:1] == ":" != it for it in options.operands
            ):
                return "deletes a branch or tag on the remote"
        case "reset" if options.has("--hard"):
            return _discards(git, earlier) or _abandons(git, earlier)
        case "read-tree" if options.has("--reset") and options.has("-u"):
            return _discards(git, earlier)
        case "checkout-index" if options.has("-f", "--force") and options.has("-a", "--all"):
            return None if options.has("--prefix") else _discards(git, earlier)
        case "clean" if not options.has("-n", "--dry-run"):
            return _cleans(git)
        case "checkout" | "switch" if options.has("-f", "--force", "--discard-changes"):
            return _discards(git, earlier)
        case "checkout" | "restore" if not options.has("-S", "--staged") or options.has("-W", "--worktree"):
            # Reverting one named file is as ordinary as editing it.
            trees = [it for it in options.operands if _is_many(it, git.cwd)]
            return _discards(git, earlier, trees) if trees else None
        case "stash" if options.operands[:1] == ["clear"]:
            if any(it.stashes for it in _before(earlier)):
                return "drops the changes that it has just stashed"
            return _losing("drops every stash", git.ask("stash", "list"))
        case "stash" if options.operands in (["drop"], ["drop", "stash@{0}"]):
            moves = [it for it in _before(earlier) if it.stashes or it.unstashes]
            return "drops the changes that it has just stashed" if moves and moves[-1].stashes else None
    return None


def _is_many(path: str, cwd: Path) -> bool:
    is_pattern = "*" in path and not {NAME, FOUND} & {*path}
    return is_pattern or path.startswith(":") or (cwd / path).is_dir()


def _before(earlier: Sequence[Call]) -> list[Command]:
    return [Command.of(call) for call in earlier if call.program == "git"]


def _discards(git: Command, earlier: Sequence[Call], paths: Sequence[str] = ()) -> str | None:
    if any(it.unstashes for it in _before(earlier)):
        return "discards the changes that it has just taken from the stash"
    if git.call.variables.get(STASHED) == str(git.cwd) and UNKNOWN not in str(git.cwd):
        return None
    changed = git.ask("status", "--porcelain", "--untracked-files=no", "--", *paths)
    return _losing("discards uncommitted changes", [line[3:] for line in changed])


def _abandons(git: Command, earlier: Sequence[Call]) -> str | None:
    if not git.options.operands or (target := git.options.operands[0]) == "HEAD":
        return None
    if any(it.action in ("checkout", "switch", "commit") for it in _before(earlier)):
        return "resets a branch that it has just changed, which may drop commits"
    own = [f"--exclude={name}" for name in git.ask("branch", "--show-current")]
    others = [*own, "--branches", "--remotes", "--tags"]
    lost = git.ask("rev-list", "--oneline", "-n", "100", "HEAD", "--not", *others, target, "--")
    if lost:
        return _losing("drops commits that no other branch has", lost)
    added = git.ask("diff-tree", "-r", "--name-only", "--diff-filter=A", "HEAD", target, "--")
    untracked = git.ask("ls-files", "--others", "--exclude-standard", "--full-name", ":/") if added else []
    return _losing("overwrites untracked files", sorted({*added} & {*untracked}))


def _cleans(git: Command) -> str | None:
    flags = [name for name, _ in git.options.given if name in ("-d", "-x", "-X", "-f", "--force")]
    spared = [f"--exclude={pattern}" for pattern in git.options.values("-e", "--exclude")]
    listed = git.ask("clean", "--dry-run", *flags, *spared, "--", *git.options.operands)
    removed = [line.removeprefix("Would remove ") for line in listed if line.startswith("Would remove ")]
    return _losing("deletes untracked files", removed)


def _losing(what: str, names: Sequence[str]) -> str | None:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"{what}: {', '.join(names[:3])}{more}" if names else None
