import base64
import json
import re
from itertools import pairwise

from pytest_bdd import given, parsers, scenarios, then, when
from tests.team_cast import text_of

from piplug.testing import Call, Habit, Reply, Repository
from piplug_lean.prompts import PLACEHOLDER
from piplug_skills.tour import tour as skills_tour
from piplug_todo.prompts import COMPACTED

scenarios("context.feature")

DOT = "R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs="


def read_page(pi, word="long"):
    (pi.project / "page.txt").write_text(
        "".join(f"Line {n} of the page is {word}, and so on.\n" for n in range(900))
    )
    return Call("read", path="page.txt", limit=2_000)


def chores(pi, count):
    for number in range(count):
        (pi.project / f"{number}.txt").write_text(f"Chore {number}")
    return [Call("read", path=f"{number}.txt") for number in range(count)]


def signed(*steps):
    return [
        Reply(it, thinking="Hm.") if isinstance(it, str) else Reply(calls=[it], thinking="Hm.")
        for it in steps
    ]


def extends(after, before):
    same_start = (after.system, after.tools) == (before.system, before.tools)
    return same_start and after.messages[: len(before.messages)] == before.messages


def ask_aside(rpc, question, **fields):
    rpc.prompt(f"/btw {question}", **fields)
    rpc.wait_until(lambda: any(f"› {question}" in notice for notice in rpc.notices))


@given("a session with old output, whose cache has expired", target_fixture="rpc")
def after_a_break(pi):
    # At this price no batch pays while the cache is warm.
    cost = {"input": 1, "output": 4, "cacheRead": 0.025, "cacheWrite": 1.25}
    pi.add_model("text", cost=cost, promptCache={"short": 300})
    rpc = pi.rpc()
    read_page(pi)
    pi.model.script(Call("bash", command="tr a a < page.txt"), *chores(pi, 11), "Done.")
    rpc.prompt("work on it")
    assert not PLACEHOLDER.search(text_of(pi.model.requests[-1]))
    file = rpc.session_file
    rpc.close()
    file.write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2020', file.read_text()))
    return pi.rpc("--continue")


@when("I ask two side questions, and then send a prompt")
def asides(rpc):
    for question in "where were we?", "and what is left?":
        ask_aside(rpc, question)
    rpc.prompt("go on")


@then("all three requests start with the same shortened conversation")
def same_start(pi):
    first, *later = pi.model.requests[-3:]
    assert PLACEHOLDER.search(text_of(first))
    assert [it.messages[:-1] == first.messages[:-1] for it in later] == [True, True]


@when(parsers.parse('the model reads a page that says "{word}", and works on until it is left out'))
def page_left_out(pi, rpc, word):
    pi.model.script(read_page(pi, word), *chores(pi, 16), "Done.")
    rpc.prompt("work on it")
    assert word not in text_of(pi.model.requests[-1])


@when(parsers.parse('I say "{rule}", and the review adds "{word}" to it'))
def corrected(pi, rpc, rule, word):
    before = len(rpc.notices)
    lesson = {"text": rule.replace("commits", f"{word} commits"), "quote": rule}
    pi.model.script("OK.", json.dumps({"changes": [lesson]}))
    rpc.prompt(rule)
    rpc.wait_until(lambda: rpc.notices[before:])


@then("the review repeats the last request")
def review_is_cached(pi):
    main, review = pi.model.requests[-2:]
    assert review.messages[-1].text.startswith("[Memory review.")
    assert extends(review, main)


@then("the lesson waits for my yes")
def only_proposed(pi, rpc):
    assert "/memory review" in rpc.notices[-1]
    assert list((pi.agent_dir / "memories").rglob("*.md")) == []


@when("a model that signs its thinking lists its work, reads an image and works on")
def lists_and_looks(pi, rpc, scene):
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    rpc.reload()
    (pi.project / "dot.gif").write_bytes(base64.b64decode(DOT))
    pi.model.script("A red dot. " * 9, "It is round.", model="vision")
    calls = (
        read_page(pi),
        Call("todo", add=["Polish", "Light"]),
        Call("read", path="dot.gif"),
        *chores(pi, 16),
    )
    pi.model.script(*signed(*calls, "Done.", "OK."))
    rpc.prompt("work on the lamp")
    scene.image = re.search(r'image-analysis id="(\w+)"', text_of(pi.model.requests[-1]))[1]
    rpc.prompt("next")
    sent = text_of(pi.model.requests[-1])
    assert ("dot.gif left out" in sent, "Polish" in sent) == (True, True)


@when("the model finishes an item and asks about the image")
def goes_on(pi, rpc, scene):
    scene.before = len(pi.model.requests)
    ask = Call("vision_ask", image=scene.image, question="Its shape?")
    pi.model.script(*signed(Call("todo", done=[1]), ask, "Done."))
    rpc.prompt("go on")


@then("the model was given the list again, once, and the vision model saw the image again")
def outlasted(pi, rpc, scene):
    assert pi.model.refusals + rpc.errors == []
    first, second, looked, last = pi.model.requests[scene.before :]
    (listing,) = [it.text for it in last.messages if COMPACTED in it.text]
    assert "Polish" in listing
    assert (extends(second, first), extends(last, second)) == (True, True)
    assert looked.messages[0].images == [base64.b64decode(DOT)]
    assert last.messages[-1].text == "It is round."


@when("I attach the image to a side question")
def aside_with_image(rpc):
    ask_aside(rpc, "what is this?", images=[{"type": "image", "mimeType": "image/gif", "data": DOT}])


@then("the side agent gets its description, after the last request")
def described_aside(pi):
    main, side = pi.model.requests[-2:]
    assert extends(side, main)
    assert "A red dot." in side.messages[-1].text


@given("a repository, and a collection of skills")
def repository_and_skills(pi):
    repository = Repository(pi.project)
    repository.git("init")
    repository.write({".gitignore": "*.txt\n"})
    repository.git("add", "--all")
    repository.git("-c", "user.name=piplug", "-c", "user.email=piplug@localhost", "commit", "-m", "Start")
    with skills_tour.prepare(pi):
        yield


@when("a model that signs its thinking uses jobs, memory, sessions, skills and ask-user, and gets stuck")
def uses_the_tools(pi, rpc):
    rpc.prompt("/skills add ~/keeping")
    pi.model.habits = Habit.ALL
    calls = [
        read_page(pi),
        Call("ask_user", questions=[{"question": "Which oil?", "options": ["Colza", "Kerosene"]}]),
        Call("job", action="start", name="burner", command="echo burning; exec sleep 600", ready="burning"),
        Call("job", action="stop", name="burner"),
        Call("memory", action="save", text="The lamp burns colza."),
        Call("session_search", query="foghorn"),
        Call("skill", name="polish-lens"),
        *chores(pi, 8),
    ]
    pi.model.script(*signed(*calls, *[Call("read", path="missing.txt")] * 4, "I am stuck."))
    rpc.prompt("work on the lamp", wait=False)
    dialog = rpc.dialog()
    dialog.answer(dialog.options[0])
    rpc.wait_settled()
    assert [it.is_error for it in rpc.tool_results] == [False] * len(calls) + [True] * 4
    assert "[watchdog]" in text_of(pi.model.requests[-1])


@when("it works towards a goal, recalls what lean left out, and goes on in a worktree")
def goal_and_move(pi, rpc):
    pi.model.script(*signed("All done!", Call("write", path="lamp.txt", content="lit"), "Now it is."))
    rpc.prompt('/goal light the lamp --until "cat lamp.txt"')
    rpc.wait_until(lambda: any("goal · met" in notice for notice in rpc.notices))
    rpc.wait_settled()
    id = re.search(r"page.txt left out; recall (\w+)", text_of(pi.model.requests[-1]))[1]
    pi.model.script(*signed(Call("recall", id=id, search="Line 899"), "I have it."))
    rpc.prompt("look at the page again")
    assert "Line 899 of the page" in pi.model.requests[-1].messages[-1].text
    rpc.prompt("/worktree lamp")
    rpc.prompt("and here?")


@then("every request was accepted, and only lean's batch and the move broke the cache")
def accepted(pi, rpc):
    assert pi.model.refusals + rpc.errors == []
    *here, moved = pi.model.requests
    (batch,) = [after for before, after in pairwise(here) if not extends(after, before)]
    assert batch is next(it for it in here if PLACEHOLDER.search(text_of(it)))
    assert (moved.tools, moved.messages[: len(here[-1].messages)]) == (here[-1].tools, here[-1].messages)
    assert "lamp" in moved.system
    for name in "ask_user", "job", "memory", "recall", "session_search", "skill", "worktree":
        assert not re.search(r'"\$ref"|"anyOf"|"items": \{\}', json.dumps(moved.tools[name].parameters)), name
    # Anthropic refuses a request with more.
    assert max(request.raw.count(b'"cache_control"') for request in pi.model.requests) <= 4
