"""The row that an undo or a redo leaves in the transcript. `previews` has what the user reads before it."""

from piplug.views import Row, Status
from piplug_undo.records import Report, Rewound


def report_row(report: Report) -> Row:
    status: Status = "error" if report.failed else "success"
    subject = report.prompt if report.turns == 1 else f"{report.turns} turns from: {report.prompt}"
    return Row(subject, body=report.lines, preview=10, label=report.action, status=status)


def rewound_row(record: Rewound) -> Row:
    status: Status = "error" if record.files and record.files.failed else "success"
    lines = record.files.lines if record.files else ["No file was changed."]
    return Row(f"to before: {record.prompt}", body=lines, preview=10, label="rewind", status=status)
