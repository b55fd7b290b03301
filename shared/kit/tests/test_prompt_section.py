"""A plugin's section of the system prompt."""

PLUGIN = """
@plugin.hook(if_exists=["notes.txt", "$UNSET_VARIABLE/tmp"])
async def notes(pi: Session, event: PromptSection) -> Section:
    (pi.cwd / "asked").touch()
    return Section((pi.cwd / "notes.txt").read_text())
"""


def test_a_session_keeps_its_section_whatever_changes(pi, plugin):
    plugin(PLUGIN)
    pi.settings({"compaction": {"keepRecentTokens": 1}})
    notes = pi.project / "notes.txt"
    notes.write_text("MARK one\n")
    rpc = pi.rpc()
    rpc.prompt("a")
    first = pi.model.requests[0].system
    assert "<plugin-probe>\nMARK one\n\n</plugin-probe>" in first
    notes.write_text("MARK two")
    rpc.reload()
    rpc.prompt("b")
    assert pi.model.requests[-1].system == first
    rpc.send("compact")
    rpc.close()
    notes.unlink()
    rpc = pi.rpc("--continue")
    rpc.prompt("c")
    assert pi.model.requests[-1].system == first

    (pi.project / "asked").unlink()
    rpc.send("new_session")
    rpc.prompt("d")
    notes.write_text("MARK three")
    rpc.prompt("e")
    assert "MARK" not in str(pi.model.requests[-1].body)
    assert not (pi.project / "asked").exists()
