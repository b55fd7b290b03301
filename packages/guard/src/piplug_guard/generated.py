"""Which files a build or a tool can make again."""

import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

# Nobody keeps their own work under these names, so they need not be ignored by git.
_CACHE = re.compile(
    r"""__pycache__ | node_modules | bower_components | site-packages | __pypackages__ | htmlcov
      | \.(mypy|pytest|ruff|dmypy)_cache | \.(parcel|sass|rpt2)-cache | \.(eslint|stylelint)cache
      | \.(cache|tox|nox|venv|hypothesis|next|nuxt|turbo|svelte-kit|nyc_output|dart_tool|ipynb_checkpoints)
      | \.coverage(\..+)? | \.ds_store | thumbs\.db | cmakefiles | cmakecache\.txt
      | .+\.(py[co]|o|class|egg-info|tsbuildinfo)""",
    re.VERBOSE | re.IGNORECASE,
)
# These are output only where git is told to ignore them.
_OUTPUT = re.compile(
    r"""(.*[._-])?(builds?|dist|out|outputs?|target|bin|obj|debug|release|gen|generated|compiled|bundles?
        |caches?|te?mp|logs?|coverage|cov|reports?|artifacts?|snapshots?|venv|virtualenv)([._-].*)?
      | _?site | public | static | storybook-static | lib(64)? | es | esm | cjs | umd | types | pkg | deps
      | vendor | pods | carthage | deriveddata | test-?results | wheels | \.?eggs | elm-stuff
      | bazel-.+ | result
      | \.(gradle|terraform|yarn|pnpm-store|pnp\..+|expo|angular|astro|vite|vercel|docusaurus|direnv|pixi
          |stack-work|cxx|serverless|metals|bloop|bsp|nx|swc|benchmarks)
      | _?version\.py | package-lock\.json | (pnpm-lock|npm-shrinkwrap)\.\w+ | compile_commands\.json | tags
      | .+\.(lock|lockb|pid|sock|swp|a|so(\.\d+)*|dylib|dll|exe|pdb|lib|ko|d|elf|hex|wasm|node|pyd|rlib
          |beam|hi|jar|war|whl|egg|gem|tgz|apk|map|d\.ts|min\.(js|css)|gc(da|no)|prof(raw|data)?|lcov
          |dsym|mo|aux|toc|bbl|blg|fls|fdb_latexmk|synctex\.gz|pb\.go) | .+_pb2(_grpc)?\.pyi?""",
    re.VERBOSE | re.IGNORECASE,
)
_DATA = re.compile(r".+\.(db|sqlite3?|sql|md|docx?|xlsx?|ipynb)", re.IGNORECASE)
MARKERS = frozenset(["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"])
_SOURCES = {
    ".js": (".ts", ".tsx", ".coffee"),
    ".css": (".scss", ".sass", ".less"),
    ".c": (".pyx", ".y", ".l"),
    ".pdf": (".tex", ".typ", ".md"),
    ".html": (".md", ".rst", ".adoc"),
}


def is_cache(names: Sequence[str]) -> bool:
    """Whether a path with these parts is, or lies in, a cache or a folder of installed packages."""
    return any(map(_CACHE.fullmatch, names))


def is_marked(folder: Path) -> bool:
    """Whether the tool that made the folder has left its sign in it."""
    return any(os.path.lexists(folder / marker) for marker in MARKERS)


def is_output(path: Path, names: Sequence[str]) -> bool:
    """Whether an ignored path is build output. `names` are its parts below the repository's top."""
    if any(_OUTPUT.fullmatch(name) and not _DATA.fullmatch(name) for name in names):
        return True
    if any(path.with_suffix(it).exists() for it in _SOURCES.get(path.suffix, ())):
        return True
    try:
        mode = path.lstat().st_mode
        if not (stat.S_ISREG(mode) and mode & stat.S_IXUSR):
            return stat.S_ISLNK(mode)
        with path.open("rb") as file:
            return file.read(4) in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
    except OSError:
        return False
