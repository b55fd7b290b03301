"""Reading and storing collections, from folders and repositories that the tests make."""

import asyncio
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError, Setup
from piplug.testing import Repository
from piplug_skills import sources
from piplug_skills.skill_files import find_skills, for_pi, parse, slug
from piplug_skills.sources import Source, fetch
from piplug_skills.store import Store

SKILL = "---\nname: lens\ndescription: Polish a lens\n---\n\nGently.\n"


@pytest.fixture
def folder(tmp_path):
    folder = Repository(tmp_path / "source")
    folder.write({"lens/SKILL.md": SKILL})
    return folder


@pytest.fixture
def store(tmp_path):
    return Store(Setup(tmp_path / "agent", None, pytest.fail))


def commit(folder):
    folder.git("init", "--initial-branch=main")
    folder.git("config", "user.name", "piplug")
    folder.git("config", "user.email", "piplug@localhost")
    folder.git("add", "--all")
    folder.git("commit", "-m", "Skills")
    return folder.git("rev-parse", "HEAD").strip()


def install(store, written, name="source"):
    source = Source.parse(str(written), store.folder)
    fetched = asyncio.run(fetch(source))
    return store.install(name, source, fetched, find_skills(fetched, name)), fetched


@pytest.mark.parametrize(
    "data",
    [
        SKILL.replace("\n", "\r\n").encode("utf-8-sig"),
        SKILL.encode("utf-16"),
        f"\n\n{SKILL}".encode(),
        SKILL.replace("name: lens", "Name: 'Lens' ").encode(),
        SKILL.replace("Polish a", ">\n  Polish\n  a").encode(),
    ],
)
def test_a_file_as_people_save_it(data):
    assert parse(data) == parse(SKILL.encode())


@pytest.mark.parametrize("text", ["Use when: it rains", "Fix code in C#", "[beta] Rain", '"Rain" gauges'])
def test_a_description_that_is_not_yaml_stays_whole(text):
    assert parse(f"---\ndescription: {text}\n---\n".encode()).description == text


@settings(max_examples=150)
@given(st.text(), st.text("ab:#\"'\\[{- \n\té", max_size=30))
def test_any_name_is_safe_and_a_pinned_copy_says_the_same(name, description):
    assert all(it.isalnum() or it == "-" for it in slug(name))
    try:
        document = parse(f"---\nname: x\ndescription: {description}\n---\nBody".encode())
    except ValueError:
        return
    assert parse(for_pi("x", document).encode()) == document


@pytest.mark.posix
@pytest.mark.parametrize("in_git", [False, True])
def test_no_link_or_name_reaches_outside(folder, store, tmp_path, in_git):
    (tmp_path / "private.txt").write_text("private")
    folder.write(
        {"shared/notes.md": "Shared.", "odd/SKILL.md": SKILL.replace("lens", "../../up", 1), "a\\b": ""}
    )
    links = {
        "near": "../shared",
        "far": "../../private.txt",
        "absolute": tmp_path,
        "chain": "far",
        "loop": "loop",
    }
    for name, target in links.items():
        (folder.path / "lens" / name).symlink_to(target)
    if in_git:
        commit(folder)
    collection, fetched = install(store, folder.path)
    store.choose(store.skills().values(), "pinned")
    assert [it.name for it in collection.skills] == ["lens", "up"]
    assert (store.files_of(collection) / "lens/near/notes.md").read_text() == "Shared."
    assert len(fetched.problems) == 5
    for path in (tmp_path / "agent").rglob("*"):
        assert not path.is_symlink()
        assert path.is_dir() or b"private" not in path.read_bytes()
    assert {it.name for it in tmp_path.iterdir()} == {"agent", "source", "private.txt"}


def test_a_commit_with_a_parent_folder_in_it_writes_nothing_there(folder, store):
    commit(folder)
    lens = folder.git("rev-parse", "HEAD:lens").strip()
    rows = f"040000 tree {lens}\t..\n040000 tree {lens}\tlens\n"
    tree = subprocess.check_output(["git", "mktree"], cwd=folder.path, input=rows.encode()).decode().strip()
    folder.git("update-ref", "HEAD", folder.git("commit-tree", tree, "-m", "Odd").strip())
    _, fetched = install(store, folder.path)
    assert "not safe" in fetched.problems[0]
    assert [it.parent.name for it in store.folder.rglob("SKILL.md")] == ["lens"]


@pytest.mark.posix
def test_adding_runs_no_hook_or_filter(folder, store, tmp_path, monkeypatch):
    folder.write({".gitattributes": "* filter=mark\n", "lens/run.sh": "#!/bin/sh\n"})
    (folder.path / "lens/run.sh").chmod(0o755)
    commit(folder)
    command = f"touch {tmp_path / 'ran'}"
    (tmp_path / "config").write_text(f'[filter "mark"]\nsmudge = {command}\nclean = {command}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    folder.git("config", "core.fsmonitor", command)
    folder.git("config", "uploadpack.packObjectsHook", command)
    collection, _ = install(store, folder.path)
    assert not (tmp_path / "ran").exists()
    assert (store.files_of(collection) / "lens/run.sh").stat().st_mode & 0o100


def test_a_ref_chooses_the_commit_and_an_update_keeps_choices(folder, store):
    first = commit(folder)
    folder.git("tag", "-a", "v1", "-m", "One")
    folder.write({"lens/SKILL.md": SKILL.replace("Gently", "Firmly")})
    commit(folder)
    for ref in "v1", first:
        assert install(store, f"{folder.path.as_uri()}#{ref}")[0].commit == first
    store.choose(store.skills().values(), "pinned")
    install(store, folder.path)
    assert "Firmly" in (store.folder.parent / "skills/piplug-pinned/lens/SKILL.md").read_text()
    assert len(list((store.folder / "source").iterdir())) == 2
    store.remove("source")
    assert list(store.folder.parent.rglob("SKILL.md")) == []


def test_clashing_names_and_bad_files(folder, store):
    folder.write({".claude/lens/SKILL.md": SKILL + "Other.", "bare/skill.md": "# No front matter"})
    _, fetched = install(store, folder.path)
    assert [it.split(":")[0] for it in fetched.problems] == ["bare/skill.md", ".claude/lens/SKILL.md"]
    install(store, folder.path, "another")
    assert list(store.skills()) == ["lens", "another-lens"]


def test_too_many_files_are_refused(folder, store, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILES", 0)
    with pytest.raises(PluginError, match="Add only the folder"):
        install(store, folder.path)


@pytest.mark.parametrize(
    "written", ["", "missing", "--upload-pack=x", "ext::sh", "https://me:key@a.example/x", "x" * 999]
)
def test_what_is_no_source(written, tmp_path):
    with pytest.raises(PluginError):
        Source.parse(written, tmp_path)


def test_the_address_of_a_page_on_github(tmp_path):
    source = Source.parse("https://github.com/owner/repo/blob/main/skills/pdf/SKILL.md", tmp_path)
    assert source == Source(location="https://github.com/owner/repo", ref="main", subfolder="skills/pdf")


def test_a_folder_in_the_home_is_shown_as_it_is_typed(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "mine").mkdir()
    assert str(Source.parse("~/mine", tmp_path)).replace("\\", "/") == "~/mine"


def test_a_pinned_skill_can_reach_the_rest_of_its_collection(folder, store):
    folder.write({"common/notes.md": "Shared."})
    install(store, folder.path)
    store.choose(store.skills().values(), "pinned")
    original = store.skills()["lens"].file.parent
    assert f"in {original}:" in (store.folder.parent / "skills/piplug-pinned/lens/SKILL.md").read_text()
    assert (original / "../common/notes.md").read_text() == "Shared."
