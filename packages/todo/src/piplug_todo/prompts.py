"""What the model is told."""

from piplug_todo.items import Todos

COMPACTED = "The todo list when the conversation was compacted. Later results of the todo tool replace it."
EDITED = "The user has changed the todo list."
FILLED = "The todo list now has the steps of the approved plan. Keep it current with the todo tool."
REMINDER = "Todo items are still open. Finish them or update the list. If you need the user, say so and stop."


def note(occasion: str, now: Todos) -> str:
    return f"[{occasion}]\n{now}"
