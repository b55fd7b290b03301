"""Memory files as people write them, `/remember`'s options, triggers, and Claude Code's folder."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug.front_matter import decoded
from piplug_memory import claude
from piplug_memory.arguments import remembered
from piplug_memory.memories import Memory, parse, read_trigger, render
from piplug_memory.triggers import touched_by

SQL = Memory("Lower case.", triggers=(("path", "*.sql"), ("path", "db/*.{a,b}")))


@pytest.mark.parametrize(
    "content",
    [
        '---\nsource: user\npaths:\n  - "*.sql"\n  - db/*.{a,b}\n---\nLower case.\n',
        "\ufeff\r\n--- \r\nPaths : *.sql, db/*.{a,b}\r\n\r\nSOURCE: User\r\n---\r\n\r\nLower case.\r\n\r\n",
        "---\npath: ['*.sql', \"db/*.{a,b}\"] # both\n# why\npinned: No\n---\nLower case.",
        "---\n  path: *.sql\n  path: db/*.{a,b}\n---\nLower case.",
        "---\npaths:\n- *.sql\n- db/*.{a,b}\n---\nLower case.",
    ],
)
def test_a_header_as_people_type_it(content):
    assert parse(decoded(content.encode()), "project") == SQL


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\npath: a\nText", "closing"),
        ("---\nsource: me\n---\nText", '"me"'),
        ("---\npinned: 2\n---\nT", '"2"'),
    ],
)
def test_a_header_that_could_mean_two_things(content, cause):
    with pytest.raises(PluginError, match=cause):
        parse(content, "project")


def test_a_pattern_may_start_with_a_brace():
    assert parse("---\npath: {a,b}/*.py\n---\nText", "user").triggers == (("path", "{a,b}/*.py"),)


def test_unknown_fields_are_kept():
    content = "---\nsource: model\nmetadata:\n  source: web\n---\nText\n"
    assert render(parse(content, "user")) == content


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.text("ab-:#\n", min_size=1).map(str.strip).filter(bool),
    st.sampled_from(["path", "command", "skill"]),
    st.text("a*,{}[]#:-'\"\\ ", min_size=1).map(str.strip).filter(bool),
)
def test_what_is_written_is_read_back(text, kind, pattern):
    memory = Memory(text, source="model", triggers=((kind, pattern),), pinned=True, branch="a#1")
    assert parse(render(memory), "project") == memory


def test_options_of_remember():
    assert remembered("--user --pin --command 'git push' --path=a/** Don't use --force") == Memory(
        "Don't use --force", "user", triggers=(("command", "git push"), ("path", "a/**")), pinned=True
    )
    assert remembered("-- --force is banned").text == "--force is banned"
    for typed, cause in ("--globl x", "no option"), ("--path a", "Give the text"), ("x" * 2_001, "2,000"):
        with pytest.raises(PluginError, match=cause):
            remembered(typed)


@pytest.mark.parametrize(
    ("trigger", "fires", "quiet"),
    [
        ("path:*.sql", {"path": "db/a.sql"}, {"path": "a.sqlite"}),
        ("path:src/**/*.{ts,tsx}", {"path": "a/b.tsx"}, {"path": "../lib/src/b.ts"}),
        ("path:db", {"path": "/shop/db/x/y"}, {"path": "dbx/y"}),
        ("path:shop", {"path": "shop/a"}, {"path": "a"}),
        ("path:/etc/hosts", {"command": "cat /etc/hosts"}, {"command": "echo /etc/hosts"}),
        ("path:db/*.sql", {"command": "cd ../db && psql < a.sql"}, {"command": "psql < db/a.sql"}),
        ("command:git push", {"command": "A=1 git -C x push -f"}, {"command": "git commit -m 'git push'"}),
        ("command:pytest", {"command": "timeout 5 uv run --frozen pytest -q"}, {"command": "grep pytest a"}),
        (
            "command:pytest",
            {"command": "bash -lc '.venv/bin/pytest | tail'"},
            {"command": "cat <<E\npytest\nE"},
        ),
        ("command:make deploy-*", {"cmd": "make deploy-web"}, {"command": "make test"}),
        ("skill:PDF", {"path": "~/skills/pdf/SKILL.md"}, {"path": "pdf/README.md"}),
    ],
)
def test_triggers(trigger, fires, quiet):
    touched = [touched_by(it, Path("/shop/src"), Path("/shop")) for it in (fires, quiet)]
    assert [it.fires(read_trigger(trigger)) for it in touched] == [True, False]


def test_a_bare_word_is_a_path_if_it_is_a_file(tmp_path):
    (tmp_path / "Makefile").touch()
    touched = touched_by({"command": "grep db Makefile"}, tmp_path, tmp_path)
    assert [touched.fires(("path", it)) for it in ("Makefile", "db")] == [True, False]


def test_claude_codes_folder(tmp_path):
    (tmp_path / "MEMORY.md").write_text(
        "# Memory\n- [Java](java.md) — version\n\n## Tests\n- Use make\n  - with -j4\n- No mocks\n\n"
        "Run:\n```\na\n\n# b\n```\n"
    )
    (tmp_path / "java.md").write_text("---\ndescription: >-\n  Which Java:\n  the new one\n---\nJava 21.\n")
    (tmp_path / "key.md").write_text("ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8")
    found = claude.read_folder(tmp_path)
    assert [it.text for it in found.memories] == [
        "Tests: Use make\n  - with -j4",
        "Tests: No mocks",
        "Tests: Run:\n```\na\n\n# b\n```",
        "Which Java: the new one\n\nJava 21.",
    ]
    assert all(it.is_note for it in found.memories)
    assert found.skipped == ["key.md: it has something that looks like a secret"]
