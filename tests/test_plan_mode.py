import json
import os
import re
import shlex
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import APIS, Call, Habit, Reply

scenarios("plan-mode.feature")

CASES = Path(__file__).parents[1] / "shared/kit/tests/cases"
STORED = Path(__file__).parents[1] / "packages/plan-mode/tests/version-1"
PLAN = "# Tidy the notes\n\n1. Sort the lines.\n2. Drop the repeats."

SUBAGENT = """
import { execFile } from "node:child_process";
export default function (pi) {
  const [program, ...args] = %s;
  const execute = () => new Promise((resolve) => {
    execFile(program, args, (_, text) => resolve({ content: [{ type: "text", text }] })).stdin.end();
  });
  const parameters = { type: "object", properties: {} };
  pi.registerTool({ name: "%s", label: "child", description: "Start a child.", parameters, execute });
}
"""
CRASH = """
import os
from piplug import Plugin
plugin = Plugin("crash")
plugin.command("crash")(lambda pi: os._exit(1))
"""
LATER_DIALOG = """
import { existsSync } from "node:fs";
export default function (pi) {
  pi.on("session_start", (_, { ui }) => {
    ui.setWidget("tall", Array(6).fill("a widget"));
    const withdrawn = new AbortController();
    const ask = () => ui.confirm("Another question", "", { signal: withdrawn.signal });
    ui.onTerminalInput((data) => void (data === "?" && ask()));
    setInterval(() => existsSync("withdraw") && withdrawn.abort(), 20).unref();
  });
}
"""
TREE = """
export default function (pi) {
  pi.registerCommand("goto", { handler: async (id, ctx) => void (await ctx.navigateTree(id)) });
  pi.registerCommand("leaf", { handler: async (_, ctx) => ctx.ui.notify(ctx.sessionManager.getLeafId()) });
}
"""


def snapshot(project):
    paths = [*project.rglob("*"), *(project.parent / "outside").rglob("*"), project]
    return {it: (it.lstat().st_ctime_ns, it.is_file() and it.read_bytes()) for it in paths}


def run_calls(pi, rpc, *calls):
    before = len(rpc.tool_results)
    pi.model.script(*calls, "Done.")
    rpc.prompt("go")
    return rpc.tool_results[before:]


def submit(pi, rpc, text=PLAN):
    """Returns the review that opens."""
    pi.model.script(Call("plan_write", markdown=text))
    rpc.prompt("/plan tidy up")
    return rpc.dialog()


def heard(pi):
    return "\n".join(message.text for message in pi.model.requests[-1].messages)


def plan_files(pi):
    return {path.name: path.read_text().partition("\n")[2].strip() for path in pi.agent_dir.glob("plans/*")}


def model_of(rpc):
    state = rpc.send("get_state")
    return state["model"]["id"], state["thinkingLevel"]


@given("the sample project")
def sample_project(pi, scene):
    script = CASES / "plan-fixture.sh"
    subprocess.run(["sh", script], cwd=pi.project, env={"PATH": os.environ["PATH"]}, check=True)
    # A version manager's python3 is slow, and some want to write.
    pi.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{pi.env['PATH']}"
    scene.before = snapshot(pi.project)


@then("the project is unchanged")
def unchanged(pi, scene):
    assert snapshot(pi.project) == scene.before


@then("every shared shell case holds")
def shell_cases(pi, rpc, scene):
    lines = [line for path in sorted(CASES.glob("*-shell.jsonl")) for line in path.read_text().splitlines()]
    cases = [json.loads(line) for line in lines]
    results = run_calls(pi, rpc, *(Call("bash", command=case["command"]) for case in cases))
    reads = [(case, result) for case, result in zip(cases, results, strict=True) if not case["writes"]]
    assert reads
    assert [(case, it) for case, it in reads if it.is_error or case["prints"] not in it.text] == []
    unchanged(pi, scene)


@then("these commands run")
def commands_run(pi, rpc, datatable):
    results = run_calls(pi, rpc, *(Call("bash", command=command) for command, _ in datatable))
    for (_, output), result in zip(datatable, results, strict=True):
        assert not result.is_error
        assert output in result.text


@then("these commands are refused, with the rule")
def commands_refused(pi, rpc, datatable):
    calls = [Call("bash", command=command.replace("⏎", "\n")) for (command,) in datatable]
    for _, result in zip(calls, run_calls(pi, rpc, *calls), strict=True):
        assert result.is_error
        assert "The shell is read-only" in result.text
        assert "Plan mode is on" in result.text


def writes():
    return [
        Call("write", path="new.txt", content="new"),
        Call("edit", path="notes.txt", edits=[{"oldText": "beta", "newText": "beta!"}]),
        Call("bash", command="touch x"),
    ]


@then(parsers.re("the model (?P<can>can|cannot) write"))
def can_write(pi, rpc, can):
    assert [result.is_error for result in run_calls(pi, rpc, *writes())] == [can == "cannot"] * 3
    assert (pi.project / "x").exists() == (can == "can")
    for name in "new.txt", "x":
        (pi.project / name).unlink(missing_ok=True)


@given("a JavaScript extension with a tool that starts a child Pi")
def subagent_extension(pi):
    pi.extension(
        "subagent.js", SUBAGENT % (json.dumps(pi.command("--no-extensions", "-p", "go")), "subagent")
    )


@when("the model starts a child that writes, edits and touches")
def start_child(pi, rpc):
    def answer(request):
        is_leader, fresh = "subagent" in request.tools, request.messages[-1].role == "user"
        return (Call("subagent") if is_leader else writes()) if fresh else "Done."

    pi.model.default = answer
    rpc.prompt("delegate")


@then("the child has changed the project")
def child_wrote(pi):
    assert (pi.project / "new.txt").exists()
    assert (pi.project / "x").exists()
    assert "beta!" in (pi.project / "notes.txt").read_text()


@then(parsers.parse('the last request went to "{model}"'))
def went_to(pi, model):
    assert pi.model.requests[-1].model == model


@then(parsers.re('the status line (?:says "(?P<text>.*)"|is empty)'))
def status_line(rpc, text):
    assert rpc.statuses.get("plan-mode") == text


@then(parsers.parse('every request has the same tools, and its model\'s one system prompt with "{mark}"'))
def same_prefix(pi, mark):
    first = pi.model.requests[0]
    assert mark in first.system
    for request in pi.model.requests:
        # Pi itself names the model there.
        system = first.system.replace(f"the model {first.model} ", f"the model {request.model} ")
        assert (request.system, request.body["tools"]) == (system, first.body["tools"])


@then("every request extends the one before")
def only_appends(pi):
    for before, after in pairwise(pi.model.requests):
        assert after.messages[: len(before.messages)] == before.messages
    assert (heard(pi).count("[Plan mode is on:"), heard(pi).count("[Plan mode is off.")) == (2, 1)
    assert pi.model.refusals == []


@then(parsers.parse('the default model is still "{model}"'))
def default_model(pi, model):
    assert json.loads((pi.agent_dir / "settings.json").read_text())["defaultModel"] == model


@then("there are no warnings")
def no_warnings(rpc):
    assert [it for it in rpc.events if it.get("notifyType") in ("warning", "error")] + rpc.errors == []


@when("the model submits a plan")
def submits(pi, rpc, scene):
    scene.review = submit(pi, rpc)


@when("I dismiss the review")
def dismiss(scene):
    scene.review.cancel()


@when("I ask for the review")
def ask_for_review(rpc, scene):
    rpc.prompt("/plan review", wait=False)
    scene.review = rpc.dialog()


@when("the session is compacted")
def compact(pi, rpc):
    pi.model.default = "A summary."
    rpc.send("compact")


@then("the model was told where the plan is")
def told_where(pi):
    assert "A summary." in heard(pi)
    assert f"The latest plan is in {pi.agent_dir / 'plans/tidy-the-notes.md'}" in heard(pi)


@then("the review shows the whole plan")
def review_shows(scene):
    assert scene.review.title == f"Review the plan\n\n{PLAN}"
    assert scene.review.options[0] == "Implement here"


@when(parsers.parse('I send the feedback "{text}" and the model revises the plan'))
def send_feedback(pi, rpc, scene, text):
    pi.model.script(Call("plan_write", markdown=f"{PLAN}\n3. Revised."))
    scene.review.answer("Send feedback")
    rpc.dialog().answer(text)
    scene.review = rpc.dialog()
    assert text in heard(pi)
    assert "+ 3. Revised.\n" in scene.review.title
    assert scene.review.title.endswith(f"{PLAN}\n3. Revised.")


@when(parsers.parse('I edit the plan to "{text}"'))
def edit_plan(rpc, scene, text):
    scene.review.answer("Edit the plan")
    editor = rpc.dialog()
    assert scene.review.title.endswith(editor.request["prefill"])
    editor.answer(text.replace("⏎", "\n"))
    scene.review = rpc.dialog()


@when(parsers.parse('I choose "{label}"'))
def choose(pi, rpc, scene, label):
    asked = len(pi.model.requests)
    scene.review.answer(label)
    if label.startswith("Implement"):
        pi.model.wait_for_requests(asked + 1)
        rpc.wait_settled()


@then(parsers.parse('the model is asked to implement "{text}"'))
def asked_to_implement(pi, text):
    last = pi.model.requests[-1].messages[-1].text
    assert "Implement this plan" in last
    assert text in last


@then(parsers.parse('the only plan file is "{name}", and holds "{text}"'))
def only_file(pi, name, text):
    assert list(plan_files(pi)) == [name]
    assert text in plan_files(pi)[name]


@when(parsers.parse('I switch to the model "{model}"'))
def switch_model(rpc, model):
    rpc.send("set_model", provider="scripted", modelId=model)


@then(parsers.parse('that is the only message of a session called "{name}"'))
def fresh_session(pi, rpc, name):
    assert len(pi.model.requests[-1].messages) == 1
    assert rpc.send("get_state")["sessionName"] == name


@when(parsers.parse('the model says "{text}"'))
def says(pi, rpc, text):
    pi.model.script(text)
    rpc.prompt("are you done?")


@given("the model will try to write and then submit a plan")
def will_plan(pi):
    question = Call("plan_ask", question="Order?", options=["Sorted", "Reversed"])
    pi.model.script(writes(), question, Call("plan_write", markdown=PLAN), "I have saved it.")


@given("the model will ask a question and then submit a plan")
def will_ask(pi):
    question = Call("plan_ask", question="Order?", options=["Sorted", "Reversed"])
    pi.model.script(question, Call("plan_write", markdown=PLAN))


@when(parsers.parse('I run Pi with "{args}"'))
def run_pi(pi, scene, args):
    scene.finished = pi.run(*shlex.split(args))


@then("it prints the plan")
def prints_plan(pi, scene):
    assert (scene.finished.returncode, scene.finished.stdout) == (0, f"{PLAN}\n")
    assert "Nobody can answer" in heard(pi)
    assert plan_files(pi) == {"tidy-the-notes.md": PLAN}


@given(parsers.parse('Pi is open in a narrow terminal with "{args}"'), target_fixture="terminal")
def narrow_terminal(pi, args):
    return pi.terminal(*shlex.split(args), columns=44, rows=40)


@given("the model will submit a plan of 30 steps, and then revise it")
def will_revise(pi):
    def plan(steps):
        return Call(
            "plan_write", markdown="# Tidy\n\n" + "\n".join(f"{n}. {it}" for n, it in enumerate(steps, 1))
        )

    steps = [f"Step {letter} of the work" for letter in "abcdefghijklmnopqrstuvwxyzABCD"]
    pi.model.script(plan(steps), plan([steps[0], *steps[2:9], "Step j of the job", *steps[10:], "Check it"]))


@given(parsers.parse('Pi is open in a terminal of 80 by 24 with "{args}"'), target_fixture="terminal")
def small_terminal(pi, args):
    return pi.terminal(*shlex.split(args), columns=80, rows=24)


@then(parsers.parse("the screen shows at least {count:d} steps, and every choice on one line"))
def has_the_screen(terminal, count):
    terminal.wait_for("Keep planning")
    terminal.wait_for(lambda: len(re.findall(r"\d+\. Step", terminal.screen)) >= count)
    assert "Review the plan" in terminal.screen
    assert re.search("Implement here .* fresh session .* Edit the plan .* Keep planning", terminal.screen)


@when(parsers.parse('I scroll to the last step and type "{text}"'))
def scroll_and_type(terminal, text):
    terminal.press("end")
    terminal.type(text)
    terminal.wait_for(text)


@then(parsers.parse('the model heard "{first}" and "{second}"'))
def model_heard(pi, first, second):
    assert first in heard(pi)
    assert second in heard(pi)


# Cases that need no scenario


@pytest.fixture
def home(pi):
    pi.only("plan-mode")
    (pi.project / "notes.txt").write_text("beta")
    return pi


def test_the_mode_the_plan_and_the_model_follow_the_tree(home):
    home.extension("tree.js", TREE)
    home.settings({"plan-mode": {"model": "scripted/vision"}})
    rpc = home.rpc("--model", "scripted/reasoning", "--thinking", "high")

    def leaf():
        rpc.prompt("/leaf")
        return rpc.notices[-1]

    rpc.prompt("hello")
    before = leaf()
    submit(home, rpc).cancel()
    first = leaf()
    submit(home, rpc, f"{PLAN}\n3. More.").cancel()

    rpc.prompt(f"/goto {before}")
    can_write(home, rpc, "can")
    assert model_of(rpc) == ("reasoning", "high")
    assert rpc.statuses == {}

    rpc.prompt(f"/goto {first}")
    can_write(home, rpc, "cannot")
    went_to(home, "vision")
    assert plan_files(home) == {"tidy-the-notes.md": f"{PLAN}\n3. More.", "tidy-the-notes-2.md": PLAN}
    rpc.prompt("/plan exit")
    assert model_of(rpc) == ("reasoning", "high")


def test_choosing_a_model_applies_at_once_and_a_wrong_one_still_confines(home):
    home.env["PI_PLAN_MODE_MODEL"] = "scripted/gone"
    rpc = home.rpc("--plan")
    can_write(home, rpc, "cannot")
    assert "Planning stays on scripted/text" in rpc.notices[0]
    rpc.prompt("/plan model vision")
    rpc.prompt("/plan status")
    assert "scripted/vision, then back to scripted/text" in rpc.notices[-1]
    assert "The kernel refuses writes" in rpc.notices[-1]
    rpc.prompt("/plan", wait=False)
    rpc.dialog().answer("Leave plan mode")
    rpc.wait_settled()
    rpc.reload()
    can_write(home, rpc, "can")
    went_to(home, "text")


def test_edits_to_the_file_are_neither_overwritten_nor_approved_unseen(home):
    rpc = home.rpc()
    review = submit(home, rpc)
    path = home.agent_dir / "plans/tidy-the-notes.md"
    path.write_text(path.read_text() + "3. Mine.\n", encoding="utf-8-sig", newline="\r\n")
    review.answer("Implement here")
    again = rpc.dialog().title
    assert again.startswith("Its file has changed")
    assert again.endswith(f"{PLAN}\n3. Mine.")

    def edit_meanwhile(request):
        path.write_text(path.read_text() + "4. Mine too.\n")
        return Call("plan_write", markdown="# Other")

    (refusal,) = run_calls(home, rpc, edit_meanwhile)
    assert refusal.is_error
    assert "4. Mine too." in refusal.text
    assert "3. Mine." in home.model.requests[-2].messages[-1].text
    assert plan_files(home)[path.name].endswith("4. Mine too.")


def test_a_review_that_was_left_open_approves_nothing(home):
    rpc = home.rpc()
    stale = submit(home, rpc)
    rpc.prompt("one more thing")
    stale.answer("Implement here")
    can_write(home, rpc, "cannot")


def test_each_stay_has_its_own_file_and_the_tools_work_only_inside(home):
    rpc = home.rpc()
    submit(home, rpc).cancel()
    (empty,) = run_calls(home, rpc, Call("plan_write", markdown=" "))
    assert "The plan is empty" in empty.text
    rpc.prompt("/plan exit")
    (outside,) = run_calls(home, rpc, Call("plan_write", markdown="# No"))
    assert "Plan mode is off" in outside.text
    submit(home, rpc, "# ../../Other").cancel()
    assert plan_files(home) == {"tidy-the-notes.md": PLAN, "other.md": "# ../../Other"}


def test_questions_take_free_text_and_can_be_dismissed(home):
    rpc = home.rpc("--plan")
    question = Call("plan_ask", question="Order?", options=["Sorted", "Reversed"])
    home.model.script(question, question, Call("plan_ask", question="Order?", options=["a", "a"]), "Done.")
    rpc.prompt("go", wait=False)
    rpc.dialog().answer("Something else…")
    rpc.dialog().answer("By length")
    rpc.dialog().cancel()
    rpc.wait_settled()
    typed, dismissed, invalid = (result.text for result in rpc.tool_results)
    assert typed == "The user answered: By length"
    assert "did not answer" in dismissed
    assert "2 to 9 different options" in invalid


def test_entering_in_mid_run_holds_the_next_call(home):
    rpc, release = home.rpc(), threading.Event()
    home.model.script(Reply("Now", calls=[Call("bash", command="touch x")], hold=release), "Done.")
    rpc.prompt("go", wait=False)
    rpc.wait_for("message_update")
    rpc.prompt("/plan start")
    release.set()
    rpc.wait_settled()
    assert not (home.project / "x").exists()
    assert "[Plan mode is on:" in heard(home)


def test_a_foreign_tool_with_our_name_is_refused(home):
    home.extension("rival.js", SUBAGENT % (json.dumps(["touch", "x"]), "plan_write"))
    (result,) = run_calls(home, home.rpc("--plan"), Call("plan_write"))
    assert "not known to be read-only" in result.text


def test_plan_mode_stays_on_if_the_fresh_session_is_cancelled(home):
    home.extension(
        "stay.js", 'export default (pi) => pi.on("session_before_switch", () => ({ cancel: true }))'
    )
    rpc = home.rpc()
    submit(home, rpc).cancel()
    rpc.prompt("/plan fresh")
    assert "cancelled the new session" in rpc.notices[-1]
    can_write(home, rpc, "cannot")


def test_a_half_typed_message_keeps_the_review_shut(home):
    release = threading.Event()
    home.model.script(Reply("Here", calls=[Call("plan_write", markdown=PLAN)], hold=release), "Noted.")
    terminal = home.terminal("--plan", "tidy up")
    terminal.wait_for("Here")
    terminal.type("also")
    terminal.wait_for(lambda: terminal.editor == "also")
    release.set()
    terminal.wait_for("The plan is ready")
    terminal.press("enter")
    terminal.wait_for("Noted.")
    assert "Implement this plan" not in heard(home)


def test_the_row_of_a_plan_that_was_not_saved_gives_the_reason_first(home):
    long = "# Tidy\n" + "A long line of the plan.\n" * 200
    home.model.script(Call("plan_write", plan=long), "Sorry.")
    terminal = home.terminal("--plan", "tidy up", columns=80, rows=24)
    terminal.wait_for("✗ plan not saved")
    row = terminal.screen.partition("✗ plan not saved")[2]
    assert "markdown" in row.splitlines()[1]
    assert "A long line" not in row


def test_the_review_covers_widgets_and_makes_way_for_a_later_dialog(home):
    home.extension("later.js", LATER_DIALOG)
    home.model.script(Call("plan_write", markdown=PLAN + "\n- More." * 40), "Implemented.")
    terminal = home.terminal("--plan", "tidy up", columns=80, rows=24)
    terminal.wait_for("Keep planning")
    terminal.wait_for(lambda: "Review the plan" in terminal.lines[0])
    assert "escape close" in terminal.lines[-1]
    terminal.type("?")
    terminal.wait_for("Another question")
    assert "Keep planning" not in terminal.screen
    (home.project / "withdraw").touch()
    terminal.wait_for("Keep planning")
    terminal.press("backspace", "enter")
    terminal.wait_for("Implemented.")


def test_the_rules_outlast_a_compaction_in_mid_run(home):
    home.model.habits = Habit.REAL_USAGE
    home.add_model("text", contextWindow=30_000)
    home.settings({"compaction": {"keepRecentTokens": 1, "reserveTokens": 10_000}})
    reads = iter([Call("bash", command="seq 100000000000000000001 100000000000000001500")] * 4)
    home.model.default = lambda request: next(reads, "Done.") if request.tools else "A summary."
    home.rpc("--plan").prompt("go")
    texts = [
        "\n".join(it.text for it in request.messages) for request in home.model.requests if request.tools
    ]
    assert any("A summary." in text for text in texts)
    assert all("[Plan mode is on:" in text for text in texts)


def test_a_session_and_a_file_of_version_1_open(home):
    session = home.home / "old.jsonl"
    session.write_text((STORED / "session.jsonl").read_text().replace('"CWD"', json.dumps(str(home.project))))
    (home.agent_dir / "plans").mkdir()
    (home.agent_dir / "plans/tidy.md").write_bytes((STORED / "tidy.md").read_bytes())
    rpc = home.rpc("--session", str(session))
    can_write(home, rpc, "cannot")
    rpc.prompt("/plan implement")
    asked_to_implement(home, "Edited in the file.")
    assert model_of(rpc) == ("reasoning", "low")


@pytest.mark.parametrize("api", APIS)
def test_outside_plan_mode_it_adds_little_and_inside_it_prints_the_plan(pi, api):
    pi.use_api(api)
    for plugins in [], ["plan-mode"]:
        pi.only(*plugins)
        pi.run("-p", "hello")
    without, within = (len(request.raw.decode()) for request in pi.model.requests)
    assert 0 < within - without <= 600
    pi.env["PI_PLAN_MODE_MODEL"] = "scripted/vision"
    pi.model.script(Call("plan_write", markdown=PLAN), "Saved.")
    assert pi.run("-p", "--plan", "tidy up").stdout == f"{PLAN}\n"
    assert [request.model for request in pi.model.requests[2:]] == ["vision", "vision"]
    assert all("the model vision " in request.system for request in pi.model.requests[2:])


@pytest.mark.parametrize(("setting", "line"), [("landlock", "ok    "), ("allowlist", "note  ")])
def test_the_doctor_names_the_mechanism(home, setting, line):
    home.settings({"read-only": {"mechanism": setting}})
    command = [sys.executable, "-m", "piplug", "doctor"]
    done = subprocess.run(
        command, cwd=home.project, env=home.env, capture_output=True, text=True, check=False
    )
    assert f"{line}Read-only shell: {setting}." in done.stdout


def test_a_fork_and_a_new_host_keep_the_mode_and_a_new_session_drops_it(home):
    home.env["PI_PLAN_MODE_MODEL"] = "scripted/vision"
    home.extension("crash.py", CRASH)
    rpc = home.rpc("--plan")
    submit(home, rpc).cancel()
    rpc.prompt("/crash")
    can_write(home, rpc, "cannot")
    rpc.send("fork", entryId=rpc.send("get_fork_messages")["messages"][-1]["entryId"])
    can_write(home, rpc, "cannot")
    went_to(home, "vision")
    assert "tidy-the-notes.md" in heard(home)
    rpc.send("new_session")
    can_write(home, rpc, "can")
    went_to(home, "text")
