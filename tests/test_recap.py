import json
import re
import time
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail, Reply
from piplug_recap import write_when_due

scenarios("recap.feature")

FIXTURES = Path(__file__).parents[1] / "packages/recap/tests"


@given(parsers.parse('I have asked "{prompt}" and recapped it as "{text}"'))
def recapped(pi, rpc, prompt, text):
    rpc.prompt(prompt)
    pi.model.script(text)
    rpc.prompt("/recap now")
    recap_is(rpc, f"✦ Recap: {text}")


@given("recap waits 5 seconds")
def short_idle(pi):
    pi.settings({"recap": {"idle": "5s"}})


@given("an extension's provider that fails its fourth call")
def own_provider(pi):
    pi.extension(
        "own.ts",
        """
        import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";

        const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
        const usage = { ...cost, totalTokens: 0, cost: { ...cost, total: 0 } };
        let calls = 0;
        export default (pi) => pi.registerProvider("own", {
          api: "own-api",
          baseUrl: "http://127.0.0.1",
          apiKey: "dummy",
          models: [{ id: "parrot", name: "Parrot", input: ["text"], cost, contextWindow: 1e5 }],
          streamSimple({ api, provider, id: model }) {
            if (++calls === 4) throw new Error("out of order");
            const content = [{ type: "text", text: `call ${calls}` }];
            const message = { role: "assistant", content, api, provider, model, usage, stopReason: "stop" };
            const stream = createAssistantMessageEventStream();
            stream.push({ type: "done", reason: "stop", message });
            stream.end();
            return stream;
          },
        });
        """,
    )


@given("a provider that insists on an extension's header")
def strict_provider(pi):
    pi.extension(
        "team.ts",
        'export default (pi) => pi.on("before_provider_headers", (e) => void (e.headers["x-team"] = "a"));',
    )
    pi.model.default = lambda request: "Accepted." if "x-team" in request.headers else Fail(400)


@given(parsers.parse('the model will stall, and then say "{text}"'))
def stall(pi, text):
    pi.model.script(Reply("STALE", hang=True), text)


@given(parsers.parse('a session with "{prompt}" was recorded without the plugin'))
def older_session(pi, prompt):
    pi.only()
    pi.run("-p", prompt)
    pi.only("recap")


@given(parsers.parse('the session "{name}"'))
def fixture_session(pi, name):
    text = (FIXTURES / name).read_text(encoding="utf-8").replace('"/project"', json.dumps(str(pi.project)))
    (pi.project / name).write_text(text, encoding="utf-8")


@given(parsers.parse('a compacted session of {turns:d} turns that began with "{goal}"'))
def long_session(pi, turns, goal):
    header, _, reply, _ = map(json.loads, (FIXTURES / "first-release.jsonl").read_text().splitlines())
    bulk = ' "quoted" C:\\dir' * 60
    messages = [{"role": "user", "content": goal + bulk}]
    for turn in range(turns):
        calls = {"write": {"path": f"file{turn}.py"}, "bash": {"command": f"make {turn}{bulk}"}}
        parts = [{"type": "toolCall", "id": it, "name": it, "arguments": calls[it]} for it in calls]
        result = {"role": "toolResult", "content": [{"type": "text", "text": bulk}]}
        messages += [
            {"role": "user", "content": f"request {turn}{bulk}"},
            {**reply["message"], "content": [{"type": "text", "text": bulk}, *parts]},
            *({**result, "toolCallId": it, "toolName": it, "isError": it == "bash"} for it in calls),
        ]
    entries = [{"type": "message", "message": {**it, "timestamp": 1}} for it in messages]
    kept = f"e{len(entries) - 4}"
    entries.append({"type": "compaction", "summary": bulk, "firstKeptEntryId": kept, "tokensBefore": 1})
    chained = [
        {**entry, "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": header["timestamp"]}
        for n, entry in enumerate(entries)
    ]
    lines = [{**header, "cwd": str(pi.project)}, *chained]
    (pi.project / "long.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def entry_of(rpc, prompt):
    return next(it["entryId"] for it in rpc.send("get_fork_messages")["messages"] if it["text"] == prompt)


@when(parsers.parse('I fork from before "{prompt}"'))
def fork(pi, rpc, prompt):
    pi.extension(
        "move.ts",
        'export default (pi) => pi.registerCommand("move", { handler: (id, ctx) => ctx.navigateTree(id) });',
    )
    rpc.send("fork", entryId=entry_of(rpc, prompt))
    rpc.reload()


@when(parsers.parse('I move the tree to before "{prompt}"'))
def move(rpc, prompt):
    rpc.prompt(f"/move {entry_of(rpc, prompt)}")


@when(parsers.parse('I choose "{option}" from "{command}"'))
def choose(rpc, option, command):
    rpc.prompt(command, wait=False)
    rpc.dialog().answer(option)
    rpc.wait_settled()


@when(parsers.parse('the recaps of three runs fail, and that of the fourth says "{text}"'))
def failing_recaps(pi, rpc, tasks, text):
    for run, recap in enumerate([Fail(400), Fail(401), " ", text], 1):
        pi.model.script("OK.", recap)
        rpc.prompt("work")
        pi.model.wait_for_requests(2 * run)
        tasks.wait_ended(write_when_due)


@when("the recap request has arrived")
def recap_requested(pi):
    pi.model.wait_for_requests(2)


@when(parsers.parse('the agent writes "{path}" and runs "{command}"'))
def agent_works(pi, rpc, path, command):
    pi.model.script([Call("write", path=path, content="x"), Call("bash", command=command)])
    rpc.prompt("work")


@when(parsers.parse('I run "{command}" outside the context'))
def private_command(rpc, command):
    rpc.send("bash", command=command, excludeFromContext=True)


@then(parsers.parse('the recap is "{text}"'))
def recap_is(rpc, text):
    rpc.wait_until(lambda: rpc.widgets.get("recap") == [text])


@then("there is no recap")
def no_recap(rpc):
    rpc.wait_until(lambda: "recap" not in rpc.widgets)


@then("a key pressed 2 seconds later puts the recap off by as much")
def key_defers(pi, terminal):
    time.sleep(2)  # the user's pause is the input here
    pressed = time.perf_counter()
    terminal.type("x")
    assert pi.model.wait_for_requests(2)[1].time - pressed > 4.9


@then(parsers.re('the last request has (?P<quoted>".*")'))
def request_has(pi, quoted):
    for text in re.findall('"([^"]+)"', quoted):
        assert text.replace("⏎", "\n") in pi.model.requests[-1].messages[0].text


@then(parsers.parse('the last request lacks "{text}"'))
def request_lacks(pi, text):
    assert text.encode() not in pi.model.requests[-1].raw


@then(parsers.parse("the last request is under {limit:d} characters"))
def request_size(pi, limit):
    assert len(pi.model.requests[-1].raw.decode()) < limit


@then(parsers.parse('it reports "{text}"'))
def reports(scene, text):
    assert (scene.finished.returncode, scene.finished.stderr.strip()) == (0, text)


@then(parsers.parse('the recap came from "{model}" at level "{level}" in "{language}"'))
def recap_options(pi, model, level, language):
    request = pi.model.requests[-1]
    assert (request.model, request.body["reasoning_effort"]) == (model, level)
    assert request.system.endswith(f"in {language}.")
