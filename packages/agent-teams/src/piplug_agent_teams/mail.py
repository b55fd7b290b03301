"""Letters, the box that they wait in, and questions that wait for an answer."""

import asyncio
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from piplug_agent_teams.endings import Refused
from piplug_agent_teams.texts import call

LEADER = "leader"
USER = "user"
MAX_LETTERS = 4_096
MAX_BOX_BYTES = 8 * 2**20
_RECOGNISED_BY = 200
_HEAD = re.compile(
    r"(?:^|\n\n)(?:Message from ([\w.-]+):|Question from ([\w.-]+)\. Answer it with agent_event\.)\n"
)


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Letter(BaseModel, frozen=True):
    id: str = Field(default_factory=new_id)
    to: str
    """A worker's handle, or `leader`."""
    sender: str = ""
    """A worker's name, `leader` or `user`; empty for reports and the board's own notices."""
    text: str
    request: bool = False
    fleeting: bool = Field(default=False, exclude=True)
    """It is about the board as it is now, so it is not kept for a later conversation."""

    def __str__(self) -> str:
        if not self.sender:
            return self.text
        if self.request:
            return f"Question from {self.sender}. Answer it with agent_event.\n{self.text}"
        return f"Message from {self.sender}:\n{self.text}"


def letters_in(text: str) -> list[tuple[str, str]]:
    """The sender and text of each letter in a message, since a transcript has only what a model read."""
    pieces = _HEAD.split(text)[1:]
    return [
        (told or asked, said)
        for told, asked, said in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def check_room(owner: str, unread: Sequence[str]) -> None:
    if len(unread) > MAX_LETTERS or sum(map(size_of, unread)) > MAX_BOX_BYTES:
        raise Refused(
            f"The mailbox of {owner} is full ({MAX_LETTERS:,} messages or 8 MiB) until it reads them.",
            f"End your turn, and call {call('agent_event', to=owner, message='…')} again later.",
        )


class Mailbox:
    """A letter that was handed to a conversation may yet be lost with it, so it stays until it is read."""

    def __init__(self) -> None:
        self.unread: dict[str, Letter] = {}
        self.handed: set[str] = set()

    @property
    def waiting(self) -> list[Letter]:
        return [it for it in self.unread.values() if it.id not in self.handed]

    @property
    def lasting(self) -> list[Letter]:
        return [it for it in self.unread.values() if not it.fleeting]

    def check_room(self, owner: str, letter: Letter) -> None:
        check_room(owner, [it.text for it in (letter, *self.unread.values())])

    def put(self, letter: Letter, *, handed: bool = False) -> None:
        self.unread[letter.id] = letter
        (self.handed.add if handed else self.handed.discard)(letter.id)

    def take(self) -> list[Letter]:
        letters = self.waiting
        self.handed.update(self.unread)
        return letters

    def read(self, text: str) -> bool:
        """`text` has joined the conversation. Returns whether it held any letter; its end may be cut."""
        place = 0
        for letter in [it for it in self.unread.values() if it.id in self.handed]:
            start = str(letter)[:_RECOGNISED_BY]
            if (found := text.find(start, place)) >= 0:
                place = found + len(start)
                self.drop(letter)
        return place > 0

    def take_back(self) -> None:
        """The conversation has closed."""
        self.unread = {id: it for id, it in self.unread.items() if not (it.fleeting and id in self.handed)}
        self.handed.clear()

    def drop(self, letter: Letter) -> None:
        del self.unread[letter.id]
        self.handed.discard(letter.id)


@dataclass(frozen=True, eq=False)
class Question:
    asker: str
    asked: str
    answer: asyncio.Future[Letter | None]


class Questions:
    def __init__(self) -> None:
        self._all: list[Question] = []

    @property
    def open(self) -> list[Question]:
        self._all = [it for it in self._all if not it.answer.done()]
        return self._all

    def pose(self, asker: str, asked: str) -> asyncio.Future[Letter | None]:
        self._all.append(Question(asker, asked, asyncio.get_running_loop().create_future()))
        return self._all[-1].answer

    def answer(self, asker: str, letter: Letter) -> bool:
        """Whether the letter was awaited. The user may answer in anyone's place."""
        for question in self.open:
            if question.asker == asker and letter.sender in (question.asked, USER):
                question.answer.set_result(letter)
                return True
        return False

    def dismiss(self, asked: str) -> None:
        """It has had its say without answering, so nobody should wait longer."""
        for question in self.open:
            if question.asked == asked:
                question.answer.set_result(None)
