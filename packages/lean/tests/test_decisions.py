import random
import tempfile
from pathlib import Path

import pytest

from piplug import Model
from piplug.context import ContextEntry, RequestLimits
from piplug.messages import (
    AssistantMessage,
    CallPart,
    ImagePart,
    TextPart,
    ThinkingPart,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from piplug_lean import images, recalling, summaries, thinking
from piplug_lean.keeping import Keeping
from piplug_lean.planning import Account, book, plan
from piplug_lean.prices import Prices, prices_of
from piplug_lean.recalling import Stored
from piplug_lean.settings import LeanSettings
from piplug_lean.traffic import Traffic

SETTINGS = LeanSettings()


def model(cached=0.1, id="m", **cost):
    prices = {"input": 1, "output": 4, "cacheRead": cached, "cacheWrite": 1.25} | cost
    return Model(provider="p", id=id, cost=prices, input=["text", "image"])


def reply(*content, model="m"):
    return AssistantMessage(
        content=list(content), provider="p", model=model, usage=Usage(), stop_reason="stop"
    )


def text(name, lines=500):
    return "\n".join(f"line {number} of the file {name}" for number in range(lines))


class Conversation:
    def __init__(self):
        self.traffic, self.account = Traffic(Path("/project"), Keeping(SETTINGS)), Account()
        self.add(UserMessage(content="go"))

    def add(self, message, **more):
        self.traffic.extend([ContextEntry(id=f"{len(self.traffic.entries):08}", message=message, **more)])

    def call(self, name, result="ok", **arguments):
        self.add(reply(CallPart(id="c", name=name, arguments=arguments)))
        self.add(
            ToolResultMessage(
                content=[TextPart(text=result)], tool_call_id="c", tool_name=name, is_error=False
            )
        )
        return len(self.traffic.entries) - 1

    def wait(self, replies):
        for _ in range(replies):
            self.call("ls")

    def edits(self, idle=None, **limits):
        """By default at a free moment, which shows all that may go."""
        limits = RequestLimits(idle_seconds=idle, **{"model": model()} | limits)
        return plan(self.traffic, limits, SETTINGS, self.account)


def test_a_file_that_is_being_edited_stays_while_an_idle_one_goes():
    talk = Conversation()
    busy, idle = talk.call("read", text("a"), path="a.py"), talk.call("read", text("b"), path="b.py")
    for number in range(6):
        talk.wait(4)
        talk.call("edit", path="./a.py", edits=[{"oldText": f"line {number} of the file a", "newText": "x"}])
    assert (busy in talk.edits(), idle in talk.edits()) == (False, True)


def test_what_is_superseded_goes_first():
    talk = Conversation()
    old = [talk.call("read", text("a"), path="a.py"), talk.call("bash", text("log"), command="make")]
    part = talk.call("read", text("b"), path="b.py", offset=5)
    talk.call("read", text("other part"), path="b.py", offset=900)
    talk.call("read", text("new a"), path="/project/a.py")
    talk.call("bash", text("new log"), command="make")
    assert set(talk.edits()) == set(old)
    talk.call("read", text("b", 600), path="b.py", offset=2)
    assert part in talk.edits()


def test_the_text_of_an_old_write_and_edit_goes_and_the_path_stays():
    talk = Conversation()
    written = talk.call("write", path="a.py", content=text("a"))
    edited = talk.call("edit", path="b.py", edits=[{"oldText": text("b"), "newText": text("c")}])
    talk.wait(10)
    edits = talk.edits()
    assert edits[written - 1][0].arguments == {
        "path": "a.py",
        "content": "[lean: text left out; recall 00000002]",
    }
    assert edits[edited - 1][0].arguments == {"path": "b.py", "edits": []}
    assert edits[edited][0].text == "[lean: edit of b.py left out; recall 00000004]"


@pytest.mark.parametrize("edits", [None, 3, "not JSON", ["a"], [{}], '[{"oldText": "a", "newText": "b"}]'])
def test_malformed_arguments_are_no_error(edits):
    talk = Conversation()
    talk.call("edit", text("error"), path="a.py", edits=edits)
    talk.call("read", text("error"), path=None)
    talk.call("bash", text("error"), command=["ls"])
    talk.wait(10)
    assert {2, 4, 6} <= set(talk.edits())


@pytest.mark.parametrize(
    ("name", "arguments", "kept"),
    [
        ("read", {"path": "/home/a/.pi/agent/skills/pdf/forms.md"}, True),
        ("read", {"path": "sub\\AGENTS.md"}, True),
        ("read", {"path": "docs/refactor-plan.md"}, True),
        ("bash", {"command": "cat x/Skill.md"}, True),
        ("plan_write", {}, True),
        ("subagent", {}, True),
        ("AskUserQuestion", {}, True),
        ("jira_issue", {}, True),
        ("read", {"path": "/project/spec/a.txt"}, True),
        ("read", {"path": "src/planet.md"}, False),
        ("read", {"path": "src/skills/loader.py"}, False),
        ("network_fetch", {}, False),
    ],
)
def test_what_is_never_left_out(name, arguments, kept):
    keeping = Keeping(LeanSettings(keep_tools=["JIRA_*"], keep_files=["./spec/*"]))
    assert keeping.call(CallPart(id="c", name=name, arguments=arguments)) is kept


def test_prices_are_the_models_own():
    assert prices_of(model(input=0), has_cached=True) == Prices(0.1, 1.25)
    assert prices_of(model(0.5, input=2, cacheWrite=0), has_cached=True) == Prices(0.5, 2, in_dollars=True)
    assert prices_of(model(0), has_cached=False).cached == 1.25
    assert prices_of(model(0), has_cached=True).cached == 0
    assert prices_of(model(id="anthropic/Claude-x"), has_cached=True).loses_whole_cache


@pytest.mark.parametrize("cached", [0.5, 0.1, 0.05, 0.025])
@pytest.mark.parametrize("seed", range(3))
def test_batches_never_put_the_bill_more_than_five_percent_above_stock_pis(cached, seed):
    chance, talk = random.Random(seed), Conversation()
    limits = RequestLimits(model=model(cached), idle_seconds=1)
    own = stock = 0.0
    stock_size = 0
    for number in range(200):
        before = talk.traffic.size
        size = int(20 * chance.paretovariate(1)) % 2_000
        talk.call("bash", text(number, size), command=f"step {number}")
        added, cached_size = talk.traffic.size - before, before
        talk.account.not_sent += talk.account.left_out
        if edits := plan(talk.traffic, limits, SETTINGS, talk.account):
            book(talk.traffic, limits, edits, talk.account)
            cached_size, entries = talk.traffic.starts[min(edits)], talk.traffic.entries
            for at, content in edits.items():
                entries[at].message.content = content
            talk.traffic = Traffic(talk.traffic.cwd, talk.traffic.keeping, entries)
        own += cached_size * cached + (talk.traffic.size - cached_size) * 1.25
        stock, stock_size = stock + stock_size * cached + added * 1.25, stock_size + added
        assert own <= 1.05 * stock
    assert cached < 0.1 or own < 0.6 * stock


def test_images_past_the_size_limit_go_oldest_first_and_with_room_to_spare():
    talk = Conversation()
    for size in [3, 3, 3, 3, 30]:
        talk.add(reply(TextPart(text="ok")))
        talk.add(
            UserMessage(content=[ImagePart(data="part:0", mime_type="image/png")]), image_sizes=[size * 10**6]
        )
        gone = images.too_many(talk.traffic, RequestLimits(model=model(), max_bytes=10**7), 16e6)
        assert gone == {4: 2, 5: 5}.get(len(talk.traffic.with_images), 0)


@pytest.mark.parametrize(
    ("signature", "name", "bound"),
    [
        ("EqQBCkgIAR", "claude", True),
        ("reasoning_content", "qwen", False),
        ('[{"type":"reasoning.text","text":"hm"}]', "deepseek", False),
        ('[{"type":"reasoning.text","signature":"Eq"}]', "claude", True),
        ('[{"type":"reasoning.encrypted","data":"Eq"}]', "google/gemini", False),
    ],
)
def test_which_thinking_is_bound(signature, name, bound):
    assert (
        thinking.is_bound(reply(ThinkingPart(thinking="hm", thinkingSignature=signature), model=name))
        is bound
    )


@pytest.mark.parametrize("body", ["é" * 70_000, "a\n" * 5_000, "x" * 49_500])
def test_the_pages_of_a_recall_make_up_the_exact_text(body):
    talk = Conversation()
    talk.call("read", body, path="a")
    got = ""
    while len(got) < len(body):
        (page,) = recalling.by_id(talk.traffic.entries, "00000002", len(got))
        assert (len(page.encode()) <= 50_000, page.count("\n") < 2_000) == (True, True)
        got += page.rpartition("\n\n[")[0] or page
    assert got == body


def recalled(body, search="", offset=0):
    talk = Conversation()
    talk.call("bash", body, command="./check")
    return recalling.by_id(talk.traffic.entries, "00000002", offset, search.split())[0]


def test_an_id_with_words_gives_the_lines_near_them_and_an_offset_that_leads_there():
    body = text("a", 1_500)
    heading, *lines, _ = recalled(body, "LINE 700").split("\n")
    assert lines == body.split("\n")[695:706]
    assert recalled(body, offset=int(heading.split()[2])).startswith("line 695 ")
    assert "line 700 " in recalled(body, "file 700")
    assert "leave out `search`" in recalled(body, "line 700", offset=30_000)
    assert recalled("a short text", "zebra") == "a short text"


@pytest.mark.parametrize("body", [text("a", 1_500), f"{'x' * 9_000} file\n" * 50], ids=["many", "long"])
def test_matching_lines_keep_to_a_size_and_say_that_there_are_more(body):
    found = recalled(body, "file")
    assert len(found) < 6_000
    assert all("file" in line for line in found.split("\n")[1:-1])
    assert f"of {body.count('file'):,} matching lines" in found


def test_an_output_that_pi_cut_names_the_file_with_the_rest():
    file = Path(tempfile.gettempdir(), "pi-bash-1.log")
    body = f"{text('a', 2_000)}\n\n[Showing lines 1001-3000 of 3000. Full output: {file}]"
    talk = Conversation()
    talk.call("bash", body, command="./check")
    answers = recalled(body), recalled(body, "zebra"), recalling.by_search(talk.traffic.entries, ["line"])
    assert all(f"grep or read {file}" in it for it in answers)
    assert len(answers[0].encode()) < 50_000


def test_the_users_words_keep_to_their_budget_and_lose_pasted_logs_first():
    said = ["Build it.", f"See: {'log ' * 9_000} Why?", *(f"Rule {number}." for number in range(50))]
    stored = [Stored(str(at), "the user", it, role="user") for at, it in enumerate(said)]
    words = summaries.users_words(stored, 3_000)
    assert len(words) <= 3_000
    assert all(it in words for it in ["See: log", "Why?", "recall 1]", said[0], *said[2:]])
    few = summaries.users_words(stored, 200)
    assert (few.startswith("- Build it."), few.endswith("- Rule 49."), len(few) < 280) == (True, True, True)
