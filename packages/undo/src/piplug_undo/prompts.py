"""What the model is told."""

from piplug_undo.records import Report


def restored(report: Report) -> str:
    later = " and for the prompts after it" if report.turns > 1 else ""
    event = f'The user ran {report.action} on the changes made for "{report.prompt}"{later}.'
    return f"[{event} {' '.join(report.lines)} Read these files again before you rely on them.]"


def rewound(report: Report) -> str:
    """For a conversation that no longer has the turns, when the files are not quite as they were before."""
    return f"[The user took back later work, but not all of it. {' '.join(report.lines[1:])}]"
