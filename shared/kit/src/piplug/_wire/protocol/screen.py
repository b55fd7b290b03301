"""The records of the operations on keys, overlays, forms and Pi's appearance."""

from typing import Literal, NotRequired, TypedDict

from piplug._wire.protocol.shapes import Drawing, Span

KeyAction = Literal["press", "repeat", "release"]
Anchor = Literal[
    "center",
    "top-left",
    "top-center",
    "top-right",
    "left-center",
    "right-center",
    "bottom-left",
    "bottom-center",
    "bottom-right",
]
Arrangement = Literal["hide", "show", "focus", "unfocus"]
MarkdownKind = Literal["user", "assistant", "assistant-thinking", "custom", "summary", "changelog"]


class KeyReport(TypedDict):
    """`data` is what the terminal sent. `draft` is the editor's text, for a key that was meant for it."""

    name: str
    text: str
    data: str
    action: KeyAction
    draft: NotRequired[str]


class PaneReport(TypedDict, total=False):
    """What a pane tells beside the user's actions. `highlighted` is a list's number, and an index or -1."""

    raw: KeyReport
    typed: str
    highlighted: tuple[int, int]
    size: tuple[int, int]


class Placement(TypedDict):
    """A `width` of 1 or less is a share of the screen's, and so are the numbers of an `anchor`."""

    anchor: Anchor | tuple[float, float]
    width: float
    minWidth: int
    needsColumns: int
    offset: tuple[int, int]
    focus: bool


class PaneOptions(TypedDict, total=False):
    live: bool
    raw: bool
    releases: bool
    close: str
    overlay: Placement


class KeyRules(TypedDict):
    """`remap` has the sequences that the editor gets in a key's place."""

    take: list[str]
    remap: dict[str, list[str]]
    watch: bool


class Spinner(TypedDict):
    frames: list[list[Span]]
    milliseconds: float


class Looks(TypedDict, total=False):
    """One plugin's wishes. None withdraws one."""

    title: str | None
    header: Drawing | None
    workingMessage: list[Span] | None
    workingVisible: bool | None
    spinner: Spinner | None
    thinkingLabel: str | None


class ThemeFacts(TypedDict):
    name: str
    dark: bool
    colours: dict[str, str]


class FormOption(TypedDict):
    label: str
    description: str


class FormQuestion(TypedDict):
    tab: str
    text: str
    options: list[FormOption]
    multiple: bool


class FormAnswer(TypedDict):
    chosen: list[int]
    text: str
