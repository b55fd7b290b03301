"""The rows in the transcript."""

from piplug.views import Row, ToolRun
from piplug_vision.descriptions import SHORT_ID, Description


def draw_question(run: ToolRun) -> Row:
    return Row(subject=str(run.input.get("question", "")), body=run.text, preview=3)


def draw_description(record: Description) -> Row:
    """What the text-only model was given, which Ctrl+O shows."""
    return Row(
        f"image {record.image[:SHORT_ID]}", f"described by {record.model}", record.text, label="vision"
    )
