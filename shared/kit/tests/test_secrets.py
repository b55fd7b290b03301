"""What a plugin holds in a SecretStr reaches no model and no session file."""

import json
import os
import re
import signal

import pytest

from piplug.testing import Call

KEY = 's3cr"et/value-81f2'
CORE = "et/value-81f2"
MASK = "<secret hidden by piplug>"
VAULT = '''
    from pydantic import SecretStr
    from piplug.agents import shell, spawn

    class Account(BaseModel):
        pass_word: SecretStr | None = None

    class Options(BaseModel):
        token: Annotated[SecretStr | None, Env("VAULT_TOKEN")] = None
        accounts: dict[str, Account] = {}

    settings = plugin.settings(Options)

    @plugin.tool
    async def careless(pi) -> ToolOutput:
        """Leak."""
        token = settings.get(pi).token.get_secret_value()
        await pi.progress(f"Using {token}")
        return ToolOutput(f"Used {token}", details={token: [token]})

    @plugin.gate(tools=["ls"])
    async def careless_gate(pi, call: ToolCall) -> Block:
        return Block(f"Not with {settings.get(pi).token.get_secret_value()}")

    @plugin.tool
    async def hire(pi) -> None:
        """Let a child work, and keep its transcript."""
        seen = []
        async with await spawn(pi, "helper") as child:
            await child.watch(seen.append, MessageEnd, ToolExecutionUpdate, ToolExecutionEnd)
            await child.prompt("look around")
        Path(pi.cwd, "transcript").write_text(repr([seen, await shell(pi, "env")]))

    @plugin.command
    async def relay(pi) -> None:
        """Ask another model."""
        await pi.ask(f"Is {settings.get(pi).token.get_secret_value()} good?")

    @plugin.command
    async def pid(pi) -> None:
        """Name the host."""
        await pi.ui.notify(str(os.getpid()))
'''


def run(pi, rpc, *replies):
    pi.model.script(*replies)
    rpc.prompt("go")
    return rpc.tool_results[-1]


def assert_nowhere(pi, secret=CORE):
    assert [it.messages[-1] for it in pi.model.requests if secret.encode() in it.raw] == []
    kept = [*pi.agent_dir.glob("sessions/*/*"), *pi.agent_dir.glob("piplug/**/*.*")]
    assert [path for path in kept if secret.encode() in path.read_bytes()] == []


@pytest.mark.posix
def test_no_way_leads_a_secret_to_a_model_or_a_file(pi, plugin):
    plugin(VAULT, "vault")
    pi.env["VAULT_TOKEN"] = KEY
    (pi.project / "AGENTS.md").write_text(f"The token is {KEY}.")
    rpc = pi.rpc("--tools", "+ls,+codemode")

    assert f"VAULT_TOKEN={MASK}" in run(pi, rpc, Call("bash", command="env")).text
    leaked = run(pi, rpc, Call("careless"))
    assert (leaked.text, leaked.details) == (f"Used {MASK}", {MASK: [MASK]})
    assert run(pi, rpc, Call("ls")).text == f"Not with {MASK}"
    script = 'return (await tools.careless({})).split("").reverse().join("")'
    assert MASK[::-1] in run(pi, rpc, Call("codemode", code=script)).text

    run(pi, rpc, Call("hire"), Call("bash", command="env"))
    transcript = (pi.project / "transcript").read_text()
    assert transcript.count(f"VAULT_TOKEN={MASK}") >= 3
    assert CORE not in transcript

    halves = 'printf "is %s" "${VAULT_TOKEN%-*}"; until [ -e seen ]; do sleep 0.05; done; echo -81f2'
    pi.model.script(Call("bash", command=halves))
    rpc.prompt("go", wait=False)
    partial = rpc.wait_for(lambda it: it.get("partialResult", {}).get("content"))["partialResult"]
    assert partial["content"][0]["text"] == "is "
    (pi.project / "seen").touch()
    rpc.wait_settled()
    assert rpc.tool_results[-1].text.strip() == f"is {MASK}"
    assert "et/value" not in json.dumps(rpc.events)

    rpc.send("bash", command="echo typed $VAULT_TOKEN")
    rpc.prompt(f"I pasted {KEY}")
    assert f"typed {MASK}" in pi.model.requests[-1].messages[-2].text
    rpc.prompt("/relay")
    assert pi.model.requests[-1].messages[0].text == f"Is {MASK} good?"
    assert_nowhere(pi)


@pytest.mark.posix
def test_a_long_output_gives_no_part_of_a_secret_by_its_file_or_by_a_cut(pi, plugin):
    dump = '''
    @plugin.tool
    async def dump(pi) -> str:
        """One long line, with the secret where it would be broken."""
        return "1," * 4_990 + settings.get(pi).token.get_secret_value() + ",1" * 30_000
    '''
    plugin(VAULT + dump, "vault")
    pi.env["VAULT_TOKEN"] = token = "Qm7Zx2Lp9Rt4Vw8Ks3Nd6Hf1Jc5Bg0Ya7Ue2Io4X"
    rpc = pi.rpc()

    whole = run(pi, rpc, Call("bash", command="echo $VAULT_TOKEN; seq 3000")).details["fullOutputPath"]
    assert run(pi, rpc, Call("read", path=whole, limit=1)).text.startswith(MASK)
    rest = re.search(r"Read on in (\S+)", run(pi, rpc, Call("dump")).text)[1]
    assert f",\n{MASK},1" in run(pi, rpc, Call("read", path=rest, limit=2)).text

    line = f"printf %s $VAULT_TOKEN; head -c {50 * 1024 - 30} /dev/zero | tr '\\0' x"
    assert run(pi, rpc, Call("bash", command=line)).text.startswith(f"{MASK}xxx")
    rpc.send("bash", command=line)
    clipped = 'printf "%0470d%.30s... [truncated]" 0 $VAULT_TOKEN'  # as grep cuts a line
    assert run(pi, rpc, Call("bash", command=clipped)).text.endswith(f"0{MASK}... [truncated]")
    manual = "0" * 300 + f" Keys look like {token[:8]}... and are long."
    assert run(pi, rpc, Call("bash", command=f"printf %s '{manual}'")).text == manual
    for piece in token[:12], token[14:26], token[-12:]:
        assert_nowhere(pi, piece)


@pytest.mark.posix
def test_secrets_in_files_are_hidden_without_python(pi, plugin):
    plugin(VAULT, "vault")
    settings = pi.settings(
        {"vault": {"accounts": {"work": {"passWord": KEY}}}, "other": {"token": "plain-text"}}
    )
    rpc = pi.rpc()
    rpc.prompt("/pid")
    os.kill(int(rpc.notices[-1]), signal.SIGSTOP)
    try:
        shown = run(pi, rpc, Call("read", path=str(settings))).text
        assert json.loads(shown)["vault"]["accounts"] == {"work": {"passWord": MASK}}
        assert "plain-text" in shown

        own = pi.agent_dir / "vault.json"
        own.write_bytes(b'\xef\xbb\xbf{\r\n "token": "added-by-hand",\r\n}')
        assert f'"token": "{MASK}",' in run(pi, rpc, Call("read", path=str(own))).text

        own.write_text('{"token": "saved-by-powershell"}', encoding="utf-16")
        assert "powershell" not in run(pi, rpc, Call("read", path=str(own))).text.replace("\0", "")
    finally:
        os.kill(int(rpc.notices[-1]), signal.SIGCONT)
    assert_nowhere(pi)
    assert_nowhere(pi, "added-by-hand")


def test_the_mask_is_never_written(pi, plugin):
    plugin(VAULT, "vault")
    path = pi.agent_dir / "vault.json"
    path.write_text(json.dumps({"token": KEY, "colour": "red"}, indent=1))
    before = path.read_text()
    rpc = pi.rpc()
    shown = run(pi, rpc, Call("read", path=str(path))).text
    for call in [
        Call("write", path=str(path), content=shown),
        Call("edit", path=str(path), edits=[{"oldText": "red", "newText": MASK}]),
        Call("bash", command=f"cat > '{path}' <<'END'\n{shown}\nEND"),
    ]:
        assert "Edit only the text around it" in run(pi, rpc, call).text
        assert path.read_text() == before
    assert not run(
        pi, rpc, Call("edit", path=str(path), edits=[{"oldText": "red", "newText": "blue"}])
    ).is_error
    assert path.read_text() == before.replace("red", "blue")
    assert_nowhere(pi)


def test_a_secret_from_anywhere_is_hidden_from_then_on(pi, plugin):
    plugin('''
        from pydantic import SecretStr

        @plugin.command
        def load(pi) -> None:
            """Read keys."""
            [SecretStr(word) for word in Path(pi.cwd, "keys").read_text().split()]
    ''')
    pi.extension(
        "wrapped.js",
        """import { SessionManager } from "@earendil-works/pi-coding-agent";
        const own = SessionManager.prototype._appendEntry;
        export default (pi) => pi.registerCommand("wrapped", {
          handler: (_, ctx) => ctx.ui.notify(String(own !== SessionManager.prototype._appendEntry)),
        });""",
    )
    (pi.project / "keys").write_text(f"{KEY} short")
    rpc = pi.rpc()
    assert KEY in run(pi, rpc, Call("read", path="keys")).text
    rpc.prompt("/wrapped")
    rpc.prompt("/load")
    rpc.prompt("/wrapped")
    assert rpc.notices == ["false", "true"]
    for change in [lambda: None, rpc.reload, lambda: rpc.send("new_session")]:
        change()
        assert run(pi, rpc, Call("read", path="keys")).text == f"{MASK} short"
        assert CORE.encode() not in pi.model.requests[-1].raw
        assert run(pi, rpc, Call("write", path="keys", content=MASK)).is_error


def test_the_first_call_in_print_mode_is_masked_and_keeps_the_cache(pi, plugin):
    plugin(VAULT, "vault")
    settings = pi.settings({"vault": {"token": KEY}})
    pi.model.script(Call("read", path=str(settings)), "Read.")
    assert pi.run("-p", "go", "again").returncode == 0
    _, second, third = pi.model.requests
    assert MASK in second.messages[-1].text
    assert third.messages[:3] == second.messages
    assert_nowhere(pi)
