import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piplug.search import TOKENIZER, excerpt, find_matches, match_query, searchable


def finds(text, query, **options):
    db = sqlite3.connect(":memory:")
    db.execute(f"create virtual table t using fts5(text, tokenize='{TOKENIZER}')")
    db.execute("insert into t values (?)", [searchable(text)])
    found = db.execute("select 1 from t where t match ?", [match_query(query, **options)]).fetchall()
    db.close()
    return bool(found)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        *(("call getUserName()", it) for it in ["getUserName", "getusername", "user name", "get_user_name"]),
        ("call get_user_name()", "UserName"),
        ("an HTTPServer", "server"),
        ("on github", "GitHub"),
        ("see src/ui/ToolRow.tsx:12", "ui/toolrow.tsx"),
        ("修复数据库连接的问题", "数据库"),
        ("Redisのキャッシュを削除した", "redis キャッシュ"),
        ("데이터베이스를 고쳤다", "데이터베이스"),
        ("le café", "cafe"),
        ("this OR that, NOT near", 'NOT OR "near'),
        ("a col: value*", "col: value*"),
    ],
)
def test_what_is_found_is_also_highlighted(text, query):
    assert finds(text, query)
    assert find_matches(text, query)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("库存数据", "数据库"),
        ("a", "a OR b"),
        ("blue red", '"red blue"'),
        ("a", ""),
        ("a", "*"),
        ("lamps", "lam"),
    ],
)
def test_what_is_not_found(text, query):
    assert not finds(text, query)


def test_the_last_word_may_be_unfinished():
    assert finds("dim the lamps", "dim lam", prefix=True)
    assert not finds("dim the lamps", "dim lam ", prefix=True)


def test_a_sentence_finds_any_of_its_words():
    assert finds("数据库在东京", "我们的数据库是什么", loose=True)
    assert finds("the billing service", "open src/billing/api.py please", loose=True)
    assert not finds("the billing service", "the weather", loose=True, ignore={"the"})


def test_an_excerpt_is_taken_where_most_words_are():
    piece = excerpt(f"red {'x ' * 500} red lamp {'y ' * 500}", "red lamp", 60)
    assert (len(piece), piece[0], piece[-1]) == (60, "…", "…")
    assert "red lamp" in piece


@given(st.text(st.characters() | st.sampled_from('"*^:()-+ \0\ud800aB数')), st.booleans(), st.booleans())
def test_no_text_is_a_syntax_error(text, prefix, loose):
    finds(text, text, prefix=prefix, loose=loose)
    assert len(excerpt(text, text, 10)) <= 10
