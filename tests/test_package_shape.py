"""A reader finds a plugin's settings, its texts for the model and its views in the same files everywhere."""

import pkgutil
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isclass

import pytest

from piplug import Plugin, views

DRAWING = (views.Row, views.Styled, views.Strip, views.Markdown)
OTHER_NAMES = {
    "settings": {"options", "preferences", "config", "limits", "catalog", "library"},
    "prompts": {"wording", "instructions"},
    "views": {"rows", "display", "widget", "screens", "render", "ui"},
    "a module named for its domain": {"utils", "helpers", "common", "misc"},
}
# What only a plugin with words for a model needs.
SPEAKING = {"add_message", "spawn", "PrepareRun", "ReplaceInput"}


@pytest.fixture(params=entry_points(group="piplug"), ids=lambda point: point.name)
def package(request):
    return request.param.module


@pytest.fixture
def modules(package):
    """By their names within the package. A simulator stands in for the outside, so it is left out."""
    found = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    names = [package, *(it.name for it in found if "simulator" not in it.name)]
    return {name.removeprefix(package).lstrip("."): import_module(name) for name in names}


def is_view_module(name):
    return name.partition(".")[0] == "views"


def names_used(code):
    yield from code.co_names
    for constant in code.co_consts:
        if hasattr(constant, "co_names"):
            yield from names_used(constant)


def test_the_plugin_and_its_tour(modules):
    assert isinstance(modules[""].plugin, Plugin)
    assert modules["tour"].tour.steps


def test_the_settings_model_is_defined_in_settings(package, modules):
    defined_in = {it.model.__module__ for it in modules[""].plugin._settings}
    assert defined_in == ({f"{package}.settings"} if "settings" in modules else set())


def test_only_views_draw(modules):
    def draws(value):
        return isclass(value) and (value in DRAWING or value.__module__.startswith("rich."))

    drawing = {name for name, module in modules.items() if any(map(draws, vars(module).values()))}
    assert {name for name in drawing if not is_view_module(name)} == set()


def test_a_plugin_that_speaks_to_a_model_has_prompts(package, modules):
    codes = [
        module.__loader__.get_code(module.__name__) for name, module in modules.items() if name != "tour"
    ]
    if used := SPEAKING & {name for code in codes for name in names_used(code)}:
        assert "prompts" in modules, f"{package} uses {', '.join(used)}. Put the model's texts in prompts.py."


def test_no_module_has_another_name_for_one_of_these(modules):
    assert {name: usual for usual, others in OTHER_NAMES.items() for name in others & modules.keys()} == {}
