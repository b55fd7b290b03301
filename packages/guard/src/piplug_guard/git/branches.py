"""Git commands that move or delete a branch."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from piplug_guard import history
from piplug_guard.concerns import Harm, losing, together
from piplug_guard.git import files
from piplug_guard.git.case import FORCE, GitCase
from piplug_guard.shell.calls import (
    UnclearError,
    is_literal,
)
from piplug_guard.shell.git import Command, git_commands
from piplug_guard.unsaved import Unsaved

_ORPHANS = "drops commits that no other branch has"


def pushing(git: Command) -> Harm | None:
    options = git.options
    if options.has("-n", "--dry-run"):
        return None
    if options.has(*FORCE, "--force-with-lease", "--mirror") or any(it[:1] == "+" for it in options.operands):
        return Harm("force-pushes, which can erase commits on the remote")
    if options.has("-d", "--delete", "--prune") or any(it[:1] == ":" != it for it in options.operands):
        return Harm("deletes a branch or tag on the remote")
    return None


def resetting(case: GitCase, target: str) -> Harm | None:
    discarded = files.discarding(case, source=target) if case.git.options.has("--hard") else None
    if case.git.options.has("--merge"):  # it keeps only the changes that are not staged
        staged = [it for it in case.tracked() if it.staged and not it.unstaged]
        discarded = losing(files.DISCARDS, case.unsaved.among(case.repository, staged))
    return together(discarded, None if target == "HEAD" else _rewinding(case, target))


def rewound_before(case: GitCase) -> Harm | None:
    """A reset that keeps the files loses nothing, until a later step of the command discards them."""
    resets = (it for it in case.scene.earlier_git if it.rewinds and not it.options.has("--hard"))
    if any(it.action == "commit" or it.stashes for it in git_commands(case.git.call.succeeded)):
        return None
    return together(*(_rewinding(replace(case, git=it), it.verb) for it in resets))


def _rewinding(case: GitCase, target: str) -> Harm | None:
    switches = [it for it in case.scene.earlier_git if _switches(it)]
    sure = bool(switches) and switches[-1].call in case.git.call.succeeded
    branches = [it.verb for it in switches[-sure:] if not it.options.has("-b", "-c", "--create", "--detach")]
    if not sure:
        branches.append(case.repository.run("branch", "--show-current").text)
    for branch in branches:
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        if branch == "-" or not is_literal(branch):
            raise UnclearError("the branch that it resets is known only when it runs")
        if harm := orphaning(case, [ref], re.sub(r"^(HEAD|@)(?=[~^]|$)", ref, target)):
            return harm
    return None


def removing_refs(case: GitCase) -> Harm | None:
    git, options, names = case.git, case.git.options, case.git.options.operands
    if refs := _deleted_refs(git):
        made = {name for it in case.scene.earlier_git for name in it.options.values("-b", "-B", "-c", "-C")}
        commits = any(it.action == "commit" for it in case.scene.earlier_git)
        if commits and not made.isdisjoint(names) and not _kept_revisions(case) & {*names}:
            fresh = Unsaved(case.scene, replace(git.call, succeeded=()))
            visible = [it for it in case.repository.changes() if it.kind != "ignored"]
            if harm := losing("drops what it has just committed", fresh.among(case.repository, visible)):
                return harm
        return orphaning(case, refs, "")
    if git.action == "branch" and names:
        if options.has("-M", "-C") or (options.has(*FORCE) and options.has("-m", "--move", "-c", "--copy")):
            return orphaning(case, [f"refs/heads/{names[-1]}"], names[0] if names[1:] else "HEAD")
        if options.has(*FORCE):
            return orphaning(case, [f"refs/heads/{names[0]}"], "".join(names[1:2]) or "HEAD")
    return orphaning(case, names[:1], names[1]) if git.action == "update-ref" and names[1:] else None


def orphaning(case: GitCase, refs: Sequence[str], new_tip: str) -> Harm | None:
    if not is_literal(*refs):
        raise UnclearError("the branch that it acts on is known only when it runs")
    # Of two branches on one commit, either may go, but not both.
    removed = [*refs, *(ref for it in case.scene.earlier_git for ref in _deleted_refs(it))]
    kept = sorted(it for it in {new_tip, *_kept_revisions(case)} if it and is_literal(it))
    survivor = new_tip if is_literal(new_tip) and new_tip else "HEAD"
    if not new_tip and case.repository.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).text in refs:
        switches = [it.verb for it in case.scene.earlier_git if _switches(it) and is_literal(it.verb)]
        if not switches and case.git.action == "branch":
            return None  # git refuses to delete the current branch
        survivor = "".join(switches[-1:])
    losses = [
        loss
        for ref in refs
        for loss in history.unreachable(case.scene, case.repository, ref, removed, kept, survivor)
    ]
    return losing(_ORPHANS, losses)


def _kept_revisions(case: GitCase) -> set[str]:
    """Those that the command has by now merged, pushed or given another name."""
    kept: set[str] = set()
    moved = any(map(_switches, case.scene.earlier_git))
    for git in git_commands(case.git.call.succeeded):
        names = git.options.operands
        plain = {name for name, _ in git.options.given} <= {"-a", "-m", "-u", "--set-upstream"}
        if git.action == "merge":
            kept.update(names)
        elif git.action == "push" and plain:
            kept.update(it.partition(":")[0] for it in names[1:])
        elif (
            git.action in ("branch", "tag")
            and names
            and plain
            and not (git.action == "branch" and git.options.given)
        ):
            kept.update(names[1:2] or ["HEAD"] * (not moved))
    return kept


def _switches(git: Command) -> bool:
    if git.action not in ("checkout", "switch") or git.after_dashes or git.options.operands[1:]:
        return False
    return git.options.has("-b", "-c", "--create") or not os.path.lexists(git.cwd / git.verb)


def _deleted_refs(git: Command) -> list[str]:
    options, deletes = git.options, git.options.has("-d", "--delete")
    match git.action:
        case "branch" if options.has("-D") or (deletes and options.has(*FORCE)):
            # The remote still has what a remote-tracking branch leads to.
            return [] if options.has("-r", "--remotes") else [f"refs/heads/{it}" for it in options.operands]
        case "tag" if deletes:
            return [f"refs/tags/{it}" for it in options.operands]
        case "update-ref" if deletes:
            return list(options.operands[:1])
    return []
