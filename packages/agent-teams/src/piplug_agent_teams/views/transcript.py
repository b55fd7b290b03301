"""A worker's conversation as a person reads it: each result under its call, and no briefing."""

from collections.abc import Mapping, Sequence

from piplug import counted
from piplug.messages import (
    AssistantMessage,
    CallPart,
    Message,
    SummaryMessage,
    ToolResultMessage,
    UserMessage,
)
from piplug.views import Markdown, Styled, View
from piplug_agent_teams.board import name_of
from piplug_agent_teams.conversation import describe_call
from piplug_agent_teams.mail import USER, letters_in
from piplug_agent_teams.prompts import SENT_BACK
from piplug_agent_teams.texts import clipped
from piplug_agent_teams.views.patch import coloured
from piplug_agent_teams.views.rows import named_in

_MESSAGES_SHOWN = 200
_OUTPUT_LINES, _LIVE_LINES, _DIFF_LINES, _EXPANDED_LINES = 3, 6, 20, 200
_LINE_LENGTH = 500
_TEAM_TOOLS = ("agent", "work", "agent_event")


def letter(sender: str, text: str, note: str = "") -> View:
    who = "you" if sender == USER else sender
    return ["", Styled((f"› {who}", "accent"), (note, "warning"), ": ", (clipped(text), "userMessageText"))]


class TranscriptView:
    """It keeps the views of finished calls, since a live page is drawn ten times a second."""

    def __init__(self, *, expanded: bool = False) -> None:
        self.expanded = expanded
        self._finished: dict[tuple[int, int], tuple[ToolResultMessage, View]] = {}

    def draw(self, messages: Sequence[Message], running: Mapping[str, str], place: str | None) -> View:
        """`running` has the output so far of each call that is under way."""
        earlier, shown = len(messages) - _MESSAGES_SHOWN, messages[-_MESSAGES_SHOWN:]
        view: list[View] = []
        kept, self._finished = self._finished, {}
        # Backwards, because some providers give the calls of every reply the same ids.
        results: dict[str, ToolResultMessage] = {}
        for message in reversed(shown):
            if isinstance(message, ToolResultMessage):
                results[message.tool_call_id] = message
            elif isinstance(message, AssistantMessage):
                calls = []
                for call in message.calls:
                    if result := results.get(call.id):
                        key = id(call), id(result)
                        self._finished[key] = kept.get(key) or (result, self._call(call, result))
                        calls.append(self._finished[key][1])
                    else:
                        calls.append(
                            [_head(call, "muted"), self._output(running.get(call.id, ""), _LIVE_LINES)]
                        )
                view.append([_said(message), calls])
                results, running = {}, {}
            elif isinstance(message, UserMessage):
                view.append(_heard(message.text))
            elif isinstance(message, SummaryMessage):
                view.append(["", Styled(("Its conversation was compacted here.", "dim"))])
        if earlier > 0:
            view.append(["", Styled((f"{counted(earlier, 'earlier message')}: {place}", "dim"))])
        return view[::-1]

    def _call(self, call: CallPart, result: ToolResultMessage) -> View:
        return [_head(call, "error" if result.is_error else "success"), self._result(call, result)]

    def _result(self, call: CallPart, result: ToolResultMessage) -> View:
        text = result.text
        ran = call.name == "bash" and text.rpartition("\n")[2].startswith("Command ")
        if result.is_error and not ran:  # what follows the first line tells the model what to do instead
            return Styled((f"  {clipped(text).partition(chr(10))[0]}", "error"))
        if call.name in _TEAM_TOOLS:
            return [letter(*it) for it in letters_in(text)] if call.name == "agent_event" else []
        diff = result.details.get("diff") if isinstance(result.details, dict) else None
        if isinstance(diff, str):
            return self._diff(diff.split("\n"))
        if call.name == "write":
            return self._diff([f"+{it}" for it in str(call.arguments.get("content", "")).splitlines()])
        if call.name == "bash":
            return self._output(text, _OUTPUT_LINES + 2 * result.is_error)
        lines = text.strip().split("\n")
        most = _EXPANDED_LINES if self.expanded else 0 if call.name == "read" else _OUTPUT_LINES
        return [*map(_output_line, lines[:most]), _more(len(lines) - most, "more line" if most else "line")]

    def _diff(self, lines: Sequence[str]) -> View:
        most = _EXPANDED_LINES if self.expanded else _DIFF_LINES
        return [coloured(lines[:most], "  "), _more(len(lines) - most, "more line")]

    def _output(self, text: str, most: int) -> View:
        """Its end, where a command says how it went. A progress bar shows its last state."""
        lines = [it.rstrip("\r").rpartition("\r")[2] for it in text.split("\n") if it.strip()]
        most = _EXPANDED_LINES if self.expanded else most
        return [_more(len(lines) - most, "earlier line"), *map(_output_line, lines[-most:])]


def _output_line(line: str) -> View:
    return Styled((f"  {line[:_LINE_LENGTH].expandtabs(4)}", "toolOutput"), wrap=False)


def _more(count: int, noun: str) -> View:
    return Styled((f"  … {counted(count, noun)}", "dim")) if count > 0 else []


def _heard(text: str) -> View:
    sent_back: View = ["", Styled(("Its work did not pass, and was sent back to it.", "warning"))]
    return [sent_back if text.startswith(SENT_BACK) else [], *(letter(*it) for it in letters_in(text))]


def _said(message: AssistantMessage) -> View:
    said: View = ["", Markdown(message.text)] if message.text.strip() else []
    return [said, Styled((message.error_message or "", "error")) if message.stop_reason == "error" else []]


def _head(call: CallPart, style: str) -> View:
    """A question or a result is there to be read, so one line of it will not do."""
    given, text = call.arguments, None
    if call.name == "agent_event":
        verb = "asks" if given.get("intent") == "request" else "tells"
        head, text = f"{verb} {name_of(str(given.get('to') or ''))}", given.get("message")
    elif call.name in _TEAM_TOOLS:
        head, text = f"{given.get('action')} {named_in(given)}", given.get("result")
    else:
        head = f"$ {describe_call(call).partition(' ')[2]}" if call.name == "bash" else describe_call(call)
    line = Styled(("● ", style), (head, "toolTitle"), wrap=False)
    return [line, Markdown(str(text))] if text else line
