"""A session's calls to Kagi, from permission to the tool's result."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

from piplug import Plugin, PluginError, Session, ToolOutput
from piplug_kagi import extract
from piplug_kagi.access import Access
from piplug_kagi.activity import Activity
from piplug_kagi.cache import Cache
from piplug_kagi.errors import KagiError
from piplug_kagi.fitting import Section, fit
from piplug_kagi.markup import clean, shorten
from piplug_kagi.records import Arguments, Outcome
from piplug_kagi.replies import ExtractReply, Page, Reply, SearchReply
from piplug_kagi.search import Search, clamp
from piplug_kagi.status import Usage
from piplug_kagi.views import EXTRACT, SEARCH

if TYPE_CHECKING:
    from piplug_kagi.client import Account, Client

MAX_IN_FLIGHT = 8


@dataclass
class _Resources:
    """What the calls of one session share."""

    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_IN_FLIGHT))
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    searches: Cache[SearchReply] = field(default_factory=Cache)
    pages: Cache[Page] = field(default_factory=Cache)
    client: "Client | None" = None


@dataclass(frozen=True)
class _Call:
    """One that is allowed."""

    resources: _Resources
    client: "Client"
    account: "Account"
    seconds: float


@dataclass(frozen=True)
class _Answer:
    sections: Sequence[Section]
    outcome: Outcome
    billed: Usage = field(default_factory=Usage)
    failed: bool = False


class Service:
    def __init__(self, plugin: Plugin, access: Access, activity: Activity) -> None:
        self.usage = plugin.memory(Usage, "process")
        self._access = access
        self._activity = activity
        self._resources = plugin.state(_Resources)

    async def search(self, pi: Session, search: Search) -> ToolOutput:
        with self._activity.running(pi, SEARCH, search.model_dump(mode="json", exclude_defaults=True)):
            body = search.body(date.today())
            return await self._run(pi, lambda call: _search(call, search, body))

    async def extract(self, pi: Session, urls: Sequence[str], timeout: float) -> ToolOutput:
        given: Arguments = {"urls": [*urls], "timeout": timeout} if timeout else {"urls": [*urls]}
        with self._activity.running(pi, EXTRACT, given):
            unique = list(dict.fromkeys(url.strip() for url in urls))
            refused = {url: Page(error=reason) for url in unique if (reason := extract.objection(url))}
            if len(refused) == len(unique):
                raise PluginError(fit([extract.present(*it) for it in refused.items()]))
            return await self._run(pi, lambda call: _extract(call, unique, refused, timeout))

    async def _run(self, pi: Session, work: Callable[[_Call], Awaitable[_Answer]]) -> ToolOutput:
        resources = self._resources.get(pi)
        # The slot comes first, so that /kagi-revoke also stops the calls that wait for one.
        async with resources.slots:
            call = await self._admit(pi, resources)
            try:
                answer = await work(call)
            except KagiError as error:
                answer = _Answer([Section(str(error))], Outcome(trace=error.trace), failed=True)
        async with resources.lock:
            used = answer.billed + Usage(calls=1, cached=answer.outcome.cached)
            await self.usage.set(pi, await self.usage.get(pi) + used)
        trace = [Section(f"Trace: {answer.outcome.trace}")] if answer.failed and answer.outcome.trace else []
        text = await asyncio.to_thread(fit, [*answer.sections, *trace])
        return ToolOutput(text, details=answer.outcome, is_error=answer.failed)

    async def _admit(self, pi: Session, resources: _Resources) -> _Call:
        key = await self._access.authorize(pi, lambda: self._activity.outgoing(pi))
        from piplug_kagi.client import Account, Client  # httpx is slow to import

        if resources.client is None:
            resources.client = Client()
            pi.start_task(_close_with_session(resources.client))
        settings = self._access.settings.get(pi)
        return _Call(resources, resources.client, Account(settings.base_url, key), settings.timeout_seconds)


async def _search(call: _Call, search: Search, body: dict[str, object]) -> _Answer:
    cache, key = call.resources.searches, (call.account, json.dumps(body))
    async with cache.turn(key):
        cached = cache.get(key)
        reply = cached or await call.client.post(call.account, "search", body, SearchReply, call.seconds)
        if not cached and not reply.errors:
            cache.put(key, reply, len(reply.model_dump_json()))
    if reply.errors and not reply.data:
        raise KagiError(_remarks(reply)[0].head, reply.meta.trace)
    sections, count = search.present(reply)
    billed = Usage() if cached else Usage(searches=1, pages=search.pages_billed(reply))
    outcome = Outcome(count=count, trace=reply.meta.trace, cached=cached is not None)
    return _Answer([*sections, *_remarks(reply)], outcome, billed)


async def _extract(call: _Call, urls: list[str], refused: dict[str, Page], timeout: float) -> _Answer:
    """Pages are cached one by one, so a call that repeats some of them pays only for the others."""
    cache, reply = call.resources.pages, ExtractReply(data=[])
    async with cache.turn(frozenset(urls)):
        pages = refused | {url: page for url in urls if (page := cache.get((call.account, url)))}
        if wanted := [url for url in urls if url not in pages]:
            body: dict[str, object] = {"pages": [{"url": extract.encoded(url)} for url in wanted]}
            if timeout:
                body["timeout"] = clamp(timeout, 10)
            reply = await call.client.post(call.account, "extract", body, ExtractReply, call.seconds)
            for url, page in extract.match_pages(wanted, reply.data or []).items():
                pages[url] = page
                if extract.has_text(page) and not page.error:
                    cache.put((call.account, url), page, len(page.markdown))
    sections = [extract.present(url, pages[url]) for url in dict.fromkeys([*urls, *pages])]
    count = sum(map(extract.has_text, pages.values()))
    outcome = Outcome(count=count, failed=len(pages) - count, trace=reply.meta.trace, cached=not wanted)
    return _Answer([*sections, *_remarks(reply)], outcome, Usage(pages=len(wanted)), failed=not count)


def _remarks(reply: Reply) -> list[Section]:
    text = shorten(clean("; ".join(map(str, reply.errors))), 2_000)
    return [Section(f"Kagi reports: {text}")] if reply.errors else []


async def _close_with_session(client: "Client") -> None:
    try:
        await asyncio.Event().wait()
    finally:
        await client.close()
