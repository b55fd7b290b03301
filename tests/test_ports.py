"""Python ports of those of Pi's examples that no plugin in examples/ stands for. See docs/pi-examples.md."""

from pathlib import Path

import pytest

from piplug.testing import Call

pytestmark = pytest.mark.posix
PORTS = Path(__file__).parent / "plugins/ports"


def install(pi, *names):
    pi.only()
    for name in names:
        pi.extension(f"{name}.py", PORTS / f"{name}.py")


@pytest.fixture
def repository(pi):
    repository = pi.lived_in()
    for key, value in [("user.name", "Test"), ("user.email", "test@example.com")]:
        repository.git("config", key, value)
    return repository


def test_auto_commit_on_exit_outlasts_a_slow_commit_hook(pi, repository):
    install(pi, "auto_commit_on_exit")
    repository.write({".git/hooks/pre-commit": "#!/bin/sh\nsleep 3\n"})
    (pi.project / ".git/hooks/pre-commit").chmod(0o755)
    pi.model.script("Tidied up.")
    pi.run("-p", "tidy")
    assert repository.git("log", "-1", "--format=%s").strip() == "[pi] Tidied up."


def test_git_merge_and_resolve(pi, repository):
    install(pi, "git_merge_and_resolve")
    repository.git("stash", "--include-untracked")
    for switch, text in [(["--create", "theirs"], "theirs\n"), (["main"], "ours\n")]:
        repository.git("switch", *switch)
        repository.write({"README.md": text})
        repository.git("commit", "--all", "-m", text)
    repository.git("branch", "--set-upstream-to=theirs")
    pi.model.script("Done.", Call("write", path="README.md", content="both\n"), "Resolved.")
    assert pi.run("-p", "work").stdout.strip() == "Resolved."
    assert "README.md:1:<<<<<<<" in pi.model.requests[1].messages[-1].text


def test_git_checkpoint(pi, repository):
    install(pi, "git_checkpoint")
    before = (pi.project / "src/app.py").read_text()
    pi.model.script(Call("write", path="src/app.py", content="spoilt"), "Done.")
    rpc = pi.rpc()
    rpc.prompt("spoil it")
    (prompt,) = rpc.send("get_fork_messages")["messages"]
    rpc.send("fork", wait=False, entryId=prompt["entryId"])
    rpc.dialog().answer(True)
    rpc.wait_until(lambda: "spoil it" not in str(rpc.messages()))
    assert (pi.project / "src/app.py").read_text() == before


def test_reload_runtime(pi):
    install(pi, "reload_runtime")
    rpc = pi.rpc()
    rpc.prompt("hello")
    install(pi, "overlay_qa_tests")
    pi.model.script(Call("reload_runtime"))
    rpc.prompt("load it")
    rpc.wait_until(lambda: "overlays" in rpc.commands())
    assert rpc.notices + rpc.errors == []


def test_the_ports_that_need_a_terminal(pi):
    install(pi, "interactive_shell", "overlay_qa_tests")
    terminal = pi.terminal()
    terminal.submit("!i echo Code$((1+1))?; read code; exit $code")
    terminal.wait_for("Code2?")
    terminal.type("7\r")
    terminal.wait_for("It ended with 7.")

    terminal.submit("/overlays")
    terminal.wait_for(lambda: "at the side" in terminal.screen and "is in front" in terminal.screen)
    terminal.type("one\r")
    terminal.wait_for("First got one")
    terminal.press("ctrl+n")
    terminal.wait_for("has the keys now")
    terminal.type("two\r")
    terminal.wait_for("Second got two")
    (row,) = [line for line in terminal.lines if "First got one" in line]
    assert (row.index("First got"), row.index("Second got")) == (2, 62)
    terminal.press("ctrl+t")
    terminal.wait_gone("at the side")
    terminal.press("ctrl+t")
    terminal.wait_for("at the side")
    terminal.resize(85, 30)
    terminal.wait_gone("at the side")
    terminal.press("escape")
    terminal.wait_for("Second is closed")
    terminal.press("escape")
    terminal.wait_gone("Second is closed")
    assert "cancelled" not in terminal.screen
