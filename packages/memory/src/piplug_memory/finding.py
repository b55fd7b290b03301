"""Finding memories by words. The index is in memory, so there is nothing on disk to go stale or break."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from piplug.search import STEMMING_TOKENIZER, query_terms, searchable
from piplug_memory.words import COMMON, EMPTY

K = TypeVar("K", bound=Hashable)

_COMMON_WEIGHT = 0.3
_PAIR_WEIGHT = 0.5
_USUAL_LENGTH = 160
_CONVINCING = ((1.6, 0), (0.7, 0.3), (0.55, 0.8))
"""Pairs of a strength and a coverage. The more of the prompt a memory covers, the weaker its words may be."""
_HEAD, _TAIL = 1_500, 500
_UNSPACED_PAIR = re.compile(r'"[^\x00-\u2fff]( [^\x00-\u2fff])?"')
_KANA_ONLY = re.compile(r'"[\u3041-\u309f ]+"')


@dataclass(frozen=True)
class Match(Generic[K]):
    key: K
    strength: float
    """The weight of the words that matched. One telling word that few memories have is about 1."""
    coverage: float
    """The same as a share of the weight of all the query's words."""

    @property
    def is_convincing(self) -> bool:
        """Whether it is worth tokens that nobody asked to spend."""
        return any(self.strength >= strength and self.coverage >= share for strength, share in _CONVINCING)


class Index(Generic[K]):
    """The caller keeps two threads from using it at once."""

    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        for table in "memories", "common":
            self._database.execute(
                f"CREATE VIRTUAL TABLE {table} USING fts5(text, tokenize='{STEMMING_TOKENIZER}')"
            )
        self._database.execute("INSERT INTO common VALUES (?)", [" x0x ".join(COMMON.split())])
        self._rows: dict[int, tuple[K, str]] = {}

    def __del__(self) -> None:
        self._database.close()

    def update(self, texts: dict[K, str]) -> None:
        """Make it hold exactly these."""
        gone = [row for row, (key, text) in self._rows.items() if texts.get(key) != text]
        for row in gone:
            del self._rows[row]
        kept = {key for key, _ in self._rows.values()}
        added = dict(
            enumerate([it for it in texts.items() if it[0] not in kept], max(self._rows, default=0) + 1)
        )
        self._rows |= added
        self._database.execute("BEGIN")
        self._database.executemany("DELETE FROM memories WHERE rowid = ?", [[row] for row in gone])
        self._database.executemany(
            "INSERT INTO memories (rowid, text) VALUES (?, ?)",
            [(row, searchable(text)) for row, (_, text) in added.items()],
        )
        self._database.execute("COMMIT")

    def search(self, query: str) -> list[Match[K]]:
        """Every memory that shares a word with the query, the best first."""
        scores: dict[int, float] = defaultdict(float)
        total = 0.0
        for term in _terms(query):
            rows = self._matching("memories", term)
            weight = self._weight(term) * self._rarity(len(rows))
            total += weight
            for row in rows:
                scores[row] += weight
        matches = []
        for row, score in scores.items():
            key, text = self._rows[row]
            # A long text has some of any query's words by chance.
            strength = score * min(1, (_USUAL_LENGTH / len(text)) ** 0.25)
            matches.append((Match(key, strength, strength / total), len(text)))
        return [match for match, _ in sorted(matches, key=lambda it: (-it[0].strength, it[1]))]

    def _matching(self, table: str, term: str) -> list[int]:
        return [row for (row,) in self._database.execute(f"SELECT rowid FROM {table}(?)", [term])]

    def _weight(self, term: str) -> float:
        if _KANA_ONLY.fullmatch(term) or term.strip('"').isdigit() or self._matching("common", term):
            return _COMMON_WEIGHT
        return _PAIR_WEIGHT if _UNSPACED_PAIR.fullmatch(term) else 1

    def _rarity(self, count: int) -> float:
        """From 1, for a word that one memory has, down to nearly 0 for one that all of a large store have."""
        return 1 - math.log(max(count, 1)) / math.log(len(self._rows) + 50)


def _terms(query: str) -> list[str]:
    """The request in a long prompt comes before or after what was pasted."""
    pieces = [query] if len(query) <= _HEAD + _TAIL else [query[:_HEAD], query[-_TAIL:]]
    pieces = [re.sub(r"(?<=\w)['’](?:s|t|re|ve|ll|d|m)\b", "", it) for it in pieces]
    return list(dict.fromkeys(term for it in pieces for term in query_terms(it, loose=True, ignore=EMPTY)))
