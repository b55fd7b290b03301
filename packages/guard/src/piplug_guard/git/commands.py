"""Git commands that lose work. The repository is asked only when the answer depends on it."""

import os
from dataclasses import replace

from piplug_guard import history
from piplug_guard.concerns import Harm, losing, together
from piplug_guard.deletes import ONLY_COPY
from piplug_guard.git import branches, files, stashes
from piplug_guard.git.case import FORCE, GitCase, real_folder
from piplug_guard.moves import transfers
from piplug_guard.scene import Scene
from piplug_guard.shell.calls import (
    UNKNOWN,
    Call,
    UnclearError,
    is_literal,
    words_in,
)
from piplug_guard.shell.git import Command

ACTIONS = words_in(
    """
    am apply branch checkout checkout-index cherry-pick clean fetch merge mv push read-tree rebase reflog
    reset restore revert rm stash submodule switch tag update-ref worktree
    """
)
"""Those that can lose work, with some options."""


def danger(call: Call, scene: Scene) -> Harm | None:
    git = Command.of(call)
    if UNKNOWN in git.action:
        raise UnclearError("its git command is known only when it runs")
    if git.action == "push":
        return branches.pushing(git)
    if (folder := real_folder(git, scene)) is None:
        return None
    if folder != git.cwd:
        leading = replace(git.globals, given=[it for it in git.globals.given if it[0] != "-C"])
        git = replace(git, call=replace(call, cwd=str(folder)), globals=leading)
    case = GitCase(git, scene)
    return together(_harm(case), branches.rewound_before(case) if _discards_all(git) else None)


def _harm(case: GitCase) -> Harm | None:
    git, options, operands = case.git, case.git.options, case.git.options.operands
    forced = options.has(*FORCE)
    match git.action:
        case "reset" if options.has("--hard", "--merge", "--keep"):
            return branches.resetting(case, git.verb or "HEAD")
        case "read-tree" if options.has("--reset") and options.has("-u"):
            return files.discarding(case, source=git.verb or "HEAD")
        case "checkout-index" if forced and not options.has("--prefix"):
            return files.discarding(case, operands)
        case "checkout" | "switch":
            return _switching(case)
        case "restore" if not options.has("-S", "--staged") or options.has("-W", "--worktree"):
            source = [*["HEAD"] * options.has("-S", "--staged"), *options.values("-s", "--source")]
            return files.reverting(case, operands, "".join(source[-1:]))
        case "rm" if forced and not options.has("--cached", "-n", "--dry-run"):
            return files.reverting(case, operands, "HEAD", ONLY_COPY)
        case "mv" if forced:
            replaced = case.unsaved.at(target for _, target in transfers(git.call, "mv"))
            return losing("overwrites work that exists nowhere else", replaced)
        case "apply" if options.has("-R", "--reverse") and not options.has("--check", "--cached"):
            diffs = [it for it in case.scene.earlier_git if it.action == "diff"]
            if diffs and git.verb in ("", "-"):
                return files.discarding(case, files.paths_among(case, diffs[-1].options.operands), "HEAD")
        case "merge" | "rebase" | "cherry-pick" | "revert" | "am" if options.has("--abort", "--skip"):
            return files.aborting(case)
        case "clean" if not options.has("-n", "--dry-run"):
            return files.cleaning(case)
        case "stash" if git.verb in ("drop", "clear"):
            return stashes.dropping(case)
        case "branch" | "tag" | "update-ref":
            return branches.removing_refs(case)
        case "fetch" if not options.has("--dry-run"):
            specs = (it.partition(":")[2] for it in operands[1:] if forced or it.startswith("+"))
            refs = [f"refs/heads/{it.removeprefix('refs/heads/')}" for it in specs if it and "*" not in it]
            return branches.orphaning(case, refs, "") if refs else None
        case "worktree" if git.verb == "remove":
            return files.removing_worktree(case, forced)
        case "submodule" if git.verb in ("deinit", "update") and forced:
            changes = case.repository.changes(*files.pathspecs(operands[1:]))
            modules = [it for it in changes if it.kind == "tracked" and it.path.is_dir()]
            return losing(files.DISCARDS, case.unsaved.among(case.repository, modules))
        case "reflog" if git.verb == "expire" and {"now", "all"} & {it for _, it in options.given}:
            lost = history.only_in_reflog(case.scene, case.repository)
            return losing("forgets work that only the reflog has", lost)
    return None


def _switching(case: GitCase) -> Harm | None:
    git, options, operands = case.git, case.git.options, case.git.options.operands
    paths = (git.after_dashes or files.paths_among(case, operands)) if git.action == "checkout" else []
    forced = options.has(*FORCE, "--discard-changes")
    # A branch wins over a folder of the same name.
    maybe_branch = forced and len(paths) == 1 and not git.after_dashes
    if options.has("-b", "-B", "--orphan") or (
        maybe_branch and (not is_literal(git.verb) or case.repository.commit_id(git.verb))
    ):
        paths = []
    start = "" if paths and paths == operands else git.verb
    if paths or options.has("--pathspec-from-file", "-p", "--patch"):
        return files.reverting(case, paths or [":/"], start)
    reset = [f"refs/heads/{it}" for it in options.values("-B", "-C", "--force-create") if it]
    return together(
        files.discarding(case, source=start or "HEAD") if forced else None,
        branches.orphaning(case, reset, start or "HEAD") if reset else None,
    )


def reverts_files(git: Command) -> bool:
    """Whether it throws away uncommitted work, whatever there is of that when it runs."""
    options = git.options
    match git.action:
        case "reset":
            return options.has("--hard")
        case "restore":
            return not options.has("-S", "--staged") or options.has("-W", "--worktree")
        case "clean":
            return not options.has("-n", "--dry-run")
        case "checkout" | "switch" if options.has(*FORCE, "--discard-changes"):
            return True
        case "checkout" if not options.has("-b", "-B", "--orphan"):
            paths = (it for it in options.operands if it[:1] == ":" or os.path.lexists(git.cwd / it))
            return bool(git.after_dashes) or any(paths)
    return False


def _discards_all(git: Command) -> bool:
    everything = git.action in ("checkout", "restore") and bool({".", ":/"} & {*git.options.operands})
    return (everything and not git.unstages) or (git.action == "reset" and git.options.has("--hard"))
