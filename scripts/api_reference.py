"""Write docs/reference/ from the kit's signatures and docstrings: a page for each public module."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import griffe
from griffe import Alias, Attribute, Class, Function, Module, Object, ParameterKind
from pydantic.alias_generators import to_snake

from piplug.events import Event

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs/reference"
NOTE = "<!-- Written by scripts/api_reference.py from the docstrings. Edit those, and run it again. -->"
INTRODUCTION = """\
These pages list every public name of the kit, with its signature and docstring. To learn how the parts
fit together, start with [the guide to the API](../api.md).

Import a name from the module of its page. The names under "Other types" need no import: they describe
what a call takes or returns, such as its keyword options."""
WIDTH = 100


def resolved(member: Object | Alias) -> Object | None:
    """None for a name from another library."""
    try:
        return member.final_target if isinstance(member, Alias) else member
    except griffe.AliasResolutionError:
        return None


def public(module: Module) -> dict[str, Object]:
    """What `__all__` lists or, without one, what the module and its own submodules define."""
    found = {name: it for name, member in module.members.items() if (it := resolved(member))}
    if module.exports:
        return {str(name): found[str(name)] for name in module.exports if str(name) in found}
    own = {name: it for name, it in found.items() if it.path.startswith(f"{module.path}.")}
    return {name: it for name, it in own.items() if not name.startswith("_") and not it.is_module}


def members(owner: Class) -> list[Object]:
    """The public members, inherited ones included."""
    found = (resolved(it) for name, it in owner.all_members.items() if not name.startswith("_"))
    return [it for it in found if it and it.name != "model_config"]


def prose(item: Object) -> str:
    """The docstring as Markdown, in which an `Args:` section is a list."""
    text, _, arguments = (item.docstring.value if item.docstring else "").partition("\nArgs:\n")
    listed = re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.MULTILINE)
    return f"{text}\n{listed}".strip()


def purpose(module: Module) -> str:
    """Its docstring, with a link to each page of the manual that it names."""
    text = prose(module["_api"] if module.is_package else module)
    return re.sub(r"`docs/([\w-]+\.md)`", r"[\1](../\1)", text)


def source(expression: object) -> str:
    return str(expression).replace("'", '"')


def table(headings: list[str], rows: list[list[str]]) -> str:
    """A column that is empty in every row is left out."""
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in [headings, *rows]]
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    lines = [f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def parameters(function: Function) -> Iterator[str]:
    stars = {ParameterKind.var_positional: "*", ParameterKind.var_keyword: "**"}
    before = None
    for it in function.parameters:
        if it.name in ("self", "cls"):
            continue
        if before is ParameterKind.positional_only and it.kind is not before:
            yield "/"
        if it.kind is ParameterKind.keyword_only and before not in (it.kind, ParameterKind.var_positional):
            yield "*"
        star = stars.get(it.kind, "") if it.kind else ""
        annotation = f": {source(it.annotation)}" if it.annotation else ""
        default = f" = {source(it.default)}" if it.default is not None and not star else ""
        yield f"{star}{it.name}{annotation}{default}"
        before = it.kind
    if before is ParameterKind.positional_only:
        yield "/"


def signature(function: Function, name: str) -> str:
    if function.name == "__init__":
        head, tail = f"{name}(", ")"
    else:
        head = f"{'async ' * ('async' in function.labels)}def {name}("
        tail = f") -> {source(function.returns)}"
    marks = [str(it.value) for it in function.decorators]
    head = "".join(f"@{it}\n" for it in marks if it.endswith(("contextmanager", "classmethod"))) + head
    listed = list(parameters(function))
    line = f"{head}{', '.join(listed)}{tail}"
    if len(line.splitlines()[-1]) <= WIDTH:
        return line
    return "\n".join([head, *(f"    {it}," for it in listed), tail])


def function_text(function: Function, name: str) -> Iterator[str]:
    forms = [signature(it, name) for it in function.overloads or [function]]
    yield "\n".join(["```python", *forms, "```"])
    yield prose(function)


def type_of(field: Attribute) -> object:
    """Its annotation, or else the type of what the constructor assigns to it."""
    if field.annotation:
        return field.annotation
    if isinstance(field.value, griffe.ExprCall):
        called = str(field.value.function)
        return called if called[0].isupper() else None
    constructor = field.parent and field.parent.members.get("__init__")
    if isinstance(constructor, Function) and str(field.value) in constructor.parameters:
        return constructor.parameters[str(field.value)].annotation
    return None


def field_row(field: Attribute, bulky: set[str]) -> list[str]:
    kind = f"`{source(found)}`" if (found := type_of(field)) else ""
    note = "It needs `full=True`." if field.name in bulky else ""
    return [f"`{field.name}`", kind, f"{prose(field)} {note}"]


def event_text(event: type[Event]) -> str:
    answers = " or ".join(f"[`{it.__name__}`](events.md#{it.__name__.lower()})" for it in event.answers)
    facts = [f"A hook may answer with {answers}." if answers else "It takes no answer."]
    if event.editable:
        facts.append(f"A hook may edit `{event.editable}` in place.")
    nested = [".".join(map(to_snake, path.split("."))) for path in event.bulky if "." in path]
    facts += [f"`{path}` needs `full=True`." for path in nested]
    return " ".join(facts)


def as_event(item: Object) -> type[Event] | None:
    if not isinstance(item, Class) or "piplug.events.Event" not in [it.path for it in item.mro()]:
        return None
    event: type[Event] = getattr(import_module(item.module.path), item.name)
    return event


def class_text(owner: Class, name: str, *, constructed: bool) -> Iterator[str]:
    constructor = resolved(owner.members["__init__"]) if "__init__" in owner.members else None
    # One that takes a private part, such as the connection, is made only by the kit.
    if constructed and isinstance(constructor, Function):
        text = signature(constructor, name)
        if not re.search(r"\b(Connection|Display)\b|[( ]_\w", text):
            yield f"```python\n{text}\n```"
    yield prose(owner)
    event = as_event(owner)
    if event:
        yield event_text(event)
    bulky = {to_snake(path) for path in event.bulky} if event else set()
    fields = [it for it in members(owner) if isinstance(it, Attribute)]
    if event:
        fields = [it for it in fields if it.name not in event.__class_vars__]
    if fields:
        yield table(["field", "type", "meaning"], [field_row(it, bulky) for it in fields])
    for method in members(owner):
        if isinstance(method, Function) and not (event and method.name == "pi_name"):
            yield f"### `{name}.{method.name}`"
            yield from function_text(method, method.name)


def entry(item: Object, name: str, *, constructed: bool = True) -> Iterator[str]:
    if isinstance(item, Class):
        yield from class_text(item, name, constructed=constructed)
    elif isinstance(item, Function):
        yield from function_text(item, name)
    elif isinstance(item, Attribute):
        yield f"```python\n{name} = {source(item.value)}\n```"
        yield prose(item)


def mentioned(item: Object) -> Iterator[Object]:
    """The kit's classes and type aliases that an item's signatures name."""
    expressions: list[object] = []
    for part in members(item) if isinstance(item, Class) else [item]:
        if isinstance(part, Function):
            expressions += [part.returns, *(it.annotation for it in part.parameters)]
        elif isinstance(part, Attribute):
            expressions.append(part.annotation if part.parent and part.parent.is_class else part.value)
    for expression in expressions:
        for name in expression.iterate(flat=True) if isinstance(expression, griffe.Expr) else ():
            if isinstance(name, griffe.ExprName) and name.canonical_path.startswith("piplug."):
                found = resolved(item.modules_collection[name.canonical_path])
                is_variable = isinstance(found, Attribute) and str(found.value).startswith("TypeVar")
                if found and not is_variable and found.name[0].isupper():
                    yield found


def other_types(module: Module, items: dict[str, Object], homes: dict[str, str]) -> list[Object]:
    """The types that a page names and no module exports. One from a public module is on that one's page."""
    found: dict[str, Object] = {}
    waiting = list(items.values())
    while waiting:
        for other in mentioned(waiting.pop()):
            package = other.path.split(".")[1]
            if other.path not in homes | found and (package.startswith("_") or package == module.name):
                found[other.path] = other
                waiting.append(other)
    return sorted(found.values(), key=lambda it: (it.name, it.path))


def page(module: Module, items: dict[str, Object], homes: dict[str, str]) -> str:
    """`homes` has the page of each exported item, by its path."""
    contents = " · ".join(f"[{name}](#{name.lower()})" for name in items)
    blocks = [f"# `{module.path}`", NOTE, purpose(module), contents]
    for name, item in items.items():
        blocks.append(f"## `{name}`")
        if (home := homes[item.path]) == file_name(module):
            blocks += entry(item, name)
        else:
            blocks.append(f"The same as [`{name}`]({home}#{name.lower()}).")
    others = other_types(module, items, homes)
    if others:
        blocks.append("# Other types")
    for other in others:
        blocks += [f"## `{other.name}`", *entry(other, other.name, constructed=False)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def file_name(module: Module) -> str:
    return f"{module.name}.md"


def documents() -> dict[Path, str]:
    kit = griffe.load("piplug", search_paths=[ROOT / "shared/kit/src"], allow_inspection=False)
    assert isinstance(kit, Module)
    modules = [kit, *(it for name, it in sorted(kit.modules.items()) if not name.startswith("_"))]
    items = {it.path: public(kit["_api"] if it is kit else it) for it in modules}
    # A name that `piplug` shares with another module is described in the other.
    homes = {item.path: file_name(it) for it in modules for item in items[it.path].values()}
    pages = {FOLDER / file_name(it): page(it, items[it.path], homes) for it in modules}
    rows = [[f"[`{it.path}`]({file_name(it)})", purpose(it).split("\n\n")[0]] for it in modules]
    index = ["# API reference", NOTE, INTRODUCTION, table(["module", "what it is for"], rows)]
    return {FOLDER / "README.md": "\n\n".join(index) + "\n", **pages}


if __name__ == "__main__":
    pages = documents()
    FOLDER.mkdir(exist_ok=True)
    for path in set(FOLDER.glob("*.md")) - pages.keys():
        path.unlink()
    for path, text in pages.items():
        path.write_text(text, encoding="utf-8", newline="\n")
