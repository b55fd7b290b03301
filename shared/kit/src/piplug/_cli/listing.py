"""`piplug list`."""

import io
from contextlib import redirect_stderr
from pathlib import Path

from rich.console import Console
from rich.table import Table

from piplug._base.text import plain
from piplug._cli.survey import survey
from piplug._host.catalog import Listing


def list_plugins(*, approve: bool) -> None:
    with redirect_stderr(io.StringIO()):  # tracebacks are for `doctor`
        catalog, notes = survey(approve=approve)
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(box=None, pad_edge=False)
    for heading in ("plugin", "from", "adds"):
        table.add_column(heading, overflow="fold")
    for listing in catalog.listings:
        source = listing.source
        table.add_row(
            plain(listing.name),
            source.version or f"{source.kind} {'folder' if Path(source.origin).is_dir() else 'file'}",
            _adds(listing),
        )
    console.print(table if catalog.listings else "No plugins. `piplug new NAME` starts one.")
    for note in notes:
        console.print(note, soft_wrap=True)


def _adds(listing: Listing) -> str:
    if listing.disabled:
        return "nothing: it is in piplug.disabled"
    if listing.plugin is None:
        return "nothing: it does not load. Run `piplug doctor`."
    return listing.adds or "nothing"
