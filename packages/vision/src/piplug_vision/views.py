"""The rows in the transcript."""

from piplug.views import Row, ToolRun


def draw_question(run: ToolRun) -> Row:
    return Row(subject=str(run.input.get("question", "")), body=run.text, preview=3)
