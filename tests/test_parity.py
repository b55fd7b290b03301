"""The docs' tables of Pi's API and examples, held against the pinned Pi and against the kit."""

import inspect
import json
import re
import subprocess
from collections import Counter
from functools import reduce
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from check_bridge import NODE_TYPES, TYPESCRIPT

import piplug.providers
from piplug import Command, Plugin, Session
from piplug._base.setup import Setup
from piplug._install.pi import pinned_pi, provision

ROOT = Path(__file__).parents[1]
INTERFACES = [
    "ExtensionAPI",
    "ExtensionContext",
    "ExtensionToolContext",
    "ExtensionCommandContext",
    "ExtensionUIContext",
]
LEFT_OUT = "Left out: "


@pytest.fixture(scope="module")
def declared():
    packages = [f"typescript@{TYPESCRIPT}", f"@types/node@{NODE_TYPES}"]
    node, tools = provision(f"typescript-{TYPESCRIPT}-{NODE_TYPES}", packages, f"TypeScript {TYPESCRIPT}")
    types = pinned_pi().package / "dist/core/extensions/types.d.ts"
    command = [node, Path(__file__).with_name("interfaces.cjs"), tools / "typescript", types]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def rows(markdown):
    """The cells of each row of the text's tables, without their headings."""
    tables = re.findall(r"^\|---.*\n((?:\|.*\n)+)", markdown, re.MULTILINE)
    return [[cell.strip() for cell in line.split("|")[1:-1]] for it in tables for line in it.splitlines()]


def code_in(cell):
    return re.findall(r"`(.+?)`", cell)


def exists(name):
    """Whether a dotted name such as `pi.ui.select` is in the public API."""
    plugin = Plugin("example")
    roots = SimpleNamespace(
        pi=Session(Mock(setup=Setup(ROOT, None, print)), plugin.name),
        plugin=plugin,
        flag=plugin.flag("example", ""),
        command=Command("example", lambda pi: None),
        providers=piplug.providers,
    )
    *path, last = name.removeprefix("@").split(".")
    try:
        inspect.getattr_static(reduce(getattr, path, roots), last)
    except AttributeError:
        return False
    return "._" not in name


def faults(members, table):
    listed = [name for row in table for name in code_in(row[0])]
    yield from (f"{it} has no row" for it in members if it not in listed)
    yield from (f"{it} is not Pi's" for it in listed if it not in members)
    for names, counterparts, note in table:
        yield from (f"{it} does not exist" for it in code_in(counterparts) if not exists(it))
        if not code_in(counterparts) and not (note.startswith(LEFT_OUT) and len(note.split()) > 5):
            yield f"{names} has neither a counterpart nor a reason"


@pytest.mark.parametrize("interface", INTERFACES)
def test_each_member_has_a_counterpart_or_a_reason(declared, interface):
    page = (ROOT / "docs/pi-api.md").read_text(encoding="utf-8")
    table = rows(page.split(f"## {interface}\n")[1].split("\n## ")[0])
    assert list(faults(declared[interface], table)) == []


def test_a_wrong_table_is_refused():
    table = [["`a`", "`pi.ui.selec`", ""], ["`b`", "", "Soon."], ["`gone`", "`pi.ui.select`", ""]]
    assert list(faults(["a", "b", "new"], table)) == [
        "new has no row",
        "gone is not Pi's",
        "pi.ui.selec does not exist",
        "`b` has neither a counterpart nor a reason",
    ]


def test_the_table_of_examples_has_each_of_pis_and_its_counts_are_right():
    page = (ROOT / "docs/pi-examples.md").read_text(encoding="utf-8")
    table = [row for row in rows(page) if len(row) == 4]
    shipped = {it.stem for it in (pinned_pi().package / "examples/extensions").iterdir()} - {"README"}
    assert sorted(row[0] for row in table) == sorted(shipped)
    possible, tried = Counter(row[1] for row in table), Counter(row[2].partition("]")[0][1:] for row in table)
    stated = {row[0]: int(row[1]) for row in rows(page) if len(row) == 3}
    assert f"{possible['yes']} of the {len(shipped)} example" in page
    assert stated == {"ported": tried["ported"], "calls run": tried["calls run"], "blank": tried[""]}


def test_each_of_our_examples_is_in_the_index():
    index = rows((ROOT / "examples/README.md").read_text(encoding="utf-8"))
    listed = [re.search(r"\((.+)\)", row[0])[1] for row in index]
    assert sorted(listed) == sorted(it.name for it in (ROOT / "examples").glob("*.py"))
