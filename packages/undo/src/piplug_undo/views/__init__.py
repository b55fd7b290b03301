"""The row that an undo or a redo leaves in the transcript. `previews` has what the user reads before it."""

from piplug.views import Row, Status
from piplug_undo.records import Report


def report_row(report: Report) -> Row:
    status: Status = "error" if report.failed else "success"
    subject = report.prompt if report.turns == 1 else f"{report.turns} turns from: {report.prompt}"
    return Row(subject, body=report.lines, preview=10, label=report.action, status=status)
