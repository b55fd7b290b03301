"""A search: the request for it, and its results as text.

Kagi's servers have been seen to ignore `lens` and `personalizations`. So what those say is also put
into the query and the filters, and is applied to the reply.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

from piplug import PluginError, one_line
from piplug_kagi import prompts
from piplug_kagi.fitting import Section
from piplug_kagi.markup import clean, shorten
from piplug_kagi.replies import Item, SearchReply
from piplug_kagi.sites import Site

Workflow = Literal["search", "news", "videos", "images", "podcasts"]
Period = Literal["day", "week", "month"]
SafeSearch = Literal["on", "off"]
Rank = Literal["pin", "raise", "lower", "block"]

DEFAULT_LIMIT = 10
MAX_QUERY = 4_000
MAX_LIST = 50
_MAX_SNIPPET = 1_200
_RELATED = "related_search"
_ANSWER_GROUPS = ("direct_answer", "weather", "infobox")
"""These hold an answer, which needs no URL. Any other result is of no use without one."""
_DAYS = {"day": 1, "week": 7, "month": 31}
_ORDER = {"pin": -2, "raise": -1, "lower": 1}
_MAIN_GROUP = {"videos": "video", "images": "image", "podcasts": "podcast"}
_LENSES = {"forums": 1, "academic": 2, "programming": 15, "news": 29, "small web": 107, "recipes": 120}


class Search(BaseModel):
    """The arguments of `kagi_search`. A number that is 0 leaves the choice to Kagi."""

    model_config = ConfigDict(defer_build=True)

    query: str
    workflow: Workflow = "search"
    limit: int = 0
    page: int = 0
    region: str | None = None
    after: date | None = None
    before: date | None = None
    within: Period | None = None
    sites: list[str] | None = None
    exclude_sites: list[str] | None = None
    keywords: list[str] | None = None
    exclude_keywords: list[str] | None = None
    file_type: str | None = None
    lens: str | None = None
    rank: dict[str, Rank] | None = None
    safe_search: SafeSearch = "on"
    timeout: float = 0
    extract_count: int = 0
    extract_timeout: float = 0

    def body(self, today: date) -> dict[str, object]:
        self._check()
        keywords, unwanted = _phrases(self.keywords), _phrases(self.exclude_keywords)
        file_type = (self.file_type or "").strip().lstrip(".").lower()
        only = " OR ".join(f"site:{site}" for site in self._wanted)
        terms = [
            self.query.strip(),
            f"({only})" if len(self._wanted) > 1 else only,
            *(f"-site:{site}" for site in self._unwanted),
            *(f'"{phrase}"' for phrase in keywords),
            *(f'-"{phrase}"' for phrase in unwanted),
            file_type and f"filetype:{file_type}",
        ]
        lens = _given(
            sites_included=[site.host for site in self._wanted],
            sites_excluded=[site.host for site in self._unwanted if not site.path],
            keywords_included=keywords,
            keywords_excluded=unwanted,
            file_type=file_type,
            time_relative=self.within,
        )
        lens_id = (self.lens or "").strip()
        recent = self.within and today - timedelta(_DAYS[self.within])
        after = max(filter(None, [self.after, recent]), default=None)
        rules = [{"domain": site.host, "kind": kind} for site, kind in self._ranks if not site.path]
        extract = _given(count=self.extract_count, timeout=clamp(self.extract_timeout, 4))
        return _given(
            query=" ".join(filter(None, terms)),
            workflow=None if self.workflow == "search" else self.workflow,
            # Kagi's limit only trims, and would do so before we have filtered.
            limit=None if self._wanted or self._unwanted or self._ranks else self._limit,
            page=self.page,
            timeout=clamp(self.timeout, 4),
            safe_search=False if self.safe_search == "off" else None,
            filters=_given(
                region=(self.region or "").strip().lower(),
                after=after and after.isoformat(),
                before=self.before and self.before.isoformat(),
            ),
            lens_id=str(_LENSES.get(lens_id.lower().replace("_", " "), lens_id)),
            lens=None if lens_id else lens,  # an inline lens would displace the named one
            personalizations=_given(domains=rules),
            extract=extract if self.extract_count else None,
        )

    def pages_billed(self, reply: SearchReply) -> int:
        return min(self.extract_count, len((reply.data or {}).get("search", [])))

    def present(self, reply: SearchReply) -> tuple[list[Section], int]:
        """The text, and the number of results in it."""
        groups = reply.data or {}
        main = _MAIN_GROUP.get(self.workflow, self.workflow)
        sections: list[Section] = []
        count = 0
        for name in sorted(
            groups.keys() - {_RELATED}, key=lambda it: (it != "direct_answer", it != main, it)
        ):
            read = self.pages_billed(reply) if name == "search" else 0
            kept = [
                (item, place < read) for place, item in enumerate(groups[name]) if self._admits(name, item)
            ]
            kept = sorted(kept, key=lambda it: self._order(it[0]))[: self._limit]
            if kept:
                sections.append(Section(f"## {clean(name).replace('_', ' ').capitalize()}"))
                sections += [_section(count + n, *it) for n, it in enumerate(kept, 1)]
                count += len(kept)
        if not count:
            sections.append(Section(prompts.NO_RESULTS))
        if related := [clean(item.title) for item in groups.get(_RELATED, [])[: self._limit]]:
            sections.append(Section(f"Related searches: {'; '.join(related)}"))
        return sections, count

    def _check(self) -> None:
        lists = [self.sites, self.exclude_sites, self.keywords, self.exclude_keywords, self.rank]
        if not 0 < len(self.query.strip()) <= MAX_QUERY:
            raise PluginError(f"query must have 1 to {MAX_QUERY:,} characters.")
        if any(len(entries or ()) > MAX_LIST for entries in lists):
            raise PluginError(f"Give at most {MAX_LIST} sites or keywords in a list.")
        if not re.fullmatch(r"\s*([a-z]{2}|no_region)?\s*", self.region or "", re.IGNORECASE):
            raise PluginError('region must be a country code of two letters, such as "de", or "no_region".')
        if not re.fullmatch(r"\s*\.?\w{0,20}\s*", self.file_type or ""):
            raise PluginError('file_type must be one extension, such as "pdf".')
        if self.after and self.before and self.after > self.before:
            raise PluginError("after is later than before, so nothing could match. Swap them.")
        for name, most in (("limit", 1024), ("page", 10), ("extract_count", 10)):
            if not 0 <= getattr(self, name) <= most:
                raise PluginError(f"{name} must be from 1 to {most}.")

    @property
    def _limit(self) -> int:
        """Never so low that it drops a page that was paid for."""
        return max(self.limit or DEFAULT_LIMIT, self.extract_count)

    @cached_property
    def _wanted(self) -> list[Site]:
        return [Site.parse(site) for site in self.sites or ()]

    @cached_property
    def _unwanted(self) -> list[Site]:
        blocked = [site for site, kind in self._ranks if kind == "block"]
        return [*map(Site.parse, self.exclude_sites or ()), *blocked]

    @cached_property
    def _ranks(self) -> list[tuple[Site, Rank]]:
        return [(Site.parse(site), kind) for site, kind in (self.rank or {}).items()]

    def _admits(self, group: str, item: Item) -> bool:
        if not item.url.strip() and group not in _ANSWER_GROUPS:
            return False
        wanted = not self._wanted or any(site.holds(item.url) for site in self._wanted)
        return wanted and not any(site.holds(item.url) for site in self._unwanted)

    def _order(self, item: Item) -> int:
        return next((_ORDER[kind] for site, kind in self._ranks if site.holds(item.url)), 0)


def clamp(seconds: float, most: float) -> float | None:
    """A time budget within what Kagi accepts."""
    return min(max(seconds, 0.5), most) if seconds else None


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value or value is False}


def _phrases(keywords: list[str] | None) -> list[str]:
    """Without the quotation marks that would end the phrase and start an operator."""
    return list(filter(None, (one_line(re.sub('["“”]', " ", keyword)) for keyword in keywords or ())))


def _section(number: int, item: Item, read: bool) -> Section:
    # Where Kagi could not read a page, the one-line HTML snippet is still in its place.
    page = item.snippet if read and ("\n" in item.snippet or len(item.snippet) > _MAX_SNIPPET) else ""
    lines = [f"{number}. {shorten(clean(item.title), 300)}", *_details(item, "" if page else item.snippet)]
    return Section("\n   ".join(filter(None, lines)), page)


def _details(item: Item, snippet: str) -> Iterator[str]:
    day = one_line(item.time).partition("T")[0] if item.time[:4].isdecimal() else one_line(item.time)
    yield " · ".join(filter(None, [one_line(item.url), day, "paywalled" * item.props.paywalled]))
    yield item.props.question and f"Question: {clean(item.props.question)}"
    yield shorten(clean(snippet), _MAX_SNIPPET)
    for fact in item.props.infobox:
        yield shorten(f"{clean(fact.header)}: {clean(fact.value)}", 300)
    if item.image and item.image.url.startswith("http"):
        yield f"Image: {one_line(item.image.url)}"
