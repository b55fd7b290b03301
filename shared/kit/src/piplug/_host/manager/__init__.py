"""`/piplug`: its menus, and turning a plugin on or off."""

import asyncio
from contextlib import suppress
from difflib import get_close_matches

from piplug._base.errors import PiError, PluginError
from piplug._base.text import one_line
from piplug._host.catalog import Catalog, Listing
from piplug._host.checks import findings, link_findings, plugin_findings
from piplug._host.discovery import KIT_SETTINGS, disabled_names, short_name
from piplug._host.manager import views
from piplug._host.manager.form import Form
from piplug._session.session import Session
from piplug._settings.layers import FileScope
from piplug.views._blocks import View, as_text
from piplug.views._panels import Choice


class Manager:
    """One use of the command. Pi reloads once, at the end, if a change needs that."""

    def __init__(self, pi: Session, catalog: Catalog) -> None:
        self._pi = pi
        self._catalog = catalog
        self._declarations_changed = False

    async def open(self, name: str) -> None:
        """The list, or one plugin's page. With no user to ask, it is printed."""
        pi, listings = self._pi, self._catalog.listings
        if not pi.has_ui:
            shown = [self._find(name)] if name else listings
            pages = [f"{self._heading(it)}\n{as_text(views.details(it))}" for it in shown]
            await pi.ui.notify("\n\n".join(pages) or views.NO_PLUGINS)
            return
        await (self._page(self._find(name)) if name else self._list())
        await self._apply()

    async def switch_by_name(self, name: str, *, on: bool) -> None:
        await self._switch(self._find(name), on=on)
        await self._apply()

    async def settings_by_name(self, name: str) -> None:
        listing = self._find(name)
        if not listing.settings:
            why = "has no settings" if listing.plugin and not listing.disabled else "is not loaded"
            raise PluginError(f"{listing.name} {why}.")
        if not self._pi.has_ui:
            raise PluginError("The form needs a user. Edit Pi's settings.json instead.")
        await self._settings(listing)
        await self._apply()

    async def doctor(self) -> None:
        await self._pi.ui.notify(as_text(await self._findings()))

    async def _findings(self) -> View:
        checks = findings(link_findings(), plugin_findings(self._catalog))
        return views.findings(await asyncio.to_thread(list, checks))

    async def _list(self) -> None:
        listings, selected = self._catalog.listings, 0
        while True:
            choices = [
                *(Choice(self._heading(it), number, it.adds) for number, it in enumerate(listings)),
                Choice("Doctor", len(listings), "check the link, plugins and settings"),
            ]
            body = None if listings else views.NO_PLUGINS
            chosen = await self._pi.ui.menu(
                "Python plugins", choices, body=body, search=True, selected=selected
            )
            if chosen is None:
                return
            if (selected := chosen) < len(listings):
                await self._page(listings[chosen])
            else:
                await self._pi.ui.menu("Doctor", {"Back": None}, body=await self._findings())

    async def _page(self, listing: Listing) -> None:
        while True:
            on = self._is_on(listing)
            actions = {"Settings": "settings"} if listing.settings else {}
            actions["Turn off" if on else "Turn on"] = "switch"
            action = await self._pi.ui.menu(self._heading(listing), actions, body=views.details(listing))
            if action == "switch":
                await self._switch(listing, on=not on)
            if action != "settings":
                return
            await self._settings(listing)

    async def _settings(self, listing: Listing) -> None:
        changed = await Form(self._pi, listing.name, listing.settings).run()
        # Other plugins read their settings on each use.
        self._declarations_changed |= changed and listing.read_settings_to_load

    def _find(self, name: str) -> Listing:
        known = {key: it for it in self._catalog.listings for key in it.names}
        if found := known.get(short_name(name)):
            return found
        names = [it.name for it in self._catalog.listings]
        if not name or not names:
            raise PluginError(f"Name a plugin: {', '.join(names)}." if names else views.NO_PLUGINS)
        near = get_close_matches(short_name(name), names, 3) or names
        raise PluginError(f'No plugin is called "{one_line(name)}". Try {", ".join(near)}.')

    def _is_on(self, listing: Listing) -> bool:
        return not listing.names & disabled_names(self._pi.setup)

    def _heading(self, listing: Listing) -> str:
        on = self._is_on(listing)
        if on == listing.disabled:
            return f"{listing.name} ({'on' if on else 'off'} after a reload)"
        return listing.name + (" (off)" if not on else " (did not load)" if listing.error else "")

    async def _switch(self, listing: Listing, *, on: bool) -> None:
        """A list replaces those of weaker files, so this changes the one that is in force."""
        pi = self._pi
        if self._is_on(listing) == on:
            await pi.ui.notify(f"{listing.name} is already {'on' if on else 'off'}.")
            return
        layers = [it for it in KIT_SETTINGS.layers(pi) if "disabled" in it.values.model_fields_set]
        scope: FileScope = next((it.scope for it in layers[::-1] if it.scope != "environment"), "global")
        # The source's name is known before the import, which a plugin that is off must not cost.
        added = [] if on else [listing.source.name]
        await KIT_SETTINGS.update(
            pi,
            lambda it: {
                "disabled": [name for name in it.disabled if short_name(name) not in listing.names] + added
            },
            scope,
        )
        where = " in this project" if scope == "project" else ""
        await pi.ui.notify(f"{listing.name} is turned {'on' if on else 'off'}{where}.")

    async def _apply(self) -> None:
        pi = self._pi
        switched = any(self._is_on(it) == it.disabled for it in self._catalog.listings)
        if not pi.has_ui or not (switched or self._declarations_changed):
            return
        if not pi.background.work:
            with suppress(PiError):
                await pi.reload()
        await pi.ui.notify("Saved. Pi has work going on, so type /reload later to apply it.", "warning")
