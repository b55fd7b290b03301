"""The command `piplug-sessions`."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from piplug import PluginError, plain, read_document
from piplug.paths import agent_dir
from piplug.projects import project_root
from piplug.views import as_text
from piplug_sessions import prompts, views
from piplug_sessions.entries import Passage
from piplug_sessions.index import DamagedError
from piplug_sessions.indexing import update
from piplug_sessions.places import Places
from piplug_sessions.reading import matches_in, read_page, split_reference
from piplug_sessions.searching import Found, Search, sessions_named
from piplug_sessions.usage import Spent, days_of, make_report

Output = tuple[str, Any]
"""As text, and for JSON."""


def main() -> int:
    options = _parser().parse_args()
    try:
        places = _places(options.session_dir)
        try:
            text, data = _run(options, places)
        except DamagedError:
            text, data = _run(options, places)
        shown = json.dumps(data, indent=2) if options.json else plain(text)
        print(shown.encode(errors="replace").decode(), flush=True)
    except PluginError as error:
        print(f"piplug-sessions: {plain(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return 0 if data else 1


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--json", action="store_true", help="print JSON")
    shared.add_argument("--session-dir", metavar="FOLDER", help="also read the sessions in this folder")
    parser = argparse.ArgumentParser("piplug-sessions", description="Search and read Pi's sessions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    search = commands.add_parser("search", parents=[shared], help="find sessions, or list the newest")
    search.add_argument("words", nargs="*")
    search.add_argument("--here", action="store_true", help="only those of this folder's project")
    search.add_argument("--limit", type=int, default=20, metavar="N", help="at most this many (20)")
    search.set_defaults(action=_search)
    show = commands.add_parser("show", parents=[shared], help="print a session's conversation")
    show.add_argument("session", help="an id, its start or end, or a file; ID:TURN starts at that turn")
    show.set_defaults(action=_show)
    usage = commands.add_parser("usage", parents=[shared], help="tokens, cost and cache hits")
    usage.add_argument("period", nargs="?", default="", help='a number of days (14), "today" or "all"')
    usage.set_defaults(action=_usage)
    return parser


def _places(given: str | None) -> Places:
    if given and not Path(given).expanduser().is_dir():
        raise PluginError(f"{given} is no folder.")
    file = agent_dir() / "settings.json"
    settings = read_document(file) if file.exists() else {}
    named = [given, os.environ.get("PI_CODING_AGENT_SESSION_DIR"), settings.get("sessionDir")]
    return Places(agent_dir(), tuple(Path(it).expanduser() for it in named if it and isinstance(it, str)))


def _run(options: argparse.Namespace, places: Places) -> Output:
    def progress(percent: int) -> None:
        if sys.stderr.isatty():
            print(f"Indexing, {percent}%", end="\r", file=sys.stderr, flush=True)

    update(places, progress, parallel=True)
    if sys.stderr.isatty():
        print(" " * 16, end="\r", file=sys.stderr, flush=True)
    output: Output = options.action(options, places)
    return output


def _search(options: argparse.Namespace, places: Places) -> Output:
    if not 0 < options.limit <= 100_000:
        raise PluginError("--limit must be from 1 to 100000.")
    words = " ".join(options.words)
    lines, data = [], []
    for found in Search(words, project_root(Path.cwd()) if options.here else None, options.limit).run(places):
        passages = matches_in(found, words, 2, 200) if found.chunk else []
        lines += [
            prompts.heading(found, with_project=True),
            *(prompts.match_line(found, it) for it in passages),
        ]
        data.append(_session(found, passages))
    return "\n".join(lines) or views.nothing(words), data


def _show(options: argparse.Namespace, places: Places) -> Output:
    name, turn = split_reference(options.session)
    if not (named := sessions_named(places, name)):
        raise PluginError(f'There is no session "{name}". `piplug-sessions search` lists them.')
    if len({it.id for it in named}) > 1:
        raise PluginError(prompts.ambiguous(name, named))
    passages = read_page(named[0], turn, None).passages
    lines = [prompts.heading(named[0], with_project=True), *prompts.transcript(passages)]
    return "\n".join(lines), _session(named[0], passages)


def _usage(options: argparse.Namespace, places: Places) -> Output:
    report = make_report(days_of(options.period), places)
    groups = {"by_day": report.by_day, "by_project": report.by_project, "by_model": report.by_model}
    data = {
        "days": report.days,
        "total": _spent(report.total),
        "workers_and_plugins": _spent(report.extra),
        **{name: {key: _spent(it) for key, it in sums.items()} for name, sums in groups.items()},
    }
    return as_text(views.draw_usage(report)), data


def _session(found: Found, passages: list[Passage]) -> dict[str, object]:
    facts = {it: getattr(found, it) for it in ("id", "file", "cwd", "project", "title", "turns", "is_fork")}
    modified = datetime.fromtimestamp(found.modified, UTC).isoformat(timespec="seconds")
    return {**facts, "modified": modified, "passages": [it._asdict() for it in passages]}


def _spent(spent: Spent) -> dict[str, float]:
    return {
        **asdict(spent),
        "cost": round(spent.cost, 6),
        "tokens": spent.tokens,
        "cache_hits": round(spent.cache_hits, 4),
    }
