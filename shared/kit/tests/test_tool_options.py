CONDITIONAL = '''
remote = plugin.flag("remote", "Work elsewhere", default="")

async def nothing(pi: Session) -> None:
    """Do nothing."""

plugin.tool(name="always")(nothing)
plugin.tool(name="asks", has_ui=True)(nothing)
plugin.tool(name="jobs", needs_builtin=["bash"])(nothing)
plugin.tool(name="there", needs_flag=remote)(nothing)
'''


def offered(pi, *arguments):
    pi.model.default = "Done."
    assert pi.run(*arguments, "-p", "go").returncode == 0
    return pi.model.requests[-1].tools.keys() & {"always", "asks", "jobs", "there"}


def test_a_tool_is_offered_only_where_its_conditions_hold(pi, plugin):
    plugin(CONDITIONAL)
    assert offered(pi) == {"always", "jobs"}
    assert offered(pi, "--exclude-tools", "bash", "--remote", "far") == {"always", "there"}
    plugin('@plugin.tool\nasync def bash(pi: Session) -> None:\n    """Not a shell."""', name="zshell")
    pi.rpc().prompt("go")
    assert pi.model.requests[-1].tools.keys() & {"always", "asks", "jobs", "there"} == {"always", "asks"}
