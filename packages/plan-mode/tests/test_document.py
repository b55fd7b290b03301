import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from piplug import PluginError
from piplug_plan_mode import plan_files
from piplug_plan_mode.document import MAX_CHARACTERS, Document, slug_of, tidy, title_of
from piplug_plan_mode.plans import Plan

texts = st.text().map(lambda text: tidy(f"{text}."))


@given(texts)
def test_any_plan_survives_its_file_and_gets_a_safe_name(text):
    document = Document(text, "abc")
    assert Document.decode(document.encode()) == document
    plan = Plan(file=f"{slug_of(text)}-1000.md", revision="abc", text=text, round=1)
    assert len(plan.file.encode()) <= 255


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(encoding, newline):
    saved = "\n<!-- piplug-plan version=1 revision=abc -->\n\n# Café\n\n1. Go\n\n".replace("\n", newline)
    assert Document.decode(saved.encode(encoding)) == Document("# Café\n\n1. Go", "abc")


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"caf\xe9", "not UTF-8"),
        (b"\n", "empty"),
        (b"<!-- piplug-plan version=2 revision=abc -->\nx", "newer"),
        (b"x" * (MAX_CHARACTERS + 1), "over the limit"),
        (b"x" * MAX_CHARACTERS * 5, "over the limit"),
    ],
    ids=["latin-1", "empty", "newer", "long", "huge"],
)
def test_an_unusable_file_says_why(tmp_path, data, why):
    (tmp_path / "a.md").write_bytes(data)
    with pytest.raises(PluginError, match=why):
        plan_files.read(tmp_path / "a.md")


@pytest.mark.parametrize(
    ("text", "title", "slug"),
    [
        ("Intro\n\n## Add a cache!\n", "Add a cache!", "add-a-cache"),
        ("Run it\n```sh\n# a comment\n```", "Run it", "run-it"),
        ("Intro\n\nAdd a cache\n===\n", "Add a cache", "add-a-cache"),
        ("~~~sh\n# a comment\n~~~\n\n  # Title #", "Title", "title"),
        ("# 添加缓存", "添加缓存", "添加缓存"),
        ("# ../..", "../..", "plan"),
    ],
)
def test_titles_and_names(text, title, slug):
    assert (title_of(text), slug_of(text)) == (title, slug)


def test_escape_codes_cannot_hide_a_step():
    assert tidy("safe\x1b[8m and hidden\x1b[0m") == "safe and hidden"


def test_a_write_never_follows_a_link(tmp_path):
    (tmp_path / "kept").write_text("kept")
    (tmp_path / "a.md").symlink_to(tmp_path / "kept")
    assert plan_files.write(tmp_path, None, Document("# A", "1")) == "a-2.md"
    plan_files.write(tmp_path, "a.md", Document("# A", "1"))
    assert (tmp_path / "kept").read_text() == "kept"


@pytest.mark.parametrize("file", ["../a.md", "/a.md", "C:a.md", "a.py"])
def test_a_session_cannot_name_a_file_elsewhere(file):
    with pytest.raises(ValidationError):
        Plan(file=file, revision="1", text="x", round=1)
