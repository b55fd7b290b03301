"""Models, and the one way in which a typed name finds one."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal

from pydantic import Field

from piplug._base.data import Data
from piplug._base.errors import PluginError

ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


class Prices(Data):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float = 0
    cache_write: float = 0


class Model(Data):
    """Pi does not check the models that an extension registers, so some lack fields."""

    provider: str
    id: str
    name: str = ""
    reasoning: bool = False
    input: list[str] = Field(default_factory=list)
    cost: Prices = Field(default_factory=lambda: Prices(input=0, output=0))
    context_window: int = 0
    api: str = ""

    @property
    def is_router(self) -> bool:
        """Whether an extension passes each request on to a model of its choosing, of any provider."""
        return self.api == "pi-virtual"

    @property
    def sees_images(self) -> bool:
        """Whether it takes images as input."""
        return "image" in self.input

    def __str__(self) -> str:
        return f"{self.provider}/{self.id}"


def resolve_model(name: str, models: Sequence[Model], provider: str | None = None) -> Model:
    """`provider/id`, else an id that one provider has. Letter case only breaks ties. Never a guess."""
    if provider:
        # A gateway's ids look like `provider/id` too, and the data must not go there instead.
        own = [model for model in models if model.provider.casefold() == provider.casefold()]
        paired = f"{provider}/{name}"
        is_id = any(str(model).casefold() == paired.casefold() for model in own)
        repeats = name.casefold().startswith(f"{provider.casefold()}/") and not is_id
        return resolve_model(name if repeats else paired, own)
    exact = [model for model in models if str(model) == name.strip()]
    wanted = name.strip().casefold()
    found = (
        exact
        or [model for model in models if str(model).casefold() == wanted]
        or [model for model in models if model.id.casefold() == wanted]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise PluginError(f'Several models are called "{name}". Choose one: {", ".join(map(str, found))}.')
    spellings = {text.casefold(): str(model) for model in models for text in (model.id, str(model))}
    near = [text for text in spellings if wanted in text] + get_close_matches(wanted, spellings, 10)
    names = list(dict.fromkeys(spellings[text] for text in near))[:5]
    advice = f"Did you mean {', '.join(names)}?" if names else "/model lists them; /login adds a provider."
    raise PluginError(f'No available model is called "{name}". {advice}')
