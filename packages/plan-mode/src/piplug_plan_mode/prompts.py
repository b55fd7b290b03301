"""What the model is told. All of it is appended to the conversation, so the prompt cache holds."""

from pathlib import Path

from piplug_plan_mode.plans import Plan

REFUSAL = "Plan mode is on, and only the user can end it. Describe the change in the plan, with plan_write."
ENDED = "[Plan mode is off. Its restrictions no longer apply.]"
ONLY_IN_PLAN_MODE = "Plan mode is off, and only the user can start it. Go on without this tool."
NO_USER = "Nobody can answer. Choose the best option, and name the assumption in the plan."
NO_ANSWER = "The user did not answer. Choose the best option, and name the assumption in the plan."
APPROVAL = "Implement this plan, which I have approved."
SAVED = "Saved. Plan mode stays on until the user has reviewed the plan. Stop here."

_RULES = (
    "Plan mode is on: investigate, and change nothing. The shell is read-only, and tools that write are "
    "refused. When you know enough, call plan_write with the whole plan in Markdown: a # title, the steps, "
    "the files to change and how to verify the result. Someone without this conversation must be able to "
    "follow it. Only the user ends plan mode, with /plan review or /plan exit."
)


def briefing(plan: Plan | None, path: Path | None, *, has_user: bool) -> str:
    asking = "Put choices that are the user's to them with plan_ask." if has_user else "Ask no questions."
    latest = f" The latest plan is in {path}." if plan else ""
    return f"[{_RULES} {asking}{latest}]" + (f"\n\n{edited(plan)}" if plan and plan.unseen else "")


def edited(plan: Plan) -> str:
    return f"The user has edited the plan. Keep their changes when you write it again:\n\n{plan.text}"


def not_saved(plan: Plan) -> str:
    return f"Not saved. {edited(plan)}"


def answered(answer: str) -> str:
    return f"The user answered: {answer}"


def feedback(text: str) -> str:
    return f"Revise the plan:\n\n{text}"


def implement(plan: Plan, path: Path) -> str:
    """With the whole text, which a compaction or an edit may have kept from the model."""
    return f"{APPROVAL} It is saved in {path}.\n\n{plan.text}"


def approved_text(prompt: str) -> str:
    """The plan in a prompt that `implement` wrote. Empty for any other prompt."""
    return prompt.partition("\n\n")[2] if prompt.startswith(APPROVAL) else ""
