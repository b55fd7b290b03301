"""Every event of Pi's, and the answers that a hook may return.

A class stands for the event of the same name in snake case: `TurnEnd` is `turn_end`.
"""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field
from pydantic.alias_generators import to_snake

from piplug._base.data import Data, WithBulkyFields
from piplug._base.models import Model, ThinkingLevel
from piplug.events._answers import AddEntries as AddEntries
from piplug.events._answers import Answer as Answer
from piplug.events._answers import BashResult as BashResult
from piplug.events._answers import Block as Block
from piplug.events._answers import BranchSummary as BranchSummary
from piplug.events._answers import CacheWarming as CacheWarming
from piplug.events._answers import Cancel as Cancel
from piplug.events._answers import Compaction as Compaction
from piplug.events._answers import Handled as Handled
from piplug.events._answers import KeepGoing as KeepGoing
from piplug.events._answers import PrepareMove as PrepareMove
from piplug.events._answers import PrepareRun as PrepareRun
from piplug.events._answers import ReplaceInput as ReplaceInput
from piplug.events._answers import ReplaceMessage as ReplaceMessage
from piplug.events._answers import ReplaceMessages as ReplaceMessages
from piplug.events._answers import ReplacePayload as ReplacePayload
from piplug.events._answers import ReplaceResult as ReplaceResult
from piplug.events._answers import Resources as Resources
from piplug.events._answers import Rewrite as Rewrite
from piplug.events._answers import RunWith as RunWith
from piplug.events._answers import Section as Section
from piplug.events._answers import Trust as Trust
from piplug.events._prompt import PromptParts as PromptParts
from piplug.messages import (
    AssistantMessage,
    CustomMessage,
    ImagePart,
    ImageRef,
    Message,
    TextPart,
    ToolResultMessage,
    Usage,
    _WithContent,
)


class Event(WithBulkyFields):
    """The base of every event."""

    answers: ClassVar[tuple[type[Answer], ...]] = ()
    """What a hook may return, besides None."""
    editable: ClassVar[str | None] = None
    """The field that a hook may edit in place."""
    bulky: ClassVar[tuple[str, ...]] = ()
    """Paths in Pi's event that stay behind unless the hook says `full=True`."""

    @classmethod
    def pi_name(cls) -> str:
        """Pi's name for the event. A plugin's subclass stands for the same one as its base."""
        return to_snake(next(it for it in cls.__mro__ if it.__module__ == __name__).__name__)


# Start-up


class ProjectTrust(Event):
    """Comes before any session exists: of `pi`, only the dialogs and `notify` work."""

    answers = (Trust,)
    cwd: Path


class ResourcesDiscover(Event):
    """Pi is collecting skills, prompt templates and themes."""

    answers = (Resources,)
    cwd: Path
    reason: Literal["startup", "reload"]


class McpServersChange(Event):
    """The list of MCP servers has changed. Each has its `name` and `extensionPath`, but not its config."""

    servers: list[dict[str, Any]]


# Sessions


class SessionStart(Event):
    """Restore state here: the plugin's other handlers wait for it. `restart` means a new host process."""

    reason: Literal["startup", "reload", "new", "resume", "fork", "restart"]
    previous_session_file: Path | None = None


class SessionInfoChanged(Event):
    """The session was named or renamed."""

    name: str | None = None


class SessionBeforeSwitch(Event):
    """`/new` or `/resume` is about to end this session. Pi always waits for the hook."""

    answers = (Cancel,)
    reason: Literal["new", "resume"]
    target_session_file: Path | None = None


class SessionBeforeFork(Event):
    """A fork is about to end this session. Pi always waits for the hook."""

    answers = (Cancel,)
    entry_id: str
    position: Literal["before", "at"]


class CompactionPlan(WithBulkyFields):
    """What a compaction would summarize, and the first entry that it would keep."""

    first_kept_entry_id: str
    tokens_before: int
    previous_summary: str | None = None
    messages_to_summarize: list[Message] | None = None
    turn_prefix_messages: list[Message] | None = None


class _Compacting(Event):
    reason: Literal["manual", "threshold", "overflow"]
    will_retry: bool


class SessionBeforeCompact(_Compacting):
    """Pi is about to summarize the older messages."""

    answers = (Cancel, Compaction)
    bulky = ("branchEntries", "preparation.messagesToSummarize", "preparation.turnPrefixMessages")
    preparation: CompactionPlan
    custom_instructions: str | None = None
    branch_entries: list[dict[str, Any]] | None = None


class SessionCompact(_Compacting):
    """The older messages were replaced by a summary."""

    compaction_entry: dict[str, Any]
    from_extension: bool


class SessionCompactFailed(_Compacting):
    """A compaction failed or was aborted."""

    aborted: bool
    error_message: str | None = None


class TreePlan(WithBulkyFields):
    """Where `/tree` is going, and what it leaves behind."""

    target_id: str
    old_leaf_id: str | None = None
    user_wants_summary: bool
    custom_instructions: str | None = None
    label: str | None = None
    entries_to_summarize: list[dict[str, Any]] | None = None


class SessionBeforeTree(Event):
    """`/tree` is about to move to another entry."""

    answers = (Cancel, BranchSummary, PrepareMove)
    bulky = ("preparation.entriesToSummarize",)
    preparation: TreePlan


class SessionTree(Event):
    """The session has moved to another entry, so its current branch is another."""

    new_leaf_id: str | None = None
    old_leaf_id: str | None = None


class SessionShutdown(Event):
    """The session is ending. Pi waits for the hook's `timeout`, which is 2 seconds unless set."""

    reason: Literal["quit", "reload", "new", "resume", "fork"]
    target_session_file: Path | None = None


# The user


class Input(Event):
    """A prompt was sent, and no command took it."""

    answers = (Handled, ReplaceInput)
    text: str
    images: list[ImagePart] = Field(default_factory=list)
    source: Literal["interactive", "rpc", "extension"]
    streaming_behavior: Literal["steer", "followUp"] | None = None


class UserBash(Event):
    """The user typed a `!` command."""

    answers = (BashResult, RunWith)
    command: str
    exclude_from_context: bool
    cwd: Path


class _Prompting(Event):
    kind: Literal["select", "confirm", "input", "editor", "custom"]
    title: str | None = None


class UiPromptStart(_Prompting):
    """Some extension opened a dialog."""


class UiPromptEnd(_Prompting):
    """That dialog closed."""


class ModelSelect(Event):
    """The session's model has changed."""

    model: Model
    previous_model: Model | None = None
    source: Literal["set", "cycle", "restore"]


class ThinkingLevelSelect(Event):
    """The session's thinking level has changed."""

    level: ThinkingLevel
    previous_level: ThinkingLevel


# Runs and turns


class BeforeAgentStart(Event):
    """A prompt or a plugin's message is about to start a run."""

    answers = (PrepareRun,)
    editable = "system_prompt_options"
    bulky = ("systemPrompt", "systemPromptOptions")
    message_type: Literal["user", "custom"]
    prompt: str | None = None
    images: list[ImagePart] = Field(default_factory=list)
    message: CustomMessage | None = None
    system_prompt: str | None = None
    system_prompt_options: dict[str, Any] | None = None
    """As Pi spells them. `prompt_parts` reads and changes the same."""

    @property
    def prompt_parts(self) -> PromptParts:
        """What this run's system prompt is built from. It needs `full=True`."""
        return PromptParts(self.system_prompt_options or {})


class AgentStart(Event):
    """A run has started."""


class AgentEnd(Event):
    """A retry or a queued message may still follow. `AgentSettled` is the real end."""

    bulky = ("messages",)
    messages: list[Message] | None = None


class _Boundary(Event):
    answers = (KeepGoing, AddEntries)
    bulky = ("context",)
    outcome: Literal["completed", "aborted", "error"]
    continues: bool = Field(False, alias="continue")
    """Whether an earlier hook has already made the model go on."""
    context: dict[str, Any] | None = None


class AgentBeforeSettle(_Boundary):
    """The run is about to end, with no retry or queued message left."""


class AgentSettled(Event):
    """The run has ended, and Pi is idle."""

    aborted: bool


class TurnStart(Event):
    """A turn has started: one reply, and the tool calls in it."""

    turn_index: int


class TurnEnd(_Boundary):
    """A reply and its tool calls have finished."""

    turn_index: int
    message: AssistantMessage
    tool_results: list[ToolResultMessage]
    message_entry_id: str
    tool_result_entry_ids: list[str]


class MessageStart(Event):
    """A message of any role has begun."""

    message: Message


class Delta(Data):
    """One streamed piece of a reply's text, thinking or tool call."""

    type: str
    delta: str = ""


class MessageUpdate(Event):
    """A reply has grown by one piece."""

    bulky = ("message", "assistantMessageEvent.partial")
    assistant_message_event: Delta
    message: Message | None = None

    @property
    def text(self) -> str:
        """The reply text that this update adds."""
        update = self.assistant_message_event
        return update.delta if update.type == "text_delta" else ""


class MessageEnd(Event):
    """A message of any role is complete."""

    answers = (ReplaceMessage,)
    message: Message


# Requests to the provider


class Context(Event):
    """The messages of the next request, without the system prompt."""

    answers = (ReplaceMessages,)
    messages: list[Message]


class ContextWithSystem(Event):
    """The messages of the next request, with the system messages."""

    answers = (ReplaceMessages,)
    messages: list[Message]


class ContextMessage(Data):
    """One message of `ContextMessages`. Its images stay in Pi."""

    key: str
    """Names this message, also after a restart."""
    role: Literal["user", "toolResult", "custom"]
    content: list[TextPart | ImageRef]
    prompt: str
    """The first 4,000 characters of the user's latest message up to and including this one."""
    answered: bool
    """Whether the model has already replied to it."""


class ContextMessages(Event):
    """The kit's cheap form of `Context`: only the messages that the hook has not yet seen.

    Its answer is repeated in every later request and compaction, until the hook is switched or Pi
    reloads. A message comes if it passes either `has_image` or, for a user's, `contains`.
    """

    answers = (Rewrite,)
    messages: list[ContextMessage]


class BeforeRequest(Event):
    """The kit's own: an agent, the leader or a child, is about to ask its model. Pi waits for the hook.

    It carries nothing, so it is cheap in a long session. Edits made through `piplug.context.AgentContext`
    reach this request, and within a run they come before Pi decides whether to compact.
    """


class PromptSection(Event):
    """The kit's own: the plugin may add one section to the system prompt, before a session's first request.

    The session keeps the answer, also across a resume and compactions, so the provider's cache holds.
    """

    answers = (Section,)


class BeforeProviderRequest(Event):
    """The body of the next request, in the provider's own form."""

    answers = (ReplacePayload,)
    payload: Any


class BeforeProviderHeaders(Event):
    """Edit `headers` in place; None removes one. Values that may be credentials are hidden."""

    editable = "headers"
    headers: dict[str, str | None]


class AfterProviderResponse(Event):
    """The provider has begun to answer."""

    status: int
    headers: dict[str, str]


class ProviderStreamEvent(Event):
    """One event of the provider's stream, in its own form."""

    provider: str
    api: str
    model: str
    data: Any


class CacheWarmingDecision(Event):
    """Pi is deciding whether to pay for keeping an idle session's prompt cache."""

    answers = (CacheWarming,)
    action: Literal["warm", "stop"]
    warm_cost: float
    miss_cost: float
    continuation_probability: float


# Tools


class ToolEvent(Event):
    """The base of the events about one tool call."""

    only_tool: ClassVar[str | None] = None
    """In a subclass, the one tool that a hook with this annotation is for."""
    tool_call_id: str
    tool_name: str
    parent_tool_call_id: str | None = None
    """Set when another tool, such as codemode, made the call."""


class ToolCall(ToolEvent):
    """Edit `input` in place to change the arguments."""

    answers = (Block,)
    editable = "input"
    input: dict[str, Any]
    source: Literal["model", "shell", "refusal", "call_tool"] = "model"
    """`shell` and `refusal` are the functions of `piplug.agents`. A `refusal` only asks, and nothing runs.
    `call_tool` is `pi.call_tool` outside a tool."""


class ToolResult(ToolEvent, _WithContent):
    """A tool has run, and the model has not yet seen its result."""

    answers = (ReplaceResult,)
    input: dict[str, Any]
    content: list[TextPart | ImagePart]
    is_error: bool
    details: Any = None
    data: Any = Field(default=None, alias="structuredContent")
    """What a script or another tool gets in place of the text."""
    usage: Usage | None = None


class ToolExecutionStart(ToolEvent):
    """A call was received. The gates have yet to judge it."""

    args: Any = None


class ToolExecutionUpdate(ToolEvent):
    """A running tool has reported progress."""

    args: Any = None
    partial_result: Any = None


class ToolExecutionEnd(ToolEvent):
    """A call has ended, whether it ran or was blocked."""

    result: Any = None
    is_error: bool
    duration_ms: float | None = None


class RepeatedCall(ToolEvent, _WithContent):
    """The kit's own: a call has ended with the tool, arguments and result of one of its agent's last four.

    Only the model's calls count, blocked ones included, and only those since the agent last settled.
    """

    args: Any = None
    content: list[TextPart | ImagePart]
    is_error: bool
    duration_ms: float
    number: int
    """Counts all of the agent's calls, so a gap means calls that repeated nothing."""
    repeats: list[int]
    """How far back each equal call is. 1 is the call before this one."""
