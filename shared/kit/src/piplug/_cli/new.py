"""`piplug new`: a plugin project with a passing test."""

import json
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from urllib.parse import urlsplit
from urllib.request import url2pathname

from piplug._base.errors import PluginError
from piplug._base.handlers import check_name

_TEMPLATES = Path(__file__).with_name("templates")


def new(given: str, parent: Path) -> str:
    name = given.lower().replace("_", "-").removeprefix("piplug-")
    check_name(
        "plugin", name, r"[a-z][a-z0-9]*(-[a-z0-9]+)*", "letters, digits and -, starting with a letter"
    )
    snake = name.replace("-", "_")
    folder = parent / f"piplug-{name}"
    if folder.exists():
        raise PluginError(f"{folder} already exists. Choose another name, or move it away.")
    kit = distribution("piplug")
    major, minor = map(int, kit.version.split(".")[:2])
    values = {
        "name": name,
        "snake": snake,
        "range": f">={major}.{minor},<{f'{major + 1}' if major else f'0.{minor + 1}'}",
        "sources": _sources(kit.read_text("direct_url.json")),
    }
    for template, target in {
        "pyproject.txt": "pyproject.toml",
        "readme.txt": "README.md",
        "plugin.txt": f"src/piplug_{snake}/__init__.py",
        "test.txt": f"tests/test_{snake}.py",
    }.items():
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        text = Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)
        (folder / target).write_text(text, encoding="utf-8")
    (folder / "src" / f"piplug_{snake}" / "py.typed").touch()
    return f"Created {folder}. Next:\n\n  cd {folder}\n  uv run pytest\n  uv run piplug run"


def _sources(direct_url: str | None) -> str:
    """A kit that came from a clone or a wheel may not be on the index, so the project takes the same one."""
    if direct_url is None:
        return ""
    origin = json.loads(direct_url)
    url = urlsplit(origin["url"])
    if "vcs_info" in origin:
        source = {"git": origin["url"], "rev": origin["vcs_info"]["commit_id"]}
    else:
        source = {"path": url2pathname(url.path)} if url.scheme == "file" else {"url": origin["url"]}
    if subdirectory := origin.get("subdirectory"):
        source["subdirectory"] = subdirectory
    fields = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in source.items())
    return f"\n[tool.uv.sources]\npiplug = {{ {fields} }}\n"
