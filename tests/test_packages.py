"""Every package has one shape, and keeps to its own side of the kit's public API."""

import ast
import importlib.util
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from piplug_release.bumps import bumped
from piplug_release.fragments import KINDS
from piplug_release.workspace import packages

ROOT = Path(__file__).parents[1]
PACKAGES = packages(ROOT)
KIT, *FEATURES = PACKAGES
# pydantic pins its core to one version, and documents importing from it.
PROVIDERS = {**packages_distributions(), "piplug": ["piplug"], "pydantic_core": ["pydantic"]}
STANDARD = sys.stdlib_module_names | {"compression"}  # from Python 3.14

each_package = pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
each_feature = pytest.mark.parametrize("package", FEATURES, ids=lambda package: package.name)


def metadata(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def module_of(package):
    return package.name.replace("-", "_")


def imports(source):
    """Dotted names: `from a import b` gives a.b. Names that `import_module` is given count too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            name = node.args[0]
            choices = [name.body, name.orelse] if isinstance(name, ast.IfExp) else [name]
            yield from (it.value for it in choices if isinstance(it, ast.Constant))


def imported_by(package):
    return {name for path in package.folder.glob("src/**/*.py") for name in imports(path.read_bytes())}


def is_off_limits(name, own):
    top, *rest = name.split(".")
    if top != "piplug":
        return top.startswith("piplug_") and top != own
    if any(part.startswith("_") for part in rest):
        return True
    if not rest or importlib.util.find_spec(f"piplug.{rest[0]}") is None:
        return bool(rest) and rest[0] not in importlib.import_module("piplug").__all__
    module = importlib.import_module(f"piplug.{rest[0]}")
    return len(rest) > 1 and rest[1] not in getattr(module, "__all__", dir(module))


@each_package
def test_files_and_metadata(package):
    own, kit = metadata(package.folder), metadata(KIT.folder)
    project = own["project"]
    assert own["build-system"] == kit["build-system"]
    for key in ("readme", "license", "license-files", "requires-python", "classifiers"):
        assert project[key] == kit["project"][key]
    assert re.fullmatch(r"\S.{20,}\.", project["description"]), "Describe the package in one sentence."
    assert own["tool"]["towncrier"] == {
        **kit["tool"]["towncrier"],
        "directory": f"../../CHANGELOG.d/{package.name}",
        "fragment": {kind: {} for kind in KINDS},
    }
    assert (package.folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert "<!-- towncrier release notes start -->" in (package.folder / "CHANGELOG.md").read_text("utf-8")
    assert (package.folder / "README.md").read_text("utf-8").startswith(f"# {package.name}\n")
    assert [path.parent.name for path in package.folder.glob("src/*/py.typed")] == [module_of(package)]
    assert list(package.folder.glob("tests/test_*.py"))


@each_feature
def test_a_feature_is_wired_in(package):
    name, module = package.folder.name, module_of(package)
    own, workspace = metadata(package.folder), metadata(ROOT)
    assert package.name == f"piplug-{name}"
    assert own["project"]["entry-points"] == {
        "piplug": {name: f"{module}:plugin"},
        "piplug.demo": {name: f"{module}.tour:tour"},
    }
    assert own["tool"]["uv"]["sources"] == {"piplug": {"workspace": True}}
    assert package.name in workspace["project"]["dependencies"]
    assert workspace["tool"]["uv"]["sources"][package.name] == {"workspace": True}
    assert importlib.import_module(module).plugin.name == name
    assert importlib.import_module(f"{module}.tour").tour.steps
    assert (ROOT / f"features/{name}.feature").exists()
    assert (ROOT / f"tests/test_{name.replace('-', '_')}.py").exists()


@each_feature
def test_a_readme_opens_with_the_commands_that_are_tested(package):
    block = re.search(r"```sh\n(.*?)```", (package.folder / "README.md").read_text("utf-8"), re.DOTALL)
    commands = [line.partition("#")[0].strip() for line in block[1].splitlines()] if block else []
    assert commands[:2] == [f"pip install ./shared/kit ./packages/{package.folder.name}", "piplug link"]


def test_the_extra_all_is_every_feature():
    listed = metadata(KIT.folder)["project"]["optional-dependencies"]["all"]
    assert listed == sorted(f"piplug-{folder.name}" for folder in (ROOT / "packages").iterdir())


@each_feature
def test_the_kit_is_bounded_on_both_sides(package):
    assert list(package.needs) == ["piplug"]
    allowed = package.needs["piplug"]
    assert sorted(bound.operator for bound in allowed) == ["<", ">="]
    assert KIT.version in allowed
    assert bumped(KIT.version, ["breaking"]) not in allowed


@pytest.mark.linux  # elsewhere, hidapi has no module `hidraw` to trace back to it
@each_package
def test_a_package_declares_just_what_it_imports(package):
    project = metadata(package.folder)["project"]
    extras = project.get("optional-dependencies", {})
    groups = [project["dependencies"], *(needs for name, needs in extras.items() if name != "all")]
    declared = {canonicalize_name(Requirement(text).name) for group in groups for text in group}
    modules = {name.partition(".")[0] for name in imported_by(package)}
    foreign = modules - STANDARD - {module_of(package)}
    assert {canonicalize_name(PROVIDERS.get(name, [name])[0]) for name in foreign} == declared


@each_feature
def test_a_plugin_imports_no_other_and_nothing_private(package):
    assert {name for name in imported_by(package) if is_off_limits(name, module_of(package))} == set()


@pytest.mark.parametrize(
    ("source", "refused"),
    [
        ("import piplug, json", False),
        ("from piplug import Plugin, views", False),
        ("from piplug.views import Row", False),
        ("from piplug.events import SessionStart", False),
        ("from piplug_own.rows import _draw", False),
        ("import piplug._host", True),
        ("from piplug import _api", True),
        ("from piplug import import_module", True),
        ("from piplug.views._rows import Row", True),
        ("from piplug.messages import Field", True),
        ("def later():\n    from piplug_other import plugin", True),
        ("importlib.import_module('piplug_other')", True),
    ],
)
def test_what_the_import_check_refuses(source, refused):
    assert any(is_off_limits(name, "piplug_own") for name in imports(source)) == refused


@pytest.mark.parametrize(
    ("feature", "name"), [("btw", "handed"), ("todo", "reminder"), ("vision", "described")]
)
def test_a_stored_row_keeps_its_name(feature, name):
    assert name in importlib.import_module(f"piplug_{feature}").plugin._stored
