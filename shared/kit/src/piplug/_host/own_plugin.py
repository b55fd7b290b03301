"""The kit's own plugin, which is `/piplug`. What the command does is imported when it is first used."""

from piplug._host.catalog import Catalog, Listing
from piplug._host.discovery import KIT
from piplug._plugin.plugin import Plugin
from piplug._session.session import Session
from piplug.views._callbacks import Completion


def own_plugin(catalog: Catalog) -> Plugin:
    plugin = Plugin(KIT)

    @plugin.command
    async def piplug(pi: Session, args: str) -> None:
        """List the Python plugins, turn them on or off, and change their settings."""
        from piplug._host.manager import Manager

        await Manager(pi, catalog).open(args)

    @piplug.subcommand
    async def on(pi: Session, args: str) -> None:
        """Turn a plugin on."""
        from piplug._host.manager import Manager

        await Manager(pi, catalog).switch_by_name(args, on=True)

    @piplug.subcommand
    async def off(pi: Session, args: str) -> None:
        """Turn a plugin off."""
        from piplug._host.manager import Manager

        await Manager(pi, catalog).switch_by_name(args, on=False)

    @piplug.subcommand
    async def settings(pi: Session, args: str) -> None:
        """Change a plugin's settings."""
        from piplug._host.manager import Manager

        await Manager(pi, catalog).settings_by_name(args)

    @piplug.subcommand
    async def doctor(pi: Session) -> None:
        """Check the link, plugins and settings."""
        from piplug._host.manager import Manager

        await Manager(pi, catalog).doctor()

    listings = catalog.listings
    piplug.completer(lambda pi, typed: _names(listings, typed))
    on.completer(lambda pi, typed: _names([it for it in listings if it.disabled], typed))
    off.completer(lambda pi, typed: _names([it for it in listings if not it.disabled], typed))
    settings.completer(lambda pi, typed: _names([it for it in listings if it.settings], typed))
    return plugin


def _names(listings: list[Listing], typed: str) -> list[Completion]:
    return [Completion(it.name, it.adds) for it in listings if typed.strip().casefold() in it.name.casefold()]
