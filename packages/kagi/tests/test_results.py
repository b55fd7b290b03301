import html
import json
import re
import tempfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker

from piplug import PluginError, one_line
from piplug_kagi import extract
from piplug_kagi.fitting import Section, fair_share, fit
from piplug_kagi.markup import clean
from piplug_kagi.replies import Page, SearchReply
from piplug_kagi.search import Search
from piplug_kagi.sites import Site

TODAY = date(2027, 1, 10)
RULES = Draft202012Validator(
    json.loads(Path(__file__).with_name("request_rules.json").read_bytes()), format_checker=FormatChecker()
)
quick = settings(max_examples=100)


def body(**options):
    return Search(**{"query": "owls", **options}).body(TODAY)


def shown(data, **options):
    return fit(Search(query="owls", **options).present(SearchReply(data=data))[0])


def test_a_plain_search_sends_little():
    assert body() == {"query": "owls", "limit": 10}
    assert body(region="", sites=[], lens=" ", extract_count=0, extract_timeout=2) == body()
    assert body(limit=0, page=0, timeout=0, workflow="search", safe_search="on") == body()
    assert body(safe_search="off")["safe_search"] is False


def test_what_a_lens_says_is_also_in_the_query_and_filters():
    sent = body(
        sites=["https://www.A.example/", "b.example/docs"],
        exclude_sites=["c.example"],
        keywords=['barn" site:x'],
        exclude_keywords=["toy"],
        file_type=".PDF",
        within="week",
        region="DE",
    )
    assert sent["query"] == (
        'owls (site:a.example OR site:b.example/docs) -site:c.example "barn site:x" -"toy" filetype:pdf'
    )
    assert sent["filters"] == {"region": "de", "after": "2027-01-03"}
    assert sent["lens"]["sites_included"] == ["a.example", "b.example"]
    assert "limit" not in sent


def test_a_named_lens_is_not_displaced():
    assert body(lens="Small Web", file_type="pdf") == {
        "query": "owls filetype:pdf",
        "limit": 10,
        "lens_id": "107",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": " "}, "query must have"),
        ({"query": "x" * 4001}, "query must have"),
        ({"page": 11}, "page must be from 1 to 10"),
        ({"region": "Germany"}, "two letters"),
        ({"sites": ["a.example OR b"]}, "is not a site"),
        ({"keywords": ["a"] * 51}, "at most 50"),
        ({"file_type": "pdf site:x"}, "one extension"),
        ({"after": "2027-01-02", "before": "2027-01-01"}, "Swap them"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(PluginError, match=message):
        body(**options)


sites = st.lists(st.sampled_from(["a.example", "*.b.example", "bücher.example/x", ".org"]), max_size=3)


@quick
@given(
    st.builds(
        Search,
        query=st.just("owls"),
        workflow=...,
        within=...,
        safe_search=...,
        after=...,
        lens=...,
        keywords=...,
        limit=st.integers(1, 1024),
        extract_count=st.integers(0, 10),
        timeout=st.floats(allow_nan=False),
        extract_timeout=st.floats(allow_nan=False),
        sites=sites,
        exclude_sites=sites,
        rank=sites.map(lambda names: dict.fromkeys(names, "pin")),
    )
)
def test_every_search_obeys_the_rules(search):
    RULES.validate({"search": search.body(TODAY)})


@pytest.mark.parametrize(
    ("site", "url", "held"),
    [
        ("a.example", "https://docs.A.example:8443/x", True),
        ("a.example", "https://nota.example/", False),
        ("a.example", "https://b.example/a.example", False),
        ("a.example/py", "https://a.example/py/x", True),
        ("a.example/py", "https://a.example/python", False),
        ("bücher.example", "https://xn--bcher-kva.example/", True),
        ("a.example", "https://[", False),
    ],
)
def test_sites(site, url, held):
    assert Site.parse(site).holds(url) == held


def test_results_are_filtered_ranked_and_then_trimmed():
    items = [{"url": f"https://{host}.example/", "title": host} for host in "abcde"]
    rank = {"a.example": "lower", "e.example": "pin", "b.example": "block"}
    text = shown({"search": items}, rank=rank, exclude_sites=["c.example"], limit=2)
    assert re.findall(r"\d\. \w", text) == ["1. e", "2. d"]


def test_paid_pages_stay_whole_and_snippets_are_cleaned():
    page = "# Title\n\n```html\n<div>&amp;</div>\n```\n" + "text " * 1000
    items = [
        {"url": "a", "snippet": page},
        {"url": "b", "title": "B", "snippet": "<strong>not</strong> read"},
    ]
    text = shown({"search": items}, extract_count=2, limit=1)
    assert page in text
    assert text.endswith("2. B\n   b\n   not read")


def test_a_result_with_no_url_is_left_out_unless_it_is_an_answer():
    items = [{"title": "Lost", "url": None}, {"title": "Found", "url": "https://a.example"}]
    text = shown({"search": items, "news": items[:1], "direct_answer": [{"title": "42"}]}, limit=1)
    assert re.findall(r"\d\. \w+|## .*", text) == ["## Direct answer", "1. 42", "## Search", "2. Found"]


def test_other_groups_show_what_they_hold():
    facts = {"infobox": [{"header": "Wings", "value": "two<br>wide"}], "paywalled": True}
    text = shown(
        {
            "infobox": [
                {"title": "Owl", "url": "https://a.example", "time": "2026-01-02T03:04:05Z", "props": facts}
            ],
            "image": [{"title": "Photo", "url": "p", "image": {"url": "https://a.example/owl.png"}}],
            "adjacent_question": [{"title": "Why", "url": "w", "props": {"question": "Who&#39;s there?"}}],
        },
        workflow="images",
    )
    assert text.startswith("## Image\n\n1. Photo\n   p\n   Image: https://a.example/owl.png")
    assert "Question: Who's there?" in text
    assert "https://a.example · 2026-01-02 · paywalled\n   Wings: two wide" in text
    assert shown(None).startswith("No results.")


@quick
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"])))
def test_cleaning_undoes_escaping_and_highlighting(text):
    assert clean(
        f'<span class="ln-search-highlight"><strong>{html.escape(text)}</strong></span>'
    ) == one_line(text)


def test_cleaning_keeps_code_and_drops_escape_codes():
    assert clean("Vec<T> a < b ?x=1&copy=2 \x1b[31mred") == "Vec<T> a < b ?x=1&copy=2 red"


@quick
@given(st.lists(st.integers(0, 1000), min_size=1, max_size=10), st.integers(0, 5000))
def test_shares_use_the_room_without_passing_it(sizes, room):
    cap = fair_share(sizes, room)
    assert sum(min(size, cap) for size in sizes) <= room
    assert cap == max(sizes) or sum(min(size, cap + 1) for size in sizes) > room


@pytest.mark.parametrize("page", ["x\n" * 50_000, "한" * 100_000, "a line of prose\n" * 9_000], ids=len)
def test_ten_long_pages_all_fit_and_lose_nothing(page, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    text = fit([Section(f"## {number}", page) for number in range(10)])
    assert len(text.encode()) < 50_000
    assert text.count("\n") < 2_000
    files = re.findall(r"Read on in (\S+) from", text)
    kept = [Path(name).read_text(encoding="utf-8").replace("\n", "") for name in files]
    assert kept == [page.replace("\n", "")] * 10


@pytest.mark.parametrize(
    "url", ["a.example", "http://a.example", "https://", "https://me:pw@a.example", "https://["]
)
def test_urls_that_are_not_sent(url):
    assert extract.objection(url)


@quick
@given(st.text().map("https://bücher.example/{}".format) | st.text().map("https://{}".format))
def test_every_url_that_is_sent_obeys_the_rules(url):
    assert extract.objection(url) or RULES.is_valid({"extract": {"pages": [{"url": extract.encoded(url)}]}})


def test_a_page_full_of_escapes_takes_no_more_of_the_session(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert 40_000 < len(json.dumps(fit([Section("## a", '"a","b",' * 100_000)]))) < 46_000


def test_pages_are_matched_by_url_and_never_by_place():
    def matched(urls, answered):
        pages = extract.match_pages(urls, [Page(url=url, markdown=url) for url in answered])
        return {url: page.markdown for url, page in pages.items()}

    assert matched(["a", "b#top"], ["b/", "a"]) == {"a": "a", "b#top": "b/"}
    assert matched(["a", "b"], ["moved", "a"]) == {"a": "a", "b": "moved"}
    assert matched(["a", "b"], ["moved"]) == {"a": "", "b": "", "moved": "moved"}
    assert matched(["a"], []) == {"a": ""}
