"""Text search on SQLite's FTS5, for words, code identifiers, paths, and Chinese, Japanese and Korean.

Store `searchable(text)` in a table made with `TOKENIZER`, and bind `match_query(words)` to `MATCH ?`.
"""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache
from itertools import filterfalse

__all__ = [
    "STEMMING_TOKENIZER",
    "TOKENIZER",
    "excerpt",
    "find_matches",
    "match_query",
    "query_terms",
    "searchable",
]

TOKENIZER = "unicode61 remove_diacritics 2"
"""For FTS5's `tokenize` option, where the user searches while typing."""
STEMMING_TOKENIZER = f"porter {TOKENIZER}"
"""With this one, "tests" also finds "testing", but a half-typed word may find nothing."""

_MOST_TERMS = 64
_LONGEST_QUERY = 20_000
_LONGEST_WORD = 200
_LONGEST_IDENTIFIER = 80
_REMEMBERED_WORDS = 100_000
# Scripts whose words have no spaces around them. Each character is a token, and a word is a phrase.
_UNSPACED = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ONLY_WORDS = bytes(it if chr(it).isalnum() or it > 127 else 32 for it in range(256))
_QUOTED_OR_WORD = re.compile(r'"([^"]*)"|(\S+)')


def searchable(text: str) -> str:
    """What to store in the FTS5 table for `text`. It is not for showing.

    The parts of each `camelCase` word are added at the end, so the word and its parts are both found.
    """
    if not text.isascii():
        text = "\n".join([it if it.isascii() else _spaced(it) for it in text.split("\n")])
    words = dict.fromkeys(filterfalse(bytes.islower, text.encode().translate(_ONLY_WORDS).split()))
    return " ".join([text, *filter(None, map(_PARTS.__getitem__, words))])


def query_terms(
    text: str, *, prefix: bool = False, loose: bool = False, ignore: Container[str] = ()
) -> list[str]:
    """An FTS5 expression for each of the first 64 distinct words of `text`. No character is an operator.

    A path or an identifier is a phrase of its parts, and so are words in double quotes.

    Args:
        prefix: The last word may be unfinished, unless a space follows it.
        loose: For a sentence, whose terms are alternatives. Quotes mean nothing, the parts of a path or
            an identifier are terms too, and unspaced text gives a term for each pair of characters.
        ignore: Words to leave out, in lower case.
    """
    phrases = _phrases(text, loose)
    unfinished = phrases[-1] if prefix and phrases and text[-1].isalnum() else None
    terms = [_term(it, it == unfinished) for it in phrases if " ".join(it).lower() not in ignore]
    return list(dict.fromkeys(terms))[:_MOST_TERMS]


def match_query(text: str, *, prefix: bool = False, loose: bool = False, ignore: Container[str] = ()) -> str:
    """The value for `MATCH ?` that finds all of the `query_terms`, or with `loose` any of them.

    A text without words gives a query that finds nothing.
    """
    terms = query_terms(text, prefix=prefix, loose=loose, ignore=ignore)
    return (" OR " if loose else " AND ").join(terms) or '""'


def find_matches(text: str, query: str) -> list[tuple[int, int]]:
    """Where the words of `query` stand in `text`, as `(start, end)` in order, for highlighting."""
    pattern = _pattern(query)
    return [it.span() for it in pattern.finditer(_folded(text))] if pattern else []


def excerpt(text: str, query: str, length: int = 200) -> str:
    """At most `length` characters of `text`, from where most of the query's words are. `…` marks a cut."""
    if len(text) <= length:
        return text
    found = [(start, text[start:end].lower()) for start, end in find_matches(text, query)[:200]]
    lead = length // 4

    def words_after(first: int) -> int:
        return len({word for start, word in found if first <= start <= first + length - lead - len(word)})

    best = max((start for start, _ in found), key=words_after, default=0)
    start = min(max(0, best - lead), len(text) - length)
    piece = text[start : start + length]
    piece = f"…{piece[1:]}" if start else piece
    return f"{piece[:-1]}…" if start + length < len(text) else piece


def _normal(text: str) -> str:
    # SQLite refuses half of a surrogate pair, which JSON can hold.
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode())


def _spaced(line: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _normal(line))


class _Parts(dict[bytes, str]):
    """The parts of each word, or nothing if it has only one. A hit costs a third of `lru_cache`'s."""

    def __missing__(self, word: bytes) -> str:
        if len(word) >= _LONGEST_IDENTIFIER:
            return ""
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        parts, count = _HUMP.subn(" ", word.decode())
        self[word] = parts = parts if count else ""
        return parts


_PARTS = _Parts()


def _phrases(text: str, loose: bool) -> list[tuple[str, ...]]:
    text = _normal(text[:_LONGEST_QUERY])
    if not loose:
        words = [quoted or word for quoted, word in _QUOTED_OR_WORD.findall(text)]
    else:
        words = []
        for word in _UNSPACED_RUN.sub(r" \1 ", text).split():
            if _UNSPACED_RUN.match(word):
                words += [word[at : at + 2] for at in range(max(1, len(word) - 1))]
            else:
                words += [word, *(it for it in _TOKEN.findall(_HUMP.sub(" ", word)) if len(it) > 2)]
    return [tokens for word in words if (tokens := tuple(_TOKEN.findall(word[:_LONGEST_WORD])))]


def _term(tokens: tuple[str, ...], unfinished: bool) -> str:
    whole = " ".join(tokens)
    forms = [f'"{it.lower()}"{"*" * unfinished}' for it in dict.fromkeys([whole, _HUMP.sub(" ", whole)])]
    return forms[0] if len(forms) == 1 else f"({' OR '.join(forms)})"


@lru_cache(maxsize=4096)
def _base_letter(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", character)
    return decomposed[0] if decomposed[0].isascii() else character


def _folded(text: str) -> str:
    """Without accents, and as long as before."""
    return text if text.isascii() else re.sub(r"[^\0-\x7f]", lambda it: _base_letter(it[0]), text)


@lru_cache(maxsize=16)
def _pattern(query: str) -> re.Pattern[str] | None:
    phrases = sorted(set(_phrases(query, loose=False)[:_MOST_TERMS]), key=lambda it: -len("".join(it)))
    forms = [
        r"[\W_]{0,8}".join(map(re.escape, _HUMP.sub(" ", _folded(" ".join(it))).split())) for it in phrases
    ]
    # A match starts a word, or a part of one.
    start = r"(?:(?<![A-Za-z0-9])|(?![a-z0-9]))"
    return re.compile(f"{start}(?i:{'|'.join(forms)})") if forms else None
