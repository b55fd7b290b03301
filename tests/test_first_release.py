"""`first-release/` is a home that commit 885e594 wrote, with that commit's tutorial plugin.

Pi's own prompts are left out of it.
undo's database and keyboard's state are not text. Their own packages open those of that commit.
"""

from pathlib import Path

from piplug.testing import Call

STORED = Path(__file__).with_name("first-release")


def test_every_plugin_opens_what_the_first_release_stored(pi):
    root = pi.home.parent
    for file in filter(Path.is_file, STORED.rglob("*")):
        (copy := root / file.relative_to(STORED)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(file.read_text("utf-8").replace("ROOT", root.as_posix()), "utf-8")
    rpc = pi.rpc("--session", pi.home / "day.jsonl")

    def said(typed):
        before = len(rpc.notices)
        rpc.prompt(typed)
        return "\n".join(rpc.notices[before:])

    def told(call):
        pi.model.script(call)
        rpc.prompt("go")
        return rpc.tool_results[-1].text

    assert "Wind the clock" in said("/todos")
    said("/btw")
    rpc.wait_until(lambda: "The north one." in f"{rpc.notices} {rpc.widgets}")
    assert "plans/dim-the-lamp.md" in said("/plan status")
    assert "every call" in said("/guard")
    assert "off" in said("/notify status")
    assert "reasoning" in said("/preset deep")
    said("/fix the door")
    assert rpc.editor == "Repair the door"
    said("/guard auto")
    assert told(Call("find_notes", word="OIL")) == '["buy oil"]'
    assert "Paint the door" in told(Call("work", action="list"))
    assert "ada is finished" in told(Call("agent", action="inspect", name="ada"))
    assert "A single red dot." in pi.model.requests[0].messages[0].text
    assert len(pi.model.requests) == 6  # the image was not described again
    said("/agent-teams tell ada and the wicks?")
    request = pi.model.wait_for_requests(7)[6]
    assert [it.text for it in request.messages if it.role == "assistant"] == ["There are four lamps."]
    assert rpc.errors + [it for it in rpc.events if it.get("notifyType") in ("warning", "error")] == []
