"""A plugin's view in the place of Pi's footer."""

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import Field

from piplug._base.data import Data, Json
from piplug._base.models import Model, ThinkingLevel
from piplug._wire.totals import Totals
from piplug.views._blocks import View
from piplug.views._surfaces import Surfaces

if TYPE_CHECKING:
    from piplug._session.session import Session


class FooterFacts(Data):
    """What Pi's own footer is drawn from."""

    name: str | None = None
    branch: str | None = None
    """The git branch, "detached", or None outside a repository."""
    model: Model | None = None
    routed_model: Model | None = None
    """Where a router sent the latest request."""
    subscription: bool = False
    """Whether the model's provider is paid by subscription, so that its cost is not billed."""
    thinking: ThinkingLevel = "off"
    statuses: dict[str, str] = Field(default_factory=dict)
    """Every extension's, by key."""
    totals: Totals = Field(default_factory=Totals)


async def keep_footer(pi: "Session", draw: Callable[[FooterFacts], View]) -> None:
    key, surfaces = f"footer.{os.urandom(8).hex()}", Surfaces.of(pi._live)
    changes: asyncio.Queue[Json | None] = asyncio.Queue()
    shown = asyncio.create_task(pi._call("footer", changes.put_nowait, key=key, plugin=pi._plugin))
    shown.add_done_callback(lambda _: changes.put_nowait(None))
    try:
        while (facts := await changes.get()) is not None:
            view = draw(FooterFacts.model_validate(facts))
            await pi._call("drawFooter", key=key, drawing=surfaces.put(key, view))
        await shown
    finally:
        shown.cancel()
        surfaces.remove(key)
