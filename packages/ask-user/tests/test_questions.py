import pytest

from piplug import PluginError
from piplug.views import Option
from piplug_ask_user.questions import Asked, form_questions, read_options


@pytest.mark.parametrize(
    ("written", "options"),
    [
        (["Redis: fast: in memory"], [Option("Redis", "fast: in memory")]),
        (["Redis — fast"], [Option("Redis", "fast")]),
        (["localhost:8080", "a - b"], [Option("localhost:8080"), Option("a - b")]),
        (["Port: 80", "Port: 443"], [Option("Port: 80"), Option("Port: 443")]),
        (["A", "", " A ", "Other", "other (please say)", "Something else…"], [Option("A")]),
        (["Other branch"], [Option("Other branch")]),
        (["\x1b[31mA\r\nB"], [Option("A B")]),
    ],
)
def test_options_as_models_write_them(written, options):
    assert read_options(written) == options


@pytest.mark.parametrize(
    ("questions", "error"),
    [
        ([], "1 to 4 questions, not 0"),
        ([Asked(question="Why?")] * 5, "1 to 4 questions, not 5"),
        ([Asked(question="Why?"), Asked(question=" ")], "Question 2 has no text"),
        ([Asked(question="Why?", options=list("abcdefghij"))], "10 options. Give at most 9"),
        ([Asked(question="Why?" * 1001)], "over 4,000 characters"),
    ],
)
def test_what_is_refused(questions, error):
    with pytest.raises(PluginError, match=error):
        form_questions(questions)
