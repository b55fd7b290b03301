import itertools
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug.testing import lived_in
from piplug_sessions import extracting, indexing
from piplug_sessions.index import DamagedError, index_file
from piplug_sessions.indexing import update, update_if_small
from piplug_sessions.places import Places
from piplug_sessions.prompts import heading
from piplug_sessions.reading import matches_in, read_page
from piplug_sessions.searching import Search, sessions_named
from piplug_sessions.usage import days_of, make_report
from piplug_sessions.views import without_markup

CLOCK = itertools.count()
USAGE = {"input": 10, "output": 5, "cacheRead": 30, "cacheWrite": 0, "cost": {"total": 1}}


def entry(kind, **fields):
    return {"type": kind, "timestamp": f"2026-03-04T12:00:00.{next(CLOCK):06}Z", **fields}


def message(role, text, **fields):
    return entry("message", message={"role": role, "content": [{"type": "text", "text": text}], **fields})


def user(text):
    return message("user", text)


def reply(text):
    return message("assistant", text, provider="a", model="big", usage=USAGE)


def lines(*entries):
    return "".join(f"{json.dumps(it)}\n" for it in entries).encode()


class Store:
    def __init__(self, folder):
        self.places = Places(folder)
        self.folder = folder / "sessions" / "--shop--"
        self.folder.mkdir(parents=True)

    def write(self, name, *entries, cwd="/shop", **header):
        file = self.folder / f"{name}.jsonl"
        file.write_bytes(lines(entry("session", id=name, cwd=str(cwd), **header), *entries))
        return file

    def search(self, words, **options):
        update(self.places)
        return Search(words, **options).run(self.places)

    def ids(self, words, **options):
        return [it.id for it in self.search(words, **options)]

    def usage(self):
        update(self.places)
        return make_report(None, self.places)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "agent")


def append(file, data):
    with file.open("ab") as stream:
        stream.write(data)


@pytest.mark.parametrize("shard_bytes", [1, 1 << 20])
def test_the_order_of_results(store, monkeypatch, shard_bytes):
    monkeypatch.setattr(indexing, "SHARD_BYTES", shard_bytes)
    store.write("old", user("red lamp"))
    store.write("new", user("a lamp"), reply("it is red"))
    store.write("output", user("look"), message("toolResult", "red lamp"))
    store.write("apart", user("red"), user("lamp"))
    store.write("half", user("lamp"))
    assert store.ids("red lamp") == ["new", "old", "output", "apart"]
    assert store.ids("red lamp", limit=1) == ["new"]
    assert store.ids("red lam", typing=True, limit=3) == ["new", "old", "output"]
    assert store.ids("look lamp zebra") == []
    assert store.ids("look lamp zebra", some_words=True)[0] == "output"
    store.write("plural", user("two timers"))
    assert (store.ids("timer"), store.ids("timer", some_words=True)) == ([], ["plural"])


def test_a_guess_of_several_words_leads_to_what_was_said_before_a_tools_output(store):
    store.write("one", user("we use pnpm"), user("go on"), message("toolResult", "pnpm install"))
    (found,) = store.search("pnpm yarn", some_words=True)
    assert [it.text for it in matches_in(found, "pnpm yarn", 2, 80)] == ["we use pnpm"]


def test_the_model_can_tell_a_fork_from_its_parent(store):
    parent = store.write("one", user("lamp"))
    store.write("two", user("lamp"), parentSession=str(parent))
    marked = {it.id: " · fork · " in heading(it, with_project=False) for it in store.search("")}
    assert marked == {"one": False, "two": True}


def test_only_what_was_appended_is_read(store):
    file = store.write("one", user("first " * 1000))
    update(store.places)
    second = lines(user("second"), entry("session_info", name="Lamps"))
    append(file, second[:20])
    assert store.ids("second") == []
    append(file, second[20:])
    assert update_if_small(store.places, len(second))
    (found,) = store.search("second")
    assert (found.title, found.turns, matches_in(found, "second", 1, 80)[0].turn) == ("Lamps", 2, 2)


def test_a_long_file_is_read_in_parts_and_an_interrupted_build_goes_on(store, monkeypatch):
    monkeypatch.setattr(extracting, "PART_BYTES", 500)
    monkeypatch.setattr(indexing, "_COMMIT_BYTES", 1)
    store.write("one", *(it for n in range(1, 21) for it in (user(f"ask{n}"), reply("ok"))))

    def interrupt(percent):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        update(store.places, interrupt)
    assert [len(Search(it).run(store.places)) for it in ("ask1", "ask20")] == [1, 0]
    for number in range(1, 21):
        (found,) = store.search(f"ask{number}")
        assert (found.turns, matches_in(found, f"ask{number}", 1, 80)[0].turn) == (20, number)
    assert store.usage().total.cost == 20


INDEXER = """
from piplug_sessions import indexing
indexing.PARALLEL_BYTES = 0
indexing._cores = lambda: 2
"""


def indexer(store, change=""):
    command = [sys.executable, "-c", f"{INDEXER}{change}\nindexing.main()", store.places.agent_dir]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_several_processes_build_the_same_index_as_one(store):
    store.write("long", *(it for n in range(45) for it in (user(f"ask{n}"), reply(" " * 200_000))))
    for number in range(30):
        store.write(f"short{number}", user(f"getLamp ask{number}"), reply("ok"))
    (store.folder / "other.jsonl").write_bytes(lines(user("lamp")))

    def seen():
        searches = [Search(it).run(store.places) for it in ("", "lamp", "ask7", "ask44")]
        return searches, make_report(None, store.places)

    with indexer(store) as process:
        assert process.wait() == 0
    parallel = seen()
    index_file(store.places).unlink()
    update(store.places)
    assert parallel == seen()
    assert [len(it) for it in parallel[0]] == [31, 30, 2, 1]


@pytest.mark.parametrize("ending", ["its host is gone", "it is killed"])
def test_no_process_outlasts_the_indexer(store, ending):
    store.write("one", user("lamp"))
    hang = "indexing._store = lambda *_: (print(flush=True), __import__('threading').Event().wait())"
    with indexer(store, hang) as process:
        process.stdout.readline()
        assert psutil.Process(process.pid).children()
        assert not update_if_small(store.places, 1 << 20)
        process.kill() if ending == "it is killed" else process.stdin.close()
        assert process.stdout.read() == b""  # which ends when the readers, who share it, are gone too
    assert store.ids("lamp") == ["one"]


def test_a_rewritten_file_is_read_again(store):
    store.write("one", user("before"), reply("ok"))
    update(store.places)
    store.write("one", user("afterwards, and longer"), reply("ok"), version=3)
    assert (store.ids("before"), store.ids("afterwards"), store.usage().total.cost) == ([], ["one"], 1)


def test_nothing_is_left_of_a_deleted_session(store):
    gone = store.write("one", user("zanzibar"), reply("quokka"))
    store.write("two", user("lamp"))
    update(store.places)
    assert b"zanzibar" in index_file(store.places).read_bytes()
    gone.unlink()
    assert Search("quokka").run(store.places) == []
    assert store.ids("lamp") == ["two"]
    assert [it for it in store.places.cache.iterdir() if b"anzibar" in it.read_bytes()] == []
    assert b"uokka" not in index_file(store.places).read_bytes()


@pytest.mark.posix
def test_the_index_is_private(store):
    update(store.places)
    modes = [stat.S_IMODE(it.stat().st_mode) for it in (store.places.cache, index_file(store.places))]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: b""])
def test_a_damaged_index_is_rebuilt(store, damage):
    store.write("one", user("lamp"))
    update(store.places)
    file = index_file(store.places)
    file.write_bytes(damage(file.read_bytes()))
    assert store.ids("lamp") == ["one"]
    file.write_bytes(b"junk" * 999)
    with pytest.raises(DamagedError):
        Search("lamp").run(store.places)


def test_a_file_saved_by_an_editor_or_cut_by_a_crash(store):
    file = store.write("one", user("lamp \ud83d"), message("hookMessage", "noted", display=True))
    data = file.read_bytes() + b'{"type":"mess\n\n\xff\n' + lines(user("last")).strip()
    file.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    (store.folder / "other.jsonl").write_bytes(lines(user("lamp")))
    assert store.ids("lamp noted last") == store.ids("lamp") == ["one"]


def test_what_the_model_never_saw_is_not_found(store):
    shell = entry("message", message={"role": "bashExecution", "command": "one", "excludeFromContext": True})
    echo = message("toolResult", "two", toolName="session_search")
    store.write("one", user("hi"), shell, echo, entry("custom", data="three"))
    assert store.ids("one two three", some_words=True) == []


def test_worktrees_and_subfolders_are_one_project(store, tmp_path):
    repo, tree = lived_in(tmp_path / "shop"), tmp_path / "tree"
    repo.git("worktree", "add", str(tree), "feature")
    for name, cwd in {"sub": repo.path / "src", "tree": tree, "other": tmp_path}.items():
        store.write(name, user("lamp"), cwd=cwd)
    assert store.ids("lamp", project=repo.path.resolve()) == ["tree", "sub"]
    repo.git("worktree", "remove", "--force", str(tree))
    (store.folder / "other.jsonl").unlink()
    assert store.ids("lamp", project=repo.path.resolve()) == ["tree", "sub"]


def test_a_conversation_that_moved_to_a_worktree_and_back_is_listed_once(store, tmp_path):
    repo, tree = lived_in(tmp_path / "shop"), tmp_path / "tree"
    repo.git("worktree", "add", str(tree), "feature")
    said = [user("lamp"), reply("on"), user("dim"), reply("dimmed")]
    first = store.write("first", *said[:2], entry("custom"), cwd=repo.path)
    away = store.write("away", *said, cwd=tree, parentSession=str(first))
    back = store.write("back", *said, cwd=repo.path, parentSession=str(away))
    store.write("part", said[0], cwd=tree, parentSession=str(back))
    store.write("twin", *said, cwd=repo.path, parentSession=str(back))
    assert sorted(store.ids("lamp")) == sorted(store.ids("")) == ["back", "part", "twin"]
    assert sorted(store.ids("lamp", skip=back)) == ["part", "twin"]
    append(first, lines(user("going on here too")))
    assert "first" in store.ids("lamp")


def test_workers_count_and_forks_count_once(store):
    workers = [entry("usage", id=it, provider="a", model="small", usage=USAGE) for it in "xy"]
    workers[1]["timestamp"] = workers[0]["timestamp"]
    shared = [user("go"), reply("ok"), *workers, entry("compaction", summary="so far", usage=USAGE)]
    parent = store.write("parent", *shared)
    store.write("fork", *shared, reply("more"), cwd="/office", parentSession=str(parent))
    report = store.usage()
    assert (report.total.cost, report.extra.cost, report.total.cache_hits) == (5, 2, 0.75)
    assert {name: it.cost for name, it in report.by_model.items()} == {"a/big": 3, "a/small": 2}
    assert [report.by_project[os.path.realpath(it)].cost for it in ("/shop", "/office")] == [4, 1]
    parent.unlink()
    assert store.usage().total.cost == 5


def test_several_may_be_the_first_to_use_the_index(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for number in range(15):
            assert list(pool.map(Search("lamp").run, [Places(tmp_path / str(number))] * 4)) == [[]] * 4


def test_a_preview_leaves_out_markdown_but_not_what_is_in_code():
    shown = {
        "## Done\n**`cart.ts` is fixed**, see ``a`b``.": "Done\ncart.ts is fixed, see a`b.",
        "Run\n```sh\n# all\necho `date`\n```\nnow": "Run\n# all\necho `date`\n\nnow",
        "`**kwargs**` and\n~~~\nnot closed": "**kwargs** and\nnot closed",
        "*See* [`a`](b.md)\n|---|:-:|": "See a (b.md)\n",
    }
    shown |= {
        it: it
        for it in (
            "src/**/a/**",
            "2**8 and 3**2",
            "one ` alone",
            "f(**a, **b)",
            "#12",
            "~" * 262_144,
            "a[0](b)",
            "*.py or *.ts",
        )
    }
    assert {it: without_markup(it) for it in shown} == shown


def test_periods():
    assert [days_of(it) for it in ("", " Today", "7d", "30 days", "ALL")] == [14, 1, 7, 30, None]
    for wrong in "0", "-1", "soon", "9" * 5000:
        with pytest.raises(PluginError, match="is no period"):
            days_of(wrong)


def test_a_secret_is_masked_before_it_is_cut(store):
    key = "ghp_" + "a1B2" * 9
    store.write("one", user(f"{'x' * 185} {key} lamp {'y ' * 200}"))
    (found,) = store.search("lamp")
    assert "a1B2" not in found.title + matches_in(found, "lamp", 1, 60)[0].text


def test_pages_are_bounded_and_reach_every_turn(store):
    turns = [[user(f"ask {n}"), *(reply("long " * 900) for _ in range(n))] for n in range(12)]
    store.write("one", *itertools.chain(*turns))
    (found,) = store.search("ask")
    turn, seen = 0, []
    while turn is not None:
        page = read_page(found, turn, 8000)
        assert sum(len(it.text) for it in page.passages) <= 8100
        seen += [it.text for it in page.passages if it.role == "user"]
        turn = page.next_turn
    assert seen == [f"ask {n}" for n in range(12)]
    with pytest.raises(PluginError, match="Its last is 12"):
        read_page(found, 13, 8000)


def test_a_branch_that_was_left_is_marked(store):
    tree = [("a", None, "root"), ("b", "a", "left"), ("c", "a", "kept")]
    store.write("0123456789abcdef-tail", *({**user(text), "id": id, "parentId": up} for id, up, text in tree))
    update(store.places)
    (found,) = sessions_named(store.places, "DEF-TAIL")
    assert [it.text for it in read_page(found, 0, None).passages if it.abandoned] == ["left"]


KEYS = st.sampled_from(["type", "role", "content", "text", "usage", "cost", "input", "timestamp", "parentId"])
WORDS = st.sampled_from(["message", "user", "assistant", "text", "toolCall", "usage", "\ud800", "\0"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers() | st.floats(),
    lambda it: st.lists(it) | st.dictionaries(KEYS, it),
    max_leaves=6,
)


@settings(
    derandomize=True, deadline=None, database=None, max_examples=30, suppress_health_check=[*HealthCheck]
)
@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=5))
def test_no_entry_stops_the_reading(store, entries):
    store.write("one", *entries, *({"type": "message", "message": it} for it in entries), user("lamp"))
    assert store.ids("lamp") == ["one"]
