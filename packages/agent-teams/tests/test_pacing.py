import pytest

from piplug_agent_teams.pacing import Backoff, is_rate_limit


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ('429: {"message":"Slow down"}', True),
        ("Rate limit reached for requests", True),
        ('529 {"type":"overloaded_error"}', True),
        ('429: {"code":"insufficient_quota"}', False),
        ("429 Monthly usage limit reached", False),
        ("400: request req_84291 is invalid", False),
        (None, False),
    ],
)
def test_a_rate_limit_is_told_from_a_spent_quota(error, expected):
    assert is_rate_limit(error) == expected


def test_the_pause_doubles_once_a_round_however_many_are_refused():
    backoff, now, pauses = Backoff(), 0.0, []
    for _ in range(7):
        for _ in range(32):
            backoff.refused(now)
        pauses.append(backoff.open_at - now)
        now = backoff.open_at
    assert pauses == [1, 2, 4, 8, 16, 30, 30]
    assert (backoff.hopeless(now), backoff.hopeless(3_601)) == (False, True)
    backoff.served()
    assert not backoff.hopeless(3_601)
