"""A git repository as it looks in the middle of a day's work."""

import os
import stat
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)
_APP = 'from util import double\n\n\ndef main():\n    print("hello", double(2))\n'
_UTIL = "def double(n):\n    return n * 2\n"
_COMMITTED: dict[str, str | bytes] = {
    ".gitignore": ".env\n.venv/\n__pycache__/\n",
    "README.md": "# Shop\n\nA small example project.\n",
    "assets/logo.png": _PNG,
    "docs/old.md": "An outdated page.\n",
    "docs/user guide é.md": "# Guide\n",
    "scripts/build.bat": "@echo off\r\necho building\r\n",
    "scripts/run.sh": "#!/bin/sh\nexec python3 src/app.py\n",
    "src/app.py": _APP,
    "src/config.py": "DEBUG = False\nPORT = 8000\n",
    "src/util.py": _UTIL,
    "tests/test_util.py": "from util import double\n\n\ndef test_double():\n    assert double(2) == 4\n",
}


@dataclass(frozen=True)
class Repository:
    """A repository that `lived_in` made."""

    path: Path

    def git(self, *args: str | Path) -> str:
        """Run git here, without the user's own configuration, and return what it printed."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0"}
        done = subprocess.run(
            ["git", *args], cwd=self.path, env=env, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise AssertionError(f"git {' '.join(map(str, args))} failed in {self.path}:\n{done.stderr}")
        return done.stdout

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write files by relative path, byte for byte, and make their folders."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def files(self) -> dict[str, tuple[int, bytes]]:
        """The mode and content of each file outside `.git`, ignored ones too. A link gives its target."""
        found = {}
        for folder, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in [*folders, *names] if name != ".git"):
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode) or stat.S_ISREG(mode):
                    content = bytes(path.readlink()) if stat.S_ISLNK(mode) else path.read_bytes()
                    found[path.relative_to(self.path).as_posix()] = mode, content
        return found

    def state(self) -> dict[str, object]:
        """All that a user could lose: files, index, HEAD, branches, tags and stashes. Compare two."""
        return {
            **self.files(),
            ":index": self.git("ls-files", "--stage"),
            ":head": self.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
            ":refs": self.git("for-each-ref", "refs/heads", "refs/tags"),
            ":stashes": self.git("stash", "list", "--format=%H %s"),
        }


def lived_in(folder: Path) -> Repository:
    """Make `folder` a repository on `main` that holds each kind of uncommitted and unmerged work."""
    repository = _init(folder)
    git, write = repository.git, repository.write
    write(_COMMITTED)
    (folder / "scripts/run.sh").chmod(0o755)
    _commit(repository, "Start the shop")

    library = _init(folder / "vendor/lib")
    library.write({"lib.py": "VERSION = 1\n"})
    _commit(library, "Start the library")
    origin = folder.resolve() / ".git" / "lib-origin.git"
    library.git("clone", "--quiet", "--bare", "--template=", ".", origin)
    git("submodule", "--quiet", "add", origin.as_posix(), "vendor/lib")
    git("submodule", "--quiet", "absorbgitdirs")
    _commit(repository, "Add the library")

    git("branch", "merged")
    git("switch", "--quiet", "--create", "feature")
    write({"src/feature.py": "def feature():\n    return True\n"})
    _commit(repository, "Begin a feature")
    git("switch", "--quiet", "main")

    write({"README.md": "# Shop\n\nA half-written introduction.\n"})
    git("stash", "push", "--quiet", "--message", "introduction")

    write(
        {
            "src/config.py": "DEBUG = True\nPORT = 8000\n",
            "src/staged.py": "STAGED = True\n",
            "src/util.py": _UTIL + "\n\ndef triple(n):\n    return n * 3\n",
        }
    )
    git("add", "src")
    write(
        {
            "src/app.py": _APP + '\n\nif __name__ == "__main__":\n    main()\n',
            "src/config.py": "DEBUG = True\nPORT = 9000\n",
            "src/draft.py": "# Not added yet.\n",
            "notes.txt": "Ask about the port.\n",
            ".env": "DATABASE_PASSWORD=only-in-this-file\nREGION=north\n",
            ".venv/pyvenv.cfg": "include-system-site-packages = false\n",
            ".venv/lib/site-packages/dependency.py": "INSTALLED = True\n",
        }
    )
    (folder / "docs/old.md").unlink()
    return repository


def _init(folder: Path) -> Repository:
    folder.mkdir(parents=True, exist_ok=True)
    repository = Repository(folder)
    repository.git("init", "--quiet", "--initial-branch=main")
    # In the repository itself, so that a commit also works in a home that has no git configuration.
    with (folder / ".git" / "config").open("a", encoding="utf-8") as config:
        config.write("[user]\n\tname = Test\n\temail = test@example.com\n[core]\n\tautocrlf = false\n")
    return repository


def _commit(repository: Repository, subject: str) -> None:
    repository.git("add", "--all")
    repository.git("commit", "--quiet", "--message", subject)
