import json
from pathlib import Path

import psutil
import pytest
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_ended

from piplug.testing import Call, Fail, Reply

scenarios("children.feature")

BACKGROUND = {
    "in a session of its own": Call("bash", command="nohup setsid sleep 300 >/dev/null 2>&1 & echo $!"),
    # As macOS shows that of its own programs.
    "whose environment is hidden": Call("bash", command="env -i sleep 300 >/dev/null 2>&1 & echo $!"),
}


@given("the children plugin")
def children_plugin(pi):
    pi.extension("children.py", Path(__file__).parent / "plugins/children.py")


@given(parsers.parse('the model will refuse with "{message}"'))
def refusing(pi, message):
    pi.model.script(Fail(400, message))


@when(parsers.parse("a child is started with {options}"))
def start(rpc, options):
    rpc.prompt(f"/child {options}")


@then(parsers.re('the child ended as "(?P<status>\\w+)"(?: with "(?P<error>.*)")?'))
def ended(rpc, status, error):
    outcome = json.loads(rpc.notices[-1])
    assert outcome["status"] == status
    assert error in outcome["error"] if error else outcome["error"] is None


@then(parsers.parse('its request holds only its task, its role, its model and the tool "{tool}"'))
def fresh_request(pi, tool):
    request = pi.model.requests[-1]
    assert ([it.text for it in request.messages], request.model, list(request.tools)) == (
        ["the task"],
        "reasoning",
        [tool],
    )
    assert "You are small." in request.system


@then("the session's cost covers 2 requests")
def cost(rpc):
    own = rpc.messages()[-1]["usage"]["cost"]["total"]
    child = json.loads(rpc.notices[-1])["cost"]
    assert child > 0
    assert rpc.send("get_session_stats")["cost"] == pytest.approx(own + child)


@given(parsers.parse("a JavaScript extension that rewrites the context and {how} the system prompt"))
def rewriter(pi, how):
    change = (
        '({ systemPrompt: "FORCED" })'
        if how == "replaces"
        else 'void (event.systemPromptOptions.sections.x = "X")'
    )
    source = f"""
        export default (pi) => {{
          pi.on("before_agent_start", (event) => {change});
          pi.on("context", ({{ messages }}) => void (messages[0].content = "REWRITTEN"));
        }};
    """
    pi.extension("rewriter.js", source)


@given("the leader is in the middle of a tool call")
def mid_call(pi, rpc):
    pi.model.script("Before.", Call("bash", command="sleep 60"))
    rpc.prompt("one")
    rpc.prompt("two", wait=False)
    rpc.wait_for("tool_execution_start")


@then("its request extends the leader's and is accepted")
def extends(pi):
    leader, fork = pi.model.requests[-2:]
    key = next(key for key in ("messages", "input", "contents") if key in leader.body)
    assert {**fork.body, key: None} == {**leader.body, key: None}
    assert fork.messages[: len(leader.messages)] == leader.messages
    assert (fork.system, fork.messages[0].text) == (leader.system, "REWRITTEN")
    assert [it.role for it in fork.messages[len(leader.messages) :]] == ["assistant", "tool", "user"]
    assert fork.messages[-1].text == "Be brief.\n\nthe task"
    assert pi.model.refusals == []


@given("a JavaScript gate that asks once it is armed")
def asking_gate(pi):
    source = """
        export default (pi) => {
          let armed = false;
          pi.registerCommand("arm", { handler: async () => void (armed = true) });
          pi.on("tool_call", async (_, { cwd, ui }) => {
            if (armed && !(await ui.confirm(`Run in ${cwd.split(/[\\\\/]/).at(-1)}?`, ""))) {
              return { block: true, reason: "Declined." };
            }
          });
        };
    """
    pi.extension("gate.js", source)


@when(
    parsers.parse(
        'a child in the folder "{folder}" runs "{command}", and the user is asked "{title}" and declines'
    )
)
def declined(pi, rpc, folder, command, title):
    (pi.project / folder).mkdir()
    pi.model.script(Call("bash", command=command))
    rpc.prompt(f"/child {json.dumps({'cwd': folder})}", wait=False)
    dialog = rpc.dialog()
    assert dialog.title == title
    dialog.answer(False)
    rpc.wait_settled()


@when(parsers.parse('a child runs "{command}" in print mode after "{first}"'))
def in_print_mode(pi, command, first):
    pi.model.script(Call("bash", command=command))
    assert pi.run("-p", first, "/child {}").returncode == 0


@then(parsers.parse('the child was told "{text}"'))
def told(pi, text):
    assert pi.model.requests[-1].messages[-1].text == text
    assert not list(pi.project.rglob("made"))


@when(parsers.parse("a child with {options} tries to write in three ways and then lists the files"))
def try_writing(pi, rpc, options):
    (pi.project / "kept.txt").write_text("old")
    edit = Call("edit", path="kept.txt", edits=[{"oldText": "old", "newText": "new"}])
    pi.model.script(
        Call("write", path="x", content="x"),
        edit,
        Call("bash", command="touch x"),
        Call("bash", command="ls"),
    )
    rpc.prompt(f"/child {options}")


@then("nothing was written, and the listing worked")
def unchanged(pi):
    assert {path.name: path.read_text() for path in pi.project.iterdir()} == {"kept.txt": "old"}
    assert pi.model.requests[-1].messages[-1].text.strip() == "kept.txt"


@then("the leader can still write")
def leader_writes(pi, rpc):
    pi.model.script(Call("bash", command="touch x"))
    rpc.prompt("go")
    assert (pi.project / "x").exists()


def note_process(scene, reply):
    def answer(request):
        scene.process = psutil.Process(int(request.messages[-1].text))
        return reply

    return answer


@when(parsers.parse("a child leaves a process {how} in the background, and finishes"))
def leaves_process(pi, rpc, scene, how):
    pi.model.script(BACKGROUND[how], note_process(scene, "Done."))
    rpc.prompt("/child {}")


@when(parsers.parse("a child leaves a process {how} in the background, and Pi is killed before it finishes"))
def killed(pi, rpc, scene, how):
    pi.model.script(BACKGROUND[how], note_process(scene, Reply("Working", hang=True)))
    rpc.prompt("/child {}", wait=False)
    rpc.wait_until(lambda: hasattr(scene, "process"))
    psutil.Process(rpc.pid).kill()


@then("that process ends")
def process_ends(scene):
    wait_ended(scene.process.pid)
