import pytest

from piplug import PluginError
from piplug_agent_teams.mail import Letter, Mailbox


def box_of(*texts, **more):
    box = Mailbox()
    for text in texts:
        box.put(Letter(to="session:a:1", sender="leader", text=text, **more))
    return box


def test_each_of_two_equal_letters_has_to_be_read():
    box = box_of("go", "go")
    first, second = box.take()
    assert box.read(str(first))
    box.take_back()
    assert box.waiting == [second]


def test_a_letter_that_was_never_handed_over_is_not_read_by_a_quotation():
    box = box_of("go")
    assert not box.read(str(box.waiting[0]))
    assert len(box.waiting) == 1


def test_letters_are_recognised_in_a_brief_whose_end_is_cut():
    box = box_of("one", "x" * 50_000)
    assert box.read("\n\n".join(["The task", *map(str, box.take())])[:1_000])
    assert box.unread == {}


def test_a_fleeting_letter_ends_with_its_conversation():
    box = box_of("Work is free.", fleeting=True)
    assert (len(box.take()), box.lasting) == (1, [])
    box.take_back()
    assert box.unread == {}


@pytest.mark.parametrize(("count", "size"), [(4096, 1), (8, 2**20)])
def test_a_full_mailbox_refuses_until_it_is_read(count, size):
    box, letter = box_of(*["x" * size] * (count - 1)), Letter(to="session:a:1", text="x" * size)
    box.check_room("a", letter)
    box.put(letter)
    first, *_ = box.take()
    with pytest.raises(PluginError, match="mailbox of a is full"):
        box.check_room("a", letter)
    box.read(str(first))
    box.check_room("a", letter)
