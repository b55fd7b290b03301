"""What the model and the reviewer are told."""

from piplug_goal.goals import Goal, Verdict

ONLY_A_COMMAND = "Make the check succeed."
COMPACTED = "[goal] You are working towards this goal."
READ_ONLY = "A reviewer changes nothing. Judge the work as it is."
REVIEWER = (
    "You are reviewing another agent's work. Find out from the files, and from commands that only read, "
    "whether every part of the goal is met. What the agent says of its work is no evidence. If something is "
    "missing, say what and where. End with a line that is exactly `VERDICT: MET` or `VERDICT: NOT MET`."
)
NO_VERDICT = "Give your verdict now, as a last line that is exactly `VERDICT: MET` or `VERDICT: NOT MET`."


def brief(goal: Goal) -> str:
    judge = f"`{goal.until}` is run, and must succeed" if goal.until else "a reviewer checks the work"
    return (
        f"{goal.text}\n\nEach time you end your turn, {judge}; you are told what failed. "
        "Do not weaken the check. If you cannot go on without the user, end with a question."
    )


def review(goal: Goal, last_reply: str) -> str:
    return f"<goal>\n{goal.text}\n</goal>\n\n<agents_last_reply>\n{last_reply}\n</agents_last_reply>"


def not_met(goal: Goal, verdict: Verdict) -> str:
    source = f"`{goal.until}` failed" if goal.until else "The reviewer found"
    advice = "Nothing changed in the last round, so try something else." if goal.idle_rounds else "Go on."
    head = f"[goal] Not met after round {verdict.round} of {goal.limits.rounds}."
    return f"{head} {source}:\n\n{verdict.findings}\n\n{advice}"


def ended(goal: Goal) -> str:
    return f"[goal] The goal is {goal.status}. Do not work on it unless you are asked."
