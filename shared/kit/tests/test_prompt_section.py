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


def test_a_hook_before_a_run_waits_for_its_path_or_its_switch(pi, plugin):
    plugin("""
@plugin.hook(if_exists=["notes.txt"])
async def notes(pi: Session, event: BeforeAgentStart) -> PrepareRun:
    return PrepareRun(system_prompt="MARK")

@plugin.command
async def force(pi: Session) -> None:
    await notes.switch(pi, True)
""")
    rpc, notes = pi.rpc(), pi.project / "notes.txt"
    for prepare in lambda: None, notes.touch, notes.unlink, lambda: rpc.prompt("/force"):
        prepare()
        rpc.prompt("a")
    assert ["MARK" in it.system for it in pi.model.requests] == [False, True, False, True]
