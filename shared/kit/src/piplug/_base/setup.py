"""What a plugin can know before, and without, a session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Inputs:
    """What a manifest was made from. The bridge makes a new one when any of it changes."""

    files: set[Path] = field(default_factory=set)
    sections: set[tuple[Path, str]] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Setup:
    """What a plugin can know without a session: where Pi and the project keep their settings."""

    agent_dir: Path
    project: Path | None
    """The project's root, if it is trusted and has settings or extensions of its own."""
    warn: Callable[[str], None]
    """Tell the user of a problem, once."""
    _inputs: Inputs = field(default_factory=Inputs, repr=False)
    _readings: dict[object, object] = field(default_factory=dict, repr=False)

    def watch(self, path: Path) -> None:
        """Say that the plugin's commands depend on this file, whether or not it exists yet."""
        self._inputs.files.add(path)
