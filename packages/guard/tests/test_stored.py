from piplug_guard import Mode, Notes, modes, notes
from piplug_guard.authorship import Mark, Span


def test_a_version_1_entry_still_opens():
    assert modes.kind == "guard.mode"
    assert Mode.model_validate_json('{"version": 1, "ask": true}').ask


def test_version_1_notes_still_open():
    stored = Notes.model_validate_json(
        '{"version": 1, "marks": {"/p/a.py": ["user", 5, "e69d"]},'
        ' "spans": [[6, 7, false]], "branches": {"w": 7}}'
    )
    assert notes.kind == "guard.notes"
    assert stored == Notes(marks={"/p/a.py": Mark("user", 5, "e69d")}, spans=[Span(6, 7)], branches={"w": 7})
