"""Run a real Pi whose model requests are printed in a shell, and answered from it.

Whoever answers sees only what a model sees, which shows whether a tool can be used from its description.

    relay.py start --lived-in --plugins todo,agent-teams
    relay.py user "Add a --verbose flag"          # prints the request that follows
    relay.py reply --call read '{"path": "src/app.py"}'
    relay.py reply "I added the flag."
    relay.py stop

As the model, use `next`, `show` and `reply`. As the user, use `user`, `press` and `screen`.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WAIT = 30.0


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    root.add_argument("--name", default=os.environ.get("RELAY", "default"), help="which relay, or $RELAY")
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, help: str, *, waits: bool = True) -> argparse.ArgumentParser:
        it = commands.add_parser(name, help=help, description=help)
        if waits:
            it.add_argument("--wait", type=float, default=WAIT, help="the most seconds to wait for a request")
        return it

    start = command("start", "start Pi in the background, in a throwaway home", waits=False)
    start.add_argument("--project", type=Path, help="work in this folder; tools really change it")
    start.add_argument("--lived-in", action="store_true", help="work in a repository with uncommitted work")
    start.add_argument("--plugins", help="only these, as in todo,guard; by default all that are installed")
    start.add_argument("--simulate", default="", help="set up these plugins' demos, as in kagi,keyboard")
    start.add_argument("--settings", type=json.loads, default={}, help="JSON for Pi's settings.json")
    start.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    start.add_argument("--size", default="100x40", metavar="COLUMNSxROWS")
    start.add_argument("pi_args", nargs="*", help="after --, arguments for Pi")

    command("next", "model: wait for requests, and print what is new in them")
    show = command("show", "model: print one request in full", waits=False)
    show.add_argument("request", type=int)
    reply = command("reply", "model: answer a request, then do as `next` does")
    reply.add_argument("text", nargs="?", default="", help="what the model says; - reads standard input")
    reply.add_argument("--to", type=int, metavar="REQUEST", help="needed when several requests are open")
    reply.add_argument(
        "--call",
        nargs=2,
        action="append",
        default=[],
        metavar=("TOOL", "JSON"),
        help="call a tool; repeat it for parallel calls; - for JSON reads standard input",
    )
    reply.add_argument("--fail", type=int, metavar="STATUS", help="answer with this HTTP error")

    user = command("user", "user: type a message, a /command or an answer, and press Enter")
    user.add_argument("text", help="- reads standard input")
    press = command("press", "user: press keys, as in `press down enter` or `press escape`")
    press.add_argument("keys", nargs="+")
    command("screen", "user: print the terminal's screen", waits=False)
    restart = command("restart", "user: end Pi, and start it again on its latest session", waits=False)
    restart.add_argument("--kill", action="store_true", help="end it as a crash does")
    command("stop", "end Pi, and delete the throwaway home", waits=False)
    return root


def address(name: str) -> Path:
    """In a folder that only this user may enter, since whoever answers can run commands."""
    folder = Path(tempfile.gettempdir(), f"piplug-relay-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        sys.exit(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    return folder / f"{name}.sock"


def connect(path: Path) -> socket.socket | None:
    client = socket.socket(socket.AF_UNIX)
    if client.connect_ex(str(path)) == 0:
        return client
    client.close()
    return None


def start(path: Path, order: dict[str, Any]) -> dict[str, Any]:
    if running := connect(path):
        running.close()
        return {"error": "This relay is running already. Stop it, or start another with --name."}
    log = path.with_suffix(".log")
    with log.open("w") as errors:
        server = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("relay_server.py"), path, json.dumps(order)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    assert server.stdout
    greeting = server.stdout.readline()
    return json.loads(greeting) if greeting else {"error": f"Pi did not start.\n{log.read_text()}"}


def send(path: Path, order: dict[str, Any]) -> dict[str, Any]:
    if not (client := connect(path)):
        return {"error": "This relay is not running. Run `start` first."}
    with client, client.makefile("rw", encoding="utf-8") as stream:
        print(json.dumps(order), file=stream, flush=True)
        answer = stream.readline()
    return json.loads(answer) if answer else {"error": f"The relay failed. See {path.with_suffix('.log')}."}


def main() -> None:
    order = vars(parser().parse_args())
    path = address(order.pop("name"))
    if order.get("text") == "-":
        order["text"] = sys.stdin.read().rstrip("\n")
    for call in order.get("call", []):
        call[1] = sys.stdin.read() if call[1] == "-" else call[1]
    if project := order.get("project"):
        if order["lived_in"] or not project.is_dir():
            sys.exit("--project takes a folder that exists, and does not go with --lived-in.")
        order["project"] = str(project.resolve())
    answer = (start if order["command"] == "start" else send)(path, order)
    if "error" in answer:
        sys.exit(answer["error"])
    print(answer["text"].encode(errors="replace").decode())


if __name__ == "__main__":
    main()
