import pytest

GREETER = '''
    @plugin.command
    async def team(pi):
        """Manage the team."""
        await pi.ui.notify("menu")

    @team.subcommand
    async def add(pi, args):
        """Add someone."""
        await pi.ui.notify(f"added {args}")

    @add.completer
    def names(pi, typed):
        return ["Ada", "Alan", Completion("Grace", "the admiral")]

    @team.subcommand
    async def list_(pi):
        await pi.ui.notify("nobody")

    @plugin.command("ask")
    async def question(pi, args):
        await pi.ui.notify(f"asked {args}")

    @question.subcommand
    async def status(pi):
        await pi.ui.notify("fine")
'''


def test_subcommands(pi, plugin):
    plugin(GREETER)
    rpc = pi.rpc()
    for typed in "/team", "/team add  Ada L", "/team LIST", "/team nope", "/ask status", "/ask status of x":
        rpc.prompt(typed)
    assert rpc.notices == [
        "menu",
        "added Ada L",
        "nobody",
        "team does not take that. Use one of: add, list.",
        "fine",
        "asked status of x",
    ]
    assert rpc.commands()["team"] == "Manage the team."


def test_completion_in_the_terminal(pi, plugin):
    plugin(GREETER)
    terminal = pi.terminal()
    terminal.type("/team a")
    terminal.wait_for("Add someone.")
    terminal.type("dd al")
    terminal.wait_for("Alan")
    terminal.wait_gone("Ada")
    terminal.press("tab")
    terminal.wait_for(lambda: terminal.editor == "/team add Alan")
    terminal.press("enter")
    terminal.wait_for("added Alan")


def test_shortcut_editor_and_escape(pi, plugin):
    plugin("""
        @plugin.shortcut("ctrl+y")
        async def shout(pi):
            await pi.ui.set_editor_text((await pi.ui.editor_text()).upper())

        @plugin.command
        async def slow(pi):
            await pi.ui.status("waiting")
            try:
                await asyncio.sleep(60)
            finally:
                await pi.ui.status("cleaned up")
    """)
    terminal = pi.terminal()
    terminal.submit("/slow")
    terminal.wait_for("waiting")
    terminal.press("escape")
    terminal.wait_for("/slow was cancelled.")
    terminal.wait_for("cleaned up")
    terminal.type("quiet")
    terminal.press("ctrl+y")
    terminal.wait_for(lambda: terminal.editor == "QUIET")


def test_a_failure_is_one_line_with_its_place(pi, plugin):
    path = plugin("""
        @plugin.command
        async def expected(pi):
            raise PluginError("No key. Set one.")

        @plugin.command
        async def bug(pi):
            json.loads("{")

        @plugin.command
        async def leave(pi):
            sys.exit(3)
    """)
    rpc = pi.rpc()
    for command in "/expected", "/bug", "/leave", "/expected":
        rpc.prompt(command)
    line = path.read_text().split("\n").index('    json.loads("{")') + 1
    assert rpc.notices[0] == rpc.notices[3] == "/expected: No key. Set one."
    assert rpc.notices[1].startswith("/bug: JSONDecodeError: ")
    log = pi.agent_dir / "piplug" / "host.log"
    assert rpc.notices[1].endswith(f"(probe.py, line {line}). The traceback is in {log} (`piplug logs`).")
    assert rpc.notices[2].startswith("/leave: SystemExit: 3")
    finished = pi.run("-p", "/expected")
    assert (finished.returncode, finished.stderr.strip()) == (1, "/expected: No key. Set one.")


FLAGS = """
    loud = plugin.flag("loud", "Shout.")
    voice = plugin.flag("voice", "Whose voice.", default="own")

    @plugin.command
    async def flags(pi):
        await pi.ui.notify(f"{loud.get(pi)} {voice.get(pi)}")
"""


def test_flags(pi, plugin):
    plugin(FLAGS)
    assert pi.run("-p", "/flags").stderr.strip() == "False own"
    assert "Whose voice." in pi.run("--help").stdout
    rpc = pi.rpc("--voice", "Ada", "--loud")
    rpc.reload()
    rpc.send("new_session")
    rpc.prompt("/flags")
    assert rpc.notices == ["True Ada"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "prompts"),
    [
        (["-p", "--loud", "first"], None, ["first"]),
        (["-p", "--loud", "first", "second"], None, ["first", "second"]),
        (["-p", "--loud", "explain"], "piped", ["explain\n\npiped"]),
        (["--loud=true", "-p", "only"], None, ["only"]),
    ],
)
def test_the_word_after_a_switch_is_still_the_prompt(pi, plugin, arguments, stdin, prompts):
    plugin(FLAGS)
    pi.model.default = "Reply."
    assert pi.run(*arguments, stdin=stdin).stdout == "Reply.\n"
    assert [it.text for it in pi.model.requests[-1].messages if it.role == "user"] == prompts


def test_the_word_after_a_switch_in_the_terminal(pi, plugin):
    plugin(FLAGS)
    pi.model.script("Heard you.")
    terminal = pi.terminal("--loud", "first words")
    terminal.wait_for("Heard you.")
    assert terminal.screen.count("first words") == 1


def test_a_flag_that_another_extension_has(pi, plugin):
    plugin(FLAGS)
    pi.extension("rival.js", 'export default (pi) => pi.registerFlag("loud", { type: "boolean" });')
    assert pi.run("-p", "/flags").stderr.strip() == "False own"
    finished = pi.run("--loud", "-p", "/flags")
    assert finished.returncode == 0
    assert "--loud went to" in finished.stderr
    assert "False own" in finished.stderr


def test_a_partial_is_an_action_with_the_description_of_its_function(pi, plugin):
    plugin('''
        from functools import partial

        async def say(pi, word):
            """Say a word."""
            await pi.ui.notify(word)

        @plugin.commands
        def words(setup):
            yield Command("yes", partial(say, word="YES"))
    ''')
    rpc = pi.rpc()
    rpc.prompt("/yes")
    assert (rpc.notices, rpc.commands()["yes"]) == (["YES"], "Say a word.")
