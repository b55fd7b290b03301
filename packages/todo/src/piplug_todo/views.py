"""The list on screen."""

from piplug.views import Row, Styled, ToolRun, View
from piplug_todo.items import Item, Todos

_WIDGET_ITEMS = 5
_BAR = 10
_LOOKS = {"open": ("○", "dim", "text"), "started": ("◐", "accent", "bold"), "done": ("✓", "success", "muted")}


def line(item: Item, *, wrap: bool = True) -> Styled:
    mark, colour, style = _LOOKS[item.status]
    return Styled((f"{mark} ", colour), (f"#{item.id} ", "dim"), (item.text, style), wrap=wrap)


def widget(todos: Todos) -> View | None:
    if not (left := todos.unfinished):
        return None
    filled = _BAR * (len(todos.items) - len(left)) // len(todos.items)
    bar = ("━" * filled, "success"), ("─" * (_BAR - filled), "dim")
    shown = sorted(left, key=lambda item: item.status != "started")[:_WIDGET_ITEMS]
    more = f" · {len(left) - len(shown)} more in /todos" if len(left) > len(shown) else ""
    head = Styled(("Todo ", "accent"), *bar, (f" {todos.progress}{more}", "muted"), wrap=False)
    return [head, *(line(item, wrap=False) for item in shown)]


def draw_call(run: ToolRun) -> Row:
    if run.status != "success":
        return Row()
    todos = Todos.model_validate(run.details)
    return Row(todos.progress, body=[line(item) for item in todos.items])


def draw_reminder(record: Todos) -> Row:
    body = [line(item) for item in record.unfinished]
    return Row(
        f"reminded the model of {len(body)} open item{'s' * (len(body) != 1)}", body=body, label="todo"
    )
