"""Web search and page extraction through Kagi. Nothing is sent without the user's permission."""

import time
from datetime import date
from typing import Annotated

from pydantic import Field

from piplug import Plugin, PluginError, Session, ToolOutput
from piplug.events import ToolExecutionEnd, ToolExecutionStart
from piplug_kagi import views
from piplug_kagi.access import Access
from piplug_kagi.activity import Activity
from piplug_kagi.search import Period, Rank, SafeSearch, Search, Workflow
from piplug_kagi.service import Service
from piplug_kagi.status import describe_access

plugin = Plugin("kagi")
access = Access(plugin)
activity = Activity(plugin)
service = Service(plugin, access, activity)


# Every request pays for these two schemas, so most limits are told only to a model that breaks them.
# Some models fill in every parameter, so 0 and each first choice must leave a search as it is.
@plugin.tool(read_only=True, view=views.search_row)
async def kagi_search(
    pi: Session,
    query: str,
    workflow: Workflow = "search",
    limit: int = 0,
    page: int = 0,
    region: str | None = None,
    after: date | None = None,
    before: date | None = None,
    within: Period | None = None,
    sites: list[str] | None = None,
    exclude_sites: list[str] | None = None,
    keywords: list[str] | None = None,
    exclude_keywords: list[str] | None = None,
    file_type: str | None = None,
    lens: str | None = None,
    rank: dict[str, Rank] | None = None,
    safe_search: SafeSearch = "on",
    timeout: float = 0,
    extract_count: int = 0,
    extract_timeout: float = 0,
) -> ToolOutput:
    """Search the web (paid). Timeouts are seconds.

    Args:
        region: Country code
        lens: programming, forums, academic or an id
        rank: By site
        extract_count: Also read the top 1-10 pages
    """
    return await service.search(pi, Search.model_validate(locals()))


@plugin.tool(read_only=True, view=views.extract_row)
async def kagi_extract(
    pi: Session, urls: Annotated[list[str], Field(min_length=1, max_length=10)], timeout: float = 0
) -> ToolOutput:
    """Read https pages as Markdown (paid)."""
    return await service.extract(pi, urls, timeout)


@plugin.hook(tools=views.TOOLS)
async def call_started(pi: Session, event: ToolExecutionStart) -> None:
    await activity.start(pi, event)


@plugin.hook(tools=views.TOOLS)
async def call_ended(pi: Session, event: ToolExecutionEnd) -> None:
    await activity.end(pi, event)


@plugin.command
async def kagi_enable(pi: Session) -> None:
    """Allow Kagi for this session."""
    await access.enable(pi)
    await report(pi, "Kagi is allowed for this session.")


@plugin.command
async def kagi_revoke(pi: Session) -> None:
    """Remove every Kagi permission, and keep the keys."""
    await access.revoke(pi)
    await report(pi, "Kagi permission is revoked.")


@plugin.command
async def kagi_load_key(pi: Session, args: str) -> None:
    """Enter a Kagi key, and allow Kagi for this session."""
    refuse_key_in(args)
    if await access.ask_key(pi):
        await access.enable(pi)
        await report(pi, "The key is loaded.")


@plugin.command
async def kagi_persist_key(pi: Session, args: str) -> None:
    """Save the Kagi key in a file that only you can read."""
    refuse_key_in(args)
    if key := (await access.credentials(pi)).key or await access.ask_key(pi):
        await access.save_key(pi, key)
        await report(pi, "The key is saved.")


@plugin.command
async def kagi_key_status(pi: Session) -> None:
    """Show where the Kagi key and permission come from, and the spend."""
    await report(pi, f"Since Pi started: {await service.usage.get(pi)}.")


@plugin.command
async def kagi_clear_key(pi: Session) -> None:
    """Remove every Kagi key and permission."""
    await access.revoke(pi, keys=True)
    left = " KAGI_API_KEY is still set: unset it in your shell." if (await access.credentials(pi)).key else ""
    await report(pi, f"Kagi keys and permission are removed.{left}")


async def report(pi: Session, news: str) -> None:
    state = describe_access(await access.credentials(pi), await access.grant.get(pi), time.time())
    await pi.ui.notify(f"{news}\n{state}")


def refuse_key_in(args: str) -> None:
    """The usual complaint about arguments would repeat them."""
    if args:
        raise PluginError("Send the command alone. It asks for the key without showing it.")
