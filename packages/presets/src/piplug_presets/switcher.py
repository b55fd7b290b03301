"""Moving a session from one preset to another."""

import asyncio
from dataclasses import dataclass, field

from piplug import Model, PluginError, Session, Settings, ThinkingLevel, one_line
from piplug.views import Choice
from piplug_presets.names import cycle_order, match_name
from piplug_presets.rules import ActiveRules, Rules, rules_of
from piplug_presets.settings import Preset, Presets

NUMBERED = 5
NONE, SAVE = "none", "save"


@dataclass(frozen=True)
class Position:
    model: Model | None
    thinking: ThinkingLevel

    def fits(self, preset: Preset) -> bool:
        if preset.thinking_level not in (None, self.thinking) or self.model is None:
            return False
        provider, name = self.model.provider.casefold(), self.model.id.casefold()
        if (preset.provider or provider).casefold() != provider:
            return False
        return (preset.model or name).casefold() in (name, f"{provider}/{name}")


@dataclass
class Switcher:
    settings: Settings[Presets]
    rules: ActiveRules
    unwanted: Model | None = None
    """The model that the session was left on when `--preset` failed."""
    _last: tuple[str, Position] | None = None
    _keys: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Each key press starts from where the one before it ended."""

    async def use(self, pi: Session, typed: str, *, quietly: bool = False) -> None:
        async with self._keys:
            if typed.strip().casefold() == NONE and NONE not in map(
                str.casefold, self.settings.get(pi).by_name
            ):
                await self.rules.set(pi, Rules())
                self._last, outcome = None, "No preset limits the tools or adds instructions now."
            else:
                presets = self._required(pi)
                name = match_name(one_line(typed), list(presets))
                outcome = await self._apply(pi, name, presets[name])
            if not quietly:
                await pi.ui.notify(outcome)

    def _required(self, pi: Session) -> dict[str, Preset]:
        if (pi.cwd / ".pi" / "presets.json").is_file():
            pi.setup.warn('.pi/presets.json is not read. Move its presets to "presets" in .pi/settings.json.')
        return self.settings.get(pi).required()

    async def save(self, pi: Session, typed: str) -> None:
        """The tools and instructions that are in force go with it."""
        presets = self.settings.get(pi).by_name
        known = {name.casefold(): name for name in presets}
        name = one_line(typed)
        if (own := f"{SAVE} {name}".strip()).casefold() in known:  # a preset's name may start with the word
            await self.use(pi, own)
            return
        if not name or name.casefold() in (NONE, SAVE):
            raise PluginError(f"Give it a name other than {NONE} or {SAVE}, as in /preset save deep")
        name = known.get(name.casefold(), name)
        here, rules = Position(await pi.model(), await pi.thinking()), self.rules.get(pi)
        if here.model is None:
            raise PluginError("There is no model to save. Choose one with /model.")
        if name in presets and not await pi.ui.confirm(f"Replace the preset {name}?", str(presets[name])):
            raise PluginError(f"The preset {name} is kept. Choose another name.")
        entry: dict[str, object] = {
            "provider": here.model.provider,
            "model": here.model.id,
            "thinkingLevel": here.thinking,
        }
        limits = {"tools": list(rules.tools), "instructions": rules.instructions}
        # Files merge key by key, so what presets.json has under this name must be overridden.
        old = dict(presets.get(name, ()))
        entry |= {key: value or None for key, value in limits.items() if value or old.get(key)}
        await self.settings.save(pi, **{name: entry})
        self._last = name, here
        if (saved := self.settings.get(pi).by_name.get(name)) == Preset.model_validate(entry):
            await pi.ui.notify(f"Saved the preset {name}: {saved}")
        else:
            await pi.ui.notify(f"Saved, but this project's settings change the preset {name}.", "warning")

    async def use_number(self, pi: Session, number: int) -> None:
        names = list(self._required(pi))
        if number > len(names):
            raise PluginError(f"There is no preset {number}; the last is {len(names)}, {names[-1]}.")
        await self.use(pi, names[number - 1])

    async def cycle(self, pi: Session, step: int) -> None:
        """One whose model is not available is passed over, or the key could never get beyond it."""
        async with self._keys:
            presets = self._required(pi)
            faults = []
            for name in cycle_order(list(presets), await self._current(pi, presets), step):
                try:
                    outcome = await self._apply(pi, name, presets[name])
                except PluginError as error:
                    pi.setup.warn(str(error))
                    faults.append(name)
                else:
                    await pi.ui.notify(outcome)
                    return
            raise PluginError(f"No preset has an available model. /preset {faults[0]} says why.")

    async def lower_thinking(self, pi: Session) -> None:
        async with self._keys:
            levels, level = await pi.thinking_levels(), await pi.thinking()
            if len(levels) < 2:
                await pi.ui.notify(f"{await pi.model()} has no other thinking level.")
                return
            lower = levels[levels.index(level) - 1] if level in levels else levels[-1]
            await pi.ui.notify(f"Thinking level: {await pi.set_thinking(lower)}")

    async def pick(self, pi: Session) -> str | None:
        """With no user to ask, it lists them."""
        presets = self._required(pi)
        if not pi.has_ui:
            await pi.ui.notify("\n".join(f"{name}: {preset}" for name, preset in presets.items()))
            return None
        current = await self._current(pi, presets)
        choices = [
            Choice(name, name, f"{preset}{f' · alt+{number}' if number <= NUMBERED else ''}")
            for number, (name, preset) in enumerate(presets.items(), start=1)
        ]
        if self.rules.get(pi).name and NONE not in presets:
            choices.append(Choice(NONE, NONE, "every tool, and no instructions"))
        selected = list(presets).index(current) if current else 0
        return await pi.ui.menu("Preset", choices, selected=selected, search=len(choices) > 10)

    async def _current(self, pi: Session, presets: dict[str, Preset]) -> str | None:
        """Two presets may come to the same thing, so the one that was used last has the first claim."""
        here = Position(await pi.model(), await pi.thinking())
        if self._last and self._last[0] in presets and self._last[1] == here:
            return self._last[0]
        if (ruling := self.rules.get(pi).name) in presets:
            return ruling
        plain = {name: it for name, it in presets.items() if not (it.tools or it.instructions)}
        return next((name for name, preset in plain.items() if here.fits(preset)), None)

    async def _apply(self, pi: Session, name: str, preset: Preset) -> str:
        try:
            rules = await rules_of(pi, name, preset)
            if preset.model:
                await pi.set_model(await pi.find_model(preset.model, preset.provider))
        except PluginError as error:
            raise PluginError(f"The preset {name}: {error}") from None
        await self.rules.set(pi, rules)
        wanted = preset.thinking_level
        here = Position(await pi.model(), await (pi.set_thinking(wanted) if wanted else pi.thinking()))
        self._last, self.unwanted = (name, here), None
        lacking = f" (it has no level {wanted})" if wanted not in (None, here.thinking) else ""
        tools = f" · only {', '.join(rules.tools)}" if rules.tools else ""
        return f"Preset {name}: {here.model} · thinking {here.thinking}{lacking}{tools}"
