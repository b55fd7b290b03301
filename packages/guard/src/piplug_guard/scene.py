"""All that a verdict on one call looks at."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from piplug_guard.authorship import Authorship
from piplug_guard.copies import Copies
from piplug_guard.moves import PathSet, real, transfers
from piplug_guard.places import Places
from piplug_guard.repository import Deadline, Repository
from piplug_guard.shell.calls import Call, is_literal
from piplug_guard.shell.git import Command


@dataclass
class Scene:
    places: Places
    authorship: Authorship
    copies: Copies = field(default_factory=Copies)
    deadline: Deadline = field(default_factory=Deadline)
    earlier: list[Call] = field(default_factory=list)
    """The calls of the same command that come before."""
    earlier_git: list[Command] = field(default_factory=list)
    moves: list[tuple[Path, Path]] = field(default_factory=list)
    written: set[Path] = field(default_factory=set)
    matches_hidden: bool = False
    """Whether `*` matches names that begin with a dot."""
    _links: list[tuple[Path, Path]] = field(default_factory=list)
    _repositories: dict[tuple[object, ...], Repository] = field(default_factory=dict)

    def passed(self, call: Call) -> None:
        self.earlier.append(call)
        self.matches_hidden |= call.program == "shopt" and "dotglob" in call.arguments
        if call.program in (">", "tee"):
            self.written.update(real(call.path(it)) for it in call.arguments)
        if call.program == "git":
            self.earlier_git.append(Command.of(call))
        self.moves += transfers(call, "mv")
        if call.program == "ln" and is_literal(*call.words):
            for _, link in transfers(call, "ln"):
                written = next(it for it in call.arguments if not it.startswith("-"))
                self._links.append((Path(call.path(str(link.parent), written)).resolve(), link))

    def releases(self, path: Path, base: str | None = None) -> bool:
        """Whether the file may go as the model's own. If so, it is copied first."""
        if made := self.authorship.made(path, base):
            self.copies.add_file(path)
        return made

    def through_links(self, path: str) -> str:
        """The path, once the links that the command has made are there."""
        for target, link in self._links:
            if path.startswith(f"{link}/"):
                path = f"{target}{path.removeprefix(str(link))}"
        return path

    def origins(self, path: Path) -> Iterator[Path]:
        """Where what will be at this path, or in it, lies now."""
        paths = [path]
        reach = PathSet(paths if self.moves else [])
        for source, target in reversed(self.moves):
            self.deadline.left()
            if reach.overlaps(target):
                inside = [source / it.relative_to(target) for it in paths if it.is_relative_to(target)]
                paths += inside or [source]
                reach.add(inside or [source])
        yield from dict.fromkeys(paths)

    def repository(self, place: Path | Command) -> Repository:
        """Each is asked a question once."""
        found = (
            Repository(place, self.deadline)
            if isinstance(place, Path)
            else Repository.of(place, self.deadline)
        )
        return self._repositories.setdefault((found.cwd, *found.env.items()), found)
