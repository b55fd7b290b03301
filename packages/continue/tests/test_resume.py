import pytest

from piplug.messages import Entry
from piplug_continue.resume import Action, diagnose, is_bare_continue

USAGE = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "cost": {"total": 0}}
OTHERS = {
    "user": {"role": "user", "content": "hi"},
    "result": {"role": "toolResult", "content": [], "toolCallId": "1", "toolName": "t", "isError": False},
    "custom": {"role": "custom", "content": "note", "customType": "x", "display": True},
    "!": {"role": "bashExecution", "command": "ls", "output": ""},
    "!!": {"role": "bashExecution", "command": "ls", "output": "", "excludeFromContext": True},
    "summary": {"role": "compactionSummary", "summary": "so far"},
}


def context(story):
    reply = {"role": "assistant", "content": [], "provider": "p", "model": "m", "usage": USAGE}
    return [
        Entry.model_validate({"id": word, "message": OTHERS.get(word, {**reply, "stopReason": word})})
        for word in story.split()
    ]


@pytest.mark.parametrize(
    ("story", "way", "dropped"),
    [
        ("", None, ""),
        ("summary", None, ""),
        ("user stop", None, ""),
        ("user aborted user stop", None, ""),
        ("user stop ! custom", None, ""),
        ("user", Action.RETRY, ""),
        ("user toolUse", Action.RETRY, ""),
        ("user toolUse result", Action.RETRY, ""),
        ("user toolUse result error aborted", Action.RETRY, "aborted error"),
        ("user aborted !", Action.RETRY, "aborted"),
        ("summary error", Action.RETRY, "error"),
        ("user stop custom error", Action.RETRY, "error"),
        ("user stop error", Action.PROMPT, "error"),
        ("user stop !! error", Action.PROMPT, "error"),
        ("user length", Action.PROMPT, ""),
        ("user length user error", Action.RETRY, "error"),
    ],
)
def test_diagnosis(story, way, dropped):
    found, broken = diagnose(context(story))
    assert (found, [entry.id for entry in broken]) == (way, dropped.split())


def test_only_the_word_alone_counts():
    assert all(map(is_bare_continue, ["continue", " Continue.\n", "CONTINUE!", "继续。", "繼續"]))
    assert not any(map(is_bare_continue, ["continue the work", "don't continue", "continue?", "/continue"]))
