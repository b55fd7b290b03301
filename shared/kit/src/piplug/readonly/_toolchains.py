"""Moving the caches, locks and build output of development tools into the scratch folder."""

import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug.readonly._options import Options
from piplug.readonly._scratch import Scratch


@dataclass(frozen=True)
class _Cache:
    """A folder that a tool writes. In the scratch folder it is called `name`."""

    name: str
    variable: str | None = None
    program: str | None = None
    """If a command has this pattern, the folder starts as a copy of the real one, to save a rebuild."""
    real: str | None = None
    """Where it is in the project unless `variable` is set. Otherwise it is in the user's cache folder."""
    copy: tuple[str, ...] = ()
    """Options for `_copy_cache.py`."""


# Compilers and linkers replace these files, and never write into them.
_CARGO_PRODUCTS = (
    r"\.(rlib|rmeta|so|dylib)$"
    r"|^([^/]+/)?(debug|release)/((deps/|examples/)?|build/[^/]+/build[-_]script)[^/.]+$"
)
_CARGO_COPY = (f"--link={_CARGO_PRODUCTS}", "--skip=^doc$|^([^/]+/){1,2}incremental$")
_CARGO_BUILDS = r"cargo( +[-+]\S+)* +(bench|build|check|clippy|doc|nextest|run|test|[bcrt])"
_GO_BUILDS = "go +(build|list|run|test|vet)|golangci-lint|staticcheck"
_CACHES = (
    _Cache("cargo", "CARGO_TARGET_DIR", _CARGO_BUILDS, "target", _CARGO_COPY),
    _Cache("go-build", "GOCACHE", _GO_BUILDS, copy=("--link=-d$", "--partial")),
    _Cache("mypy", "MYPY_CACHE_DIR", "mypy", ".mypy_cache"),
    _Cache(".pytest_cache", None, "pytest", ".pytest_cache"),
    _Cache("uv", "UV_CACHE_DIR"),
    _Cache("hypothesis", "HYPOTHESIS_STORAGE_DIRECTORY"),
    _Cache("numba", "NUMBA_CACHE_DIR"),
    _Cache("black", "BLACK_CACHE_DIR"),
    _Cache("pylint", "PYLINTHOME"),
    _Cache("golangci-lint", "GOLANGCI_LINT_CACHE"),
    _Cache("staticcheck", "STATICCHECK_CACHE"),
    _Cache("ccache", "CCACHE_DIR"),
    _Cache("zig-local", "ZIG_LOCAL_CACHE_DIR"),
    _Cache("npm-logs", "npm_config_logs_dir"),
    _Cache("pip"),
)
_SWITCHES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "en",  # a complaint about a refusal is known by its English words
    "UV_NO_SYNC": "1",
    "RUFF_NO_CACHE": "true",  # a project's `cache-dir` would win over a variable that moved it
    "RUSTC_WRAPPER": "",  # sccache needs its server
    "npm_config_update_notifier": "false",
    "pnpm_config_verify_deps_before_run": "false",
}
# Without these, the tools try the network, and some wait long before they use what they have.
_OFFLINE = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "npm_config_offline": "true"}
_USER_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}
_HERE = Path(__file__).parent


class Toolchains:
    """The shell text that goes before each command of one scratch folder."""

    def __init__(self, options: Options, scratch: Scratch) -> None:
        self._cache = scratch.tmp / ".cache"
        if not scratch.used:
            scratch.used = True
            for variable, name in _USER_FOLDERS.items():
                _link_entries(variable, scratch.tmp / name)
        self._variables = {
            **dict.fromkeys(("TMPDIR", "TMP", "TEMP", "GOTMPDIR", "CCACHE_TEMPDIR"), str(scratch.tmp)),
            "TMPPREFIX": f"{scratch.tmp}/zsh",
            **{variable: str(scratch.tmp / name) for variable, name in _USER_FOLDERS.items()},
            **{it.variable: str(self._cache / it.name) for it in _CACHES if it.variable},
            "CARGO_BUILD_BUILD_DIR": str(self._cache / "cargo"),
            "COVERAGE_FILE": str(self._cache / "coverage"),
            # pytest keeps its cache in there. Its own option would clash with `-p no:cacheprovider`.
            "TOX_ENV_DIR": str(self._cache),
            **_SWITCHES,
            **({} if options.network else _OFFLINE),
        }
        self._preload = f'--require "{scratch.store(".cjs", (_HERE / "_node.cjs").read_bytes())}"'

    def exports(self, command: str) -> str:
        """One line, which changes no file."""
        variables = dict(self._variables)
        if re.search(r"\b(py_compile|compileall)\b", command):
            # Not for other commands, which would lose the bytecode that is there.
            variables["PYTHONPYCACHEPREFIX"] = str(self._cache / "bytecode")
        pairs = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        return f'export {pairs} NODE_OPTIONS="${{NODE_OPTIONS-}} "{shlex.quote(self._preload)}'

    def preparation(self, command: str) -> list[str]:
        """Lines that write in the scratch folder, and so have to run inside the sandbox."""
        lines = []
        for cache in _CACHES:
            if not (cache.program and re.search(rf"(?<![\w.-])({cache.program})(?![\w./-])", command)):
                continue
            if not (self._cache / cache.name).exists():
                real = (
                    os.environ.get(cache.variable or "")
                    or cache.real
                    or _user_folder("XDG_CACHE_HOME") / cache.name
                )
                words = [sys.executable, "-IS", _HERE / "_copy_cache.py", real, self._cache / cache.name]
                lines.append(f"{shlex.join([*map(str, words), *cache.copy])} 2>/dev/null || :")
        return lines


def _user_folder(variable: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / _USER_FOLDERS[variable]).absolute()


def _link_entries(variable: str, folder: Path) -> None:
    """Any tool can start a folder here, and still finds the models and browsers that it has downloaded."""
    folder.mkdir(parents=True)
    moved = {it.name for it in _CACHES} if variable == "XDG_CACHE_HOME" else ()
    with suppress(OSError):
        for entry in _user_folder(variable).iterdir():
            if entry.name not in moved:
                (folder / entry.name).symlink_to(entry)
