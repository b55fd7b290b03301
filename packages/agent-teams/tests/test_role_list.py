import pytest

from piplug_agent_teams.definitions import BUILT_IN, Definition
from piplug_agent_teams.role_list import BUDGET, instead_of, overview, search

AUDITOR = Definition(name="auditor", description="Use for every security review. Examples:\\n<example>Hm")


def crowd(count):
    return [
        Definition(name=f"expert-{it}", description="Reviews one kind of code. " * 30) for it in range(count)
    ]


def test_the_list_has_only_the_users_roles_and_no_examples():
    hidden = Definition(name="hidden", advertised=False)
    assert overview([AUDITOR, hidden, *BUILT_IN]).splitlines()[1:] == [
        "- auditor: Use for every security review."
    ]
    assert overview(BUILT_IN) == ""


@pytest.mark.parametrize("count", [1, 9, 20, 50, 70, 400, 2_000])
def test_the_list_keeps_to_its_budget_and_says_when_it_is_not_whole(count):
    text = overview(crowd(count), untrusted=3)
    assert len(text) <= BUDGET
    assert "- expert-0: Reviews one kind" in text
    assert text.count("\n- ") == count or f"There are {count} in all" in text


def test_search_puts_the_rare_word_first():
    roles = [*crowd(400), AUDITOR]
    assert search(roles, "reviewing for Security").splitlines()[1].startswith("- auditor: Use for every")
    assert search(roles, "knitting").startswith("Roles: 0 of 401 match.")
    assert "The nearest are: auditor." in instead_of("audtor", roles)
