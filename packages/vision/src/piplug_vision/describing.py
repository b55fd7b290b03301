"""Choosing the vision model, and putting images to it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from piplug import Model, ModelChoice, PluginError, Session, one_line
from piplug.events import ContextMessage
from piplug.views import Card
from piplug_vision import prompts
from piplug_vision.descriptions import Description, ImageStore, NamedFile, attached
from piplug_vision.prompts import Failure, Notes

PARALLEL = 6
MAX_REASON = 300


def cheapest(models: Sequence[Model], provider: str) -> Model | None:
    """Never a router, which Pi marks as such or prices below zero: it may pass an image on to anyone."""
    fit = [
        model
        for model in models
        if model.provider.casefold() == provider.casefold()
        and model.sees_images
        and not (model.is_router or model.cost.input < 0)
    ]
    return min(fit, key=lambda model: model.cost.input + model.cost.output, default=None)


@dataclass(frozen=True)
class Describer:
    choice: ModelChoice
    card: Card[Description]

    async def model(self, pi: Session) -> Model:
        if await pi.images_blocked():
            raise PluginError("Pi's setting images.blockImages keeps images from every model.")
        if chosen := await self.choice.get(pi):
            return chosen
        current = await pi.model()
        provider = (self.choice.settings.get(pi).provider or "").strip() or (current and current.provider)
        if found := cheapest(await pi.models(), provider or ""):
            return found
        raise PluginError(f"No model of {provider or 'yours'} can see images. Choose one with /vision model.")

    async def status(self, pi: Session) -> str:
        if not self.choice.settings.get(pi).enabled:
            return "Vision is off."
        current = await pi.model()
        if current and current.sees_images:
            return f"Vision is on, and idle: {current} sees images itself."
        try:
            return f"Vision is on: {await self.model(pi)} describes images."
        except PluginError as error:
            return f"Vision is on, but cannot work. {error}"

    async def answer(self, pi: Session, store: ImageStore, name: str, question: str) -> str:
        if not question.strip():
            raise PluginError("The question is empty.")
        return await _look(pi, await self.model(pi), store, store.identify(name), prompts.ANSWER, question)

    async def describe(
        self,
        pi: Session,
        store: ImageStore,
        messages: Sequence[ContextMessage],
        files: Mapping[str, Sequence[NamedFile]],
    ) -> Notes:
        """For each image in `messages`, its description, stored or new, or why there is none."""
        notes: dict[str, Description | Failure] = {}
        requests: dict[str, str] = {}
        for message in messages:
            for image in [*attached(message), *(file.image for file in files[message.key] if file.image)]:
                if known := await store.recall(pi, image):
                    notes[image] = known
                else:
                    requests.setdefault(image, message.prompt)
        if requests:
            notes |= await self._describe_new(pi, store, requests)
        reasons = [note.reason for note in notes.values() if isinstance(note, Failure)]
        if reasons:
            await pi.ui.notify(f"vision: {_images(len(reasons))} not described. {reasons[0]}", "warning")
        return notes

    async def _describe_new(self, pi: Session, store: ImageStore, requests: Mapping[str, str]) -> Notes:
        try:
            model = await self.model(pi)
        except PluginError as error:
            return dict.fromkeys(requests, Failure(str(error)))
        notes: dict[str, Description | Failure] = {}
        waiting = iter(requests.items())

        async def work() -> None:
            for image, prompt in waiting:
                try:
                    text = await _look(pi, model, store, image, prompts.DESCRIBE, prompts.request_for(prompt))
                    notes[image] = description = Description(image=image, model=str(model), text=text)
                    await store.keep(pi, description)
                    if pi.mode == "tui" and not pi.is_child:
                        await self.card.show(pi, description)
                except PluginError as error:
                    notes[image] = Failure(one_line(str(error))[:MAX_REASON])
                await progress()

        async def progress() -> None:
            await pi.ui.status(f"Describing images {len(notes)}/{len(requests)} · {model.id}")

        try:
            await progress()
            await asyncio.gather(*(work() for _ in range(PARALLEL)))
        finally:
            await pi.ui.status(None)
        return notes


async def _look(pi: Session, model: Model, store: ImageStore, image: str, system: str, question: str) -> str:
    reply = await pi.ask([await store.fetch(image), question], model=model, system=system)
    if not reply.text.strip():
        raise PluginError(f"{model} gave an empty answer.")
    return prompts.fitted(reply.text.strip(), unfinished=reply.stop_reason == "length")


def _images(count: int) -> str:
    return "1 image was" if count == 1 else f"{count} images were"
