"""The `presets` section of the settings: names, each with a model, a thinking level, or both."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from piplug import PluginError, ThinkingLevel, one_line

EXAMPLE = '"presets": {"fast": {"provider": "…", "model": "…", "thinkingLevel": "low"}}'
_KEYS = {"provider": "provider", "model": "model", "thinkinglevel": "thinking_level"}


def _folded(value: object) -> object:
    return value.strip().casefold() or None if isinstance(value, str) else value


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    provider: str | None = None
    model: str | None = None
    thinking_level: Annotated[ThinkingLevel | None, BeforeValidator(_folded)] = None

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
                raise ValueError(f'"{key}" is not provider, model or thinkingLevel')
            spelled[known] = value
        return spelled

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model and (self.provider or not self.thinking_level):
            raise ValueError("it needs a model")
        return self

    def __str__(self) -> str:
        model = f"{self.provider}/{self.model}" if self.provider else self.model
        return " · ".join(filter(None, [model, self.thinking_level]))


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
        raise PluginError(f"There are no presets. Add to Pi's settings.json: {EXAMPLE}")
