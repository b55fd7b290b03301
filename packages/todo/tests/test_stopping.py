import pytest

from piplug.messages import AssistantMessage, CallPart, TextPart, UserMessage
from piplug_todo.stopping import stopped_short


def reply(text, *tools, stop="stop"):
    calls = [CallPart(id="1", name=it, arguments={}) for it in tools]
    return AssistantMessage.model_construct(content=[TextPart(text=text), *calls], stop_reason=stop)


@pytest.mark.parametrize(
    ("asked", "replies", "expected"),
    [
        ("Go on", [reply("Next I will do the second.")], True),
        ("Go on", [reply("Was it the cache? Yes. Fixed.")], True),
        ("Can you do these?", [reply("", "todo", stop="toolUse"), reply("One is done.")], True),
        ("What does this do?", [reply("", "read", stop="toolUse"), reply("It parses.")], False),
        ("Go on", [reply("One is done.\n\n**Which database do you use?**\n")], False),
        ("Go on", [reply("Which one?\n\n1. Postgres\n2. SQLite")], False),
        ("Go on", [reply("", "plan_write", stop="toolUse")], False),
    ],
)
def test_only_a_model_that_could_go_on_has_stopped_short(asked, replies, expected):
    assert stopped_short([UserMessage(content=asked), *replies]) is expected
