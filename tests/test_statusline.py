import os
import re
import subprocess

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Reply

scenarios("statusline.feature")


def git(pi, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *args], cwd=pi.project, env=pi.env, check=True, capture_output=True)


@given(parsers.parse('the project is a git repository on the branch "{branch}"'))
def repository(pi, branch):
    (pi.project / "a.txt").write_text("a")
    git(pi, "init", "-b", branch)
    git(pi, "add", "a.txt")
    git(pi, "commit", "-m", "First")


@given(parsers.parse('an extension shows the status "{text}"'))
def foreign_status(pi, text):
    show = "(text, at) => ctx.ui.setStatus(`ci${at}`, ctx.ui.theme.bold(text))"
    handler = f'(_, ctx) => "{text}".split(";").forEach({show})'
    pi.extension("ci.js", f'export default (pi) => pi.on("session_start", {handler});')


@when(parsers.parse("the model answers with {count:d} tokens"))
def answers(pi, terminal, count):
    pi.model.script(Reply("Done.", output_tokens=count, delay=0.01))
    terminal.submit("go")


@when(parsers.parse('the model names the session "{title}"'))
def names(pi, terminal, title):
    pi.model.script(Call("name", title=title.replace("⏎", "\n")), "NAMED")
    terminal.submit("go")
    terminal.wait_for("NAMED")


@when(parsers.parse("the screen is {columns:d} columns wide"))
def resize(terminal, columns):
    terminal.resize(columns, 40)


@when(parsers.parse('I switch to the new branch "{branch}"'))
def switch(pi, branch):
    git(pi, "switch", "-c", branch)


@then(parsers.parse('the footer matches "{pattern}"'))
def footer(terminal, pattern):
    terminal.wait_for(lambda: re.search(f"─\n{pattern}\\Z", terminal.screen))


@then("the session, the branch and the status have different colours")
def colours(terminal):
    row = len(terminal.screen.splitlines()) - 1
    columns = [terminal.lines[row].index(text) for text in ("Tidy", "trunk", "checks")]
    assert len({terminal.cell(row, column).foreground for column in columns} - {"default"}) == 3


@then(parsers.parse('the model was offered no tool called "{name}"'))
def no_tool(pi, name):
    assert name not in pi.model.requests[-1].tools


@then("touching a tracked file across refreshes never locks or rewrites the index")
def index_untouched(pi, terminal):
    def stamps():
        """A lock that came and went would still have changed the folder's time."""
        return [(pi.project / ".git" / name).stat().st_mtime_ns for name in ("", "index")]

    before = stamps()
    for number in range(3):
        os.utime(pi.project / "a.txt", (number, number))
        terminal.submit(f"/name take {number}")
        terminal.submit("go")
        pi.model.wait_for_requests(number + 1)
        footer(terminal, f"take {number} · trunk · .*")
    assert stamps() == before
