"""Short names for long commands, made as you go: `/alias r /review the staged changes`."""

from piplug import Command, Plugin, PluginError, Session

plugin = Plugin("aliases")


@plugin.command
async def alias(pi: Session, args: str) -> None:
    """Make /NAME run a command, a prompt template or a skill."""
    name, _, line = args.partition(" ")
    target = line.removeprefix("/").partition(" ")[0]
    if target == name or target not in {command.name for command in await pi.commands()}:
        raise PluginError("Type /alias NAME /COMMAND, with another command that exists.")

    async def run(pi: Session, more: str) -> None:
        await pi.run_command(f"{line} {more}")

    await Command(name, run, f"Runs {line}").add(pi)


@alias.subcommand
async def reset(pi: Session) -> None:
    """Forget every alias, by reloading."""
    await pi.reload()


@plugin.command
async def setup(pi: Session) -> None:
    """Show the theme, and the models that you cycle through."""
    models = ", ".join(str(it.model) for it in await pi.scoped_models()) or "every model"
    await pi.ui.notify(f"{await pi.setting('theme') or 'The default theme'}; {models}")
