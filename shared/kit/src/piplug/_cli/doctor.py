"""`piplug doctor`: each check, and for each fault its fix."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from piplug._base.text import plain
from piplug._cli.survey import survey
from piplug._host.checks import Finding, findings, link_findings, pi_findings, plugin_findings

_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def doctor(*, approve: bool) -> int:
    console = Console(soft_wrap=True)
    faults = 0
    for verdict, text in findings(pi_findings(), link_findings(), _plugins(approve=approve)):
        faults += verdict == "fault"
        console.print(Text.assemble((f"{verdict:<6}", _STYLES[verdict]), plain(text)))
    return 1 if faults else 0


def _plugins(*, approve: bool) -> Iterator[Finding]:
    catalog, notes = survey(approve=approve)
    yield from plugin_findings(catalog)
    for note in notes:
        yield "note", note
