"""The `presets` section of the settings: models, thinking levels, tools and instructions by name."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from piplug import PluginError, ThinkingLevel, one_line

EXAMPLE = '"presets": {"fast": {"provider": "…", "model": "…", "thinkingLevel": "low"}}'
_KEYS = {
    "provider": "provider",
    "model": "model",
    "thinkinglevel": "thinking_level",
    "tools": "tools",
    "instructions": "instructions",
}
MAX_INSTRUCTIONS = 100_000


def _folded(value: object) -> object:
    return value.strip().casefold() or None if isinstance(value, str) else value


def _names(value: object) -> object:
    """As in Pi's `--tools`, a text may list them with commas."""
    return value.replace(",", " ").split() if isinstance(value, str) else value or ()


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    provider: str | None = None
    model: str | None = None
    thinking_level: Annotated[ThinkingLevel | None, BeforeValidator(_folded)] = None
    tools: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    instructions: str | None = Field(None, max_length=MAX_INSTRUCTIONS)

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: object) -> object:
        """A key that does nothing is refused: the preset would not be what its author takes it for."""
        if not isinstance(given, dict):
            raise ValueError('write it as {"provider": …, "model": …, "thinkingLevel": …}')
        spelled = {}
        for key, value in given.items():
            known = _KEYS.get(key.strip().casefold().replace("_", ""))
            if known is None:
                raise ValueError(f'"{key}" is not provider, model, thinkingLevel, tools or instructions')
            spelled[known] = value
        return spelled

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model and (self.provider or not (self.thinking_level or self.tools or self.instructions)):
            raise ValueError("it needs a model")
        return self

    def __str__(self) -> str:
        model = f"{self.provider}/{self.model}" if self.provider else self.model
        extras = [", ".join(self.tools), "instructions" if self.instructions else ""]
        return one_line(" · ".join(filter(None, [model, self.thinking_level, *extras])))


class Presets(BaseModel):
    """Each key is a preset's name. Null removes one that a weaker source has."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Preset | None] = Field(init=False)

    @property
    def by_name(self) -> dict[str, Preset]:
        return {one_line(name): preset for name, preset in self.__pydantic_extra__.items() if preset}

    def required(self) -> dict[str, Preset]:
        if presets := self.by_name:
            return presets
        raise PluginError(
            f"There are no presets. Use /preset save NAME, or add to Pi's settings.json: {EXAMPLE}"
        )
