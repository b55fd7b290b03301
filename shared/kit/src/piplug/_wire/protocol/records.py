"""What the bridge reports, as the checked records that plugins are given."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from piplug._base.data import Data, Json
from piplug._base.models import Model, ThinkingLevel
from piplug._wire.protocol.shapes import Exposure, Mode
from piplug.messages import ImagePart, TextPart, Usage


class Facts(Data):
    """What stays the same for the whole of a session."""

    id: str
    file: Path | None = None
    cwd: Path
    mode: Mode
    flags: dict[str, bool | str]


class Namespace(Data):
    """A group of tools, which Pi's `codemode` and `tool_search` list together."""

    name: str
    description: str | None = None
    instructions: str | None = None
    """Longer advice, which the model gets only when it asks about the group."""
    aliases: list[str] | None = None


class ToolInfo(Data):
    """A tool that Pi knows. It is `active` if the model is offered it."""

    name: str
    description: str
    active: bool
    read_only: bool
    contained: bool
    destructive: bool | None = None
    """This and the next two are None where the tool's author did not say."""
    idempotent: bool | None = None
    open_world: bool | None = None
    exposure: Exposure = "direct"
    namespace: Namespace | None = None
    guidelines: list[str] = Field(default_factory=list)
    reaches_tools: bool = False
    builtin: bool = False
    """Whether it is Pi's own, and neither replaced nor wrapped."""
    source: str = ""
    """The plugin's name, or the path of the JavaScript extension."""
    parameters: Json | None = None
    """This and `returns` are JSON Schemas, which come only with `pi.tools(schemas=True)`."""
    returns: Json | None = None


class CalledTool(Data):
    content: list[TextPart | ImagePart] = Field(default_factory=list)
    structured_content: Any = None
    details: Any = None
    is_error: bool = False
    terminate: bool = False


class Prompt(Data):
    """A message of the user's, with the id of its entry in the session."""

    id: str
    text: str
    time: float
    """When it joined the conversation, as `time.time()` gives it. A queued message was typed earlier."""


class ContextUsage(Data):
    """How full the context is. `tokens` is None between a compaction and the next reply."""

    tokens: int | None = None
    context_window: int


class LastReply(Data):
    """What one reply took."""

    usage: Usage
    duration_ms: float | None = None
    """From sending the request to the reply's end. Replies that an older Pi stored have none."""


class Totals(Data):
    """Tokens and dollars are those of every branch, with summaries, `ask` and child agents."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0
    context_tokens: int | None = None
    """None between a compaction and the next reply."""
    context_window: int = 0
    last_reply: LastReply | None = None
    """The latest on this branch that neither failed nor was aborted."""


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


class Outcome(Data):
    """How a run ended, with its last reply and what all of its requests took."""

    status: Literal["completed", "length", "aborted", "error"]
    text: str
    error: str | None = None
    limit: Literal["turns", "cost"] | None = None
    """Which of `prompt`'s limits aborted the run."""
    cost: float
    input_tokens: int
    """Not counting `cached_tokens`."""
    cached_tokens: int
    output_tokens: int
