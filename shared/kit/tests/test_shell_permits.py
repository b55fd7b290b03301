"""A plugin that runs a model's command itself. piplug-jobs tests the rest, as its users meet it."""

from piplug.testing import Call

RUNNER = '''
import subprocess
from piplug.agents import permit_shell

@plugin.tool
async def own(pi: Session, command: str) -> str:
    """Run a command."""
    async with permit_shell(pi, command) as permit:
        done = subprocess.run(permit.argv, env=permit.env, cwd=permit.cwd, capture_output=True, text=True)
        return await permit.end(done.stdout, ok=not done.returncode)
'''
GATES = """export default (pi) => {
  pi.on("tool_call", ({ toolName, input }) => {
    if (toolName !== "bash") return;
    if (input.command.includes("forbidden")) return { block: true, reason: "Not that." };
    input.command += " added";
  });
  pi.on("tool_result", ({ toolName, content }) => {
    const text = content[0].text.replace("hunter2", "***");
    if (toolName === "bash") return { content: [{ type: "text", text }] };
  });
  pi.registerCommand("no-bash", { handler: async () => pi.setActiveTools(["own"]) });
}"""


def test_a_permit_is_what_bash_would_run(pi, plugin):
    plugin(RUNNER)
    pi.extension("gates.js", GATES)
    pi.settings({"shellCommandPrefix": "greeting=hello"})
    rpc = pi.rpc()

    def run(command):
        pi.model.script(Call("own", command=command), "Done.")
        rpc.prompt("go")
        return rpc.tool_results[-1].text.strip()

    assert run("echo $greeting $PI_MODEL hunter2") == "hello text *** added"
    assert run("echo forbidden") == "Not that."
    rpc.prompt("/no-bash")
    assert "bash is switched off" in run("echo late")
