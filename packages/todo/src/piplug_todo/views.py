"""The list on screen."""

from piplug import counted
from piplug.views import Row, Styled, ToolRun, View
from piplug_todo.items import Item, Todos

_WIDGET_ITEMS = 5
_BAR = 10
_LOOKS = {"open": ("○", "dim", "text"), "started": ("◐", "accent", "bold"), "done": ("✓", "success", "muted")}


def line(item: Item, *, wrap: bool = True) -> Styled:
    return Styled(*_parts(item), wrap=wrap)


def _parts(item: Item) -> list[tuple[str, str]]:
    mark, colour, style = _LOOKS[item.status]
    return [(f"{mark} ", colour), (f"#{item.id} ", "dim"), (item.text, style)]


def widget(todos: Todos) -> list[View]:
    """Its forms, from the longest to one line. The list must have an unfinished item."""
    return [_with_items(todos, count) for count in range(min(len(todos.unfinished), _WIDGET_ITEMS), -1, -1)]


def _with_items(todos: Todos, count: int) -> View:
    left = sorted(todos.unfinished, key=lambda item: item.status != "started")
    filled = _BAR * (len(todos.items) - len(left)) // len(todos.items)
    bar = ("━" * filled, "success"), ("─" * (_BAR - filled), "dim")
    head = ("Todo ", "accent"), *bar, (f" {todos.progress}", "muted")
    if not count:
        return Styled(*head, (" · ", "muted"), *_parts(left[0]), wrap=False)
    more = f" · {len(left) - count} more in /todos" if len(left) > count else ""
    return [Styled(*head, (more, "muted"), wrap=False), *(line(item, wrap=False) for item in left[:count])]


def draw_call(run: ToolRun) -> Row:
    if run.status != "success":
        return Row()
    todos = Todos.model_validate(run.details)
    return Row(todos.progress, body=[line(item) for item in todos.items])


def draw_reminder(record: Todos) -> Row:
    body = [line(item) for item in record.unfinished]
    return Row(f"reminded the model of {counted(len(body), 'open item')}", body=body, label="todo")
