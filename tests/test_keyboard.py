import contextlib
import os
import signal
import threading
import time

import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import host_of

from piplug.testing import Call, Fail, Reply
from piplug_keyboard.indicator import Indicator
from piplug_keyboard.simulator import Bus, Firmware, Lights
from piplug_keyboard.tour import tour

scenarios("keyboard.feature")

COLOURS = {
    "idle": (0, 0),
    "thinking": (165, 210),
    "unread": (85, 240),
    "approval": (43, 255),
    "error": (0, 255),
}
FIRMWARE = {
    "channels": {},
    "legacy": {"version": 9},
    "VialRGB": {"version": 9, "vialrgb": True},
    "the VIA app beside it": {"via_app": True},
}
RULE = 'KERNEL=="hidraw*", ATTRS{idVendor}=="feed", ATTRS{idProduct}=="6060", TAG+="uaccess"'


def eventually(read, expected):
    deadline = time.monotonic() + 20
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.01)
    assert found == expected


def all_requests(keyboard, tasks):
    """Once the plugin has written all that it has to."""
    tasks.wait_ended(Indicator._show)
    return keyboard.requests


def once_quiet(read):
    """The value of `read` when it has stopped changing. Asking the host whether it sleeps would wake it."""
    last = None
    while (found := read()) != last:
        last = found
        time.sleep(0.3)
    return found


@pytest.fixture(autouse=True)
def keyboard(pi, tasks, tmp_path):
    pi.env["PIPLUG_KEYBOARD_SIMULATOR"] = str(tmp_path)
    keyboard = Bus(tmp_path).keyboard()
    yield keyboard
    assert keyboard.violations == []


def plug(keyboard, scene, **fields):
    lights = {"rgb_matrix": Lights(maximum=200), "rgblight": Lights(effect=3, hue=20, maximum=120)}
    scene.firmware = Firmware(lights=lights, **fields)
    keyboard.plug(scene.firmware)


@given(parsers.re("a keyboard(?: with (?P<kind>.*))?$"))
def a_keyboard(keyboard, scene, kind):
    plug(keyboard, scene, **FIRMWARE[kind or "channels"])


@given(parsers.parse('a keyboard whose fault is "{fault}"'))
def faulty_keyboard(keyboard, scene, fault):
    plug(keyboard, scene, fault=fault)


@given("a keyboard that takes a minute to answer")
def slow_keyboard(keyboard, scene):
    plug(keyboard, scene, latency=60)


@given("a JavaScript extension that asks before each tool call")
def asking_extension(pi):
    source = (
        'export default (pi) => pi.on("tool_call", async (_, ctx) => void await ctx.ui.confirm("Go?", ""));'
    )
    pi.extension("asks.ts", source)


@given("another Pi is running")
def another_pi(pi, scene):
    scene.other = pi.rpc()


@given("the keyboard's tour is prepared")
def tour_prepared(pi):
    pi.model.default = tour.reply
    with tour.prepare(pi):
        yield


@when("I ask something that the model is slow to finish")
def slow_reply(pi, terminal, scene):
    scene.release = threading.Event()
    pi.model.script(Reply("Half", hold=scene.release))
    terminal.submit("hello")


@when("the slow reply ends")
def slow_reply_ends(scene):
    scene.release.set()


@when("the terminal reports focus, the mouse, its cell size and a key release")
def terminal_reports(terminal, keyboard, tasks, scene):
    scene.sent = all_requests(keyboard, tasks)
    terminal.type("\x1b[O\x1b[I\x1b[<35;10;5M\x1b[6;20;10t\x1b[13;1:3u")


@when(parsers.parse('the model fails for good after I enter "{text}"'))
def fails_for_good(pi, terminal, text):
    pi.model.script(Fail(400, "No."))
    terminal.submit(text)


@when(parsers.parse('the model fails {times:d} times after I send "{text}"'))
def fails(pi, rpc, times, text):
    pi.model.script(*[Fail(500, "Overloaded.")] * times)
    rpc.prompt(text)


@when("the model calls a tool")
def calls_tool(pi, rpc, scene):
    pi.model.script(Call("bash", command="true"), "Done.")
    rpc.prompt("go", wait=False)
    scene.dialog = rpc.dialog()


@when("I allow the call")
def allow(rpc, scene):
    scene.dialog.answer(True)
    rpc.wait_settled()


@when("I open the keyboard's menu")
def open_menu(rpc, keyboard, tasks, scene):
    scene.sent = all_requests(keyboard, tasks)
    rpc.prompt("/keyboard", wait=False)
    scene.dialog = rpc.dialog()


@when(parsers.parse('I choose "{label}"'))
def choose(scene, label):
    scene.dialog.answer(label)


@when("I abort")
def abort(rpc, keyboard):
    shows(keyboard, "thinking")
    rpc.abort()


@when(parsers.re("Pi (?P<how>quits|is terminated|is killed|reloads and quits)$"))
def pi_ends(rpc, keyboard, how):
    if how == "reloads and quits":
        rpc.reload()
        shows(keyboard, "idle")
    if how.endswith("quits"):
        rpc.close()
    else:
        os.kill(rpc.pid, signal.SIGKILL if how == "is killed" else signal.SIGTERM)


@when("Pi and its Python process are killed together")
def crash(rpc):
    both = [psutil.Process(rpc.pid), host_of(rpc)]
    for process in both:
        process.suspend()
    for process in both:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


@when("the other Pi answers a prompt")
def other_answers(scene):
    scene.other.prompt("hello")


@when("the other Pi quits")
def other_quits(scene):
    scene.other.close()


@when("the keyboard is unplugged")
def unplug(keyboard, tasks):
    all_requests(keyboard, tasks)
    keyboard.unplug()


@when("the keyboard is plugged in again")
def replug(keyboard, scene):
    keyboard.plug(scene.firmware)


@when("the keyboard is busy with its first request")
def keyboard_busy(keyboard):
    eventually(lambda: len(keyboard.requests), 1)


@then(parsers.parse("the keyboard shows {state}"))
def shows(keyboard, state):
    def underglow_and_matrix():
        firmware = keyboard.firmware
        # Legacy firmware reaches the matrix only if there is no underglow.
        reached = ["rgblight"] if firmware.version < 11 and not firmware.vialrgb else firmware.lights
        return {(firmware.lights[name].hue, firmware.lights[name].saturation) for name in reached}

    eventually(underglow_and_matrix, {COLOURS[state]})


@then("it blinks")
def blinks(keyboard):
    for brightness in (49, 200):
        eventually(lambda: keyboard.firmware.lights["rgb_matrix"].value, brightness)


@then(parsers.parse("the matrix has hue {hue:d} and brightness {brightness:d}"))
def matrix_has(keyboard, scene, hue, brightness):
    lights = keyboard.firmware.lights
    assert (lights["rgb_matrix"].hue, lights["rgb_matrix"].value) == (hue, brightness * 201 >> 8)
    assert lights["rgblight"] == scene.firmware.lights["rgblight"]


@then("the keyboard has its own lighting")
def own_lighting(keyboard, scene):
    eventually(lambda: keyboard.firmware, scene.firmware)


@then("the keyboard is sent nothing")
def sent_nothing(keyboard, tasks, scene):
    assert all_requests(keyboard, tasks) == scene.sent


@then("the keyboard was sent nothing at all")
def never_sent(keyboard):
    assert keyboard.requests == []


@then("the keyboard was never red")
def never_red(keyboard):
    colours = {tuple(request[3:5]) for _, request in keyboard.requests if request[:3] == b"\x07\x03\x04"}
    assert COLOURS["thinking"] in colours
    assert COLOURS["error"] not in colours


@then("a run does not wake the Python process")
def host_sleeps(rpc):
    host = host_of(rpc)
    before = once_quiet(host.num_ctx_switches)
    rpc.prompt("second")
    assert once_quiet(host.num_ctx_switches) == before


@then("the only notice holds the udev rule")
def only_notice(rpc, tasks):
    tasks.wait_ended(Indicator._show)
    rpc.send("get_state")  # its answer follows every notice so far
    assert [RULE in notice for notice in rpc.notices] == [True]


@then("the last notice holds the udev rule")
def last_notice_has_rule(rpc):
    assert rpc.notices[-1].startswith("Keyboard lighting is on.\n")
    assert RULE in rpc.notices[-1]


@then("no notice claims that a state is shown")
def no_claim(rpc):
    assert rpc.notices[1].startswith("Nothing was shown.")
    assert not any("showing" in notice or "showed" in notice for notice in rpc.notices)


@then(parsers.parse('the demo\'s keys are "{colour}"'))
def demo_keys(terminal, colour):
    terminal.wait_for(f"simulated keyboard {colour}")
    assert terminal.cell_of("▇").foreground != "default"
