"""What is drawn, as plain text."""

import pytest

from piplug.messages import AssistantMessage, CallPart, TextPart, ToolResultMessage, UserMessage
from piplug.views import ToolRun, as_text
from piplug_agent_teams.notices import Notice, Reports
from piplug_agent_teams.views import rows
from piplug_agent_teams.views.patch import patch_view
from piplug_agent_teams.views.transcript import TranscriptView


def shown(row):
    return "\n".join([row.subject, row.summary, as_text(row.body or [])])


def test_reports_are_drawn_from_their_fields():
    done = Notice(worker="a", status="completed", result="on network:3f2a9c1b77de", advice="FOR THE MODEL")
    stuck = Notice(worker="b", status="parked", work="work:1", reason="The check failed.")
    text = shown(rows.draw_reports(Reports(notices=[done, stuck])))
    assert "on network:3f2a9c1b77de" in text
    assert "b did not pass · /agent-teams retry b" in text
    assert "FOR THE MODEL" not in text


def test_a_report_that_was_stored_as_text_shows_no_advice_for_the_model():
    advice = "The work is pending. To retry from its transcript, assign that id to an idle worker."
    stored = {
        "worker": "a",
        "status": "failed",
        "work": "w",
        "text": f"a: failed (w). No luck.\n{advice}\nHalf.",
    }
    assert (
        shown(rows.draw_reports(Reports(notices=[stored]))) == "failed\n/agent-teams retry a\nNo luck.\nHalf."
    )


@pytest.mark.parametrize(
    ("given", "subject"), [({"session": "session:ada:3f2a9c"}, "ada"), ({"id": "work:1"}, "")]
)
def test_rows_show_no_handles(given, subject):
    row = rows.draw_agent(ToolRun(input=given, text="Stopped.\nCall agent again.", status="success"))
    assert (row.subject, row.summary) == (subject, "Stopped.")


def test_each_result_stands_under_its_call_even_if_ids_repeat():
    def calls(**commands):
        parts = [CallPart(id=id, name="bash", arguments={"command": it}) for id, it in commands.items()]
        return AssistantMessage.model_construct(content=parts, stop_reason="toolUse")

    def result(id, text):
        return ToolResultMessage(
            content=[TextPart(text=text)], tool_call_id=id, tool_name="bash", is_error=False
        )

    briefing = UserMessage(content="You are ada.\n\nMessage from user:\nHurry.")
    messages = [briefing, calls(a="one", b="two"), result("b", "2"), result("a", "1"), calls(a="three")]
    text = as_text(TranscriptView().draw(messages, {"a": "10%\r50%"}, None))
    assert text.split("\n") == ["", "› you: Hurry.", "● $ one", "  1", "● $ two", "  2", "● $ three", "  50%"]


def test_a_removed_line_that_looks_like_a_header_stays():
    patch = (
        "diff --git a/a b.sql b/a b.sql\nindex 1..2\n--- a/a b.sql\n+++ b/a b.sql\n@@ -1 +0,0 @@\n--- note\n"
    )
    assert as_text(patch_view(patch)) == "a b.sql\n@@ -1 +0,0 @@\n--- note"
