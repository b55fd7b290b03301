"""Pi's state on the lighting of a QMK, VIA or Vial keyboard."""

from piplug import Plugin, PluginError, Session, add_on_off
from piplug.events import (
    AgentBeforeSettle,
    AgentSettled,
    AgentStart,
    SessionStart,
    UiPromptEnd,
    UiPromptStart,
)
from piplug_keyboard.indicator import Indicator, Warned
from piplug_keyboard.settings import KeyboardSettings
from piplug_keyboard.states import State, parse_state

plugin = Plugin("keyboard")
settings = plugin.settings(KeyboardSettings)
warned = plugin.memory(Warned, "process")
indicator = plugin.state(lambda: Indicator(settings, warned))


@plugin.command
async def keyboard(pi: Session) -> None:
    """Show Pi's state on the keyboard's lights."""
    switch = {"Turn off": "off"} if settings.get(pi).enabled else {"Turn on": "on"}
    tests = {"Test every state": "test", **{f"Test {state}": f"test {state}" for state in State}}
    light = indicator.get(pi)
    light.in_own_menu = True
    try:
        chosen = await pi.ui.menu("Keyboard", {**switch, "Status": "status", **tests})
    finally:
        light.in_own_menu = False
    if chosen or not pi.has_ui:
        await keyboard.run(pi, chosen or "status")


add_on_off(
    keyboard,
    settings,
    "enabled",
    on="Use the keyboard's lights.",
    off="Give the keyboard its own lighting back.",
    then="status",
)


@keyboard.subcommand
async def status(pi: Session) -> None:
    """Name the keyboard, its protocol and its zones, or say why there is none."""
    light = indicator.get(pi)
    await connect(pi)
    report = await light.survey(pi)
    await pi.ui.notify(report.describe(enabled=settings.get(pi).enabled, own=light.activity.state))


@keyboard.subcommand
async def test(pi: Session, args: str) -> None:
    """Show one state for a moment, or each in turn."""
    try:
        states = [parse_state(args)] if args else list(State)
    except ValueError as error:
        raise PluginError(f"{error}.") from None
    await connect(pi)
    await indicator.get(pi).test(pi, states)


@test.completer
def state_names(pi: Session, typed: str) -> list[str]:
    return list(State)


async def connect(pi: Session) -> None:
    """Listen to Pi only if there is a keyboard to tell."""
    listening = await indicator.get(pi).connect(pi)
    for hook in (run_starts, run_ends, run_settles, dialog_opens, dialog_closes):
        await hook.switch(pi, listening)


@plugin.hook(has_ui=True)
async def session_starts(pi: Session, event: SessionStart) -> None:
    await connect(pi)


@plugin.hook(has_ui=True, enabled=False)
async def run_starts(pi: Session, event: AgentStart) -> None:
    with indicator.get(pi).changing(pi) as activity:
        activity.start()


@plugin.hook(has_ui=True, enabled=False)
async def run_ends(pi: Session, event: AgentBeforeSettle) -> None:
    """Pi sends this only once its retries are over."""
    indicator.get(pi).activity.failing = event.outcome == "error"


@plugin.hook(has_ui=True, enabled=False)
async def run_settles(pi: Session, event: AgentSettled) -> None:
    with indicator.get(pi).changing(pi) as activity:
        activity.settle(aborted=event.aborted)


@plugin.hook(has_ui=True, enabled=False)
async def dialog_opens(pi: Session, event: UiPromptStart) -> None:
    light = indicator.get(pi)
    with light.changing(pi) as activity:
        activity.asking = not light.in_own_menu


@plugin.hook(has_ui=True, enabled=False)
async def dialog_closes(pi: Session, event: UiPromptEnd) -> None:
    with indicator.get(pi).changing(pi) as activity:
        activity.asking = False
