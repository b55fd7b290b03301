"""What the tool `session_search` does."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from piplug import PluginError, Session
from piplug.projects import project_root
from piplug_sessions import prompts
from piplug_sessions.entries import Passage
from piplug_sessions.places import Places
from piplug_sessions.reading import matches_in, read_page, split_reference
from piplug_sessions.searching import Found, Search, sessions_named
from piplug_sessions.settings import SessionsSettings
from piplug_sessions.updating import Updater

_PATIENCE_SECONDS = 20
_SESSIONS = 6
_LISTED = 15
_EXCERPT = 300
_PAGE = 8_000


async def ask_for_other_projects(pi: Session, settings: SessionsSettings, allowed: set[str]) -> None:
    """A yes holds for the session, whose id is then in `allowed`."""
    if settings.other_projects == "deny":
        raise PluginError(prompts.REFUSED)
    if settings.other_projects == "allow" or pi.id in allowed:
        return
    if not pi.has_ui:
        raise PluginError(prompts.NOBODY_TO_ASK)
    detail = "Excerpts of them go to the model's provider. A yes holds until this session ends."
    if not await pi.ui.confirm("Let the model look at your other projects' sessions?", detail):
        raise PluginError(prompts.REFUSED)
    allowed.add(pi.id)


async def answer(pi: Session, updater: Updater, query: str, session: str, *, all_projects: bool) -> str:
    await updater.finish(pi, _PATIENCE_SECONDS)
    project = None if all_projects else project_root(pi.cwd)
    if session.strip():
        reader = partial(_read, session, query.strip(), project)
    else:
        reader = partial(_search, query.strip(), project, pi.file)
    text = await updater.read(pi, reader, _PATIENCE_SECONDS)
    return text if updater.percent is None else f"{text}\n{prompts.unfinished(updater.percent)}"


def _search(query: str, project: Path | None, own: Path | None, places: Places) -> str:
    limit = _SESSIONS if query else _LISTED
    found = Search(query, project, 3 * limit, own, some_words=True).run(places)
    hits: list[tuple[Found, list[Passage]]] = []
    for it in found:
        if len(hits) == limit:
            return prompts.results(hits, query, more=True, all_projects=not project)
        with suppress(PluginError):
            passages = matches_in(it, query, 2, _EXCERPT) if query else []
            # A fork repeats its parent.
            if not any(passages and passages == seen and (it.is_fork or by.is_fork) for by, seen in hits):
                hits.append((it, passages))
    return prompts.results(hits, query, more=False, all_projects=not project)


def _read(session: str, query: str, project: Path | None, places: Places) -> str:
    name, turn = split_reference(session)
    if not (named := sessions_named(places, name)):
        raise PluginError(prompts.unknown(name))
    if not (named := [it for it in named if project is None or it.project == str(project)]):
        raise PluginError(prompts.IN_OTHER_PROJECT)
    if len({it.id for it in named}) > 1:
        raise PluginError(prompts.ambiguous(name, named))
    # A model that reads on from a match often repeats its query, and means the turn.
    if query and not turn:
        return prompts.matches(named[0], matches_in(named[0], query, 10, 2 * _EXCERPT, whole=True))
    return prompts.page(named[0], read_page(named[0], turn, _PAGE))
