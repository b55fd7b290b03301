import json

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Habit

scenarios("ask-user.feature")

QUESTIONS = [
    {
        "question": "Which database?",
        "header": "Database",
        "options": ["SQLite: one file, no server", "Postgres: for many writers", "Other"],
    },
    {"question": "Which features?", "options": ["Login", "Search", "Export"], "multiple": True},
    {"question": "What is its name?"},
]


@given("the model will ask about a database, features and a name")
def will_ask(pi):
    pi.model.script(Call("ask_user", questions=QUESTIONS), "Thank you.")


@given("Pi is open in a terminal of 80 by 24", target_fixture="terminal")
def small_terminal(pi):
    return pi.terminal(columns=80, rows=24)


@when(parsers.parse('I send "{text}" and answer the dialogs'))
def answer_dialogs(rpc, text, datatable):
    rpc.prompt(text, wait=False)
    for title, answer in datatable:
        dialog = rpc.dialog()
        assert dialog.title == title
        dialog.answer(answer)


def result(pi):
    pi.model.wait_for_requests(2)
    return pi.model.requests[1].messages[-1].text


@then("the model was told")
def was_told(pi, docstring):
    assert result(pi) == docstring


@then("the model was told that the user did not answer")
def was_dismissed(pi):
    assert "without answering" in result(pi)


@pytest.mark.parametrize("habit", [Habit.FILL_OPTIONAL, Habit.JSON_TEXT])
def test_a_models_habits_change_nothing(pi, habit):
    pi.only("ask-user")
    pi.model.habits = habit
    pi.model.script(Call("ask_user", questions=[{"question": "Name?"}, QUESTIONS[0]]), "Thank you.")
    answers = [("(1/2) Name?", "shop"), ("(2/2) Which database?", "2. Postgres — for many writers")]
    answer_dialogs(pi.rpc(), "go", answers)
    assert result(pi) == "Name?\n  Wrote: shop\nWhich database?\n  Chose: Postgres"


def test_it_costs_a_request_at_most_450_characters_and_nothing_with_no_user(pi):
    pi.only("ask-user")
    pi.model.default = "Hello."
    pi.run("-p", "hi")
    pi.rpc().prompt("hi")
    without, offered = pi.model.requests
    assert "ask_user" not in without.tools
    assert "ask_user" in offered.tools
    sizes = [len(json.dumps(it.body, separators=(",", ":"))) for it in (without, offered)]
    assert sizes[1] - sizes[0] <= 450, offered.body["tools"][-1]


@pytest.mark.posix
def test_a_long_question_scrolls_and_fits_any_width(pi):
    pi.only("ask-user")
    options = [f"選択 {n}: " + "a long description " * 8 + f"end{n}" for n in range(1, 10)]
    question = {"question": "First line\n" + "more\n" * 15 + "Last line?", "options": options}
    pi.model.script(Call("ask_user", questions=[question]), "Thank you.")
    terminal = pi.terminal(columns=80, rows=24)
    terminal.submit("go")
    terminal.wait_for("pageUp/pageDown scroll")
    terminal.wait_for(lambda: terminal.state == "blocked")
    terminal.press("pageDown")
    terminal.wait_for("Last line?")
    terminal.type("9")
    terminal.wait_for("end9")
    terminal.resize(12, 10)
    terminal.resize(80, 24)
    terminal.press("enter")
    assert result(pi).endswith("Chose: 選択 9")


@pytest.mark.posix
def test_an_answer_of_ones_own_keeps_the_digits_that_begin_it(pi):
    pi.only("ask-user")
    questions = [
        {"question": f"Question {n}?", "options": ["Few", "Some", "Many"], "multiple": n == 3}
        for n in range(1, 5)
    ]
    pi.model.script(Call("ask_user", questions=questions), "Thank you.")
    terminal = pi.terminal(columns=80, rows=24)
    terminal.submit("go")
    terminal.wait_for("Question 1?")
    for typed in "2 retries", "15", "3 of each", "2 ", "":
        terminal.type(typed)
        terminal.press("enter")
    answers = [line.strip() for line in result(pi).splitlines() if line.startswith(" ")]
    assert answers == ["Wrote: 2 retries", "Wrote: 15", "Wrote: 3 of each", "Chose: Some"]
