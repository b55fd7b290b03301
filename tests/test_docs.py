import json
import re
import tomllib
from pathlib import Path

import api_reference
import jsonschema
import pytest
import settings_reference

from piplug import events

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "examples/README.md",
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("packages/*/README.md"),
]


def test_the_settings_reference_is_current():
    for path, text in settings_reference.documents().items():
        assert path.read_text(encoding="utf-8") == text, "Run scripts/settings_reference.py."


def test_the_schema_takes_the_documented_settings_and_refuses_a_wrong_one():
    schema = json.loads((ROOT / "docs/settings.schema.json").read_text(encoding="utf-8"))
    blocks = [
        block
        for page in PAGES
        for block in re.findall(r"```json\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    examples = [json.loads(block) for block in blocks if re.match(r'\{\s*"([\w-]+)": \{', block)]
    examples = [example for example in examples if example.keys() & schema["properties"].keys()]
    assert len(examples) >= 8
    for example in examples:
        jsonschema.validate(example, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"recap": {"autoRecap": "often"}}, schema)


@pytest.fixture(scope="module")
def reference():
    return api_reference.documents()


def test_the_api_reference_is_current(reference):
    written = {path: path.read_text(encoding="utf-8") for path in api_reference.FOLDER.glob("*.md")}
    stale = [
        path.name for path in written.keys() | reference.keys() if written.get(path) != reference.get(path)
    ]
    assert stale == [], "Run scripts/api_reference.py."


def test_the_api_reference_has_the_fields_and_answers_of_each_event(reference):
    page = reference[api_reference.FOLDER / "events.md"]
    sections = dict(re.findall(r"^## `(\w+)`\n(.*?)(?=^##? |\Z)", page, re.DOTALL | re.MULTILINE))
    kinds = {name: it for name, it in vars(events).items() if isinstance(it, type) and name[0] != "_"}
    kinds = {name: it for name, it in kinds.items() if issubclass(it, events.Event)}
    assert "TurnEnd" in kinds
    for name, event in kinds.items():
        assert set(re.findall(r"^\| `(\w+)`", sections[name], re.MULTILINE)) >= event.model_fields.keys()
        assert re.findall(r"\[`(\w+)`\]", sections[name]) == [it.__name__ for it in event.answers]


def without_code(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", without_code(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', without_code(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", without_code(ROOT / "docs/README.md")))
    assert listed == {it.name for it in ROOT.glob("docs/*.md")} - {"README.md"}


def first_column(heading):
    """The names in the first column of the tables under a heading of the architecture page."""
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    cells = re.findall(r"^\|([^|]*)\|.*\n(?!\|---)", text.split("\n## ")[0], re.MULTILINE)
    return [names for cell in cells if (names := set(re.findall(r"`(.+?)`", cell)))]


def test_the_architecture_page_has_the_layers_that_are_enforced():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = [
        {it.removesuffix("/").removesuffix(".py") for it in row} for row in first_column("The kit's layers")
    ]
    assert rows == [set(layer.split(" | ")) for layer in reversed(layers)]


def test_the_architecture_page_has_each_file_that_uses_pis_internals():
    files = {it.name for it in (ROOT / "shared/kit/src/piplug/_bridge/pi").glob("*.ts")}
    assert set().union(*first_column("Beyond Pi's extension API")) == files
