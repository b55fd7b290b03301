"""Every request that the bridge may make of Python, declared once, as operations are."""

from typing import Any, Protocol

from piplug._base.data import Json
from piplug._wire.protocol.providers import RouteReply, StoredLogin
from piplug._wire.protocol.records import Facts
from piplug._wire.protocol.shapes import (
    CompletionItem,
    Drawing,
    DrawnRow,
    FailedRow,
    HookReply,
    Manifest,
    Operated,
    OperationName,
    RowRequest,
    ToolReply,
)
from piplug.messages import ImagePart


class Requests(Protocol):
    """`session` is the number that the bridge gave the session. It travels beside the fields."""

    async def load(
        self,
        session: int,
        *,
        agent_dir: str,
        fatal: dict[str, str],
        project: str | None = None,
        wire: str = "",
    ) -> Manifest: ...
    async def open(self, session: int, *, facts: Facts, project: str | None = None) -> None: ...
    async def close(self, session: int) -> None: ...
    async def shell(self, session: int, *, mark: str, pid: int) -> None: ...
    async def hook(
        self, session: int, *, plugin: str, name: str, event: Json, child: str | None = None
    ) -> HookReply: ...
    async def tool(
        self,
        session: int,
        *,
        plugin: str,
        name: str,
        input: Json,
        tool_call_id: str,
        batch: str,
        key: str,
        wraps: bool,
        child: str | None = None,
    ) -> ToolReply: ...
    async def operate(
        self,
        session: int,
        *,
        plugin: str,
        key: str,
        method: OperationName,
        path: str,
        text: str = "",
        limit: int = 0,
    ) -> Operated: ...
    async def command(
        self, session: int, *, plugin: str, name: str, args: str, typed: str, images: list[ImagePart]
    ) -> None: ...
    async def complete(self, session: int, *, plugin: str, name: str, typed: str) -> list[CompletionItem]: ...
    async def shortcut(self, session: int, *, plugin: str, name: str) -> None: ...
    async def hear(self, session: int, *, plugin: str, name: str, data: Any) -> None: ...
    async def reply(self, session: int, *, plugin: str, name: str, stream: str, request: Json) -> None: ...
    async def login(self, session: int, *, plugin: str, name: str, dialog: str) -> StoredLogin: ...
    async def refresh_login(
        self, session: int, *, plugin: str, name: str, stored: StoredLogin
    ) -> StoredLogin: ...
    async def route(self, session: int, *, plugin: str, name: str, request: Json) -> RouteReply: ...
    async def rows(
        self, session: int, *, plugin: str, name: str, rows: list[RowRequest]
    ) -> list[DrawnRow | FailedRow]: ...
    async def suggest(self, session: int, *, plugin: str, name: str, typed: str) -> list[CompletionItem]: ...
    async def transform(
        self, session: int, *, plugin: str, name: str, texts: list[str]
    ) -> list[str | None]: ...
    async def redraw(self, session: int, *, plugin: str, name: str, width: int) -> Drawing: ...
