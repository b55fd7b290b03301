from hypothesis import given
from hypothesis import strategies as st

from piplug_keyboard.states import Activity, State

ENDINGS = {
    "completed": State.UNREAD,
    "error": State.ERROR,
    "aborted": State.IDLE,
    "aborted retry": State.IDLE,
}


@given(st.lists(st.sampled_from(list(ENDINGS))))
def test_only_the_latest_run_counts(endings):
    activity = Activity()
    for ending in endings:
        activity.start()
        assert activity.state is State.THINKING
        activity.asking = True
        assert activity.state is State.APPROVAL
        activity.asking = False
        activity.failing |= ending in ("error", "aborted retry")
        assert activity.state is State.THINKING
        activity.settle(aborted=ending.startswith("aborted"))
        assert activity.state is ENDINGS[ending]
