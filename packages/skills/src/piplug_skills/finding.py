"""Finding skills by name or by keywords."""

from collections.abc import Sequence
from contextlib import closing

from piplug.search import STEMMING_TOKENIZER, match_query, searchable
from piplug_skills.store import Installed, Store

_FILLERS = {
    "a",
    "an",
    "and",
    "for",
    "how",
    "in",
    "of",
    "on",
    "or",
    "skill",
    "skills",
    "the",
    "to",
    "use",
    "with",
}


class Catalog:
    """The installed skills, which are read again only when a record has changed, in any Pi."""

    def __init__(self) -> None:
        self._stamps: object = None
        self._skills: dict[str, Installed] = {}

    def skills(self, store: Store) -> dict[str, Installed]:
        stamps = [
            (it, (status := it.stat()).st_mtime_ns, status.st_size, status.st_ino) for it in store.records()
        ]
        if stamps != self._stamps:
            self._stamps, self._skills = stamps, store.skills()
        return self._skills


def search(skills: Sequence[Installed], words: str) -> list[Installed]:
    """Those with any of the words, best first. A word in the name counts most."""
    import sqlite3

    if not (query := match_query(words.replace("-", " "), loose=True, ignore=_FILLERS)):
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(
            f"create virtual table skills using fts5(name, text, content='', tokenize='{STEMMING_TOKENIZER}')"
        )
        rows = ((at, searchable(it.name), searchable(it.skill.description)) for at, it in enumerate(skills))
        db.executemany("insert into skills(rowid, name, text) values (?, ?, ?)", rows)
        found = db.execute(
            "select rowid from skills where skills match ? order by bm25(skills, 4, 1)", [query]
        )
        return [skills[at] for (at,) in found]
