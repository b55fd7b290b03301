"""A goal on screen."""

from piplug import one_line
from piplug.views import Row, Styled, View
from piplug_goal.goals import Goal, Verdict

GO_ON = "/goal resume goes on."


def widget(goal: Goal, doing: str = "") -> View | None:
    if goal.status in ("met", "cleared"):
        return None
    state = {"paused": "paused", "waiting": "waiting for your answer"}.get(goal.status)
    state = doing or state or f"round {goal.used.rounds + 1} of {goal.limits.rounds}"
    return Styled(("Goal ", "accent"), (f"{state} · ", "muted"), one_line(goal.text), wrap=False)


def spent(goal: Goal) -> str:
    used, limits = goal.used, goal.limits
    return (
        f"{used.rounds} of {limits.rounds} rounds, {used.minutes:.0f} of {limits.minutes:g} minutes, "
        f"${used.cost:.2f} of ${limits.cost:g}"
    )


def describe(goal: Goal) -> str:
    states = {
        "active": "It is checked whenever the model ends its turn.",
        "waiting": "It goes on when you have answered the model.",
        "paused": f"It is paused, because {goal.reason.rstrip('.')}. {GO_ON}",
        "met": "It is met.",
    }
    judge = f"Decided by: {goal.until or 'a reviewer'}"
    return "\n".join([f"Goal: {goal.text}", judge, f"Used: {spent(goal)}", states[goal.status]])


def draw_verdict(record: Verdict) -> Row:
    return Row(
        f"{'met' if record.met else 'not met'} after round {record.round}",
        body=record.findings,
        preview=4,
        label="goal",
        status="success" if record.met else "error",
    )
