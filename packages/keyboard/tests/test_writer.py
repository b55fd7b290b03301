import shutil
import tempfile
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import requires
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from piplug import PluginError
from piplug_keyboard.devices import Board
from piplug_keyboard.reports import Outcome
from piplug_keyboard.requests import request_for
from piplug_keyboard.settings import KeyboardSettings
from piplug_keyboard.simulator import Bus, Firmware, Keyboard, Lights
from piplug_keyboard.states import State
from piplug_keyboard.transport import Link, UnreachableError, Value, connect
from piplug_keyboard.writer import Writer

CHANNELS, LEGACY, VIAL = {"version": 12}, {"version": 9}, {"version": 9, "vialrgb": True}
BUILDS = [
    *((CHANNELS, [kind]) for kind in ("rgb_matrix", "rgblight", "led_matrix", "backlight")),
    ({"version": 12, "turn_off_value": 48}, ["rgb_matrix", "led_matrix"]),
    ({"version": 11, "old_scaling": True}, ["rgb_matrix", "rgblight", "backlight"]),
    *((LEGACY, [kind]) for kind in ("rgb_matrix", "rgblight", "backlight")),
    ({"version": 10}, ["rgblight", "backlight"]),
    (VIAL, ["rgb_matrix"]),
    (VIAL, ["rgb_matrix", "rgblight", "backlight"]),
]


class Rig:
    def __init__(self, folder):
        self.bus = Bus(folder)
        self.keyboard = self.bus.keyboard()
        self.shared = folder / "shared"
        self.pi = self.another_pi()

    def another_pi(self):
        return Writer(self.bus, self.shared)

    def plug(self, firmware=None):
        self.own = firmware or Firmware()
        self.keyboard.plug(self.own)

    @property
    def matrix(self):
        return self.keyboard.firmware.lights["rgb_matrix"]

    def user_sets(self, **changes):
        self.keyboard.plug(matrix_with(self.matrix, **changes))


@contextmanager
def new_rig():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        yield rig
        assert rig.keyboard.violations == []


@pytest.fixture
def rig():
    with new_rig() as rig:
        yield rig


def matrix_with(lights=None, /, **changes):
    return Firmware(lights={"rgb_matrix": (lights or Lights()).model_copy(update=changes)})


def request(state, **chosen):
    return request_for(State(state), KeyboardSettings(**chosen))


@pytest.mark.parametrize(("protocol", "kinds"), BUILDS, ids=str)
def test_each_state_looks_different_in_each_zone(rig, protocol, kinds):
    rig.plug(Firmware(**protocol, lights={kind: Lights() for kind in kinds}))
    seen = {kind: [] for kind in kinds}
    for state in State:
        assert list(rig.pi.show(request(state)).boards[0].zones.values()) == [Outcome.LIT] * len(kinds)
        for kind, lights in rig.keyboard.firmware.lights.items():
            seen[kind].append((lights.hue, lights.saturation, lights.value))
    for kind, looks in seen.items():
        if kind.startswith("rgb"):
            assert [it[:2] for it in looks] == [(0, 0), (165, 210), (85, 240), (43, 255), (0, 255)]
        else:
            assert looks == sorted(set(looks))


@st.composite
def firmwares(draw):
    protocol, kinds = draw(st.sampled_from(BUILDS))
    byte, lights = st.integers(0, 255), {}
    for kind in kinds:
        maximum = draw(st.integers(1, 31 if kind == "backlight" else 255))
        reachable = maximum - (kind.endswith("matrix") and protocol.get("old_scaling", False))
        lights[kind] = Lights(
            on=kind == "backlight" or draw(st.sampled_from([True, True, False])),
            effect=draw(st.integers(1, 20)),
            speed=draw(byte),
            hue=draw(byte),
            saturation=draw(byte),
            value=draw(st.integers(0, reachable)),
            maximum=maximum,
        )
    return Firmware(**protocol, lights=lights, via_app=draw(st.booleans()))


@settings(max_examples=120)
@given(
    firmwares(),
    st.lists(st.tuples(st.booleans(), st.sampled_from([*State, None])), max_size=3),
    st.booleans(),
)
def test_any_starting_lighting_is_restored(firmware, steps, wake):
    with new_rig() as rig:
        rig.plug(firmware)
        pis = [rig.pi, rig.another_pi()]
        for which, state in [(0, State.IDLE), *steps, (0, None), (1, None)]:
            pis[which].show(state and request(state, wake_lights=wake))
        after = rig.keyboard.firmware
        for kind, lights in firmware.lights.items():
            if wake and not lights.on:
                after.lights[kind].effect = lights.effect  # waking overwrites it, and it cannot be read first
        assert after == firmware
        assert [path.name for path in rig.shared.iterdir() if path.name != "ledger.lock"] == []


def test_a_low_brightness_comes_back_on_keychrons_wireless_firmware(rig):
    rig.plug(Firmware(turn_off_value=48, lights={"rgb_matrix": Lights(value=20)}))
    assert rig.pi.show(request("idle", brightness_scale=0.1)).lit
    rig.pi.show(None)
    assert rig.matrix == Lights(value=20)


@pytest.mark.linux
def test_the_real_hidapi_explains_a_device_that_cannot_be_opened(tmp_path):
    """0.14.0 raises ValueError when asked for the reason, and its post2 and post3 have no `hidraw`."""
    (needed,) = [it for it in map(Requirement, requires("piplug-keyboard")) if it.name == "hidapi"]
    assert not list(needed.specifier.filter(["0.14.0", "0.14.0.post2", "0.14.0.post3"]))
    board = Board(bytes(tmp_path / "absent"), "feed", "6060", "", "Keyboard")
    with pytest.raises(UnreachableError, match="No such file"), connect(import_module("hidraw"), board):
        pass


def test_old_matrix_firmware_comes_back_one_step_below_full(rig):
    rig.plug(matrix_with(value=255).model_copy(update={"old_scaling": True}))
    for _ in range(3):
        rig.pi.show(request("idle"))
        rig.pi.show(None)
        assert rig.matrix == Lights(value=254)


@pytest.mark.parametrize("protocol", [CHANNELS, LEGACY, VIAL], ids=str)
def test_dying_at_any_request_loses_nothing(rig, monkeypatch, protocol):
    receive, allowed = Keyboard.receive, 0

    def dying(keyboard, request):
        nonlocal left
        if (left := left - 1) == -1:
            raise KeyboardInterrupt
        return receive(keyboard, request)

    monkeypatch.setattr(Keyboard, "receive", dying)
    rig.plug(Firmware(**protocol))
    while True:
        left = allowed = allowed + 1
        with suppress(KeyboardInterrupt):
            for step in (request("idle"), request("error"), None):
                rig.pi.show(step)
        if left >= 0:
            break
        rig.pi = rig.another_pi()  # dropping the old one frees its lock, as a death does
        rig.pi.show(None)
        assert rig.keyboard.firmware == rig.own, allowed
    assert allowed > 20


def test_an_unchanged_state_sends_nothing(rig):
    rig.plug()
    rig.pi.show(request("unread"))
    sent, other = rig.keyboard.requests, rig.another_pi()
    for pi, step in [
        (rig.pi, request("unread")),
        (other, request("thinking")),
        (other, request("unread")),
        (other, None),
    ]:
        pi.show(step)
    assert rig.keyboard.requests == sent


def test_the_most_urgent_live_pi_wins_in_its_own_colour(rig):
    rig.plug()
    other = rig.another_pi()
    other.show(request("approval", colors={"approval": "blue"}))
    assert (rig.pi.show(request("unread")).state, rig.matrix.hue) == (State.APPROVAL, 170)
    del other
    assert (rig.pi.show(request("thinking")).state, rig.matrix.hue) == (State.THINKING, 165)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"value": 50}, Lights(value=50)),
        ({"effect": 9}, Lights(effect=9)),
        ({"on": False}, Lights(on=False)),
        ({"hue": 9, "saturation": 9}, Lights(effect=1, hue=9, saturation=9, value=180)),
    ],
)
def test_what_the_user_changes_meanwhile_is_kept(rig, changes, expected):
    rig.plug()
    rig.pi.show(request("idle"))
    rig.user_sets(**changes)
    rig.pi.show(request("error"))
    rig.pi.show(None)
    assert rig.matrix == expected


def test_lights_that_are_off_stay_dark_unless_asked(rig):
    rig.plug(matrix_with(on=False))
    report = rig.pi.show(request("error"))
    assert (report.boards[0].zones, report.warnings) == ({"rgb_matrix": Outcome.DARK}, [])
    rig.pi.show(request("error", wake_lights=True))
    assert (rig.matrix.on, rig.matrix.hue) == (True, 0)


def test_vialrgb_breathes_only_if_it_can(rig):
    for effects, expected in [(20, 6), (5, 2)]:
        rig.plug(Firmware(**VIAL, lights={"rgb_matrix": Lights(effect=3, effects=effects)}))
        rig.pi.show(request("thinking"))
        assert rig.matrix.effect == expected
        rig.pi.show(None)


def test_a_keyboard_that_was_flashed_meanwhile_is_probed_again(rig):
    for protocol in (CHANNELS, VIAL, LEGACY, CHANNELS):
        rig.plug(Firmware(**protocol))
        assert rig.pi.show(request("error")).lit
        assert rig.pi.show(request("unread")).lit


def test_twins_each_get_their_own_lighting_back(rig):
    twin = rig.bus.keyboard("a-twin")
    twin.plug(matrix_with(hue=5))
    rig.plug()
    rig.pi.show(request("idle"))
    twin.unplug()
    rig.pi.show(None)
    assert rig.keyboard.firmware == rig.own


@pytest.mark.parametrize("device", ["MACRO", " macro\N{NO-BREAK SPACE}pad", "feed:0001", "0xFEED:0x0001"])
def test_the_device_filter_leaves_others_unopened(rig, device):
    pad = rig.bus.keyboard("pad")
    pad.plug(Firmware(name="Macro pad", product_id=1))
    rig.plug()
    report = rig.pi.show(request("error", device=device))
    assert (pad.firmware.lights["rgb_matrix"].hue, rig.keyboard.requests) == (0, [])
    assert 'Simulated keyboard (feed:6060) is left out by the setting "device"' in report.details


@pytest.mark.parametrize(("protocol", "kinds"), BUILDS, ids=str)
@pytest.mark.parametrize("fault", ["ignores writes", "refuses writes", "full brightness"])
def test_a_deaf_keyboard_is_never_called_lit(rig, protocol, kinds, fault):
    rig.plug(Firmware(**protocol, fault=fault, lights={kind: Lights() for kind in kinds}))
    report = rig.pi.show(request("idle"))
    if not (protocol is VIAL and fault == "full brightness"):  # VialRGB reads its brightness another way
        assert ["unsupported lighting" in it for it in report.warnings] == [True]
        sent = rig.keyboard.requests
        assert not rig.pi.show(request("error")).lit
        assert rig.keyboard.requests == sent
    assert report.lit == (not report.warnings)


@pytest.mark.parametrize(
    ("firmware", "why", "is_lasting"),
    [
        (Firmware(fault="silent"), "does not answer", False),
        (Firmware(fault="busy"), "Close other programs", False),
        (Firmware(lights={}), "offers none over VIA", True),
        (Firmware(lights={}, version=9), "offers none over VIA", True),
    ],
)
def test_a_useless_keyboard_is_explained(rig, firmware, why, is_lasting):
    rig.plug(firmware)
    report = rig.pi.show(request("idle"))
    assert (why in report.details, bool(report.warnings)) == (True, is_lasting)


def test_an_answer_that_came_while_the_machine_was_busy_counts(rig, monkeypatch):
    rig.plug(Firmware(via_app=True))
    monkeypatch.setattr("piplug_keyboard.transport._TIMEOUT", 0)
    assert rig.pi.show(request("idle")).lit


def test_the_transport_can_address_nothing_that_stores(rig):
    rig.plug()
    handle = rig.bus.device()
    handle.open_path(bytes(rig.keyboard.path))
    for firmware in (
        Firmware(**LEGACY),
        Firmware(lights={kind: Lights() for kind in ("rgblight", "backlight")}),
    ):
        rig.plug(firmware)
        for value in Value:
            for first in (0, 1, 2, 9, 10):
                with suppress(Exception):
                    Link(handle).set(value, first)
    assert len(rig.keyboard.requests) == 10 * len(Value)


@pytest.mark.parametrize("request_", ["09", "0a", "0b", "0302", "05", "070102", "070a", "fe06"])
def test_the_simulator_objects_to_storing(tmp_path, request_):
    keyboard = Bus(tmp_path).keyboard()
    keyboard.plug(Firmware())
    with pytest.raises(AssertionError, match="EEPROM"):
        keyboard.receive(bytes.fromhex(request_).ljust(32, b"\0"))
    assert len(keyboard.violations) == 1


def test_a_state_file_of_version_1_is_still_honoured(rig):
    rig.plug(matrix_with(effect=1, hue=0, saturation=255, value=255))
    rig.shared.mkdir()
    shutil.copy(Path(__file__).parent / "fixtures" / "ledger-1.json", rig.shared / "ledger.json")
    rig.pi.show(None)
    assert rig.matrix == Lights()


def test_a_damaged_state_file_is_replaced_and_a_newer_one_is_not(rig):
    rig.plug()
    rig.shared.mkdir()
    (rig.shared / "ledger.json").write_text('{"version": 2}')
    with pytest.raises(PluginError, match="newer"):
        rig.pi.show(request("idle"))
    (rig.shared / "ledger.json").write_bytes(b"\0\xff{")
    assert rig.pi.show(request("idle")).lit


def test_nothing_is_shown_if_the_way_back_cannot_be_saved(rig):
    rig.plug()
    rig.shared.touch()
    with pytest.raises(PluginError, match="cannot be saved"):
        rig.pi.show(request("idle"))
    assert rig.keyboard.requests == []
