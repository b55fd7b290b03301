"""The plugins that Pi would load here, for `list` and `doctor`."""

import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

from piplug._base.errors import SettingsError
from piplug._base.paths import agent_dir
from piplug._host.catalog import Catalog
from piplug._settings.files import read_settings


def survey(*, approve: bool) -> tuple[Catalog, list[str]]:
    """The catalog, and notes on what was passed over."""
    here = Path.cwd()
    project, notes = trusted_project(approve=approve)
    # The host imports from neither this folder nor PYTHONPATH, and we report what it will find.
    unseen = {here, *(Path(it).resolve() for it in os.environ.get("PYTHONPATH", "").split(os.pathsep))}
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() not in unseen]
    with redirect_stdout(sys.stderr):
        catalog = Catalog(agent_dir(), project)
    if "PIPLUG_PLUGINS" in os.environ:
        notes.append(
            "PIPLUG_PLUGINS leaves out the installed plugins that it does not name. Unset it for all."
        )
    return catalog, notes


def trusted_project(*, approve: bool) -> tuple[Path | None, list[str]]:
    """The working directory if its `.pi` folder may be read, and a note if it may not."""
    here = Path.cwd()
    if not any((here / ".pi" / name).exists() for name in ("settings.json", "extensions")):
        return None, []
    if approve or _saved_trust(agent_dir(), here):
        return here, []
    return None, ["This project is not trusted, so its .pi folder was not read. Add --approve to include it."]


def _saved_trust(agent: Path, project: Path) -> bool:
    """As Pi decides without asking: the nearest saved decision, else `defaultProjectTrust`."""
    with suppress(SettingsError):
        saved = read_settings(agent / "trust.json")
        for folder in (project, *project.parents):
            if isinstance(decision := saved.get(str(folder)), bool):
                return decision
        return read_settings(agent / "settings.json").get("defaultProjectTrust") == "always"
    return False
