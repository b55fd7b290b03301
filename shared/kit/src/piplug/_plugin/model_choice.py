"""The model that a user picks for one plugin: its two settings, and the `model` subcommand."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import BaseModel, Field

from piplug._base.errors import PluginError
from piplug._base.handlers import invoke
from piplug._base.models import Model, resolve_model
from piplug._base.threads import methods_wait_in_def
from piplug._plugin.commands import Command
from piplug._session.session import Session
from piplug._settings.layers import Settings

DEFAULT = "default"


class ModelSettings(BaseModel):
    """The base of a plugin's settings. Declare a field again to give it an `Env`."""

    provider: str | None = Field(None, description="The provider of `model`.")
    model: str | None = Field(None, description="The model that the plugin uses: an id, or `provider/id`.")


@methods_wait_in_def
@dataclass(frozen=True)
class ModelChoice:
    """The model that the user picks for one plugin, kept in its settings. `title` heads the picker."""

    settings: Settings[Any]
    """Its model derives from `ModelSettings`."""
    title: str
    _: KW_ONLY
    images: bool = False
    """Whether the model has to see images."""

    async def get(self, pi: Session) -> Model | None:
        """None if the settings name no model. One that they name and Pi lacks is an error."""
        provider, name, stands_alone = "", "", False
        for layer in self.settings.layers(pi):
            values: ModelSettings = layer.values
            if "model" in values.model_fields_set:
                name, stands_alone = (values.model or "").strip(), True
            if "provider" in values.model_fields_set:
                provider, stands_alone = (values.provider or "").strip(), False
        if not name:
            return None
        models = await pi.models()
        # A weaker layer's provider gives way to a full name. Any other holds, or data could go elsewhere.
        overrides = stands_alone and any(str(model).casefold() == name.casefold() for model in models)
        try:
            return self._fit(resolve_model(name, models, None if overrides else provider))
        except PluginError as error:
            raise PluginError(f"The setting {self.settings.section}.model: {error}") from None

    async def choose(self, pi: Session, name: str = "") -> bool:
        """Save the named model, or one that the user picks; "default" unsets it. False if dismissed."""
        if name.casefold() == DEFAULT:
            model = None
        elif name:
            model = self._fit(await pi.find_model(name))
        elif not pi.has_ui:
            raise PluginError("Name a model, as in provider/model.")
        elif not (offered := await self._offered(pi)):
            raise PluginError("No available model fits. /login adds a provider.")
        elif not (model := await pi.ui.pick_model(self.title, offered)):
            return False
        if await self.settings.choose(pi, provider=model and model.provider, model=model and model.id):
            await pi.ui.notify(f"{self.title}: {model or DEFAULT}")
        return True

    def add_to(self, command: Command, then: Callable[[Session], Awaitable[None]] | None = None) -> Command:
        """Give `command` the subcommand `model [provider/model]`. `then` runs after a change."""

        @command.subcommand
        async def model(pi: Session, args: str) -> None:
            """Choose the model: provider/model, or default."""
            first, *others = args.split() or [""]
            if others and "/" not in first and command._takes_args:  # a sentence that begins with "model"
                await invoke(command._action, pi, f"model {args}")
            elif await self.choose(pi, args) and then:
                await then(pi)

        @model.completer
        async def names(pi: Session, typed: str) -> list[str]:
            return [*map(str, await self._offered(pi)), DEFAULT]

        return model

    async def _offered(self, pi: Session) -> list[Model]:
        return [model for model in await pi.models() if model.sees_images or not self.images]

    def _fit(self, model: Model) -> Model:
        if self.images and not model.sees_images:
            raise PluginError(f"{model} cannot see images. Choose a model that can.")
        return model
