"""What the sessions have spent. An entry that forks have copied counts once, for the oldest that has it."""

import os
from collections import defaultdict
from dataclasses import dataclass, field, fields
from datetime import date, datetime, time, timedelta
from functools import partial

from piplug import PluginError, Session
from piplug_sessions import views
from piplug_sessions.index import open_index
from piplug_sessions.places import Places
from piplug_sessions.updating import Updater

_PERIODS = {"": 14, "today": 1, "week": 7, "month": 30, "all": None}
_MOST_DAYS = 9_999
# With min(), SQLite takes the other columns from the row that has the least value.
_QUERY = """
select date(time, 'unixepoch', 'localtime'), project, model, is_extra,
    sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost), count()
from (
    select spending.*, project, min(started) from spending join files on files.number = file
    where time >= ? group by key
)
group by 1, 2, 3, 4
"""


@dataclass
class Spent:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0
    requests: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def cache_hits(self) -> float:
        """The share of the input that came from the provider's cache."""
        return self.cache_read / (self.tokens - self.output or 1)

    def add(self, amounts: list[float]) -> None:
        for it, amount in zip(fields(self), amounts, strict=True):
            setattr(self, it.name, getattr(self, it.name) + amount)


@dataclass
class Report:
    days: int | None
    total: Spent = field(default_factory=Spent)
    extra: Spent = field(default_factory=Spent)
    """The part of the total that workers, plugins and cache warming spent."""
    by_day: dict[str, Spent] = field(default_factory=lambda: defaultdict(Spent))
    by_project: dict[str, Spent] = field(default_factory=lambda: defaultdict(Spent))
    by_model: dict[str, Spent] = field(default_factory=lambda: defaultdict(Spent))


def days_of(period: str) -> int | None:
    """None for all time."""
    period = period.strip().lower()
    if period in _PERIODS:
        return _PERIODS[period]
    number = period.removesuffix("days").removesuffix("d").strip()
    if not (number.isdecimal() and len(number) < 9 and 0 < int(number) <= _MOST_DAYS):
        raise PluginError(f'"{period[:40]}" is no period. Give a number of days, "today" or "all".')
    return int(number)


def make_report(days: int | None, places: Places) -> Report:
    since = datetime.combine(date.today() - timedelta(days - 1), time()).timestamp() if days else 0
    report = Report(days)
    with open_index(places) as db:
        for day, project, model, is_extra, *amounts in db.execute(_QUERY, [since]):
            sums = [report.by_day[day], report.by_project[os.fsdecode(project)], report.by_model[model]]
            for spent in report.total, *sums, *[report.extra] * is_extra:
                spent.add(amounts)
    return report


async def show_usage(pi: Session, updater: Updater, period: str) -> None:
    days = days_of(period)
    async with pi.ui.pane("Usage", height=0.9) as pane:
        await pane.show("Reading the sessions…")

        async def fill() -> None:
            try:
                await updater.finish(pi)
                await pane.show(views.draw_usage(await updater.read(pi, partial(make_report, days))))
            except PluginError as error:
                await pane.show(str(error))

        if pi.mode != "tui":
            return await fill()
        filling = pi.start_task(fill())
        try:
            async for _ in pane:
                pass
        finally:
            filling.cancel()
