"""/run hands the terminal to a program, as in `/run git add -p`."""

import shlex

from piplug import Plugin, PluginError, Session

plugin = Plugin("terminal-programs")


@plugin.command
async def run(pi: Session, args: str) -> None:
    """Run a program that needs the terminal."""
    if not args.strip():
        raise PluginError("Name a program, as in /run git add -p.")
    program, *arguments = shlex.split(args)
    code = await pi.ui.run_in_terminal(program, *arguments)
    await pi.ui.notify(f"{program} ended with code {code}.", "warning" if code else "info")
