import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piplug import Setup
from piplug_continue import settings as continue_settings
from piplug_continue.loading import MAX_SNIPPETS, load_snippets, parse_snippet
from piplug_continue.snippets import Snippet, split_send_marker

GO = Snippet(suffix="Go")


@pytest.mark.parametrize(
    ("snippet", "typed", "expanded"),
    [
        (GO, "why?", "why? Go"),
        (GO, 'say "hi."', 'say "hi." Go'),
        (GO, "call f(x)", "call f(x). Go"),
        (GO, "完成测试。", "完成测试。 Go"),
        (GO, "one\ntwo", "one\ntwo. Go"),
        (GO, "one\r\n \r\ntwo\r\n", "one\n \ntwo\n\nGo"),
        (GO, "see\n```\ncode\n```", "see\n```\ncode\n```\n\nGo"),
        (GO, "$1 {text} \\n", "$1 {text} \\n. Go"),
        (Snippet("Review:\n", "\nThanks\n"), "this", "Review:\nthis.\nThanks"),
        (Snippet("Do", "Now"), "", "Do Now"),
    ],
)
def test_expansion(snippet, typed, expanded):
    assert snippet.expand(typed) == expanded


@given(st.text("ab+.`\n \t!"))
def test_the_typed_text_is_always_kept_whole(typed):
    send, text = split_send_marker(typed)
    assert send == (typed.split()[:1] == ["+"])
    expanded = Snippet("Pre", "Post").expand(text)
    assert expanded.removeprefix("Pre").removesuffix("Post").strip() in (text.strip(), f"{text.strip()}.")


@pytest.fixture
def load(tmp_path):
    def load(snippets, **files):
        for name, content in files.items():
            (tmp_path / name.replace("_", ".")).write_bytes(content)
        (tmp_path / "settings.json").write_text(json.dumps({"continue": {"snippets": snippets}}))
        warnings = []
        setup = Setup(tmp_path, None, warnings.append)
        loaded = load_snippets(continue_settings.layers(setup), setup)
        return {name: it for name, it in loaded.items() if name not in ("c", "continue")}, warnings

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_write_it(load, encoding):
    text = "# mine\r\n\r\n/on: [Café, 1.10]\r\n2:\r\n  Suffix: No\r\n  punctuate: False\r\ngone: ~\r\n"
    loaded = load(" My.YAML", My_YAML=text.encode(encoding))
    assert loaded == ({"on": Snippet("Café", "1.10"), "2": Snippet("", "No", punctuate=False)}, [])


@pytest.mark.parametrize(
    ("snippets", "files", "cause"),
    [
        ({"x": []}, {}, '"x" is left out: use "prefix"'),
        ({"x": ["a", "b", "c"]}, {}, '"x" is left out: use "prefix"'),
        ({"x": [1]}, {}, "must be texts"),
        ({"x": {"sufix": "a"}}, {}, '"sufix" is not one of'),
        ({"x": {"punctuate": 3}}, {}, "true or false"),
        ({"two words": "a"}, {}, "no spaces"),
        ({"_include": ["gone.json"]}, {}, "gone.json cannot be read: No such file"),
        ({"_include": "notes.txt"}, {}, "not the path of a .json, .yaml or .yml file"),
        ({"_include": "a.yml"}, {"a_yml": b"a: b\nc: d: e\n"}, "a.yml, line 2: not valid YAML"),
        ({"_include": "a.yml"}, {"a_yml": b"a: !!python/name:os.getcwd"}, "not valid YAML"),
        ({"_include": "a.yml"}, {"a_yml": b"a: !!bool maybe"}, "does not fit its !! tag"),
        ({"_include": "a.yml"}, {"a_yml": b"a: !!timestamp soon"}, "does not fit its !! tag"),
        ({"_include": "a.yml"}, {"a_yml": b"- a\n"}, "must hold names"),
        ({"_include": "a.json"}, {"a_json": b'{"_include": ["a.json"]}'}, "cannot include others"),
    ],
)
def test_one_fault_is_named_and_the_rest_work(load, snippets, files, cause):
    loaded, warnings = load({**snippets, "ok": ["Fine"]}, **files)
    assert loaded == {"ok": Snippet("Fine")}
    assert len(warnings) == 1
    assert cause in warnings[0]


def test_the_number_of_snippets_is_limited(load):
    loaded, warnings = load({f"s{number}": "x" for number in range(MAX_SNIPPETS * 2)})
    assert len(loaded) + 2 == MAX_SNIPPETS
    assert len(warnings) == 1


def test_a_snippet_that_was_pasted_from_a_terminal_loses_its_control_codes():
    assert parse_snippet(["\x1b[32mDo\x1b[0m\0", "a\r\n\tb"]) == Snippet("Do", "a\n\tb")
