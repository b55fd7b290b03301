"""What Pi builds the system prompt from."""

from typing import Generic, TypeVar, cast

from piplug._base.data import Json

T = TypeVar("T")


class _Option(Generic[T]):
    def __init__(self, key: str) -> None:
        self._key = key

    def __get__(self, parts: "PromptParts | None", owner: type) -> T:
        return cast(T, parts._options.get(self._key) if parts else self)

    def __set__(self, parts: "PromptParts", value: T) -> None:
        parts._options[self._key] = value


class PromptParts:
    """The parts of the system prompt. In a `BeforeAgentStart` hook, changing one changes the run's prompt."""

    __slots__ = ("_options",)

    custom_prompt = _Option[str | None]("customPrompt")
    """Replaces Pi's opening text."""
    appended = _Option[str]("appendSystemPrompt")
    guidelines = _Option[list[str]]("promptGuidelines")
    sections = _Option[dict[str, str]]("sections")
    """More sections, by the name of their tag."""
    tools = _Option[list[str]]("selectedTools")
    tool_snippets = _Option[dict[str, str]]("toolSnippets")
    tool_guidelines = _Option[dict[str, list[str]]]("toolGuidelines")
    context_files = _Option[list[dict[str, str]]]("contextFiles")
    """Each has a `path` and a `content`."""
    skills = _Option[list[Json]]("skills")

    def __init__(self, options: Json) -> None:
        self._options = options
