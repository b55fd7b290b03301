"""The rows of the two tools, and the plan as the review shows it."""

from collections import Counter

from piplug.views import Markdown, Row, Styled, ToolRun, View
from piplug_plan_mode.changes import Line
from piplug_plan_mode.document import title_of

_FEW_CHANGES = 8
_STYLES = {" ": "", "~": "warning", "+": "success", "-": "error"}


def draw_plan(run: ToolRun) -> Row:
    text = str(run.input.get("markdown", ""))
    if run.status == "error":
        # What follows the first paragraph may be a whole plan.
        reason = run.text.partition("\n\n")[0].removeprefix('Validation failed for tool "plan_write":')
        return Row("not saved", reason, [run.text, Markdown(text)], label="plan")
    outcome = "" if run.status == "success" else run.text.partition("\n")[0]
    return Row(title_of(text), outcome, Markdown(text), label="plan")


def draw_question(run: ToolRun) -> Row:
    return Row(str(run.input.get("question", "")), run.text, label="question")


def review_title(heading: str, changed: list[Line]) -> str:
    counts: Counter[str] = Counter(line.sign for line in changed)
    told = [
        f"{counts[sign]} {word}"
        for sign, word in (("+", "added"), ("~", "edited"), ("-", "removed"))
        if counts[sign]
    ]
    return heading + (f" · lines: {', '.join(told)}" if told else "")


def draw_review(text: str, changed: list[Line], *, styled: bool) -> View:
    """The plan and its changes. Without `styled`, brackets mark the words that changed in a line."""
    if not changed:
        return Markdown(text)
    listed = [_rule("Changed since the last revision"), *(_draw_change(line, styled) for line in changed)]
    if len(changed) <= max(_FEW_CHANGES, text.count("\n") // 2):
        return [*listed, _rule("The whole plan"), Markdown(text)]
    return [_rule("Much has changed. The changes follow the plan"), Markdown(text), "", *listed]


def _rule(label: str) -> Styled:
    return Styled((f"── {label} ──", "muted"))


def _draw_change(line: Line, styled: bool) -> Styled:
    pieces = [(f"{line.sign} ", _STYLES[line.sign])]
    for sign, text in line.pieces:
        if line.sign != "~" or sign == " ":
            pieces.append((text, _STYLES[sign]))
        elif styled:
            pieces.append((text, "strike error" if sign == "-" else "bold success"))
        else:
            pieces.append((f"[{sign}{text}{sign}]", ""))
    return Styled(*pieces)
