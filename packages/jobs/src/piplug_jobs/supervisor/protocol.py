"""What the host and the supervisor say to each other. Both are this package, so the records are pickled."""

import asyncio
import pickle
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

VERSION = b"1"
"""Raise it with any change here. After an upgrade and /reload, the old supervisor then ends its jobs."""
SOCKET = "socket"
FOLDER_PREFIX = "piplug-jobs-"
KEY_LENGTH = 32

R = TypeVar("R")
Idle = Literal["", "prompt", "listening", "silent"]
Stopper = Literal["", "model", "user", "owner"]


@dataclass(frozen=True)
class Spec:
    """What a job was started as."""

    name: str
    command: str
    owner: str = ""
    """The id of the worker that started it. Empty for the main agent."""
    owner_name: str = ""
    ready: str = ""
    watch: str = ""
    tty: bool = False
    read_only: bool = False
    rewritten: bool = False
    """Whether a gate changed the command."""


@dataclass(frozen=True)
class Status:
    id: int
    spec: Spec
    started: float
    ended: float | None = None
    code: int | None = None
    """None after the end if that is not known."""
    has_processes: bool = True
    """Still true after the end if the command left some running."""
    is_ready: bool = False
    idle: Idle = ""
    stopped_by: Stopper = ""
    awaited: bool = False
    """Whether the model is waiting to hear of its end."""
    has_news: bool = False

    @property
    def is_running(self) -> bool:
        return self.ended is None


@dataclass(frozen=True)
class Match:
    line: str
    groups: dict[str, str] = field(default_factory=dict)


@dataclass
class News:
    """What has happened to a job that the model has not been told."""

    ended: bool = False
    ready: Match | None = None
    idle: Idle = ""
    matches: list[Match] = field(default_factory=list)
    more_matches: int = 0
    dropped: str = ""
    """Why a pattern is no longer looked for."""


@dataclass(frozen=True)
class Report:
    status: Status
    news: News
    output: str = ""
    log: str = ""
    """The log's path, if `output` leaves something out."""


@dataclass(frozen=True)
class Reader:
    """What reads a job's input."""

    has_shell: bool
    folder: str
    """Where the shell was when it last had nothing to do."""
    earlier: list[str]
    """The commands that it was sent before that."""
    since: list[str]


@dataclass(frozen=True)
class Limits:
    log_bytes: int
    output_characters: int


class RefusedError(Exception):
    """A request cannot be met, for a reason that the model or the user should read."""


class Request(Generic[R]):
    """It is answered with an `R`."""


@dataclass(frozen=True)
class Start(Request[Status]):
    spec: Spec
    limits: Limits
    argv: list[str]
    env: dict[str, str]
    cwd: str


@dataclass(frozen=True)
class Adopt(Request[tuple[Status, str]]):
    """Take over a shell that Pi started. The answer names the socket to which Pi is to send its output."""

    spec: Spec
    limits: Limits
    pid: int
    mark: str


@dataclass(frozen=True)
class Look(Request[Report]):
    """Take a job's news. Its new output comes too if that is asked for, or if the news calls for it."""

    id: int
    brief: bool
    """Whether a few lines will do when nothing has gone wrong."""
    output: bool = False


@dataclass(frozen=True)
class Expect(Request[None]):
    """The model has begun or ceased to wait for the job's end."""

    id: int
    is_waiting: bool


@dataclass(frozen=True)
class Forget(Request[None]):
    """Let go of a shell that Pi did not hand over after all. Its processes stay as they are."""

    id: int


@dataclass(frozen=True)
class Search(Request[Report]):
    id: int
    pattern: str


@dataclass(frozen=True)
class Tail(Request[tuple[int, str]]):
    """For the user: the last lines, once they are newer than the version `after`, and their version."""

    id: int
    lines: int
    after: int = -1


@dataclass(frozen=True)
class Inspect(Request[Reader]):
    id: int


@dataclass(frozen=True)
class Send(Request[bool]):
    """The answer says whether the job seems to have finished with the text."""

    id: int
    text: str
    by_user: bool = False


@dataclass(frozen=True)
class Stop(Request[None]):
    id: int
    by: Stopper


@dataclass(frozen=True)
class Leave(Request[None]):
    """The host is going. With `returning`, the jobs wait for the next one."""

    returning: bool


@dataclass(frozen=True)
class Answer:
    number: int
    value: object


def write(writer: asyncio.StreamWriter, message: object) -> None:
    if not writer.is_closing():
        data = pickle.dumps(message)
        writer.write(len(data).to_bytes(4) + data)


async def read(reader: asyncio.StreamReader) -> object:
    """None once the other side has gone."""
    try:
        return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(4))))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
