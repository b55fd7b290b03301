"""The `piplug` command. Each subcommand imports what it needs, so that `run` adds little to Pi's start."""

import argparse
import io
import sys
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.paths import agent_dir


def main() -> int:
    words = sys.argv[1:] or ["--help"]
    # Whatever follows these two is Pi's, --help included.
    for_pi = words[1:] if words[:1] in (["run"], ["demo"]) else []
    options = _parser().parse_args(words[: len(words) - len(for_pi)])
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot spell every path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(options, for_pi)
    except PluginError as error:
        print(f"piplug: {error}", file=sys.stderr)
    except BrokenPipeError:  # as after `| head`
        sys.stdout = io.StringIO()
    except OSError as error:
        print(f"piplug: {error.filename or 'a file'}: {error.strerror}.", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"piplug {version('piplug')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="piplug", description="Python plugins for Pi.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in {
        "link": "make plain `pi` load the plugins of this Python environment",
        "unlink": "undo `link`",
        "run": "start Pi with the plugins, linked or not. `-e FILE.py` adds one, `--watch` reloads on "
        "save, and other arguments go to Pi",
        "list": "show each plugin and what it adds",
        "doctor": "check versions, the link, plugins and settings",
        "demo": "try every installed plugin on a scripted model, with no key",
        "new": "create a plugin project with a passing test",
        "sync": "install the dependencies that plugin files declare in their headers",
        "logs": "follow what plugins print, and their tracebacks",
        "debug": "open pdb on a plugin that has stopped at breakpoint()",
    }.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name == "new":
            command.add_argument("name", metavar="NAME", help="such as `weather`; creates ./piplug-weather")
        if name == "sync":
            command.add_argument(
                "paths", nargs="*", metavar="PATH", help="only these plugins, wherever they are"
            )
        if name == "logs":
            command.add_argument("plugin", nargs="?", metavar="PLUGIN", help="only this plugin's lines")
            command.add_argument(
                "-n", "--lines", type=int, default=50, help="how many old lines to show (50)"
            )
            command.add_argument(
                "-f",
                "--follow",
                action=argparse.BooleanOptionalAction,
                default=sys.stdout.isatty(),
                help="wait for new lines; the default in a terminal",
            )
        if name == "debug":
            command.add_argument("host", nargs="?", help=argparse.SUPPRESS)
        if name in ("list", "doctor", "sync"):
            command.add_argument(
                "--approve",
                action="store_true",
                help="include this project's plugins, as `pi --approve` does",
            )
    return parser


def _dispatch(options: argparse.Namespace, for_pi: list[str]) -> int:
    match options.command:
        case "run":
            from piplug._cli.run import run

            return run(for_pi)
        case "demo":
            from piplug._cli.demo.command import demo

            return demo(for_pi)
        case "link" | "unlink":
            from piplug._cli.linking import link, unlink

            print((link if options.command == "link" else unlink)(agent_dir()))
        case "new":
            from piplug._cli.new import new

            print(new(options.name, Path()))
        case "sync":
            from piplug._cli.sync import sync

            return sync(options.paths, approve=options.approve)
        case "logs":
            from piplug._base.log import log_path
            from piplug._cli.logs import logs

            logs(log_path(agent_dir()), options.plugin, count=options.lines, follow=options.follow)
        case "debug":
            from piplug._cli.debug import debug

            debug(agent_dir(), options.host)
        case "list":
            from piplug._cli.listing import list_plugins

            list_plugins(approve=options.approve)
        case _:
            from piplug._cli.doctor import doctor

            return doctor(approve=options.approve)
    return 0
