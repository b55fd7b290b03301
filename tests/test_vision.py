import base64
import itertools
import json
import random
import re
import struct
import threading
import zlib
from pathlib import Path

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Fail, Reply

scenarios("vision.feature")

FIXTURES = Path(__file__).parents[1] / "packages/vision/tests"
PROVIDER_LIMIT = 5_000_000


def png(seed, side=8):
    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows, 0),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(it) - 4) + it + struct.pack(">I", zlib.crc32(it)) for it in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def attach(rpc, prompt, *images):
    parts = [
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(it).decode()} for it in images
    ]
    rpc.prompt(prompt, images=parts)


def looks(pi):
    return [request for request in pi.model.requests if request.model != "text"]


def mains(pi):
    return [request for request in pi.model.requests if request.model == "text"]


@given("a vision model that numbers its answers")
def numbering(pi):
    def answer(request):
        if len(request.raw) > PROVIDER_LIMIT:
            return Fail(413, "too large")
        return "OK." if request.model == "text" else f"SEEN {len(looks(pi))}"

    pi.model.default = answer


@given(parsers.parse("a vision model that answers only once it has {count:d} requests"))
def together(pi, count):
    barrier = threading.Barrier(count, timeout=20)
    pi.model.script(*[lambda _: f"TOGETHER {barrier.wait()}"] * count, model="vision")


@given("a command that moves in the tree")
def mover(pi):
    source = 'export default (pi) => pi.registerCommand("move", { handler: (id, c) => c.navigateTree(id) });'
    pi.extension("move.ts", source)


@given("the vision model will stall once")
def stall(pi):
    pi.model.script(Reply("half", hang=True), model="vision")


@given(parsers.parse('the vision model will fail once with "{reason}"'))
def fail(pi, reason):
    pi.model.script(Fail(400, reason), model="vision")


@given(parsers.parse('a dearer vision model of the same provider, and a free one of "{provider}"'))
def more_models(pi, provider):
    for name, owner, price in ("dear", "scripted", 9), ("free", provider, 0):
        cost = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], price)
        pi.add_model(name, provider=owner, input=["text", "image"], cost=cost)


@given(parsers.parse('a text-only model "{provider}/{name}"'))
def text_only(pi, provider, name):
    pi.add_model(name, provider=provider)


@given(parsers.parse('the image file "{name}"'))
def image_file(pi, name):
    (pi.project / name).write_bytes(png(name))


@given(parsers.parse('the model will read "{name}"'))
def will_read(pi, name):
    pi.model.script(Call("read", path=name), model="text")


@given(parsers.parse('the session "{name}"'))
def fixture_session(pi, name):
    text = (FIXTURES / name).read_text(encoding="utf-8").replace('"/project"', json.dumps(str(pi.project)))
    (pi.project / name).write_text(text, encoding="utf-8")


@given("what crosses to Python is recorded")
def record_wire(pi):
    pi.extension(
        "wire.py",
        f"""
        from piplug import Plugin
        from piplug._wire.channel import Channel

        plugin = Plugin("wire")
        receive = Channel._receive

        def record(self, line, serve):
            with open({str(pi.home / "wire")!r}, "ab") as log:
                log.write(line)
            receive(self, line, serve)

        Channel._receive = record
        """,
    )


@when(parsers.re(r'I attach (?P<count>\d+) images? to "(?P<prompt>.*)"'))
def attach_images(rpc, count, prompt):
    attach(rpc, prompt, *map(png, range(int(count))))


@when("I attach an image of 6 MB, which the provider would refuse")
def attach_large(rpc):
    image = png(0, 1420)
    assert len(image) > 6_000_000
    attach(rpc, "look", image)


@when(parsers.parse("I send {count:d} more prompts"))
def more_prompts(rpc, count):
    for _ in range(count):
        rpc.prompt("go on")


@when(parsers.parse('"{old}" is replaced and "{new}" appears'))
def files_change(pi, old, new):
    (pi.project / old).write_bytes(png("replaced"))
    image_file(pi, new)


@when(parsers.parse('I switch to the model "{name}"'))
def switch(rpc, name):
    rpc.send("set_model", provider="scripted", modelId=name)


@when(parsers.parse('I move the tree to before "{prompt}"'))
def move(rpc, prompt):
    entry = next(it for it in rpc.send("get_fork_messages")["messages"] if it["text"] == prompt)
    rpc.prompt(f"/move {entry['entryId']}")


@when(parsers.parse('I choose "{option}" from "{command}"'))
def choose(rpc, option, command):
    rpc.prompt(command, wait=False)
    rpc.dialog().answer(option)
    rpc.wait_settled()


@when("the vision request has arrived")
def requested(pi):
    pi.model.wait_for_requests(1)


@when("I compact")
def compact(rpc):
    rpc.send("compact")


@when(parsers.parse('the model asks "{question}" of each image'))
def follow_up(pi, rpc, question):
    ids = re.findall(r'id="(\w+)"', mains(pi)[-1].messages[0].text)
    pi.model.script([Call("vision_ask", image=id, question=question) for id in ids], model="text")
    rpc.prompt("ask")
    first, again = ({it.messages[0].images[0] for it in pair} for pair in (looks(pi)[:2], looks(pi)[2:]))
    assert first == again == {png(0), png("shot.png")}


@when(parsers.parse('the model asks about the image "{name}"'))
def wrong_follow_up(pi, rpc, name):
    pi.model.script(Call("vision_ask", image=name, question="what?"), model="text")
    rpc.prompt("ask")


@then(parsers.re(r"the vision model was asked (?P<count>\d+) times?"))
def look_count(pi, count):
    assert len(looks(pi)) == int(count)
    assert pi.model.refusals == []


@then(parsers.parse('the vision model was told "{text}"'))
def told(pi, text):
    [message] = looks(pi)[-1].messages
    assert text in message.text
    assert len(message.images) == 1


@then(parsers.parse('the images went to "{model}"'))
def went_to(pi, model):
    assert [request.model for request in looks(pi)] == [model]


@then(parsers.parse('the last main request has "{text}" in a {role} message'))
def main_has(pi, text, role):
    messages = mains(pi)[-1].messages
    assert any(text in message.text for message in messages if message.role == role)
    assert not any(message.images for message in messages)


@then(parsers.parse('the summary was written from "{text}"'))
def summary_has(pi, text):
    assert any(text in it.messages[0].text for it in mains(pi) if not it.tools)


@then("every main request extends the one before it")
def extends(pi):
    bodies = [request.body for request in mains(pi)]
    assert len(bodies) > 1
    for earlier, later in itertools.pairwise(bodies):
        assert {**later, "messages": later["messages"][: len(earlier["messages"])]} == earlier


@then("no request has a description")
def untouched(pi):
    assert [(len(it.messages[0].images), it.messages[0].text) for it in pi.model.requests] == [
        (1, "first")
    ] * 2


@then("the transcript has the image and no description")
def transcript(rpc):
    entries = map(json.loads, rpc.session_file.read_text(encoding="utf-8").splitlines())
    first = next(it["message"] for it in entries if it.get("message", {}).get("role") == "user")
    assert [part["type"] for part in first["content"]] == ["text", "image"]
    assert base64.b64decode(first["content"][1]["data"]) in (png(0), png(0, 1420))
    assert "SEEN" not in json.dumps(rpc.messages())


@then(parsers.parse('the status went from "{first}" to "{last}" and away'))
def progress(rpc, first, last):
    shown = [event.get("statusText") for event in rpc.events if event.get("method") == "setStatus"]
    assert (shown[0], shown[-2], shown[-1]) == (f"{first} · vision", f"{last} · vision", None)


@then(parsers.parse('"{text}" never crossed to Python'))
def never_crossed(pi, text):
    crossed(pi, text, 0)


@then(parsers.parse('"{text}" crossed to Python in {count:d} message'))
def crossed(pi, text, count):
    assert sum(text in line for line in (pi.home / "wire").read_text().splitlines()) == count


@then(parsers.parse("vision adds at most {limit:d} characters to a request"))
def overhead(pi, limit):
    pi.only()
    pi.rpc().prompt("MARK one")
    assert 0 < len(pi.model.requests[0].raw) - len(pi.model.requests[-1].raw) <= limit
