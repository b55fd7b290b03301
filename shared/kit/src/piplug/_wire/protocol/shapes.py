"""The records that cross the wire as they are. Their keys are spelled as the bridge reads them."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from piplug._base.data import Json
from piplug._wire.protocol.providers import McpServerEntry, ProviderEntry, RouterEntry
from piplug.messages import ImagePart, TextPart, Usage

Mode = Literal["tui", "rpc", "json", "print"]
Level = Literal["info", "warning", "error"]
Delivery = Literal["followUp", "steer"]
Inherited = Literal["skills", "project-instructions", "user-instructions"]
Lifetime = Literal["session", "process"]
OperationName = Literal["run", "read", "write", "is_folder", "names", "glob"]
Exposure = Literal["direct", "model-only", "codemode", "deferred", "hidden"]
Status = Literal["pending", "success", "error", "cancelled"]


# The manifest


class HookEntry(TypedDict):
    key: str
    event: str
    awaited: bool
    enabled: bool
    timeout: float | None
    omit: Sequence[str]
    tools: Sequence[str] | None
    exceptTools: Sequence[str]
    contains: Sequence[str] | None
    matches: str | None
    hasImage: bool
    minSize: int
    restores: bool
    hasUi: bool
    textOnlyModel: bool
    ifExists: Sequence[str] | None


class CommandEntry(TypedDict):
    name: str
    description: str
    completes: bool


class FlagEntry(TypedDict):
    name: str
    description: str
    type: Literal["boolean", "string"]
    command: str | None


class ShortcutEntry(TypedDict):
    key: str
    description: str


class ToolConditions(TypedDict, total=False):
    hasUi: bool
    needsBuiltin: Sequence[str]
    needsFlag: str


class Loadout(TypedDict, total=False):
    reaches: Literal["all"] | Sequence[str]
    hides: Sequence[str]
    redirects: dict[str, str]


class ToolEntry(TypedDict):
    """`options` are those of Pi's `registerTool`, as Pi spells them."""

    name: str
    description: str
    parameters: Json
    options: Json
    conditions: ToolConditions
    raw: bool
    hasView: bool
    interruptible: bool
    loadout: NotRequired[Loadout]


class WrapperEntry(TypedDict):
    plugin: str
    name: str
    conditions: ToolConditions
    interruptible: bool


class SecretPlaces(TypedDict):
    """Where a plugin's settings may hold secrets: variables, and `keys` in a file or in one section of it."""

    variables: list[str]
    files: list[tuple[str, str | None]]
    keys: list[str]


class PluginEntry(TypedDict):
    """With a `failure`, what it lists is left over from the last time that the plugin loaded."""

    name: str
    failure: NotRequired[str]
    onDemand: NotRequired[bool]
    """Python need not run for it until one of its commands is used."""
    commands: list[CommandEntry]
    tools: list[ToolEntry]
    wrappers: NotRequired[list[WrapperEntry]]
    redraws: NotRequired[str]
    """A regular expression for the tools that it has a `tool_view` of."""
    shortcuts: list[ShortcutEntry]
    flags: list[FlagEntry]
    hooks: list[HookEntry]
    secrets: NotRequired[list[SecretPlaces]]
    listens: NotRequired[list[str]]
    providers: NotRequired[list[ProviderEntry]]
    routers: NotRequired[list[RouterEntry]]
    mcpServers: NotRequired[list[McpServerEntry]]


class Manifest(TypedDict):
    """What the plugins declare, and the files, sections of settings and variables that it was made from."""

    wire: NotRequired[str]
    plugins: list[PluginEntry]
    problems: list[str]
    files: list[str]
    sections: list[tuple[str, str]]
    variables: list[str]


# Hooks, tools and commands


class HookReply(TypedDict, total=False):
    """`edit` is a field of the event, and its new content. `lent` names a `!` command's operations."""

    answer: Any
    edit: tuple[str, Json]
    lent: str


class ToolReply(TypedDict):
    content: Sequence[TextPart | ImagePart]
    details: Any
    isError: bool
    terminate: bool
    structuredContent: NotRequired[Any]
    usage: NotRequired[Usage]


class Operated(TypedDict, total=False):
    """What a method of `Operations` returned, with bytes in Base64, or that its path is `missing`."""

    value: Any
    missing: bool


class CompletionItem(TypedDict):
    value: str
    label: str
    description: str


# The conversation and children


class ModelName(TypedDict):
    provider: str
    id: str


class PluginMessage(TypedDict):
    customType: str
    content: Sequence[TextPart | ImagePart]
    display: bool
    details: NotRequired[Any]


class StartedChild(TypedDict):
    tools: list[str]
    model: str


class ReplyPiece(TypedDict):
    child: str | None
    reply: int
    kind: Literal["text", "thinking"]
    text: str


class GatedResult(TypedDict, total=False):
    """Either a `refusal` or, if a command ran, `ok` and `output`."""

    refusal: str
    ok: bool
    output: str


# The screen


class TextStyle(TypedDict, total=False):
    """A colour is a name from Pi's theme, `#rrggbb`, or one of the terminal's 256."""

    fg: str | int
    bg: str | int
    bold: bool
    dim: bool
    italic: bool
    underline: bool
    strikethrough: bool
    inverse: bool


Span = tuple[str, TextStyle]


class MarkdownBlock(TypedDict):
    markdown: str


class TextBlock(TypedDict):
    spans: list[Span]
    wrap: bool


class LinesBlock(TypedDict):
    lines: list[list[Span]]


class PixelsBlock(TypedDict):
    """`pixels` is red, green and blue bytes, in base64."""

    pixels: str
    columns: int


class StripSegment(TypedDict):
    spans: list[Span]
    priority: int
    overflows: bool


class StripBlock(TypedDict):
    segments: list[StripSegment]
    separator: list[Span]


class Drawing(TypedDict):
    """`width` is set if Python laid it out for that width."""

    blocks: list[MarkdownBlock | TextBlock | LinesBlock | PixelsBlock | StripBlock]
    width: NotRequired[int]


class RowRequest(TypedDict):
    name: str
    isTool: bool
    data: Any
    width: int
    expanded: bool


class DrawnRow(TypedDict):
    """`more` says whether expanding shows something that is not in `body`."""

    label: str | None
    subject: str
    summary: str
    status: Status | None
    ms: float | None
    preview: int
    body: Drawing | None
    more: bool


class FailedRow(TypedDict):
    failure: str


class PanelChoice(TypedDict):
    value: str
    label: str
    description: str


class PanelSettings(TypedDict, total=False):
    """`list` numbers the choices, so that Python knows which list an index is in."""

    title: str
    body: Drawing | None
    footer: str
    prompt: str | None
    secret: bool
    review: bool
    search: bool
    choices: Sequence[PanelChoice]
    list: int
    selected: int
    keys: dict[str, str]
    height: float
    scroll: Literal["top", "end"]


class PanelAction(TypedDict, total=False):
    key: str
    text: str
    index: int
    list: int
