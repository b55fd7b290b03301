"""Write docs/settings.md and docs/settings.schema.json from the plugins' settings models."""

import json
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from piplug import Env, Settings
from piplug._host.discovery import KIT_SETTINGS
from piplug._plugin.schema import inline_schema
from piplug.readonly._options import SETTINGS as READ_ONLY

DOCS = Path(__file__).parents[1] / "docs"
INTRODUCTION = """\
# Settings

<!-- Written by scripts/settings_reference.py from the models. Edit those, and run it again. -->

Each plugin has a section in Pi's `settings.json`, which is usually in `~/.pi/agent`:

```json
{"recap": {"idle": "5m"}}
```

You can also change settings [from inside Pi](managing.md#settings), and `piplug doctor` checks them all.
A trusted project's `.pi/settings.json` overrides your own. A file `<section>.json` beside your
`settings.json` is read too, and both override it. [Where values come from](state.md#where-values-come-from)
has the exact order.

[settings.schema.json](settings.schema.json) gives editors the usual form of each value. A plugin's own page
has any looser spellings that it also accepts.
"""


def sections() -> list[Settings[Any]]:
    plugins = [point.load() for point in sorted(entry_points(group="piplug"), key=lambda point: point.name)]
    return [
        KIT_SETTINGS,
        READ_ONLY,
        *(it for plugin in plugins for it in plugin._settings),
    ]


def section_schema(settings: Settings[Any]) -> dict[str, Any]:
    schema = inline_schema(settings.model.model_json_schema(by_alias=False))
    properties = {settings._keys[name]: field for name, field in schema.pop("properties").items()}
    return {**schema, "properties": properties}


def type_of(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(type_of, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    return str(schema.get("type", "see its page"))


def row(settings: Settings[Any], name: str, field: FieldInfo, schema: dict[str, Any]) -> str:
    # A field that is declared again, to give it a variable, keeps its meaning.
    models = [base for base in settings.model.__mro__ if issubclass(base, BaseModel)]
    inherited = (model.model_fields.get(name) for model in models)
    description = next((it.description for it in inherited if it and it.description), None)
    if not description:
        raise ValueError(f"Give {settings.model.__name__}.{name} a description.")
    default = field.get_default(call_default_factory=True)
    notes = [description]
    for marker in field.metadata:
        if isinstance(marker, Env):
            notes.append(f"`{marker.name}` {'fills a gap' if marker.fallback else 'overrides it'}.")
    if settings._global_only(name):
        notes.append("A project cannot set it.")
    shown = "" if default is None else f"`{json.dumps(to_jsonable_python(default))}`"
    cells = [f"`{settings._keys[name]}`", type_of(schema), shown, " ".join(notes)]
    return f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"


def documents() -> dict[Path, str]:
    page, schemas = [INTRODUCTION], {}
    for settings in sections():
        schema = schemas[settings.section] = section_schema(settings)
        fields = settings.model.model_fields.items()
        rows = [
            row(settings, name, field, schema["properties"][settings._keys[name]]) for name, field in fields
        ]
        if "additionalProperties" in schema and schema["additionalProperties"] is not False:
            rows.append(f"| any name | object | | {schema['description']} |")
        page += [
            f"## {settings.section}\n",
            "| key | type | default | meaning |",
            "|---|---|---|---|",
            *rows,
            "",
        ]
    whole = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "piplug's sections of Pi's settings.json",
        "type": "object",
        "properties": schemas,
    }
    return {
        DOCS / "settings.md": "\n".join(page),
        DOCS / "settings.schema.json": json.dumps(whole, indent=2) + "\n",
    }


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text, encoding="utf-8", newline="\n")
