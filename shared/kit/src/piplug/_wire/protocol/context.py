"""What the bridge reports about one agent's context."""

from pathlib import Path

from pydantic import Field

from piplug._base.data import Data
from piplug._base.models import Model
from piplug.messages import Entry


class ContextEntry(Entry):
    """A message without its `details`. An image's `data` only points to the image, which stays in Pi."""

    image_sizes: list[int] = Field(default_factory=list)
    """The length of each image in a request, in bytes."""
    output_file: Path | None = None
    """Where Pi saved the whole of a command's output that it cut."""
    inherited: bool = False
    """Whether a child has it from the conversation that it was forked from."""
    restored: bool = False
    """Whether a child was given it as `history`, and so without the edits that it may once have had."""


class RequestLimits(Data):
    """What the agent's next request is held to. None stands for no known limit."""

    model: Model | None = None
    compacts_at: int | None = None
    """The number of tokens past which Pi compacts, or the model refuses."""
    max_bytes: int | None = None
    max_images: int | None = None
    cache_seconds: float | None = None
    """How long the provider keeps an unused prompt cache."""
    idle_seconds: float | None = None
    """The longest time that the cache has gone unused since this model's last reply here. None if there has
    been no such reply since the last compaction."""


class ContextUpdate(Data):
    """How a context has changed since an earlier update."""

    position: str | None = None
    """Pass it as `after` for the next update."""
    whole: bool
    """Whether `added` is the whole context, as at first and after a compaction or a move in the tree."""
    added: list[ContextEntry]
    edited: list[ContextEntry]
    """Messages of earlier updates, as they are now."""
    limits: RequestLimits
