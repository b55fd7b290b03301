import base64
import itertools
import json
import re
import sys

import lean_replay
import recordings
from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import Cast, delegate, eventually, text_of

from piplug.testing import Call, Fail, Habit, Reply
from piplug_lean.prompts import EARLIER_WORDS, PLACEHOLDER

scenarios("lean.feature")

LONG_TIME = 16
DOT = "R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs="


def lines_of(name, count=900):
    return "".join(f"This is line {number} of {name}, and it is long.\n" for number in range(count))


BIG = lines_of("big.txt")


def reads(pi, name="big.txt", count=900):
    (pi.project / name).write_text(lines_of(name, count))
    return Call("read", path=name)


def chores(pi, count=LONG_TIME):
    (pi.project / "small.txt").write_text("small")
    return [Call("read", path="small.txt")] * count


def work(pi, rpc, *calls, prompt="work on it", thinking=""):
    pi.model.script(
        *(Reply(calls=[it], thinking=thinking) for it in calls), Reply("Done.", thinking=thinking)
    )
    rpc.prompt(prompt)


def last(pi):
    return text_of(pi.model.requests[-1])


def breaks(requests):
    return sum(b.messages[: len(a.messages)] != a.messages for a, b in itertools.pairwise(requests))


@given("the model signs its thinking")
def signs(pi, scene):
    scene.thinking = "Hm."
    pi.model.default = Reply("OK.", thinking="Hm.")


@given("compaction keeps almost nothing")
def small_tail(pi):
    pi.settings({"compaction": {"keepRecentTokens": 1}})


@when("the model reads a large file and works on for a long time")
def long_task(pi, rpc, scene):
    work(pi, rpc, reads(pi), *chores(pi), thinking=getattr(scene, "thinking", ""))


@when("the model works on for a long time")
def more_work(pi, rpc):
    work(pi, rpc, *chores(pi))


@then(parsers.parse('the last request has a placeholder that names "{name}", and none of its text'))
def left_out(pi, name):
    assert name in PLACEHOLDER.search(last(pi))[0]
    assert f"of {name}, and it is long" not in last(pi)


@then(parsers.re(r"each request extends the one before it, but for (?P<count>\d+) batch(?:es)?"))
def extends(pi, count):
    assert breaks(pi.model.requests) == int(count)


@then("the provider refused nothing")
def nothing_refused(pi, rpc):
    assert (pi.model.refusals, rpc.errors) == ([], [])


@then("the session file still has the text")
def stored(rpc):
    assert json.dumps(BIG) in rpc.session_file.read_text()


@when("the model recalls that placeholder")
def recalls(pi, rpc):
    pi.model.habits = Habit.FILL_OPTIONAL
    work(pi, rpc, Call("recall", id=PLACEHOLDER.search(last(pi))["id"]))


@then("it gets the text exactly")
def exact(rpc):
    page, _, more = rpc.tool_results[-1].text.partition("\n\n[")
    assert (page, more) == (BIG, "")


@then("the report has bars, and says what was saved")
def report(rpc):
    assert re.search(
        r"System prompt +█*[▏▎▍▌▋▊▉]? .*\n(.*\n)*Left out +█{24} +10\.\dk\nSaved so far", rpc.notices[-1]
    )


@then("the last request has the large file's text")
def whole(pi):
    assert BIG in last(pi)


@when(parsers.parse('I fork from "{text}"'))
def fork(rpc, text):
    entry = next(it for it in rpc.send("get_fork_messages")["messages"] if it["text"] == text)
    rpc.send("fork", entryId=entry["entryId"])


@when(parsers.parse('the model writes that placeholder into "{name}"'))
def copies(pi, rpc, name):
    work(pi, rpc, Call("write", path=name, content=f"a new line\n{PLACEHOLDER.search(last(pi))[0]}\n"))


@then("the write is refused with the way to get the text, and the file is whole")
def refused(pi, rpc):
    assert re.search(r'read big.txt or call recall with id "\w{8}"', rpc.tool_results[-1].text)
    assert (pi.project / "big.txt").read_text() == BIG


def failing_log(pi, first="error: the lens is cracked"):
    steps = (
        "".join("abcdefghij"[int(digit)] for digit in str(number)) + " is built" for number in range(5_000)
    )
    (pi.project / "build.log").write_text("\n".join(["starting", first, *steps, "the end", ""]))
    (pi.project / "build.py").write_text("print(open('build.log').read(), end=''); raise SystemExit(3)")
    return Call("bash", command=f'"{sys.executable}" build.py')


@when("a command prints an error, then 5,000 more lines, and fails")
def fails(pi, rpc):
    work(pi, rpc, failing_log(pi))


@then("the model gets the error, the end and the exit code in under 13,000 characters")
def explained(pi, rpc):
    text = pi.model.requests[-1].messages[-1].text
    assert all(it in text for it in ("error: the lens is cracked", "the end", "Full output: ", "with code 3"))
    assert len(text) < 13_000
    assert "lens" not in rpc.tool_results[-1].text


@when("the model prints the same log with cat")
def cats(pi, rpc):
    work(pi, rpc, Call("bash", command="cat build.log; exit 1"))


@then("it gets what stock Pi would give it")
def untouched(pi, rpc):
    assert pi.model.requests[-1].messages[-1].text == rpc.tool_results[-1].text


@when("Pi compacts to a summary that says nothing")
def compacts(pi, rpc):
    pi.model.default = "A summary."
    rpc.send("compact")


@then(parsers.parse('the last request says "{words}" once, before "{prompt}"'))
def says_once(pi, words, prompt):
    assert last(pi).count(words) == 1
    assert pi.model.requests[-1].messages[-1].text == prompt


@when(parsers.parse('the model searches for "{words}" and recalls the first match'))
def searches(pi, rpc, words):
    pi.model.script(Call("recall", search=words), lambda it: Call("recall", id=it.messages[-1].text[:8]))
    rpc.prompt("find it")


@when("the model edits a file, commits, and leaves a test failing")
def a_days_work(pi, rpc):
    pi.lived_in().write({"NOTES.plan.md": "Step one is the lens."})
    commit = (
        "git add lens.py && git -c user.name=A -c user.email=a@example.com commit -m 'Add the lens' lens.py"
    )
    calls = Call("read", path="NOTES.plan.md"), Call("write", path="lens.py", content="lens = 1\n")
    commands = Call("bash", command=commit), Call("bash", command="test -e prism.py")
    work(pi, rpc, *calls, *commands, prompt="Build the lighthouse lamp")


@then("the summary has the goal, the instructions, the file, the commit and the failing test")
def summary(pi):
    text = pi.model.requests[-1].messages[0].text
    for expected in (
        "## Goal\nBuild the lighthouse lamp",
        "Step one is the lens.",
        "## Files changed\n- lens.py",
        r"## Commits\n- \w{7} Add the lens",
        "## Open points\n- `test -e prism.py` failed",
    ):
        assert re.search(expected, text)


def test_a_gemini_call_keeps_its_arguments_and_loses_its_result(pi):
    pi.only("lean")
    pi.use_api("google-generative-ai")
    write = Call("write", path="new.txt", content=lines_of("new.txt", 30))
    work(pi, pi.rpc(), reads(pi), write, *chores(pi), thinking="Hm.")
    assert BIG not in last(pi)
    assert write in [call for it in pi.model.requests[-1].messages for call in it.calls]
    assert not pi.model.refusals


def test_a_batch_in_mid_run_saves_signed_thinking_from_a_compaction(pi):
    pi.only("lean")
    pi.use_api("anthropic-messages")
    pi.add_model("text", contextWindow=45_000)
    pi.model.habits = Habit.REAL_USAGE
    rpc = pi.rpc()
    calls = [reads(pi, "a.txt"), reads(pi, "b.txt"), *chores(pi, 11), reads(pi, "c.txt"), *chores(pi, 2)]
    work(pi, rpc, *calls, thinking="Hm.")
    assert not [it for it in rpc.events if it["type"] == "compaction_start"]
    assert (breaks(pi.model.requests), pi.model.refusals) == (1, [])
    assert lines_of("c.txt") in last(pi)


def test_lean_compact_takes_out_the_thinking_that_it_invalidates(pi):
    pi.only("lean")
    pi.use_api("anthropic-messages")
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc = pi.rpc()
    rpc.prompt("/lean compact")
    assert "Nothing to compact" in rpc.notices[-1]
    work(pi, rpc, reads(pi), thinking="Hm.")
    rpc.prompt("/lean compact")
    rpc.prompt("go on")
    assert ("Done." in last(pi), BIG in last(pi), pi.model.refusals) == (True, False, [])


def test_a_worker_that_compacts_still_has_its_task_word_for_word(pi):
    pi.only("lean", "agent-teams")
    pi.add_model("text", contextWindow=40_000)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    pi.model.habits = Habit.REAL_USAGE
    cast = Cast(pi)
    cast.will("reader", *(reads(pi, f"{name}.txt") for name in "abc"))
    cast.does(pi.rpc(), delegate("reader", "Count the prisms."))
    eventually(lambda: [it for it in pi.model.requests if EARLIER_WORDS in text_of(it)])
    after = next(it for it in pi.model.requests if EARLIER_WORDS in text_of(it))
    assert "Count the prisms." in after.messages[-1].text


def test_an_expired_cache_is_a_free_moment_but_a_warm_one_is_not(pi):
    pi.only("lean")
    cost = {"input": 1, "output": 4, "cacheRead": 0.025, "cacheWrite": 1.25}
    pi.add_model("text", cost=cost, promptCache={"short": 300})
    rpc = pi.rpc()
    (pi.project / "big.txt").write_text(BIG)
    work(pi, rpc, Call("bash", command="tr a a < big.txt"), reads(pi, "other.txt"), *chores(pi, 11))
    rpc.prompt("soon after")
    assert BIG in last(pi)
    file = rpc.session_file
    rpc.close()
    file.write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2020', file.read_text()))
    pi.rpc("--continue").prompt("much later")
    assert BIG not in last(pi)


def attach(rpc, count):
    rpc.prompt("look", images=[{"type": "image", "mimeType": "image/gif", "data": DOT}] * count)


def images_in(request):
    return sum(len(it.images) for it in request.messages)


def test_the_oldest_images_become_notes_and_can_be_recalled(pi):
    pi.only("lean")
    pi.add_model("vision", input=["text", "image"], inputLimits={"images": {"maxPerRequest": 6}})
    rpc = pi.rpc("--model", "scripted/vision")
    for _ in range(3):
        attach(rpc, 3)
    assert [images_in(it) for it in pi.model.requests] == [3, 6, 4]
    assert last(pi).count("look") == 3
    work(pi, rpc, Call("recall", id=PLACEHOLDER.search(last(pi))["id"]))
    assert sum(len(it.images) for it in pi.model.requests[-1].messages[-2:]) == 3
    assert images_in(pi.model.requests[-1]) <= 6


def test_a_limit_on_images_that_pi_does_not_know_does_not_wedge_the_session(pi):
    pi.only("lean")
    pi.model.default = lambda it: Fail(400, "Too many images.") if images_in(it) > 3 else "OK."
    rpc = pi.rpc("--model", "scripted/vision")
    attach(rpc, 2)
    attach(rpc, 2)
    rpc.prompt("again")
    assert [images_in(it) for it in pi.model.requests] == [2, 4, 2]


def test_a_file_that_holds_a_placeholder_as_its_own_text_can_be_edited(pi):
    pi.only("lean")
    text = "[lean: a.txt left out; recall 0123abcd]"
    (pi.project / "doc.md").write_text(f"Example: {text}")
    rpc = pi.rpc()
    edit = Call("edit", path="doc.md", edits=[{"oldText": f"Example: {text}", "newText": f"See {text}"}])
    work(
        pi,
        rpc,
        edit,
        Call("bash", command=f"echo '{text}' > new.txt"),
        Call("recall"),
        Call("recall", id="zz"),
    )
    assert [it.is_error for it in rpc.tool_results] == [False, True, True, True]
    assert not (pi.project / "new.txt").exists()


# Beside the other plugins


def test_a_side_question_repeats_the_trimmed_request_and_may_recall(pi):
    pi.only("lean", "btw")
    rpc = pi.rpc()
    work(pi, rpc, reads(pi), *chores(pi))
    main = pi.model.requests[-1]
    pi.model.script(Call("recall", id=PLACEHOLDER.search(last(pi))["id"]), "An answer.")
    rpc.prompt("/btw what was in it?")
    *_, side, recalled = pi.model.wait_for_requests(LONG_TIME + 4)
    assert (side.tools, breaks([main, side, recalled])) == (main.tools, 0)
    assert recalled.messages[-1].text == BIG


def test_a_side_question_makes_no_batch_of_its_own_while_the_cache_is_warm(pi):
    pi.only("lean", "btw")
    pi.use_api("anthropic-messages")
    rpc = pi.rpc()
    work(pi, rpc, reads(pi), *chores(pi), thinking="Hm.")
    rpc.prompt("/btw what was in it?")
    assert breaks(pi.model.wait_for_requests(LONG_TIME + 3)) == 0


def test_a_worker_sheds_its_own_traffic_and_its_report_stays(pi):
    pi.only("lean", "agent-teams")
    cast, report = Cast(pi), "The report. " * 40
    recall = lambda it: Call("recall", id=PLACEHOLDER.search(text_of(it))["id"])  # noqa: E731
    cast.will("reader", reads(pi), *chores(pi), recall, report)
    cast.will(
        "leader",
        delegate("reader", definition={"prompt": "You read.", "tools": ["read"]}),
        "Waiting.",
        reads(pi, "own.txt"),
        *chores(pi),
        "Done.",
    )
    rpc = pi.rpc()
    rpc.prompt("go")
    rpc.wait_until(lambda: not cast.scripts["leader"])
    own = cast.requests["reader"]
    assert BIG not in text_of(own[-2])
    assert own[-1].messages[-1].text == BIG
    assert report.strip() in last(pi)
    assert "of own.txt" not in last(pi)


def test_a_reopened_child_sends_no_thinking_that_is_bound_to_lost_edits(pi):
    pi.only("lean")
    pi.use_api("anthropic-messages")
    pi.extension(
        "again.py",
        """
from piplug import Plugin
from piplug.agents import spawn
from piplug.events import MessageEnd

plugin = Plugin("again")

@plugin.command
async def again(pi):
    async with await spawn(pi, name="first") as child:
        history = []
        await child.watch(lambda event: history.append(event.message), MessageEnd)
        await child.prompt("build")
    async with await spawn(pi, name="second", history=history) as child:
        await child.prompt("go on")
""",
    )
    pi.model.script(Reply(calls=[failing_log(pi)], thinking="Hm."), Reply("It failed.", thinking="Hm."))
    pi.rpc().prompt("/again")
    assert (len(pi.model.requests), pi.model.refusals) == (3, [])


def test_the_todo_list_and_skills_stay_in_plan_mode_where_recall_works(pi):
    pi.only("lean", "todo", "plan-mode")
    rpc = pi.rpc()
    rpc.prompt("/plan start")
    todo = Call("todo", add=[f"A long chore with the number {number}" for number in range(5)])
    work(pi, rpc, reads(pi), todo, reads(pi, "SKILL.md", 20), *chores(pi), Call("recall", search="big.txt"))
    assert BIG not in last(pi)
    assert all(it.text in last(pi) for it in rpc.tool_results[1:3])
    assert "read big.txt" in rpc.tool_results[-1].text


def test_an_image_is_described_once_though_its_read_leaves_the_context(pi):
    pi.only("lean", "vision")
    pi.settings({"vision": {"model": "scripted/vision"}})
    (pi.project / "dot.gif").write_bytes(base64.b64decode(DOT))
    pi.model.script(*["A red dot."] * 3, model="vision")
    rpc = pi.rpc()
    work(pi, rpc, reads(pi), Call("read", path="dot.gif"), *chores(pi))
    id = re.search(r"dot.gif left out; recall (\w+)", last(pi))[1]
    work(pi, rpc, Call("recall", id=id))
    assert "A red dot." in pi.model.requests[-1].messages[-1].text
    assert sum(it.model == "vision" for it in pi.model.requests) == 1


def test_a_secret_in_the_saved_output_stays_hidden(pi):
    pi.only("lean", "kagi")
    secret = pi.env["KAGI_API_KEY"] = "key-0123456789abcdef"
    call = failing_log(pi, f"error: {secret} was refused")
    with (pi.project / "build.log").open("a") as log:
        log.write(f"error: bad {secret}\n")
    rpc = pi.rpc()
    work(pi, rpc, call)
    assert "<secret hidden by piplug> was refused" in last(pi)
    assert secret not in last(pi) + rpc.session_file.read_text()


def test_the_benchmark_replays_a_session_file_and_runs_none_of_its_commands(pi):
    pi.only()
    mark = pi.project / "ran"
    rpc = pi.rpc()
    work(pi, rpc, reads(pi), Call("bash", command=f"touch '{mark}'"), Call("other_tool"), *chores(pi, 30))
    mark.unlink()
    runs = recordings.read(rpc.session_file)
    stock, lean = (lean_replay.replay(runs, "plain", plugins, 0.1) for plugins in (None, ["lean"]))
    assert (len(stock.requests), stock.breaks, lean.breaks, mark.exists()) == (34, 0, 1, False)
    assert lean.running_cost(0.1)[-1] < 0.8 * stock.running_cost(0.1)[-1]
    assert lean.requests[0][1] - stock.requests[0][1] <= 400
