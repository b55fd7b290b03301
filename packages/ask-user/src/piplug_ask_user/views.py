"""The row of a call, which keeps the answers in the transcript."""

from piplug import one_line
from piplug.views import Row, Styled, ToolRun
from piplug_ask_user.questions import Answered, Outcome

_PREVIEW = 12


def draw_call(run: ToolRun) -> Row:
    if run.status == "pending":
        return Row("waiting for you")
    if run.status != "success":
        return Row()
    outcome = Outcome.model_validate(run.details)
    lines = [_line(it) for it in outcome.answers]
    return Row("dismissed" if outcome.dismissed else "answered", body=lines, preview=_PREVIEW)


def _line(answered: Answered) -> Styled:
    answer = ", ".join(filter(None, [*answered.chosen, answered.text]))
    return Styled((f"{one_line(answered.question)} ", "muted"), answer or ("no answer", "dim"))
