"""Named models, thinking levels, tools and instructions, a key away. Pi's saved default is never changed."""

from functools import partial

from piplug import Completion, Plugin, PluginError, Session
from piplug.events import Handled, Input, SessionStart, SessionTree
from piplug_presets.rules import ActiveRules
from piplug_presets.settings import Presets
from piplug_presets.switcher import NONE, NUMBERED, Switcher

plugin = Plugin("presets")
settings = plugin.settings(Presets)
flag = plugin.flag("preset", "Start on this preset", default="")
active_rules = ActiveRules(plugin)
switcher = plugin.state(lambda: Switcher(settings, active_rules))


@plugin.command
async def preset(pi: Session, args: str) -> None:
    """Switch to a named model, thinking level, tools and instructions."""
    if name := args or await switcher.get(pi).pick(pi):
        await switcher.get(pi).use(pi, name)


@preset.subcommand
async def save(pi: Session, args: str) -> None:
    """Keep the current model and thinking level under a name."""
    await switcher.get(pi).save(pi, args)


@preset.completer
def preset_names(pi: Session, typed: str) -> list[Completion]:
    offers = {name: str(it) for name, it in settings.get(pi).by_name.items()}
    if active_rules.get(pi).name:
        offers.setdefault(NONE, "every tool, and no instructions")
    return [
        Completion(name, it) for name, it in offers.items() if typed.strip().casefold() in name.casefold()
    ]


@plugin.shortcut("alt+.")
async def next_preset(pi: Session) -> None:
    """Next preset"""
    await switcher.get(pi).cycle(pi, 1)


@plugin.shortcut("alt+,")
async def previous_preset(pi: Session) -> None:
    """Previous preset"""
    await switcher.get(pi).cycle(pi, -1)


# Without the Kitty protocol or modifyOtherKeys, a terminal has no code for Alt+Shift+Tab.
@plugin.shortcut("alt+-")
@plugin.shortcut("alt+shift+tab")
async def think_less(pi: Session) -> None:
    """Previous thinking level"""
    await switcher.get(pi).lower_thinking(pi)


async def numbered(number: int, pi: Session) -> None:
    await switcher.get(pi).use_number(pi, number)


for _number in range(1, NUMBERED + 1):
    _action = partial(numbered, _number)
    _action.__doc__ = f"Preset {_number}"
    plugin.shortcut(f"alt+{_number}")(_action)


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await active_rules.restore(pi)
    if event.reason not in ("startup", "new") or not flag.get(pi):
        return
    try:
        await switcher.get(pi).use(pi, flag.get(pi), quietly=True)
    except PluginError as error:
        switcher.get(pi).unwanted = await pi.model()
        await hold_prompt.switch(pi, True)
        await pi.fail(f"--preset: {error}")


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    await active_rules.restore(pi)


@plugin.hook(enabled=False)
async def hold_prompt(pi: Session, event: Input) -> Handled | None:
    """Makes the first prompt wait for `--preset`, and keeps it from a model that nobody asked for."""
    if not pi.has_ui:
        return Handled()
    await hold_prompt.switch(pi, False)
    unwanted = switcher.get(pi).unwanted
    if unwanted is None or unwanted != await pi.model():
        return None
    await pi.ui.set_editor_text(event.text)
    await pi.ui.notify(f"Not sent, because --preset failed. Send it again to use {unwanted}.", "warning")
    return Handled()
