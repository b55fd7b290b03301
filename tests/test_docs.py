import json
import re
from pathlib import Path

import jsonschema
import pytest
import settings_reference

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "examples/README.md",
    *ROOT.glob("docs/*.md"),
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


def test_every_link_between_pages_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)"#]+)', page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page}: {target}"
