import pytest
from pydantic import SecretStr, ValidationError

from piplug import Layer
from piplug_kagi.credentials import resolve
from piplug_kagi.permission import Choice, Grant, offered
from piplug_kagi.settings import KagiSettings
from piplug_kagi.status import describe_access

ON, OFF = {"enabled": True}, {"enabled": False}
A, B = {"api_key": "key-a"}, {"api_key": "key-b"}


def credentials(typed=None, **scopes):
    order = [scope for scope in ("file", "global_", "project", "environment") if scope in scopes]
    layers = [Layer(scope.rstrip("_"), f"<{scope}>", KagiSettings(**scopes[scope])) for scope in order]
    return resolve(typed and SecretStr(typed), layers)


@pytest.mark.parametrize(
    ("layers", "key", "permit"),
    [
        ({}, None, None),
        ({"global_": ON}, None, None),
        ({"environment": A}, "key-a", None),
        ({"global_": A | ON}, "key-a", "global"),
        ({"file": A | ON}, "key-a", "file"),
        ({"file": A, "global_": ON}, "key-a", "global"),
        ({"file": A | ON, "environment": B}, "key-b", None),
        ({"project": A | ON}, "key-a", "project"),
        ({"global_": ON, "environment": A}, "key-a", "global"),
        ({"global_": A, "project": ON}, "key-a", None),
        ({"global_": ON, "project": A}, "key-a", None),
        ({"project": ON, "environment": A}, "key-a", None),
        ({"project": A | ON, "environment": B}, "key-b", None),
        ({"project": A | ON, "environment": A}, "key-a", "project"),
        ({"global_": A | ON, "project": B}, "key-b", None),
        ({"global_": A | ON, "project": OFF}, "key-a", None),
        ({"global_": OFF, "project": A | ON}, "key-a", "project"),
        ({"global_": A | ON, "typed": "key-b"}, "key-b", None),
        ({"global_": A | ON, "typed": "key-a"}, "key-a", "global"),
    ],
)
def test_saved_permission_counts_only_beside_the_key_in_use(layers, key, permit):
    found = credentials(**layers)
    assert (found.key and found.key.get_secret_value(), found.permit and found.permit.scope) == (key, permit)
    assert "key-" not in describe_access(found, Grant(), 0)


@pytest.mark.parametrize(
    ("layers", "lasting"),
    [
        ({}, [Choice.ALWAYS_WITH_KEY]),
        ({"typed": "key-a"}, [Choice.ALWAYS_WITH_KEY]),
        ({"environment": A}, [Choice.ALWAYS]),
        ({"global_": A | OFF}, [Choice.ALWAYS]),
        ({"global_": A, "project": OFF}, []),
    ],
)
def test_a_lasting_choice_is_offered_only_if_it_would_count(layers, lasting):
    assert offered(credentials(**layers))[3:-2] == lasting


def test_thirty_minutes_end_and_a_session_does_not():
    timed = Grant.of(Choice.TIMED, 100)
    assert [timed.holds(100 + seconds) for seconds in (0, 1799, 1800)] == [True, True, False]
    assert describe_access(credentials(), timed, 1850).endswith("this session, for 1 more minute")
    assert describe_access(credentials(), timed, 1900).endswith("Permission: none")
    assert [choice for choice in Choice if Grant.of(choice, 0).holds(1e9)] == [Choice.SESSION]


@pytest.mark.parametrize("values", [{"api_key": "a\nb"}, {"api_key": "Bearer x"}, {"enabled": "no"}])
def test_doubtful_settings_are_refused(values):
    with pytest.raises(ValidationError):
        KagiSettings(**values)


def test_space_around_a_pasted_key_is_dropped():
    assert KagiSettings(api_key=" abc\r\n").api_key == SecretStr("abc")
