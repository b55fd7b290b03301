import asyncio
import json
import os
import stat
import threading
import time
from types import SimpleNamespace
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr

from piplug import Env, GlobalOnly, Settings, SettingsError, Setup, read_document


class Options(BaseModel):
    max_size: int = Field(1, ge=1)
    colour: Annotated[str, Env("PROBE_COLOUR")] = "grey"
    voice: Annotated[str, Env("PROBE_VOICE", fallback=True)] = "own"
    url: Annotated[str, GlobalOnly] = "default"
    table: dict[str, int] = Field(default_factory=dict)


class Secrets(BaseModel):
    key: SecretStr | None = None


options = Settings("probe", Options)


@pytest.fixture
def place(tmp_path):
    (tmp_path / "project/.pi").mkdir(parents=True)
    warnings = []
    setup = Setup(tmp_path, tmp_path / "project", warnings.append)
    files = {"own": "probe.json", "main": "settings.json", "local": "project/.pi/settings.json"}
    return SimpleNamespace(
        setup=setup, warnings=warnings, **{key: tmp_path / it for key, it in files.items()}
    )


def save(place, scope="global", settings=options, **changes):
    asyncio.run(settings.save(place, scope, **changes))


def test_later_layers_win(place, monkeypatch):
    place.own.write_text('{"maxSize": 2, "colour": "own", "voice": "file", "table": {"a": 1, "b": 1}}')
    place.main.write_text('{"probe": {"max_size": 3, "url": "global"}}')
    place.local.write_text('{"probe": {"maxSize": 4, "url": "project", "table": {"b": 2}}}')
    monkeypatch.setenv("PROBE_COLOUR", "variable")
    monkeypatch.setenv("PROBE_VOICE", "variable")
    assert options.get(place.setup) == Options(
        max_size=4, colour="variable", voice="file", url="global", table={"a": 1, "b": 2}
    )
    assert place.warnings == [
        f"{place.local}: probe.url can be set only in the global settings. It is ignored."
    ]
    place.own.unlink()
    assert options.get(place.setup).voice == "variable"


def test_a_bad_value_is_named_and_the_rest_holds(place):
    place.own.write_text('{"maxSize": 2}')
    place.main.write_text('{"probe": {"maxSize": 0, "colour": "red", "Voice": "x", "unrelated": 1}}')
    assert options.get(place.setup) == Options(max_size=2, colour="red")
    assert place.warnings == [
        f'{place.main}: probe.Voice is not a setting; "voice" is. It is ignored.',
        f"{place.main}: probe.maxSize: Input should be greater than or equal to 1. It is ignored.",
    ]


def test_a_change_is_seen_at_once_and_no_reader_can_spoil_the_next(place, monkeypatch):
    place.own.write_text('{"colour": "red", "table": {"a": 1}}')
    os.utime(place.own, (1, 1))
    options.get(place.setup).table.clear()
    assert options.get(place.setup) == Options(colour="red", table={"a": 1})
    for colour in "tan", "sky":
        place.own.write_text(f'{{"colour": "{colour}", "table": {{"a": 1}}}}')
        assert options.get(place.setup).colour == colour
    monkeypatch.setenv("PROBE_COLOUR", "variable")
    assert options.get(place.setup).colour == "variable"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(place, encoding):
    place.own.write_bytes('\r\n{\r\n "colour": "café"\r\n}\r\n\r\n'.encode(encoding))
    place.main.write_bytes(b"\xef\xbb\xbf\r\n")
    assert (options.get(place.setup).colour, place.warnings) == ("café", [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"probe": {},\n}', "not valid JSON"),
        (b"[1]", "must hold names"),
        (b'{"probe": 3}', '"probe" must hold names'),
        (b'{"Probe": {}}', 'write "Probe" as "probe"'),
        (b'{"probe.colour": 1}', 'write "probe.colour" as "probe"'),
        (b'{"a": "\xe9"}', "Save it as UTF-8"),
        (b"[" * 200_000, "nested too deeply"),
        (b" " * 5_000_001, "limit of 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_reported_and_never_overwritten(place, content, cause):
    place.main.write_bytes(content)
    assert options.get(place.setup) == Options()
    assert len(place.warnings) == 1
    assert str(place.main) in place.warnings[0]
    with pytest.raises(SettingsError, match=cause):
        save(place, colour="red")
    assert place.main.read_bytes() == content


def test_saving_keeps_symlink_mode_and_unknown_keys(place, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text('{"theme": "é\\ud83d", "probe": {"other": 1, "max_size": 2, "colour": "red"}}', "utf-8")
    real.chmod(0o664)
    place.main.symlink_to(real)
    save(place, max_size=5, colour=None)
    assert place.main.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o664
    assert json.loads(real.read_bytes()) == {"theme": "é\ud83d", "probe": {"other": 1, "maxSize": 5}}
    save(place, settings=Settings("vault", Secrets), key=SecretStr("s3"))
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert json.loads(real.read_bytes())["vault"] == {"key": "s3"}


class Vault(BaseModel):
    account: Secrets = Secrets()
    spares: dict[str, list[SecretStr]] = {}


@pytest.mark.parametrize(
    "change",
    [
        lambda key: {"account": Secrets(key=SecretStr(key))},
        lambda key: {"account": {"key": key}},
        lambda key: {"spares": {"a": [key]}},
    ],
)
def test_a_nested_secret_makes_its_file_private_and_a_mask_is_not_saved(place, change):
    vault = Settings("vault", Vault)
    place.main.write_text("{}")
    place.main.chmod(0o644)
    save(place, settings=vault, account=Secrets())
    assert stat.S_IMODE(place.main.stat().st_mode) == 0o644
    save(place, settings=vault, **change("real-key"))
    assert stat.S_IMODE(place.main.stat().st_mode) == 0o600
    for mask in [str(SecretStr("real-key")), "<secret hidden by piplug>"]:
        with pytest.raises(SettingsError, match="is a mask"):
            save(place, settings=vault, **change(mask))
    assert "real-key" in place.main.read_text()


def test_a_value_that_does_not_fit_is_not_saved(place):
    for scope, changes, cause in [
        ("global", {"max_size": 0}, "greater than or equal"),
        ("global", {"typo": 1}, "no setting called typo"),
        ("project", {"url": "x"}, "A project cannot set"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            save(place, scope, **changes)
    assert not place.main.exists()
    assert not place.local.exists()


def test_pis_lock_is_waited_for_unless_it_is_stale(place):
    lock = place.main.with_name("settings.json.lock")
    lock.mkdir()

    def finish_writing():
        place.main.write_text('{"theme": "dark"}')
        lock.rmdir()

    threading.Timer(0.1, finish_writing).start()
    save(place, colour="red")
    assert json.loads(place.main.read_text()) == {"theme": "dark", "probe": {"colour": "red"}}
    lock.mkdir()
    os.utime(lock, (time.time() - 60,) * 2)
    save(place, colour="blue")
    assert not lock.exists()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["probe", "maxSize", "table", "url", "a"]), inner, max_size=3)
    ),
)


@settings(max_examples=150)
@given(st.one_of(JSON.map(json.dumps).map(str.encode), st.binary(max_size=12)), JSON)
def test_no_content_makes_reading_fail(tmp_path_factory, own, section):
    folder = tmp_path_factory.mktemp("agent")
    (folder / "probe.json").write_bytes(own)
    (folder / "settings.json").write_text(json.dumps({"probe": section}))
    assert options.get(Setup(folder, None, lambda _: None)).max_size >= 1


def test_a_folder_is_not_a_document(tmp_path):
    with pytest.raises(SettingsError, match="is not a file"):
        read_document(tmp_path)


COUNTER = """
    class Options(BaseModel):
        count: int = 0

    settings = plugin.settings(Options)

    @plugin.command
    async def bump(pi, args):
        for _ in range(int(args)):
            await settings.update(pi, lambda now: {"count": now.count + 1})
        await pi.ui.notify("bumped")
"""


def test_two_pis_writing_at_once_lose_nothing(pi, plugin):
    plugin(COUNTER)
    first, second = pi.rpc(), pi.rpc()
    first.prompt("/bump 100", wait=False)
    second.prompt("/bump 100", wait=False)
    first.send("set_steering_mode", mode="all")
    for rpc in first, second:
        rpc.wait_settled()
        rpc.close()
    saved = json.loads((pi.agent_dir / "settings.json").read_text())
    assert (saved["probe"], saved["steeringMode"], saved["defaultModel"]) == ({"count": 200}, "all", "text")


def test_one_typo_does_not_cost_the_settings_file(pi, plugin):
    plugin(COUNTER)
    path = pi.agent_dir / "settings.json"
    path.write_text('{\n  "defaultModel": "text",\n}')
    rpc = pi.rpc()
    rpc.prompt("/bump 1")
    assert path.read_text() == '{\n  "defaultModel": "text",\n}'
    assert len(rpc.notices) == 1
    assert f"Nothing was saved. {path}, line " in rpc.notices[0]
