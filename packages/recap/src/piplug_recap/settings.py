"""The settings."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from piplug import AnyCase, Env, ModelSettings, ThinkingLevel

MIN_IDLE = 5_000
MAX_IDLE = 24 * 3_600_000

_UNITS = {
    **dict.fromkeys(["ms", "msec", "msecs", "millisecond", "milliseconds"], 1),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1_000),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60_000),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600_000),
}
_NUMBER = r"(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15})"
_TERM = re.compile(rf"({_NUMBER}) ?([a-z]+) ?")


def milliseconds(value: object) -> float:
    """From a number of them, or from a text such as "3m", "2 minutes" or "1m 30s"."""
    text = " ".join(str(value).casefold().split())
    if re.fullmatch(_NUMBER, text):
        text += "ms"
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text) or any(unit not in _UNITS for _, unit in terms):
        raise ValueError('write milliseconds, or a time such as "3m" or "90 seconds"')
    total = sum(float(number) * _UNITS[unit] for number, unit in terms)
    if not MIN_IDLE <= total <= MAX_IDLE:
        raise ValueError("it must be from 5 seconds to 24 hours, and a bare number counts milliseconds")
    return total


class RecapSettings(ModelSettings):
    enabled: bool = Field(True, description="Whether to recap unasked.")
    auto_recap: bool = Field(False, description="Recap after every run, not only when you are away.")
    idle: Annotated[float, BeforeValidator(milliseconds, json_schema_input_type=float | str)] = Field(
        180_000, description="The wait after a run: milliseconds, or a text such as `3m`. At least 5 s."
    )
    provider: Annotated[str | None, Env("PI_RECAP_PROVIDER")] = None
    model: Annotated[str | None, Env("PI_RECAP_MODEL")] = None
    thinking_level: Annotated[ThinkingLevel, AnyCase] = Field("off", description="For the recap model.")
    language: Annotated[str, Env("PI_RECAP_LANGUAGE")] = Field(
        "auto", max_length=60, description="`auto` is the language of your requests."
    )

    @property
    def summary(self) -> str:
        if not self.enabled:
            return "Recap is off."
        minutes, seconds = divmod(round(self.idle / 1_000), 60)
        wait = " ".join(f"{count} {unit}" for count, unit in [(minutes, "min"), (seconds, "s")] if count)
        return f"Recap is on, {'after every run' if self.auto_recap else f'once you are idle for {wait}'}."
