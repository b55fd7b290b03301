"""Listing, switching and calling tools, and what they return."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any

from piplug._base.threads import methods_wait_in_def
from piplug._session.base import SessionBase
from piplug._wire import protocol
from piplug._wire.protocol.records import CalledTool, Namespace, ToolInfo
from piplug.messages import Content, TextPart, Usage, parts


@dataclass(frozen=True)
class ToolOutput:
    """For a tool with more to return than one value. The model sees only `content`."""

    content: Content
    _: KW_ONLY
    data: Any = None
    """What a script or another tool gets in place of the text. It is never cut, and never stored."""
    details: Any = None
    """What the session stores for the tool's view."""
    is_error: bool = False
    end_run: bool = False
    usage: Usage | None = None
    """Tokens that the tool spent without Pi. Pi already counts those of `pi.ask` and child agents."""

    @property
    def text(self) -> str:
        """The text parts, one after another."""
        return "\n".join(part.text for part in parts(self.content) if isinstance(part, TextPart))


def output_of(ran: CalledTool) -> ToolOutput:
    return ToolOutput(
        ran.content,
        data=ran.structured_content,
        details=ran.details,
        is_error=ran.is_error,
        end_run=ran.terminate,
    )


@methods_wait_in_def
class Tools(SessionBase):
    _call_key: str | None
    """How the bridge knows the call that this `pi` is for."""

    async def tools(self, *, schemas: bool = False) -> list[ToolInfo]:
        """Every tool that Pi knows, whether or not the model is offered it."""
        return await self._connection.call(protocol.tools, schemas=schemas)

    async def call_tool(self, name: str, /, **arguments: object) -> ToolOutput:
        """Run any tool that a script could, through the gates and the `ToolResult` hooks.

        A call that fails or is refused has `is_error`. A tool that is unknown or off raises `PiError`.
        """
        return output_of(
            await self._connection.call(
                protocol.call_tool,
                caller=self._call_key,
                child=self.child is not None,
                name=name,
                input=arguments,
            )
        )

    async def switch_tool(self, name: str, on: bool) -> None:
        """Offer the model one tool, or stop offering it. The others stay as they are."""
        await self._connection.call(protocol.switch_tool, name=name, on=on)

    @asynccontextmanager
    async def expecting_tools(self, namespace: Namespace) -> AsyncIterator[None]:
        """While the block adds the namespace's tools, a script that calls one of them waits for it."""
        await self._connection.call(protocol.expect_tools, namespace=namespace)
        failure = None
        try:
            yield
        except BaseException as error:
            failure = str(error) or type(error).__name__
            raise
        finally:
            link = self._connection
            link.channel.post(link.number, protocol.settle_tools, name=namespace.name, failure=failure)

    async def expected_tools(self) -> list[Namespace]:
        """The namespaces whose tools are still coming, such as those of an MCP server that is connecting."""
        return await self._connection.call(protocol.expected_tools)

    async def set_active_tools(self, names: Sequence[str]) -> None:
        """Change what the model is offered. This costs the provider's prompt cache; a gate does not."""
        await self._connection.call(protocol.set_active_tools, names=list(names))
