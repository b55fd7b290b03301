import json
from enum import Enum
from importlib.metadata import entry_points
from typing import Annotated, Literal

import psutil
import pytest
from pydantic import BaseModel, Field, SecretStr
from pytest_bdd import given, parsers, scenarios, then, when

from piplug import Settings, SettingsError
from piplug._base.setup import Setup
from piplug._host.discovery import KIT_SETTINGS
from piplug._host.manager import fields
from piplug._host.misspellings import PI_SECTIONS, misspelt_sections
from piplug._install.pi import pinned_pi

scenarios("managing.feature")

WEATHER = '''
    from typing import Annotated, Literal
    from pydantic import BaseModel, Field, SecretStr
    from piplug import GlobalOnly, Plugin

    plugin = Plugin("weather")

    class Options(BaseModel):
        city: str = Field("Oslo", description="Where you are.")
        days: int = Field(3, ge=1)
        unit: Literal["C", "F"] = "C"
        wind: bool = True
        alerts: list[str] = ["storm"]
        server: Annotated[str, GlobalOnly] = ""
        tokens: dict[str, SecretStr] = {}
        api_key: SecretStr | None = None

    settings = plugin.settings(Options)

    @plugin.command
    async def forecast(pi):
        """Tell the weather."""
        await pi.ui.notify(settings.get(pi).city)

    @plugin.shortcut("ctrl+alt+w")
    async def look(pi):
        """Look outside."""
'''


@given("a weather plugin with settings")
def weather(pi):
    pi.extension("weather.py", WEATHER)


@given("Pi is open in a terminal of 80 by 24", target_fixture="terminal")
def small_terminal(pi):
    return pi.terminal(columns=80, rows=24)


@then("the key is only in the plugin's own private file")
def key_is_private(pi):
    own = pi.agent_dir / "weather.json"
    assert json.loads(own.read_text()) == {"apiKey": "sk-very-secret-key"}
    assert own.stat().st_mode & 0o077 == 0
    assert [it for it in pi.home.rglob("*") if it.is_file() and b"very-secret" in it.read_bytes()] == [own]
    assert saved(pi.agent_dir)["weather"] == {"city": "Oslo Harbour"}


@when(parsers.parse('I send "{text}" and Pi reloads'))
def send_and_reload(rpc, text):
    before = rpc.commands().keys()
    rpc.prompt(text)
    rpc.wait_until(lambda: "piplug" in (now := rpc.commands().keys()) and now != before)
    assert rpc.errors == []


@then("Python is not running")
def no_python(rpc):
    assert "piplug" in rpc.commands()
    assert psutil.Process(rpc.pid).children() == []


@then(parsers.parse('the findings start with that fault, and call "{name}" ok'))
def findings(rpc, name):
    assert rpc.notices[-1].startswith(f"fault {rpc.notices[0]}")
    assert f"ok    {name}" in rpc.notices[-1]
    assert "feather" not in "".join(rpc.notices)


def saved(folder):
    return json.loads((folder / "settings.json").read_text())


def pick(rpc, start):
    dialog = rpc.dialog()
    dialog.answer(next(it for it in dialog.options if it.startswith(start)))
    return dialog.title


def test_the_form_checks_each_answer_and_keeps_projects_apart(pi):
    pi.only()
    weather(pi)
    pi.settings({"weather": {"unit": "F", "tokens": {"a": "hidden-token"}}})
    pi.settings({"weather": {"alerts": ["project"]}}, project=True)
    rpc = pi.rpc("--approve")
    rpc.prompt("/piplug settings weather", wait=False)
    pick(rpc, "days")
    rpc.dialog().answer("0")
    again = rpc.dialog()
    assert "days: Input should be greater than or equal to 1" in again.title
    again.answer(" 5 ")
    for field, choice in [("wind: on", "off"), ("unit: F", "The default (C)")]:
        pick(rpc, field)
        pick(rpc, choice)
    pick(rpc, "tokens")
    assert "holds secrets" in pick(rpc, "alerts")
    rpc.dialog().answer("storm\r\n\r\n hail \r\n")
    assert "sets alerts too" in pick(rpc, "Changes are for: all projects")
    pick(rpc, "server")
    rpc.dialog().answer("elsewhere")
    assert "A project cannot set weather.server" in pick(rpc, "city")
    rpc.dialog().answer("123")
    rpc.dialog().cancel()
    rpc.wait_settled()
    assert saved(pi.agent_dir)["weather"] == {
        "days": 5,
        "wind": False,
        "alerts": ["storm", "hail"],
        "tokens": {"a": "hidden-token"},
    }
    assert saved(pi.project / ".pi")["weather"] == {"alerts": ["project"], "city": "123"}
    assert [it["prefill"] for it in rpc.events if it.get("method") == "editor"] == [
        "3",
        "0",
        "storm",
        "",
        "Oslo",
    ]
    assert "hidden-token" not in json.dumps(rpc.events)


def test_with_no_user_it_prints_and_switches(pi):
    pi.only()
    weather(pi)
    pi.extension("broken.py", "import piplug, missing")
    pi.settings({"piplug": {"disabled": []}}, project=True)
    done = pi.run("--approve", "-p", "/piplug", "/piplug off broken", "/piplug on wether")
    for text in [
        "/forecast  Tell the weather.",
        "broken (did not load)",
        "off in this project",
        "Try weather.",
    ]:
        assert text in done.stderr
    assert saved(pi.project / ".pi") == {"piplug": {"disabled": ["broken"]}}


class Colour(Enum):
    RED = "red"


class Inner(BaseModel):
    long_name: int = 1


class Kinds(BaseModel):
    colour: Colour = Colour.RED
    size: Annotated[float, Field(gt=0)] | Literal["auto"] = "auto"
    names: list[str] = Field(default_factory=list)
    inner: dict[str, Inner] = {"a": Inner(long_name=2)}
    key: SecretStr = SecretStr("")


def test_what_is_typed_is_read_by_the_fields_type():
    settings = Settings("x", Kinds)
    colour, size, names, inner, key = fields.fields_of(settings, Kinds())
    assert (colour.options, key.kind) == (["red"], "secret")
    assert [size.read(it) for it in ("2.5", "auto", " ")] == [2.5, "auto", None]
    assert [names.read(it) for it in ("[]", "1", "[ab]*\nc")] == [[], ["1"], ["[ab]*", "c"]]
    with pytest.raises(SettingsError, match="not valid JSON"):
        inner.read('{"a": ')


def installed_settings():
    return [KIT_SETTINGS, *(it for point in entry_points(group="piplug") for it in point.load()._settings)]


def test_every_installed_setting_comes_back_from_its_editor_unchanged():
    for settings in [Settings("x", Kinds), *installed_settings()]:
        defaults = settings.model()
        for field in fields.fields_of(settings, defaults):
            value = field.value_in(defaults)
            if "secret" not in field.kind and (read := field.read(field.text_of(value))) is not None:
                assert field.value_in(settings._validate({field.name: read})) == value, field


@pytest.mark.parametrize(
    ("key", "section", "meant"),
    [
        ("planMode", {}, "plan-mode"),
        ("piplug-agent-teams", {}, "agent-teams"),
        ("status_line", {}, "statusline"),
        ("preset", {"fast": {}}, "presets"),
        ("piplugs", {"disabled": []}, "piplug"),
        ("notices", {"enabled": True}, None),
        ("revision", {"other": 1}, None),
        ("preset", "fast", None),
    ],
)
def test_which_sections_get_a_hint(tmp_path, key, section, meant):
    (tmp_path / "settings.json").write_text(json.dumps({key: section}))
    setup = Setup(tmp_path, None, print)
    KIT_SETTINGS.get(setup)
    hints = [it.split('"')[-2] for it in misspelt_sections(setup, installed_settings(), set())]
    assert hints == ([meant] if meant else [])


def test_pis_own_sections_are_known():
    schema = json.loads((pinned_pi().package / "schemas/settings.schema.json").read_text(encoding="utf-8"))
    resolved = {
        name: schema["$defs"][it["$ref"].rpartition("/")[2]] if "$ref" in it else it
        for name, it in schema["properties"].items()
    }
    assert {name for name, it in resolved.items() if it.get("type") == "object"} == PI_SECTIONS
