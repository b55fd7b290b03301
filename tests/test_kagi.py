import json
import re
import stat
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, FormatChecker
from pytest_bdd import given, parsers, scenarios, then, when
from tests.waiting import wait_run_ended

from piplug.testing import Call
from piplug_kagi.simulator import KEY, Simulator, failure

scenarios("kagi.feature")

FIXTURES = Path(__file__).parents[1] / "packages/kagi/tests"
MASK = "<secret hidden by piplug>"
QUESTION = "Send this to Kagi?"


@pytest.fixture
def kagi(pi):
    rules = json.loads((FIXTURES / "request_rules.json").read_bytes())
    with Simulator(Draft202012Validator(rules, format_checker=FormatChecker()).iter_errors) as simulator:
        pi.env["KAGI_BASE_URL"] = simulator.url
        yield simulator
    assert simulator.refusals == []
    for session in sessions(pi):
        for name in re.findall(r"Read on in (\S+) from", session.read_text(encoding="utf-8")):
            Path(name).unlink(missing_ok=True)


def sessions(pi):
    return list(pi.agent_dir.glob("sessions/*/*.jsonl"))


def entries(pi):
    lines = [line for path in sessions(pi) for line in path.read_bytes().split(b"\n")[:-1]]
    return [json.loads(line) for line in lines]


def cards(pi):
    return [entry["data"]["record"] for entry in entries(pi) if entry.get("customType") == "piplug.card"]


def section(text):
    return json.loads(text.replace("KEY", KEY))


def saved(path):
    return json.loads(path.read_bytes()).get("kagi", {})


def call(pi, rpc, *calls):
    """A refused call never gets to the model's second reply, so that is the default one."""
    pi.model.script(list(calls))
    pi.model.default = "Done."
    rpc.prompt("go")


def search(query):
    return Call("kagi_search", query=query)


# Set-up


@given("a simulated Kagi")
def simulated(kagi):
    assert kagi.requests == []


@given("the key is in the environment")
def key_in_environment(pi):
    pi.env["KAGI_API_KEY"] = KEY


@given("Kagi is always allowed")
@when(parsers.re(r"the timeout becomes (?P<seconds>\d+) seconds"))
def always_allowed(pi, seconds=20):
    pi.settings({"kagi": {"apiKey": KEY, "enabled": True, "timeoutSeconds": int(seconds)}})


@when("Kagi becomes always allowed")
def becomes_allowed(pi):
    pi.settings({"kagi": {"enabled": True}})


@given(parsers.parse("the project's kagi settings are {text}"))
def project_settings(pi, text):
    pi.settings({"kagi": section(text)}, project=True)


@given("every layer holds a key and permission")
def every_layer(pi):
    values = {"apiKey": KEY, "enabled": True}
    (pi.agent_dir / "kagi.json").write_text(json.dumps(values))
    for project in (False, True):
        pi.settings({"kagi": values}, project=project)


@given("the global settings, not the variable, name the simulator")
def base_in_settings(pi):
    pi.settings({"kagi": saved(pi.agent_dir / "settings.json") | {"baseUrl": pi.env.pop("KAGI_BASE_URL")}})


@given("the project's settings name another server", target_fixture="other")
def other_server(pi):
    with Simulator() as other:
        pi.settings({"kagi": {"baseUrl": other.url}}, project=True)
        yield other


@given(parsers.parse('an extension that redacts "{word}" and blocks searches for "{query}"'))
def redactor(pi, word, query):
    source = """export default function (pi) {
      pi.on("tool_call", (it) => it.input.query === "QUERY" && { block: true, reason: "Not that" });
      pi.on("tool_result", (it) => ({
        content: it.content.map((part) => ({ ...part, text: part.text.replaceAll("WORD", "REDACTED") })),
      }));
    }"""
    pi.extension("redact.ts", source.replace("QUERY", query).replace("WORD", word))


@given("Pi is open in a terminal, trusting the project", target_fixture="terminal")
def trusting(pi):
    return pi.terminal("--approve", rows=40)


@given("Pi is open in a terminal, with codemode", target_fixture="terminal")
def with_codemode(pi):
    return pi.terminal("--tools", "+codemode", rows=60)


# Kagi's side


@given("Kagi will refuse the key, quoting it")
def refuse_key(kagi):
    kagi.replies.append(failure(401, "general.unauthorized", f"No API access for {KEY}"))


@given("Kagi will fail three times with 500")
def fail_thrice(kagi):
    kagi.replies.extend([failure(500, "general.internal", retry_after="0")] * 3)


@when("Kagi stalls")
def stall(kagi):
    kagi.answering.clear()


@when("Kagi answers")
def answer(kagi):
    kagi.answering.set()


@then(parsers.re(r"Kagi got (?P<count>\d+) requests?$"))
def kagi_got(kagi, count):
    assert len(kagi.requests) == int(count)
    assert {request.authorization for request in kagi.requests} <= {f"Bearer {KEY}"}


@then("the other server got nothing")
def other_got_nothing(other):
    assert other.requests == []


# The tools


@then(parsers.parse("the plugin adds at most {limit:d} characters to a request"))
def schema_size(pi, limit):
    pi.model.default = "Hello."
    pi.run("-p", "hi")
    pi.only()
    pi.run("-p", "hi")
    ours, plain = pi.model.requests
    assert ours.tools.keys() - plain.tools.keys() == {"kagi_search", "kagi_extract"}
    assert len(ours.raw) - len(plain.raw) <= limit


@when("the model searches with every option")
def every_option(pi, rpc):
    options = {
        "workflow": "search",
        "limit": 3,
        "page": 2,
        "region": "DE",
        "safe_search": "off",
        "timeout": 9,
        "after": "2020-01-01",
        "before": "2999-01-01",
        "within": "month",
        "file_type": "html",
        "sites": ["example.org", "example.net"],
        "exclude_sites": ["forum.example.com"],
        "keywords": ["barn"],
        "exclude_keywords": ["toy"],
        "rank": {"example.net": "raise"},
        "lens": "programming",
        "extract_count": 1,
        "extract_timeout": 2,
    }
    call(pi, rpc, Call("kagi_search", query="owls", **options))
    assert {"query", *options} == set(pi.model.requests[0].tools["kagi_search"].parameters["properties"])


@then("the result is clean text")
def clean_text(rpc):
    text = rpc.tool_results[-1].text
    assert "1. Q&A 3: owls" in text
    assert "It's a made-up result on owls" in text
    assert not re.search(r"<strong|<span|&amp;|&#39;|forum\.example\.com/", text)


@when(parsers.re('the model searches for "(?P<query>[^"]*)"$'))
def searches(pi, rpc, query):
    call(pi, rpc, search(query))


@when(parsers.parse('the model searches for "{one}" and "{other}" at once'))
def searches_twice(pi, rpc, one, other):
    call(pi, rpc, search(one), search(other))


@when(parsers.parse('the model extracts "{urls}"'))
def extracts(pi, rpc, urls):
    call(pi, rpc, Call("kagi_extract", urls=urls.split()))


@then(parsers.parse('the tool returns "{text}" on two lines'))
def returns_lines(rpc, text):
    assert text.replace("⏎", "\n") in rpc.tool_results[-1].text


@when(parsers.parse('the model starts a search for "{query}"'))
def starts_search(pi, rpc, kagi, query):
    pi.model.script(search(query))
    rpc.prompt("go", wait=False)
    rpc.wait_until(lambda: kagi.requests[-1].body["query"] == query)


@when(parsers.parse("the model starts {count:d} searches, of which {sent:d} arrive"))
def starts_many(pi, rpc, kagi, count, sent):
    pi.model.script([search(f"owl {number}") for number in range(count)])
    rpc.prompt("go", wait=False)
    rpc.wait_until(lambda: len(kagi.requests) >= sent and f"and {count - 4} more" in str(rpc.widgets))


@then(parsers.parse('the widget shows "{text}"'))
def widget_shows(rpc, text):
    rpc.wait_until(lambda: text in str(rpc.widgets))


@when("I abort the run")
def abort(rpc):
    rpc.abort()
    rpc.wait_settled()


@then("the widget is gone")
def widget_gone(rpc):
    rpc.wait_until(lambda: not any(rpc.widgets.values()))


@when("the model extracts a page of 1 MB on one line, a short page and a missing page")
def extracts_long(pi, rpc, kagi):
    kagi.pages["https://a.example/long"] = "wörd " * 200_000 + "THE-END"
    extracts(pi, rpc, "https://a.example/long https://a.example/short https://a.example/missing")


@then("the result is under 50 KB and covers all three")
def under_limit(rpc):
    text = rpc.tool_results[-1].text
    assert 40_000 < len(text.encode()) < 50_000
    for part in ("[Cut:", "text of https://a.example/short", "The site answered 404."):
        assert part in text


@then("the model can read the end of the page from the file")
def reads_on(pi, rpc):
    path, offset = re.search(r"Read on in (\S+) from offset=(\d+)", rpc.tool_results[-1].text).groups()
    last = Path(path).read_bytes().count(b"\n") + 1
    call(pi, rpc, Call("read", path=path, offset=int(offset)), Call("read", path=path, offset=last))
    read = [message.text for message in pi.model.requests[-1].messages[-2:]]
    assert read[0].count("wörd") > 1_000
    assert read[1].endswith("THE-END")


@when(parsers.parse("the model extracts 50 pages of 1 MB {how}"))
def fifty_pages(pi, kagi, how):
    pi.add_model("text", contextWindow=10_000_000)
    page = 'A line of prose that "quotes" something, as pages do, and then goes on a while.\n' * 12_500
    kagi.pages = {f"https://a.example/{number}": page for number in range(50)}
    if how == "directly":
        pi.model.script([Call("kagi_extract", urls=[url]) for url in kagi.pages], "All read.")
        assert pi.run("-p", "go").stdout.strip() == "All read."
    else:
        code = 'return await tools.kagi_extract({urls: ["URL"]})'
        pi.model.script([Call("codemode", code=code.replace("URL", url)) for url in kagi.pages], "All read.")
        terminal = pi.terminal("--tools", "+codemode")
        terminal.submit("go")
        terminal.wait_for(lambda: len(pi.model.requests) == 2, timeout=90)
        terminal.wait_for(lambda: len(cards(pi)) == 50)
    assert len(kagi.requests) == 50


@then(parsers.parse("the session file is under 5 MB, with {count:d} cards"))
def session_size(pi, count):
    (session,) = sessions(pi)
    assert 2_000_000 < session.stat().st_size < 5_000_000
    assert len(cards(pi)) == count


@then("the key is nowhere")
def key_nowhere(pi):
    """The report has Pi's screen, notices and standard error, and the host's log."""
    settings = ("settings.json", "kagi.json")
    files = [path for path in pi.home.rglob("*") if path.is_file() and path.name not in settings]
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
    assert KEY not in str([pi.report(), [request.body for request in pi.model.requests]])


@then(parsers.parse('the model gets a mask when it reads "{name}"'))
def reads_mask(pi, rpc, name):
    call(pi, rpc, Call("read", path=str(pi.agent_dir / name)))
    assert f'"apiKey": "{MASK}"' in pi.model.requests[-1].messages[-1].text


@when(parsers.parse('a scout runs "{command}"'))
def scout_runs(pi, command):
    def answer(request):
        if len(request.messages) > 1:
            return "Done."
        delegate = Call("agent", action="delegate", name="s", role="scout", prompt="Look.")
        return delegate if request.messages[0].text == "go" else Call("bash", command=command)

    pi.only("kagi", "agent-teams")
    pi.model.default = answer
    assert pi.run("-p", "go").returncode == 0


@then("its transcript has a mask for KAGI_API_KEY")
def transcript_masked(pi):
    (transcript,) = pi.agent_dir.glob("sessions/*/*/**/*.jsonl")
    assert f"KAGI_API_KEY={MASK}" in transcript.read_text(encoding="utf-8")


# Permission in the terminal


def submit(pi, terminal, scene, *batches):
    scene.requests = len(pi.model.requests)
    scene.results = len(results(pi))
    scene.ending = pi.model.default = f"Finished run {scene.requests}."
    pi.model.script(*batches)
    terminal.submit("go")


def results(pi):
    return [it["message"] for it in entries(pi) if it.get("message", {}).get("role") == "toolResult"]


@when(parsers.parse('the model asks for "{one}" and "{other}"'))
def asks(pi, terminal, scene, one, other):
    submit(pi, terminal, scene, [search(one), search(other)])


@when(parsers.parse('the model asks for "{one}" and then for "{other}"'))
def asks_in_turn(pi, terminal, scene, one, other):
    submit(pi, terminal, scene, search(one), search(other))


def dialog(terminal):
    return terminal.screen.partition(QUESTION)[2]


def choices(terminal):
    return re.findall(r"^\W*((?:Allow|Deny|Abort).*?)\s*$", dialog(terminal), re.MULTILINE)


@then(parsers.parse('the dialog lists "{one}" and "{other}" and offers "{always}"'))
def dialog_lists(terminal, one, other, always):
    terminal.wait_for(QUESTION)
    assert one in dialog(terminal)
    assert other in dialog(terminal)
    assert choices(terminal) == [
        *("Allow once", "Allow for 30 minutes in session", "Allow for session"),
        *(always, "Deny once", "Abort"),
    ]


@then(parsers.parse('the dialog returns for "{query}"'))
def dialog_returns(terminal, query):
    terminal.wait_for(lambda: query in dialog(terminal))


@when(parsers.parse('I choose "{label}"'))
def choose(terminal, label):
    terminal.wait_for(lambda: label in choices(terminal))
    terminal.press(*["down"] * choices(terminal).index(label), "enter")


@when("I dismiss the dialog")
def dismiss(terminal):
    terminal.wait_for(QUESTION)
    terminal.press("escape")


@when(parsers.re('I type the key(?: "(?P<key>.*)")?$'))
def type_key(terminal, key):
    terminal.wait_for("kagi.com/api/keys")
    terminal.paste(key or KEY)
    terminal.wait_for("•" * 9)
    assert (key or KEY) not in terminal.screen
    terminal.press("enter")


@then(parsers.parse("the run ends with {good:d} results and {bad:d} errors"))
def run_ends(pi, terminal, scene, good, bad):
    terminal.wait_for(scene.ending)
    wait_run_ended(terminal)
    assert sorted(it["isError"] for it in results(pi)[scene.results :]) == [False] * good + [True] * bad


@then("the run is aborted")
def run_aborted(pi, terminal, scene):
    terminal.wait_for(lambda: len(results(pi)) == scene.results + 2)
    terminal.wait_gone(QUESTION)
    wait_run_ended(terminal)
    assert len(pi.model.requests) == scene.requests + 1


@when("I reload in the terminal")
def reload_terminal(terminal):
    terminal.submit("/reload")
    terminal.wait_for("Reloaded")


@then(parsers.parse("the global kagi settings are {text}"))
def global_settings_are(pi, text):
    assert saved(pi.agent_dir / "settings.json") == section(text)


@then(parsers.parse("the project's kagi settings are now {text}"))
def project_settings_are(pi, text):
    assert saved(pi.project / ".pi/settings.json") == section(text)


@then(parsers.parse("every layer holds {text}"))
def layers_hold(pi, text):
    global_settings_are(pi, text)
    project_settings_are(pi, text)
    assert json.loads((pi.agent_dir / "kagi.json").read_bytes()) == section(text)


@then("the key is in a file that only I can read")
def private(pi):
    path = pi.agent_dir / "kagi.json"
    assert json.loads(path.read_bytes()) == {"apiKey": KEY}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


# Permission elsewhere


@then("a search in print mode and in JSON mode is aborted with a reason")
def headless_refusal(pi):
    for runs, mode in enumerate([["-p"], ["--mode", "json"]], 1):
        pi.model.script([search("owls"), search("bats")])
        assert pi.run(*mode, "go").stderr.count("Kagi is not allowed, so nothing was sent") == 1
        assert len(pi.model.requests) == runs


@then("a search in print mode prints the model's answer")
def headless_search(pi):
    pi.model.script(search("owls"), lambda request: request.messages[-1].text)
    assert "Q&A 1: owls" in pi.run("-p", "go").stdout


@then(parsers.re("a search (?P<outcome>works|is refused)"))
def search_outcome(pi, rpc, kagi, outcome):
    sent, asked, works = len(kagi.requests), len(pi.model.requests), outcome == "works"
    call(pi, rpc, search(f"owls {asked}"))
    assert rpc.tool_results[-1].is_error != works
    assert (len(kagi.requests), len(pi.model.requests)) == (sent + works, asked + 1 + works)


@when("I fork the session")
def fork(rpc):
    rpc.send("fork", entryId=rpc.send("get_fork_messages")["messages"][-1]["entryId"])


@when("I resume the session")
def resume(rpc):
    rpc.send("switch_session", sessionPath=str(rpc.session_file))


@when(parsers.parse('I send the key after "{command}"'))
def send_key(rpc, command):
    rpc.prompt(f"{command} {KEY}")


# Cards


@when('a script searches for "owls" and "forbidden", extracts a missing page, and drops the results')
def script(pi, terminal, scene):
    code = """await tools.kagi_search({query: "owls", limit: 2}).catch(() => {});
    await tools.kagi_search({query: "forbidden"}).catch(() => {});
    await tools.kagi_extract({urls: ["https://a.example/missing"]}).catch(() => {});"""
    submit(pi, terminal, scene, Call("codemode", code=code))


@given("a tool that runs alone")
def sequential_tool(pi):
    head = 'from piplug import Plugin\nplugin = Plugin("alone")\n'
    pi.extension("alone.py", f'{head}@plugin.tool(sequential=True)\ndef alone(pi):\n    "Do nothing."\n')


@when('the model asks for "owls" and "bats" around that tool')
def around_sequential(pi, terminal, scene):
    submit(pi, terminal, scene, [search("owls"), Call("alone"), search("bats")])


@when('the model asks for "owls" and "bats" in turn, in a script')
def in_turn(pi, terminal, scene):
    code = 'for (const query of ["owls", "bats"]) await tools.kagi_search({query});'
    submit(pi, terminal, scene, Call("codemode", code=code))


@when(parsers.parse('a script waits for a search for "{query}"'))
def waiting_script(pi, terminal, scene, kagi, query):
    submit(pi, terminal, scene, Call("codemode", code=f'await tools.kagi_search({{query: "{query}"}})'))
    terminal.wait_for(lambda: kagi.requests)


@then("the cards are")
def cards_are(pi, terminal, datatable):
    for _, _, summary in datatable[1:]:
        terminal.wait_for(summary)
    terminal.wait_for(lambda: len(cards(pi)) == len(datatable[1:]))
    wait_run_ended(terminal)
    assert [[card["tool"], card["status"]] for card in cards(pi)] == [row[:2] for row in datatable[1:]]


@then(parsers.parse("there are {count:d} cards"))
def card_count(pi, count):
    assert len(cards(pi)) == count


@then(parsers.parse('the model never saw "{text}"'))
def model_never_saw(pi, text):
    assert len(pi.model.requests) == 2
    assert text not in str([request.body for request in pi.model.requests])


@then(parsers.parse('the session does not hold "{text}"'))
def session_lacks(pi, text):
    assert text not in str(entries(pi))


@when("I resume in a new terminal", target_fixture="terminal")
def resume_terminal(pi, terminal):
    terminal.close()
    return pi.terminal("--continue", rows=200)


@when("I open the first release's session in a terminal", target_fixture="terminal")
def old_session(pi):
    text = (FIXTURES / "session-0.1.jsonl").read_text(encoding="utf-8")
    path = pi.home / "old.jsonl"
    path.write_text(text.replace('"PROJECT"', json.dumps(str(pi.project))), encoding="utf-8")
    return pi.terminal("--session", path, rows=60)
