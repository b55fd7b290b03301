"""What a git alias stands for."""

import re
import shlex
from pathlib import Path

from piplug_guard.scene import Scene
from piplug_guard.shell.calls import words_in
from piplug_guard.shell.git import READERS, Command

# An alias cannot take the name of one of git's own commands, so these need no looking up.
OWN = READERS | words_in(
    """
    add am apply archive bisect branch bundle checkout checkout-index cherry-pick clean clone commit
    commit-tree config fetch format-patch fsck gc hash-object init maintenance merge merge-file merge-tree
    mv notes prune pull push read-tree rebase reflog remote repack replace rerere reset restore revert rm
    sparse-checkout stash submodule switch symbolic-ref tag update-index update-ref worktree write-tree
    """
)


def script_for(git: Command, scene: Scene) -> str | None:
    if git.action in OWN or not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9-]*", git.action):
        return None
    # Its folder may not be there yet, and the user's own aliases hold everywhere.
    place = next((it for it in (git.cwd, *git.cwd.parents) if it.is_absolute() and it.is_dir()), Path.home())
    repository, key = scene.repository(place), f"alias.{git.action}".casefold()
    earlier = (it.options.operands for it in scene.earlier_git if it.action == "config")
    settings = [
        *(it[-2:] for it in earlier if it[1:]),
        *(it.partition("=")[::2] for it in git.globals.values("-c")),
    ]
    given = [value for name, value in settings if name.casefold() == key]
    if not (alias := given[-1] if given else repository.run("config", "--default=", "--get", key).text):
        return None
    arguments = git.globals.operands[1:]
    if alias.startswith("!"):
        top = repository.root if place == git.cwd else git.cwd
        words = ["sh", "-c", f'{alias[1:]} "$@"' if arguments else alias[1:], "git", *arguments]
        return f"cd {shlex.quote(str(top))} && {shlex.join(words)}"
    return shlex.join([*git.call.words[: -len(arguments) - 1], *shlex.split(alias), *arguments])
