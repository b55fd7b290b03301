"""The plugins that apply in one place, and the manifest from which the bridge registers them."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from piplug._base.data import Json
from piplug._base.errors import PluginError, SettingsError
from piplug._base.failures import describe_failure, place_of
from piplug._base.files import replace_file
from piplug._base.handlers import summary_or_name
from piplug._base.log import running_plugin
from piplug._base.paths import own_dir
from piplug._base.setup import Setup
from piplug._base.text import one_line, plain
from piplug._host.discovery import (
    KIT,
    KIT_SETTINGS,
    MissingDependencyError,
    Source,
    disabled_names,
    find_sources,
    short_name,
    watch_sources,
)
from piplug._host.files import WATCH
from piplug._host.misspellings import misspelt_sections
from piplug._plugin.commands import Command
from piplug._plugin.plugin import Plugin
from piplug._plugin.tools import Tool
from piplug._plugin.wrappers import Wrapper
from piplug._settings.files import read_settings
from piplug._settings.layers import Settings
from piplug._wire.protocol.shapes import Manifest, PluginEntry
from piplug.events import ToolCall

if TYPE_CHECKING:
    from piplug.providers._provider import Offer

_GUARDING = ("tool_call", "tool_result", "user_bash")


@dataclass
class Listing:
    """A source, and what became of it."""

    source: Source
    plugin: Plugin | None = None
    commands: dict[str, Command] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    providers: "dict[str, Offer]" = field(default_factory=dict)
    wrappers: list[Wrapper] = field(default_factory=list)
    disabled: bool = False
    error: str | None = None
    explained: bool = False
    """Whether `error` already says what to do."""
    read_settings_to_load: bool = False
    """Whether what it declares may depend on its settings."""

    @property
    def name(self) -> str:
        return self.plugin.name if self.plugin else self.source.name

    @property
    def names(self) -> set[str]:
        """Each of these turns it off in `piplug.disabled`."""
        return {short_name(self.name), short_name(self.source.name)}

    @property
    def settings(self) -> list[Settings[Any]]:
        return self.plugin._settings if self.plugin and not self.disabled else []

    @property
    def adds(self) -> str:
        """Its commands, tools, flags and keys, on one line."""
        if self.disabled or self.plugin is None:
            return ""
        events = [hook.event for hook in self.plugin._hooks.values()]
        return ", ".join(
            [
                *(f"/{name}" for name in self.commands),
                *(f"tool {tool.name}" for tool in self.tools),
                *(f"--{name}" for name in self.plugin._flags),
                *self.plugin._shortcuts,
                *(f"provider {name}" for name in self.providers),
                *(["a gate"] if ToolCall in events else []),
            ]
        ) or ("hooks" if events else "")


class Catalog:
    def __init__(
        self, agent_dir: Path, project: Path | None, announce: Callable[[str], None] = lambda _: None
    ) -> None:
        """`announce` hears each origin before it is imported, and may refuse it by raising."""
        self._announce = announce
        self.read_at = time.time_ns()
        self.problems: list[str] = []
        self.setup = Setup(agent_dir, project, self._note)
        self.listings: list[Listing] = []
        self.running: dict[str, Listing] = {}
        self._disabled = disabled_names(self.setup)
        failures = []
        for source in find_sources(self.setup):
            listing = Listing(source)
            running_plugin.set(source.name)
            try:
                if not self._load(listing):
                    continue
            except BaseException as error:  # a plugin may call sys.exit() as it is imported
                failures.append(error)
                cause = describe_failure(error, loading=True) + (
                    place_of(error) if isinstance(error, PluginError) else ""
                )
                text = plain(f"{source.origin} did not load: {cause}")
                listing = Listing(source, error=text, explained=isinstance(error, MissingDependencyError))
            self.listings.append(listing)
        running_plugin.set(KIT)
        watch_sources(self.setup, failures)
        for hint in self.misspellings():
            self._note(hint)

    def misspellings(self) -> list[str]:
        declared = [KIT_SETTINGS, *(it for listing in self.listings for it in listing.settings)]
        return list(misspelt_sections(self.setup, declared, {it.name for it in self.listings}))

    def include(self, plugin: Plugin) -> None:
        """Add the kit's own plugin, which is in no list and cannot be turned off."""
        source = Source(KIT, "installed", KIT, "", lambda: plugin)
        self.running[KIT] = Listing(source, plugin, dict(plugin._commands))

    def _note(self, problem: str) -> None:
        if plain(problem) not in self.problems:
            self.problems.append(plain(problem))

    def _load(self, listing: Listing) -> bool:
        if short_name(listing.name) not in self._disabled:
            self._announce(listing.source.origin)
            listing.plugin = listing.source.plugin()
            if listing.plugin is None:
                return False
        if listing.plugin is None or short_name(listing.name) in self._disabled:
            if listing.source.kind == "given":
                self._note(f"{listing.source.origin} is left out by the setting piplug.disabled.")
            listing.disabled = True
            return True
        plugin = listing.plugin
        if plugin.name == KIT:
            raise PluginError(f"the name {KIT} is the kit's own.")
        if twin := self.running.get(plugin.name):
            self._note(
                f"{listing.source.origin} is left out: {twin.source.origin} is also called {plugin.name}."
            )
            return False
        if plugin._flags and listing.source.kind == "project":
            self._note(
                f"{listing.source.origin}: Pi reads flags before it trusts a project, so these stay unset."
            )
        offered = [command for source in plugin._command_sources for command in source(self.setup)]
        listing.commands = {command.name: command for command in [*offered, *plugin._commands.values()]}
        listing.tools = [tool for tool in plugin._tools.values() if not tool.when or tool.when(self.setup)]
        listing.providers = {name: it._offer(self.setup) for name, it in plugin._providers.items()}
        listing.wrappers = [it for it in plugin._wrappers.values() if not it.when or it.when(self.setup)]
        plugin._loaded = True
        listing.read_settings_to_load = any(it in self.setup._readings for it in plugin._settings)
        self.running[plugin.name] = listing
        return True

    def reported_by_pi(self) -> set[str]:
        """Pi itself names a settings.json that does not parse when it starts."""
        faults = set()
        for path in {path for path, _ in self.setup._inputs.sections}:
            try:
                read_settings(path)
            except SettingsError as error:
                faults.add(plain(str(error)))
        return faults

    def manifest(self) -> Manifest:
        inputs = self.setup._inputs
        entries = [self._entry(listing) for listing in self.listings if not listing.disabled]
        if (own := self.running.get(KIT)) and own.plugin:
            entries.append({**_describe(own, own.plugin, self.setup), "onDemand": WATCH not in os.environ})
            inputs.variables.add(WATCH)
        known = self.reported_by_pi()
        return {
            "plugins": [entry for entry in entries if entry],
            "problems": [problem for problem in self.problems if problem not in known],
            "files": sorted(map(str, inputs.files)),
            "sections": sorted((str(path), key) for path, key in inputs.sections),
            "variables": sorted(inputs.variables),
        }

    def _entry(self, listing: Listing) -> PluginEntry | None:
        digest = hashlib.sha256(os.fsencode(listing.source.origin)).hexdigest()[:16]
        last_good = own_dir(self.setup.agent_dir) / "plugins" / f"{digest}.json"
        previous: Json = {}
        with suppress(SettingsError):
            previous = read_settings(last_good)
        if listing.plugin:
            entry: PluginEntry = json.loads(json.dumps(_describe(listing, listing.plugin, self.setup)))
            if entry != previous:
                with suppress(OSError):  # a read-only agent folder must not stop the plugins
                    replace_file(last_good, json.dumps(entry))
            return entry
        name = previous.get("name", listing.name)
        if short_name(name) in self._disabled:
            return None
        # Its gates keep holding calls, its commands do not reach the model, and its flags stay known.
        gates = [hook for hook in previous.get("hooks", []) if hook["event"] in _GUARDING and hook["awaited"]]
        wrappers = previous.get("wrappers", [])  # or the calls would run here, and not where it sends them
        held = " The tools that it guards are blocked." if gates or wrappers else ""
        fix = (
            ""
            if listing.explained
            else f' Mend it or add "{name}" to the setting piplug.disabled, then /reload.'
        )
        return {
            "name": name,
            "failure": f"{listing.error}{held}{fix}",
            "commands": previous.get("commands", []),
            "flags": previous.get("flags", []),
            "hooks": gates,
            "secrets": previous.get("secrets", []),
            # Without its models, Pi would send the conversation to another provider.
            "providers": previous.get("providers", []),
            "routers": previous.get("routers", []),
            "tools": [],
            "wrappers": wrappers,
            "shortcuts": [],
        }


def _describe(listing: Listing, plugin: Plugin, setup: Setup) -> PluginEntry:
    flags = plugin._flags.values() if listing.source.kind != "project" else ()
    return {
        "name": plugin.name,
        "secrets": [places for it in plugin._settings if (places := it._secret_places(setup))],
        "commands": [
            {
                "name": command.name,
                "description": one_line(command.description),
                "completes": command.completes,
            }
            for command in listing.commands.values()
        ],
        "flags": [
            {
                "name": flag.name,
                "description": flag.description,
                "type": "boolean" if flag.default is False else "string",
                "command": flag.command,
            }
            for flag in flags
        ],
        "listens": sorted({listener.name for listener in plugin._listeners}),
        "providers": [offer.entry() for offer in listing.providers.values()],
        "routers": [router.entry() for router in plugin._routers.values()],
        "mcpServers": [server._entry() for server in plugin._mcp_servers.values()],
        "hooks": [hook._entry() for hook in plugin._hooks.values()],
        "tools": [tool._entry() for tool in listing.tools],
        "wrappers": [wrapper.entry(plugin.name) for wrapper in listing.wrappers],
        "redraws": "|".join(plugin._tool_views),
        "shortcuts": [
            {"key": key, "description": summary_or_name(action)} for key, action in plugin._shortcuts.items()
        ],
    }
