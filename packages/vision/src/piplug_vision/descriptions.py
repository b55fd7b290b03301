"""What a session knows of its images, and the entries that keep it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from piplug import Entries, PluginError, Session
from piplug.agents import refusal
from piplug.events import ContextMessage
from piplug.messages import ImagePart, ImageRef, TextPart
from piplug_vision.files import read_image
from piplug_vision.paths import find_images

MAX_FILES = 20
SHORT_ID = 8


class Description(BaseModel):
    version: Literal[1] = 1
    image: str
    """The SHA-256 of its bytes."""
    model: str
    text: str


class NamedFile(BaseModel):
    path: str
    image: str = ""
    problem: str = ""


class Mention(BaseModel):
    """The files that a prompt named, as they were then. They may change or go; the context must not."""

    version: Literal[1] = 1
    message: str
    files: list[NamedFile]


@dataclass
class ImageStore:
    descriptions: Entries[Description]
    mentions: Entries[Mention]
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _described: dict[str, Description] = field(default_factory=dict)
    """From every branch visited, so that /tree does not have an image described again."""
    _on_branch: set[str] = field(default_factory=set)
    _attached: set[str] = field(default_factory=set)
    _paths: dict[str, Path] = field(default_factory=dict)

    async def open(self, pi: Session, messages: Sequence[ContextMessage]) -> dict[str, list[NamedFile]]:
        """Catch up with the branch. Returns the files that each message names."""
        stored = {description.image: description for description in await self.descriptions.all(pi)}
        self._described.update(stored)
        self._on_branch = set(stored)
        files = {mention.message: mention.files for mention in await self.mentions.all(pi)}
        for message in messages:
            self._attached.update(attached(message))
            if message.key not in files:
                named = await asyncio.to_thread(_named_files, message, pi.cwd)
                files[message.key] = [await _gated(pi, file) for file in named]
                if files[message.key]:
                    await self.mentions.append(pi, Mention(message=message.key, files=files[message.key]))
        self._paths.update({it.image: Path(it.path) for named in files.values() for it in named if it.image})
        return files

    async def recall(self, pi: Session, image: str) -> Description | None:
        if (description := self._described.get(image)) and image not in self._on_branch:
            await self.keep(pi, description)
        return description

    async def keep(self, pi: Session, description: Description) -> None:
        self._described[description.image] = description
        self._on_branch.add(description.image)
        await self.descriptions.append(pi, description)

    def identify(self, name: str) -> str:
        known = [*dict.fromkeys([*self._described, *self._attached, *self._paths])]
        wanted = name.strip().casefold()
        for image in known:
            if wanted in (image, image[:SHORT_ID]):
                return image
        ids = f"The latest ids are {', '.join(image[:SHORT_ID] for image in known[-10:])}. " if known else ""
        raise PluginError(f"No image has that id. {ids}For an image file, use the read tool first.")

    async def fetch(self, image: str) -> ImagePart | ImageRef:
        if image in self._attached or image not in self._paths:
            return ImageRef(id=image)
        file = await asyncio.to_thread(read_image, self._paths[image])
        if file.id != image:
            raise PluginError(f"{self._paths[image]} has changed since it was named. Read it again.")
        return file.part


def attached(message: ContextMessage) -> list[str]:
    return [part.id for part in message.content if isinstance(part, ImageRef)]


async def _gated(pi: Session, file: NamedFile) -> NamedFile:
    """A child's prompt is a model's words, so naming a file there must not get round a gate on `read`."""
    reason = await refusal(pi, "read", path=file.path) if pi.is_child else None
    return file if reason is None else NamedFile(path=file.path, problem=reason)


def _named_files(message: ContextMessage, cwd: Path) -> list[NamedFile]:
    # What lies at an old prompt's path today is not what the user meant then.
    if message.role != "user" or message.answered:
        return []
    text = "\n".join(part.text for part in message.content if isinstance(part, TextPart))
    files = []
    for number, path in enumerate(find_images(text, cwd)):
        try:
            if number >= MAX_FILES:
                raise PluginError(f"Only {MAX_FILES} files are described for one prompt. Use the read tool.")
            files.append(NamedFile(path=str(path), image=read_image(path).id))
        except PluginError as error:
            files.append(NamedFile(path=str(path), problem=str(error)))
    return [file for file in files if file.image not in attached(message)]
