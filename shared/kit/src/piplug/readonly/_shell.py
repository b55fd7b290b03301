"""The shell that Pi runs commands in."""

from contextlib import suppress
from pathlib import PureWindowsPath

from piplug._base.data import Json
from piplug._base.errors import PluginError, SettingsError
from piplug._base.setup import Setup
from piplug._settings.files import read_settings

_OTHER_QUOTING = ("cmd", "csh", "elvish", "fish", "nu", "powershell", "pwsh", "tcsh", "xonsh")


def command_prefix(setup: Setup) -> str:
    """Pi's `shellCommandPrefix`. Raises if `shellPath` names a shell that would misread our quoting."""
    settings: Json = {}
    for folder in filter(None, [setup.agent_dir, setup.project and setup.project / ".pi"]):
        with suppress(SettingsError):  # Pi leaves out a broken file too, and the kit has reported it
            settings |= read_settings(folder / "settings.json")
    shell = PureWindowsPath(str(settings.get("shellPath"))).stem  # it splits on both kinds of slash
    if shell.lower() in _OTHER_QUOTING:
        raise PluginError(f"Commands cannot be confined in {shell}. The user can set Pi's shellPath to bash.")
    return str(settings.get("shellCommandPrefix") or "")
