from itertools import combinations

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from piplug import PluginError
from piplug_agent_teams.board import MAX_UNFINISHED, Board, Item, overlap
from piplug_agent_teams.endings import Ending, Refused

ids = st.sampled_from("abcde")
owners = st.sampled_from(["x", "y", "z"])
items = st.builds(
    Item,
    id=ids,
    subject=st.just("s"),
    depends_on=st.lists(ids, max_size=1).map(tuple),
    resources=st.lists(st.sampled_from(["src", "src/a", "src/b", "docs"]), max_size=2).map(tuple),
)


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.board = Board()
        self.granted = []
        self.parked = set()
        self.live = {}
        """Kept apart from the board: each claim that has not ended, with the worker that was given it."""

    def attempt(self, change, *arguments, **options):
        before = dict(self.board.items)
        try:
            return change(*arguments, **options)
        except PluginError:
            assert self.board.items == before
            return None

    def note(self, item, owner):
        if item:  # one that was parked has a new attempt, or none
            self.live = {it: by for it, by in self.live.items() if it not in self.parked or it.id != item.id}
        if item and item.owner and self.live.get(item.claim) != owner:
            assert item.claim not in self.granted
            assert all(self.board.items[id].state == "completed" for id in item.depends_on)
            self.granted.append(item.claim)
            self.live[item.claim] = owner

    @rule(item=items)
    def create(self, item):
        self.attempt(self.board.create, item)

    @rule(item=items, owner=owners)
    def delegate(self, item, owner):
        self.note(self.attempt(self.board.delegate, item, owner), owner)

    @rule(id=ids, owner=owners)
    def assign(self, id, owner):
        self.note(self.attempt(self.board.assign, id, owner), owner)

    @rule(id=ids, owner=owners)
    def resume(self, id, owner):
        if id in self.board.items:
            self.note(self.attempt(self.board.resume, id, owner), owner)

    @rule()
    def start_what_is_reserved(self):
        for item in list(self.board.items.values()):
            if self.board.start_reserved(item.id):
                self.note(self.board.items[item.id], item.assignee)

    @rule(id=st.none() | ids, owner=owners)
    def claim(self, id, owner):
        recovering = {it.id for it in self.board.items.values() if it.recovery}
        item = self.attempt(self.board.claim, owner, id)
        assert not item or item.id not in recovering
        self.note(item, owner)

    @rule(id=ids)
    def reopen(self, id):
        self.attempt(self.board.reopen, id, "again")

    @rule(item=items, old=st.lists(ids, min_size=1, max_size=2))
    def supersede(self, item, old):
        for replaced in self.attempt(self.board.supersede, item, old) or ():
            if not replaced.owner:
                self.live.pop(replaced.claim, None)

    @precondition(lambda self: self.granted)
    @rule(data=st.data(), how=st.sampled_from(["complete", "release", "fail", "park"]))
    def end(self, data, how):
        claim = data.draw(st.sampled_from(self.granted))
        superseded = self.board.items[claim.id].state == "superseded"
        if how == "complete":
            item = self.attempt(self.board.complete, claim, "done")
        elif how == "park":
            item = self.attempt(self.board.park, claim, "why", "")
            self.parked.add(claim)
        else:
            item = self.attempt(self.board.release, claim, Ending("failed" if how == "fail" else "released"))
        assert (item is not None) == (claim in self.live)
        assert superseded == (self.board.items[claim.id].state == "superseded")
        if how != "park" or superseded:
            self.live.pop(claim, None)

    @precondition(lambda self: len(self.live) > 1)
    @rule()
    def crash(self):
        for claim in self.live:
            self.board.release(claim, Ending("interrupted"))
        self.live.clear()

    @invariant()
    def no_item_has_two_owners_and_no_stale_attempt_has_authority(self):
        assert len({it.id for it in self.live}) == len(set(self.live.values())) == len(self.live)
        assert {it for it in self.granted if self.board.holds(it)} == set(self.live)
        assert {it.claim: it.owner for it in self.board.items.values() if it.owner} == self.live

    @invariant()
    def held_resources_do_not_overlap(self):
        for one, other in combinations([it for it in self.board.items.values() if it.owner], 2):
            assert not any(overlap(a, b) for a in one.resources for b in other.resources)

    @invariant()
    def every_dependency_can_be_met(self):
        left = {it.id: set(it.depends_on) for it in self.board.items.values()}
        assert all(self.board.items[id].state != "superseded" for needs in left.values() for id in needs)
        while left:
            ready = [id for id, needs in left.items() if not needs & left.keys()]
            assert ready
            left = {id: needs for id, needs in left.items() if id not in ready}


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=60, stateful_step_count=40)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [("a", "a/b", True), ("./A/", "a\\b", True), ("a", "ab", False), ("a/b", "a/c", False), (".", "a", True)],
)
def test_resources_overlap_when_equal_or_nested(one, other, expected):
    assert overlap(one, other) == overlap(other, one) == expected


def test_ids_are_slugs_that_never_clash():
    board = Board([Item(id="fix-it", subject="s")])
    assert [board.free_id(it) for it in ("Fix it!", "?", "x" * 99)] == ["fix-it-2", "work", "x" * 48]


def test_supersede_repoints_dependents_and_refuses_a_cycle():
    board = Board([Item(id="a", subject="s"), Item(id="b", subject="s", depends_on=("a",))])
    with pytest.raises(PluginError, match="cycle"):
        board.supersede(Item(id="c", subject="s", depends_on=("b",)), ["a"])
    board.supersede(Item(id="c", subject="s"), ["a"])
    assert board.get("b").depends_on == ("c",)


def test_reopen_is_refused_while_a_dependent_is_held():
    board = Board([Item(id="a", subject="s", state="completed", result="old")])
    held = board.delegate(Item(id="b", subject="s", depends_on=("a",)), "x")
    with pytest.raises(PluginError, match="b depends on a"):
        board.reopen("a", "again")
    board.release(held.claim, Ending("released"))
    assert board.reopen("a", "again").result == ""


def test_each_size_limit_names_a_way_that_works():
    board = Board(Item(id=str(it), subject="x") for it in range(MAX_UNFINISHED))
    many = tuple(map(str, range(33)))
    with pytest.raises(Refused, match='action="supersede"'):
        board.create(Item(id="new", subject="x"))
    board.supersede(Item(id="merged", subject="x"), ["997", "998", "999"])
    with pytest.raises(Refused, match='action="create"'):
        board.create(Item(id="new", subject="x", depends_on=many))
    board.create(Item(id="gathered", subject="x", depends_on=many[1:]))
    with pytest.raises(Refused, match="their folders"):
        board.create(Item(id="new", subject="x", resources=many))
    board.create(Item(id="new", subject="x", depends_on=("0", "gathered"), resources=("src",)))
