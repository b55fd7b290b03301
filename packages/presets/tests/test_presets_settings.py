import random

import pytest
from pydantic import ValidationError

from piplug import PluginError
from piplug_presets.names import cycle_order, match_name
from piplug_presets.rules import Rules
from piplug_presets.settings import Preset, Presets


def test_presets_keep_their_order_and_take_any_name():
    written = {
        "z": {"Model": " a ", "thinking_level": " HIGH"},
        "model_config": {"thinkingLevel": "off"},
        "removed": None,
        "by_name": {"provider": "p", "model": "org/b", "thinkingLevel": ""},
    }
    read = [(name, str(preset)) for name, preset in Presets.model_validate(written).by_name.items()]
    assert read == [("z", "a · high"), ("model_config", "off"), ("by_name", "p/org/b")]


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ("p/m", "write it as"),
        ({}, "needs a model"),
        ({"provider": "p", "thinkingLevel": "low"}, "needs a model"),
        ({"model": "m", "thinkingLevel": "hard"}, "'minimal'"),
        ({"model": "m", "tool": ["read"]}, '"tool" is not'),
        ({"tools": {"read": True}}, "tools"),
        ({"tools": [], "instructions": " "}, "needs a model"),
    ],
)
def test_a_preset_that_would_mislead_is_refused(written, fault):
    with pytest.raises(ValidationError, match=fault):
        Preset.model_validate(written)


def test_tools_may_be_a_text_and_need_no_model():
    assert (
        str(Preset.model_validate({"Tools": "read, grep", "instructions": "Plan."}))
        == "read, grep · instructions"
    )


def test_version_1_of_the_stored_rules_opens():
    rules = Rules.model_validate_json(
        '{"version": 1, "name": "plan", "tools": ["read"], "instructions": "Plan."}'
    )
    assert (rules.name, rules.tools, rules.instructions) == ("plan", ("read",), "Plan.")


def test_no_presets_gives_an_example():
    with pytest.raises(PluginError, match="thinkingLevel"):
        Presets().required()


def test_letter_case_only_breaks_ties():
    assert match_name("FAST", ["fast", "deep"]) == "fast"
    assert match_name("Fast", ["fast", "Fast"]) == "Fast"
    with pytest.raises(PluginError, match="There are: fast, Fast"):
        match_name("FAST", ["fast", "Fast", "deep"])


def test_cycling_meets_every_name_and_the_other_key_undoes_it():
    chance = random.Random(0)
    for _ in range(200):
        names = chance.sample("abcdefg", chance.randint(1, 7))
        current, step = chance.choice(names), chance.choice([1, -1])
        order = cycle_order(names, current, step)
        assert (sorted(order), order[-1]) == (sorted(names), current)
        assert cycle_order(names, order[0], -step)[0] == current
        assert (cycle_order(names, None, 1)[0], cycle_order(names, None, -1)[0]) == (names[0], names[-1])
