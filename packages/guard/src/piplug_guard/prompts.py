"""What the model is told when a call is stopped."""

from collections.abc import Sequence

from piplug_guard.concerns import Concern

DECLINED = "The user declined this call. Do not try another way; ask them."
_MAX_REASONS = 5


def declined(concerns: Sequence[Concern], reason: str | None) -> str:
    answer = f"The user declined this call, and said: {reason}" if reason else DECLINED
    return f"{answer}\nGuard had asked them because {_reasons(concerns)}" if concerns else answer


def denied(concerns: Sequence[Concern]) -> str:
    advice = "The user's settings forbid this. Do not try another way."
    return f"Guard refused the command. {_reasons(concerns)} {advice}"


def run_apart(slow: str, revert: str) -> str:
    return (
        f"`{revert}` would discard whatever the user saves while `{slow}` runs. "
        "Run the git command in a call of its own, afterwards."
    )


def nobody_to_ask(concerns: Sequence[Concern]) -> str:
    why = _reasons(concerns) or "This session asks before every change."
    advice = "Do not try another way. Leave it, and say so in your answer."
    if concerns and all(it.kind == "unclear" for it in concerns):
        advice = "Write it in smaller steps, with the commands and paths spelled out."
    return f"Guard refused the call. {why} That needs the user's consent, and there is no user. {advice}"


def _reasons(concerns: Sequence[Concern]) -> str:
    return " ".join(it.reason for it in concerns[:_MAX_REASONS])
