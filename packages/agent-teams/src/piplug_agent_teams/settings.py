"""The settings of the section `agent-teams`."""

from typing import Annotated

from pydantic import Field

from piplug import Env, ModelSettings

_FIVE_MINUTES = 300_000
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Options(ModelSettings):
    max_workers: Annotated[int, Field(ge=1, le=128, description="Workers at once. The rest queue.")] = 16
    max_turns: Annotated[int, Field(ge=1, description="Model requests in one attempt.")] = 100
    max_requests: Annotated[
        int, Field(ge=1, description="Requests of all workers since your last message. Then the team asks.")
    ] = 500
    setup: Annotated[str, Field(description="A shell command that prepares each new worktree.")] = ""
    max_depth: Annotated[int, Field(ge=1, le=8, description="Levels of workers below the leader.")] = 2
    max_cost: Annotated[_Positive | None, Field(description="Dollars for one attempt and its reviews.")] = (
        None
    )
    max_seconds: Annotated[_Positive | None, Field(description="Seconds for one attempt and its checks.")] = (
        None
    )
    answer_seconds: Annotated[_Positive, Field(description="How long a worker waits for an answer.")] = 600
    notice_pace_ms: Annotated[
        int,
        Field(ge=0, description="The gap between offers of free work to a worker that took none."),
        Env("PI_TEAMMATE_NOTICE_PACE_MS"),
    ] = _FIVE_MINUTES
    stall_silence_ms: Annotated[
        int,
        Field(ge=0, description="The silence after which a worker is labelled stalled."),
        Env("PI_TEAMMATE_STALL_SILENCE_MS"),
    ] = _FIVE_MINUTES
