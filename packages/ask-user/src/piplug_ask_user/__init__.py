"""The model asks the user up to four questions, in one form."""

from piplug import Plugin, Session, ToolOutput
from piplug_ask_user import prompts, views
from piplug_ask_user.questions import Asked, Outcome, form_questions

plugin = Plugin("ask-user")


@plugin.tool(has_ui=True, read_only=True, leader_only=True, sequential=True, view=views.draw_call)
async def ask_user(pi: Session, questions: list[Asked]) -> ToolOutput:
    """Ask 1-4 questions. Option: "label: detail". Omit "Other"."""
    form = form_questions(questions)
    outcome = Outcome.of(form, await pi.ui.form(*form))
    return ToolOutput(prompts.report(outcome), details=outcome)
