SPEAKER = """
class Shipped(BaseModel):
    host: str
    seconds: int

shipped = plugin.topic(Shipped)

@plugin.command
async def ship(pi):
    await shipped.announce(pi, Shipped(host="web", seconds=4))
    await pi.ui.notify("announced")
"""
LISTENER = """
class Other(BaseModel):
    colour: str

class Host(BaseModel):
    host: str

@plugin.listener("speaker.shipped")
async def misfit(pi, record: Other): ...

@plugin.listener("speaker.shipped")
async def hear(pi, record: Host):
    await pi.ui.status(record.host)

@plugin.listener("absent.shipped")
async def never(pi, record: Host):
    await pi.ui.notify("wrong topic")
"""


def test_listeners_run_as_their_own_plugin_and_fail_alone(pi, plugin):
    plugin(SPEAKER, "speaker")
    plugin(LISTENER, "listener")
    rpc = pi.rpc()
    rpc.prompt("/ship")
    assert rpc.notices == ["listener: speaker.shipped cannot be read: colour: Field required.", "announced"]
    assert rpc.statuses == {"listener": "web"}


JAVASCRIPT = """
export default (pi) => {
  let ui;
  pi.on("session_start", (_, ctx) => { ui = ctx.ui; pi.events.emit("js:count", 0); });
  pi.events.on("speaker.shipped", (data) => ui.notify(`js heard ${data.host}`));
  pi.events.on("py:ask", (data) => { data.answer = data.n + 1; });
  pi.registerCommand("count", { handler: async () => {
    for (const n of [1, 2, 3]) pi.events.emit("js:count", n);
    const loop = {};
    loop.self = loop;
    pi.events.emit("js:count", loop);
  } });
}
"""
BOTH_WAYS = """
@plugin.listener("js:count")
async def count(pi, n: int):
    await asyncio.sleep(0.03 / (n + 1))
    await pi.ui.notify(f"count {n}")

@plugin.listener("py:ask")
async def asked(pi, data):
    await pi.ui.notify(f"python heard {data['n']}")

@plugin.listener("speaker.shipped")
async def shipped(pi, data: dict):
    await pi.ui.notify(f"python heard {data['host']}")

@plugin.command
async def ask(pi, args):
    data = await pi.events.emit("py:ask", object() if args else {"n": 1})
    await pi.ui.notify(f"answer {data['answer']}")
"""


def test_the_bus_joins_python_and_javascript(pi, plugin):
    pi.extension("a.js", JAVASCRIPT)
    plugin(SPEAKER, "speaker")
    plugin(BOTH_WAYS)
    rpc = pi.rpc()
    rpc.prompt("/count")
    rpc.wait_until(lambda: "count 3" in rpc.notices)
    assert [it for it in rpc.notices if it.startswith("count")] == [f"count {n}" for n in range(4)]
    assert any("js:count cannot be sent to Python" in it for it in rpc.notices)
    before = len(rpc.notices)
    for command in ("/ship", "/ask", "/ask badly"):
        rpc.prompt(command)
    *heard, refusal = rpc.notices[before:]
    assert heard == ["js heard web", "python heard web", "announced", "python heard 1", "answer 2"]
    assert refusal.startswith("/ask: The data of py:ask cannot be sent as JSON")
