"""Writing a recap from the session's history, and keeping it there."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from piplug import Entries, Model, ModelChoice, PluginError, Session
from piplug.messages import Entry, UserMessage
from piplug_recap.digest import digest, tidy
from piplug_recap.prompts import instructions
from piplug_recap.settings import RecapSettings

TIME_LIMIT = 30
MAX_MESSAGES = 400
MAX_REQUESTS = 40


class Recap(BaseModel):
    version: Literal[1] = 1
    text: str
    through: str
    """The id of the last entry that it covers."""


@dataclass(frozen=True)
class Writer:
    recaps: Entries[Recap]
    choice: ModelChoice

    async def is_current(self, pi: Session, recap: Recap | None) -> bool:
        """Whether nothing has happened since it."""
        return not await pi.history(last=1, after=recap.through if recap else None)

    async def write(self, pi: Session, options: RecapSettings) -> Recap:
        latest = await pi.history(last=1)
        if not latest:
            raise PluginError("There is nothing to recap yet.")
        through = latest[0].id
        # Asked again for the same state, it starts over and does not paraphrase itself.
        previous = next((it for it in reversed(await self.recaps.all(pi)) if it.through != through), None)
        opening = [it.message for it in await pi.history(first=1, roles=["user"])]
        notes = digest(
            "".join(it.text for it in opening if isinstance(it, UserMessage)),
            previous.text if previous else "",
            [it.message for it in await _since(pi, previous.through if previous else None)],
        )
        if not notes:
            raise PluginError("There is nothing to recap yet.")
        reply = await pi.ask(
            notes,
            model=await self._model(pi, options),
            system=instructions(options.language),
            thinking=options.thinking_level,
            timeout=TIME_LIMIT,
        )
        if not (text := tidy(reply.text)):
            raise PluginError("The model gave an empty answer.")
        recap = Recap(text=text, through=through)
        await self.recaps.append(pi, recap)
        return recap

    async def _model(self, pi: Session, options: RecapSettings) -> Model | None:
        chosen, provider = await self.choice.get(pi), (options.provider or "").strip()
        model = chosen or await pi.model()
        if not chosen and provider and model and model.provider.casefold() != provider.casefold():
            raise PluginError(f"The settings name the provider {provider} but no model. Use /recap model.")
        return model


async def _since(pi: Session, after: str | None) -> list[Entry]:
    """The latest messages, led by the requests and summaries that a long run has pushed out of them."""
    recent = await pi.history(last=MAX_MESSAGES, after=after)
    told = await pi.history(
        last=MAX_REQUESTS, after=after, roles=["user", "compactionSummary", "branchSummary"]
    )
    ids = {entry.id for entry in recent}
    return [entry for entry in told if entry.id not in ids] + recent
