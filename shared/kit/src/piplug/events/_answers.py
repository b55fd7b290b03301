"""What a hook may return to change Pi's course. Each event lists the ones that it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

from piplug._base.data import Json, jsonable
from piplug._base.operations import Operations
from piplug.messages import (
    Content,
    CustomMessage,
    ImagePart,
    Message,
    Part,
    Replacement,
    TextPart,
    Usage,
    parts,
)


class Answer:
    """The base of what a hook may return."""

    def _for_pi(self) -> object:
        raise NotImplementedError

    def _in_reply_to(self, event: Json) -> object:
        return self._for_pi()


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Block(Answer):
    """Refuse a tool call. The model reads `reason`; with `end_run` it is not asked to go on."""

    reason: str
    _: KW_ONLY
    end_run: bool = False

    def _for_pi(self) -> Json:
        return {"block": True, "reason": self.reason, "terminate": self.end_run}


@dataclass(frozen=True)
class Cancel(Answer):
    """Stop the switch, fork, compaction or tree move that is about to happen."""

    def _for_pi(self) -> Json:
        return {"cancel": True}


@dataclass(frozen=True)
class Handled(Answer):
    """The input is dealt with, and does not go to the model."""

    def _for_pi(self) -> Json:
        return {"action": "handled"}


@dataclass(frozen=True)
class ReplaceInput(Answer):
    """Send this in place of what was typed. With no `images`, the prompt keeps its own."""

    text: str
    images: Sequence[ImagePart] | None = None

    def _for_pi(self) -> Json:
        return _given(action="transform", text=self.text, images=self.images)


@dataclass(frozen=True)
class ReplaceMessages(Answer):
    """Send these to the model in this one request. The session keeps its own."""

    messages: Sequence[Message]

    def _for_pi(self) -> Json:
        return {"messages": self.messages}


@dataclass(frozen=True)
class Rewrite(Answer):
    """By each message's key, the content to send in its place from now on. The session keeps its own."""

    contents: Mapping[str, Sequence[Part]]

    def _for_pi(self) -> Json:
        return {key: parts(content) for key, content in self.contents.items()}


@dataclass(frozen=True)
class ReplaceMessage(Answer):
    """Store this in place of the finished message. The role must stay."""

    message: Message

    def _for_pi(self) -> Json:
        return {"message": self.message}


@dataclass(frozen=True)
class ReplaceResult(Answer):
    """Change the parts of a tool's result that are given.

    The result's `data` stays if the new content still holds all of the old text. Otherwise scripts get the
    new text, unless you give `data` too: what a hook takes out must not reach the model by that way.
    """

    content: Content | None = None
    _: KW_ONLY
    is_error: bool | None = None
    details: Any = None
    data: Any = None
    usage: Usage | None = None

    def _in_reply_to(self, event: Json) -> Json:
        content = None if self.content is None else parts(self.content)
        old = "\n".join(part["text"] for part in event["content"] if part["type"] == "text")
        only_added = content and old in "\n".join(it.text for it in content if isinstance(it, TextPart))
        return _given(
            content=content,
            isError=self.is_error,
            details=self.details,
            structuredContent=event.get("structuredContent")
            if self.data is None and only_added
            else self.data,
            usage=self.usage and self.usage._completed(),
        )


@dataclass(frozen=True)
class ReplacePayload(Answer):
    """Send this body to the provider instead."""

    payload: Any

    def _for_pi(self) -> object:
        return self.payload


@dataclass(frozen=True, kw_only=True)
class PrepareRun(Answer):
    """Add a message to the run that is starting, or replace its system prompt."""

    message: CustomMessage | None = None
    system_prompt: str | None = None

    def _for_pi(self) -> Json:
        return _given(message=self.message, systemPrompt=self.system_prompt)


@dataclass(frozen=True)
class Section(Answer):
    """Add this to the system prompt, under the plugin's name, for the whole session."""

    text: str

    def _for_pi(self) -> Json:
        return {"text": self.text}


@dataclass(frozen=True)
class KeepGoing(Answer):
    """Ask the model once more. It needs something to answer, so `pi.add_message` first."""

    def _for_pi(self) -> Json:
        return {"continue": True}


@dataclass(frozen=True, kw_only=True)
class AddEntries(Answer):
    """Store these together, before the next request. If Pi refuses one, it stores none."""

    edits: Mapping[str, Replacement | None] = field(default_factory=dict)
    """As for `pi.edit_context`."""
    summary: str | None = None
    """Compact the context to this text, without ending the run."""
    first_kept_entry_id: str | None = None
    """With `summary`, where the messages that stay begin. None keeps none."""
    messages: Sequence[CustomMessage] = ()
    keep_going: bool = False
    """Also ask the model once more."""

    def _in_reply_to(self, event: Json) -> Json:
        entries = list(event["entries"])  # those of earlier hooks, which Pi would drop
        for target, content in self.edits.items():
            replacement = None if content is None else {"content": parts(content)}
            entries.append({"type": "context_edit", "targetId": target, "replacement": replacement})
        if self.summary is not None:
            kept = self.first_kept_entry_id
            entries.append({"type": "compaction", "summary": self.summary, "firstKeptEntryId": kept})
        entries += [{**jsonable(message), "type": "custom_message"} for message in self.messages]
        return {"entries": entries, "continue": self.keep_going or event["continue"]}


@dataclass(frozen=True)
class Compaction(Answer):
    """Use this summary instead of having Pi write one. `details` are stored with it, for the plugin."""

    summary: str
    first_kept_entry_id: str
    tokens_before: int
    _: KW_ONLY
    details: Any = None

    def _for_pi(self) -> Json:
        kept = {"firstKeptEntryId": self.first_kept_entry_id, "tokensBefore": self.tokens_before}
        return {"compaction": _given(summary=self.summary, details=self.details, **kept)}


@dataclass(frozen=True)
class BranchSummary(Answer):
    """Use this summary of the branch that is left, instead of having Pi write one."""

    summary: str
    _: KW_ONLY
    details: Any = None
    label: str | None = None

    def _for_pi(self) -> Json:
        return _given(summary=_given(summary=self.summary, details=self.details), label=self.label)


@dataclass(frozen=True, kw_only=True)
class PrepareMove(Answer):
    """Change how Pi summarizes the branch that is left, or label where the move ends."""

    instructions: str | None = None
    replace_instructions: bool | None = None
    """Whether `instructions` replace Pi's own, instead of adding to them."""
    label: str | None = None

    def _for_pi(self) -> Json:
        return _given(
            customInstructions=self.instructions,
            replaceInstructions=self.replace_instructions,
            label=self.label,
        )


@dataclass(frozen=True)
class BashResult(Answer):
    """The plugin ran the user's `!` command itself."""

    output: str
    exit_code: int = 0

    def _for_pi(self) -> Json:
        ended = {"exitCode": self.exit_code, "cancelled": False, "truncated": False}
        return {"result": {"output": self.output, **ended}}


@dataclass(frozen=True)
class RunWith(Answer):
    """Run the user's `!` command with `operations.run`. Its output shows as it comes, and Escape stops it."""

    operations: Operations


@dataclass(frozen=True, kw_only=True)
class Resources(Answer):
    """More files and folders for Pi to load."""

    skills: Sequence[Path] = ()
    prompts: Sequence[Path] = ()
    themes: Sequence[Path] = ()

    def _for_pi(self) -> Json:
        return {"skillPaths": self.skills, "promptPaths": self.prompts, "themePaths": self.themes}


@dataclass(frozen=True)
class Trust(Answer):
    """Decide whether the project is trusted. With `remember`, Pi saves the decision."""

    trusted: bool
    _: KW_ONLY
    remember: bool = False

    def _for_pi(self) -> Json:
        return {"trusted": "yes" if self.trusted else "no", "remember": self.remember}


@dataclass(frozen=True)
class CacheWarming(Answer):
    """Keep the prompt cache warm, or let it expire."""

    action: Literal["warm", "stop"]

    def _for_pi(self) -> Json:
        return {"action": self.action}
