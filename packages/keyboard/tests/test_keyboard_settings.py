import colorsys
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piplug import Setup
from piplug_keyboard import settings as keyboard_settings
from piplug_keyboard.requests import request_for
from piplug_keyboard.settings import KeyboardSettings, parse_colour
from piplug_keyboard.states import State


@pytest.fixture
def load(tmp_path):
    def load(values, encoding="utf-8"):
        (tmp_path / "keyboard.json").write_text(json.dumps(values, indent=1), encoding, newline="\r\n")
        warnings = []
        return keyboard_settings.get(Setup(tmp_path, None, warnings.append)), warnings

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_javascript_plugins_file_works(load, encoding):
    old = {
        "enabled": False,
        "zone": "underglow",
        "brightnessScale": 0.4,
        "saveToEeprom": True,
        "cliPath": "x",
    }
    assert load(old, encoding) == (
        KeyboardSettings(enabled=False, zone="underglow", brightness_scale=0.4),
        [],
    )


def test_colours_as_people_write_them(load):
    chosen, warnings = load({"colors": {"Idle": " RED ", "unread_chat": "00F", "need-approval": "#008000"}})
    requests = [request_for(state, chosen) for state in (State.IDLE, State.UNREAD, State.APPROVAL)]
    assert [(*it.colour, it.brightness) for it in requests] == [
        (0, 255, 255),
        (170, 255, 255),
        (85, 255, 128),
    ]
    assert warnings == []


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"colors": {"idle": "#12"}}, '"#12" is no colour'),
        ({"colors": {"busy": "red"}}, '"busy" is no state'),
        ({"colours": {}}, '"colors" is'),
        ({"brightnessScale": 50}, "brightnessScale"),
        ({"zone": "keys"}, "'underglow'"),
    ],
)
def test_a_bad_value_is_named_and_left_out(load, values, named):
    chosen, [warning] = load(values)
    assert chosen == KeyboardSettings()
    assert named in warning


@given(st.binary(min_size=3, max_size=3))
def test_a_colour_survives_the_trip_to_hsv(rgb):
    back = colorsys.hsv_to_rgb(*(it / 255 for it in parse_colour(f"#{rgb.hex()}")))
    assert [it * 255 for it in back] == pytest.approx(list(rgb), abs=4)
