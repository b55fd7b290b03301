"""Pi's classifiers: small models that answer fixed questions with probabilities, and write no text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from piplug._base.data import Data, Json
from piplug._base.errors import PiError
from piplug._base.models import Model, resolve_model
from piplug._base.threads import waits_in_def
from piplug._session.session import Session
from piplug._wire import protocol


@dataclass(frozen=True)
class Choice:
    """Which option fits? `options` says by name when each does."""

    instructions: str
    options: Mapping[str, str]

    def _for_pi(self) -> Json:
        return {"type": "choice", "instructions": self.instructions, "criteria": dict(self.options)}


@dataclass(frozen=True)
class Score:
    """Where on a scale is it? `levels` describes the steps, lowest first."""

    instructions: str
    levels: Sequence[str]

    def _for_pi(self) -> Json:
        return {"type": "score", "instructions": self.instructions, "criteria": self.levels}


@dataclass(frozen=True)
class YesNo:
    """Is it so? `yes` and `no` describe the two cases."""

    instructions: str
    yes: str = "Yes"
    no: str = "No"

    def _for_pi(self) -> Json:
        return {
            "type": "bool",
            "instructions": self.instructions,
            "criteria": {"true": self.yes, "false": self.no},
        }


class Verdict(Data):
    """An answer: `choice` and `probabilities` for a `Choice`, a `score`, or the `probability` of yes."""

    choice: str | None = None
    probabilities: dict[str, float] = Field(default_factory=dict)
    score: float | None = None
    probability: float | None = None
    confidence: float | None = None


@waits_in_def
async def classifiers(pi: Session) -> list[Model]:
    """Those that the user has credentials for."""
    return await pi._connection.call(protocol.classifiers)


@waits_in_def
async def classify(
    pi: Session, model: Model | str, state: Mapping[str, object], /, **questions: Choice | Score | YesNo
) -> dict[str, Verdict]:
    """Put the questions about `state` to a classifier, and return the answers under the same names.

    A failure raises `PiError`. The cost counts in the session's totals.
    """
    if isinstance(model, str):
        if not (known := await classifiers(pi)):
            raise PiError(f"No classifier is available, so {model} cannot be asked. /login adds a provider.")
        model = resolve_model(model, known)
    answers = await pi._connection.call(
        protocol.classify,
        plugin=pi._plugin,
        model={"provider": model.provider, "id": model.id},
        state=dict(state),
        questions={name: question._for_pi() for name, question in questions.items()},
    )
    return {name: Verdict.model_validate(answer) for name, answer in answers.items()}
