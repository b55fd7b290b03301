"""What `/piplug` shows of a plugin, and of the checks."""

from piplug._base.handlers import summary_or_name
from piplug._base.text import one_line
from piplug._host.catalog import Listing
from piplug._host.checks import Finding
from piplug.views._blocks import Styled, View

NO_PLUGINS = "There are no Python plugins. `piplug new NAME` starts one."
_SERIOUS_FIRST = {"fault": "error", "note": "warning", "ok": "success"}


def details(listing: Listing) -> View:
    source, plugin = listing.source, listing.plugin
    origin = Styled((f"Version {source.version}" if source.version else source.origin, "dim"))
    if listing.disabled or plugin is None:
        return [origin, Styled((listing.error, "error")) if listing.error else "It is not loaded."]
    parts = [
        *(
            (" ".join([f"/{name}", "|".join(it._subcommands)]).strip(), it.description)
            for name, it in listing.commands.items()
        ),
        *((key, summary_or_name(action)) for key, action in plugin._shortcuts.items()),
        *((f"--{name}", it.description) for name, it in plugin._flags.items()),
    ]
    if listing.tools:
        parts.append(("Tools:", ", ".join(tool.name for tool in listing.tools)))
    return [origin, *(Styled((name, "accent"), f"  {one_line(purpose)}") for name, purpose in parts)]


def findings(found: list[Finding]) -> View:
    return [
        Styled((f"{verdict:<6}", style), text)
        for wanted, style in _SERIOUS_FIRST.items()
        for verdict, text in found
        if verdict == wanted
    ]
