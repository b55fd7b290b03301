from pathlib import Path

import pytest

from piplug.views import FooterFacts, as_text
from piplug_statusline.settings import StatuslineSettings
from piplug_statusline.views import count, draw

MODEL = {"provider": "p", "id": "big", "reasoning": True}
USAGE = {"input": 100, "output": 300, "cacheRead": 800, "cacheWrite": 100, "cost": {"total": 0}}


def strip(facts, **options):
    return draw(StatuslineSettings(**options), Path("shop"), FooterFacts.model_validate(facts))


@pytest.mark.parametrize(
    ("segment", "facts", "text"),
    [
        ("folder", {"name": "Named"}, "shop"),
        ("session", {"name": "a\x1b[2J\nb" + "c" * 99}, f"a b{'c' * 36}…"),
        ("session", {"name": "한" * 20}, "한" * 20),
        ("session", {"name": "한" * 21}, "한" * 19 + "…"),
        ("model", {}, "no model"),
        ("model", {"model": MODEL, "thinking": "high"}, "big high"),
        ("model", {"model": MODEL, "routedModel": {**MODEL, "id": "small"}}, "big → small off"),
        ("context", {"totals": {"contextWindow": 1_000_000}}, "░░░░░ ?/1M"),
        ("context", {"totals": {"contextWindow": 1000, "contextTokens": 1500}}, "█████ 150%/1k"),
        ("context", {}, ""),
        ("cost", {"totals": {"cost": 12.345}, "subscription": True}, "$12.35 sub"),
        ("context", {"totals": {"contextWindow": 1000, "contextTokens": 5}}, "░░░░░ 0.5%/1k"),
        ("context", {"totals": {"contextWindow": 10000, "contextTokens": 996}}, "░░░░░ 10%/10k"),
        ("cache", {"totals": {"cacheRead": 5, "lastReply": {"usage": USAGE}}}, "cache 80%"),
        ("cache", {"totals": {"lastReply": {"usage": USAGE}}}, ""),
        ("speed", {"totals": {"lastReply": {"usage": USAGE, "durationMs": 4000}}}, "75 tok/s"),
        ("speed", {"totals": {"lastReply": {"usage": USAGE, "durationMs": 0}}}, ""),
        ("statuses", {"statuses": {"b": "two", "a": "\x1b[31mone", "c": " "}}, "one · two"),
    ],
)
def test_what_a_segment_says(segment, facts, text):
    assert as_text(strip(facts, segments=[segment])) == text


@pytest.mark.parametrize(("tokens", "colour"), [(70, "success"), (71, "warning"), (91, "error")])
def test_the_gauge_warns_where_pi_does(tokens, colour):
    facts = {"totals": {"contextWindow": 100, "contextTokens": tokens}}
    ((gauge, _),) = strip(facts, segments=["context"]).segments
    assert gauge.pieces[0][1] == colour


def test_a_priority_from_the_settings_wins():
    def kept_longest(**options):
        return as_text(max(strip({}, **options).segments, key=lambda it: it[1])[0])

    assert (kept_longest(), kept_longest(priority={"Session": 71})) == ("no model", "shop")


def test_counts():
    numbers = [999, 1000, 1250, 9990, 128_000, 999_499, 999_500, 1_500_000]
    assert " ".join(map(count, numbers)) == "999 1k 1.2k 10k 128k 999k 1M 1.5M"
