"""Naming a job, and finding it by what was typed."""

import itertools
import re
from collections.abc import Sequence

from piplug import PluginError, one_line
from piplug_jobs.supervisor.protocol import Status

_LENGTH = 40
_SETUP = re.compile(r"^\s*(?:(?:cd|export|source)\s[^&;\n]*(?:&&|;|\n)\s*|\w+=\S*\s+|(?:exec|nohup|env)\s+)*")


def shown(job: Status) -> str:
    """The name that the user sees, which says whose it is."""
    return f"{job.spec.owner_name}/{job.spec.name}" if job.spec.owner else job.spec.name


def _key(name: str) -> str:
    return one_line(name).replace(" ", "-")[:_LENGTH]


def choose(wanted: str, command: str, jobs: Sequence[Status]) -> str:
    """`wanted`, or else the command's first words. An ended job gives up a name that is asked for."""
    if name := _key(wanted):
        if any(it.spec.name.lower() == name.lower() and it.has_processes for it in jobs):
            raise PluginError(f"{name} is still running. Stop it first, or choose another name.")
        return name
    first = re.split(r"[;&|<>\n]", _SETUP.sub("", command[:1000]))[0]
    words = [it.rpartition("/")[2] for it in first.split() if re.fullmatch(r"[\w./][\w./:-]*", it)]
    stem = "-".join(filter(None, words[:3]))[: _LENGTH // 2].strip("-.") or "job"
    taken = {it.spec.name for it in jobs}
    return next(it for n in itertools.count(1) if (it := stem if n == 1 else f"{stem}-{n}") not in taken)


def find(name: str, jobs: Sequence[Status], *, as_shown: bool = False) -> Status:
    """With no name, the only job, or the only one that runs."""
    named = {shown(it) if as_shown else it.spec.name: it for it in jobs}
    if not named:
        raise PluginError("There are no jobs.")
    if wanted := (one_line(name) if as_shown else _key(name)).lower():
        found = [it for key, it in named.items() if key.lower() == wanted][-1:]
    else:
        found = [it for it in named.values() if it.is_running] or list(named.values())
    if len(found) == 1:
        return found[0]
    problem = f"There is no job called {one_line(name)[:80]}." if wanted else "Give the job's name."
    raise PluginError(f"{problem} The jobs are: {', '.join(named)}.")
