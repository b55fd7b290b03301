import re

from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Reply

scenarios("small-screen.feature")

STORY = "\n\n".join(f"Line {number} of the answer." for number in range(1, 16))


@given("every plugin is open on a screen of 80 by 24", target_fixture="terminal")
def small(pi):
    return pi.terminal(columns=80, rows=24)


@when("the model has a long todo list, two jobs and seven workers")
def busy(pi, terminal):
    replies = [
        [
            Call("todo", add=[f"Chore {number}" for number in range(1, 9)], start=[1]),
            *(Call("job", action="start", name=name, command="sleep 600") for name in ("dev", "build")),
            *(
                Call("agent", action="delegate", name=f"scout{n}", role="scout", prompt="Look.")
                for n in range(7)
            ),
        ],
        Reply(STORY, hang=True),
    ]

    def reply(request):
        if "ASIDE" in request.messages[-1].text:
            return "An aside."
        return (
            replies.pop(0)
            if request.messages[0].text.startswith("LEAD") and replies
            else Reply("", hang=True)
        )

    pi.model.default = reply
    terminal.submit("LEAD")
    terminal.wait_for("Line 15 of the answer.")


@when("I set a goal and queue a prompt")
def goal_and_queue(terminal):
    terminal.submit("/queue write the docs")
    terminal.wait_for("Queue 1")
    terminal.submit('/goal pass the tests --until "true"')
    terminal.wait_for("Goal round 1")


@when("I go into plan mode")
def plan_mode(terminal):
    terminal.submit("/plan start")
    terminal.wait_for("Start plan mode?")
    terminal.press("enter")


@then("the todo list, the jobs, the team, the goal, the queue and plan mode all show")
def all_show(terminal):
    marks = "Chore 1", "2 jobs", "/agent-teams", "Goal ", "Queue 1", "plan mode"
    terminal.wait_for(lambda: all(mark in terminal.screen for mark in marks))


@then(parsers.parse("the conversation has at least {rows:d} rows"))
def conversation_rows(terminal, rows):
    def first_widget():
        widget = re.compile(r" (Todo |2 jobs|Team |Goal |Queue |. scout\d \d*s? ?)")
        return next((row for row, line in enumerate(terminal.lines) if widget.match(line)), 0)

    terminal.wait_for(lambda: first_widget() > rows)  # a blank row stands above the widgets


@when("the screen grows to 80 rows")
def grows(terminal):
    terminal.resize(80, 80)


@then("five todo items and six workers have a row each")
def in_full(terminal):
    terminal.wait_for(lambda: "#5 Chore 5" in terminal.screen and "1 more · /agent-teams" in terminal.screen)


@when("I ask a side question")
def aside(terminal):
    terminal.submit("/btw ASIDE")
    terminal.wait_for("An aside.")


@then("the todo list and the team take one row each until I close it")
def one_row_each(terminal):
    terminal.wait_for(lambda: "0/8 done · ◐ #1 Chore 1" in terminal.screen and "Team 7 " in terminal.screen)
    terminal.press("escape")
    in_full(terminal)
