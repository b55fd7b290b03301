"""What a job has printed, and how much of it the model has seen."""

from collections.abc import Callable

from piplug.logs import explain, fold
from piplug_jobs.supervisor.log import Log
from piplug_jobs.supervisor.patterns import Pattern
from piplug_jobs.supervisor.terminal import Terminal, changed

_DROPPED = "[… older output is no longer kept]\n"
_BYTES_A_LINE = 200


class Output:
    def __init__(self, log: Log, answer: Callable[[str], None], *, is_pipe: bool) -> None:
        self.log = log
        self.terminal = Terminal(answer, is_pipe=is_pipe)
        self.version = 0
        self._is_shared = False
        self._seen = 0, [""]
        """The log's size and the terminal's lines at the model's last look."""

    def add(self, data: bytes) -> str:
        """Returns the lines that this has finished or changed."""
        before = self.terminal.finished
        self.log.add(gone := self.terminal.feed(data))
        self.version += 1
        if self._is_shared:
            self.log.show(self.terminal.lines)
        return changed(before, gone + "\n".join(self.terminal.finished))

    @property
    def has_unseen(self) -> bool:
        return self._seen != (self.log.size, self.terminal.lines)

    def unseen(self, limit: int) -> tuple[str, bool]:
        """At most `limit` characters, and whether that is all of it."""
        position, lines = self._seen
        text = self.log.read(position) + "\n".join(self.terminal.lines)
        text = fold(changed(lines, text) if self.log.has(position) else _DROPPED + text)
        return (text, True) if len(text) <= limit else (explain(text, limit), False)

    def share(self) -> str:
        """The log's path. From now on, the file also has the lines that may still change."""
        self._is_shared = True
        self.log.show(self.terminal.lines)
        return str(self.log.path)

    def mark_seen(self) -> None:
        self._seen = self.log.size, self.terminal.lines

    def search(self, pattern: str, limit: int) -> tuple[str, bool]:
        """The last matching lines that fit, and whether that is all of them."""
        found = Pattern(pattern).find(self.log.read(0) + "\n".join(self.terminal.lines))
        lines: list[str] = []
        for number, match in reversed(found):
            line = f"{number}: {match.line}" if self.log.is_one_file else match.line
            if (limit := limit - len(line) - 1) < 0:
                break
            lines.append(line)
        left_out = len(found) - len(lines)
        return "\n".join(
            [*[f"[… {left_out:,} earlier matches]"] * bool(left_out), *lines[::-1]]
        ), not left_out

    def tail(self, lines: int) -> str:
        text = self.log.read(max(0, self.log.size - lines * _BYTES_A_LINE)) + "\n".join(self.terminal.lines)
        return "\n".join(text.rstrip()[-lines * _BYTES_A_LINE :].split("\n")[-lines:])
