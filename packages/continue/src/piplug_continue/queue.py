"""Prompts that wait their turn, as the session stores them."""

from typing import Literal, Self

from pydantic import BaseModel

from piplug import PluginError

MAX_PROMPTS = 100
MAX_CHARACTERS = 200_000


class Prompt(BaseModel, frozen=True):
    id: int
    text: str


class Queue(BaseModel, frozen=True):
    version: Literal[1] = 1
    prompts: tuple[Prompt, ...] = ()
    next_id: int = 1

    def at(self, place: int) -> Prompt:
        """`place` counts from 1, as the list on screen does."""
        if not 1 <= place <= len(self.prompts):
            raise PluginError(
                f"There is no prompt {place}: the queue has {len(self.prompts)}. /queue lists them."
            )
        return self.prompts[place - 1]

    def adding(self, text: str) -> Self:
        return self._of([*self.prompts, Prompt(id=self.next_id, text=text)], self.next_id + 1)

    def without(self, prompt: Prompt) -> Self:
        return self._of([it for it in self.prompts if it.id != prompt.id], self.next_id)

    def rewording(self, prompt: Prompt, text: str) -> Self:
        new = Prompt(id=prompt.id, text=text)
        return self._of([new if it.id == prompt.id else it for it in self.prompts], self.next_id)

    def moving(self, prompt: Prompt, place: int) -> Self:
        others = list(self.without(prompt).prompts)
        others[max(place - 1, 0) : max(place - 1, 0)] = [it for it in self.prompts if it.id == prompt.id]
        return self._of(others, self.next_id)

    def _of(self, prompts: list[Prompt], next_id: int) -> Self:
        if len(prompts) > MAX_PROMPTS or sum(len(it.text) for it in prompts) > MAX_CHARACTERS:
            raise PluginError(
                f"The queue holds {MAX_PROMPTS} prompts and {MAX_CHARACTERS:,} characters. Drop some first."
            )
        return type(self)(prompts=tuple(prompts), next_id=next_id)
