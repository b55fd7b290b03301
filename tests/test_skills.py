import re

import pytest
from pytest_bdd import given, parsers, scenarios, then, when

from piplug.testing import Call, Habit, Repository

scenarios("skills.feature")


def skill(name, extra=""):
    return f"---\nname: {name}\ndescription: How to {name.replace('-', ' ')}\n{extra}---\n\nDo {name}.\n"


def commit(repository, files):
    repository.write(files)
    repository.git("add", "--all")
    repository.git("-c", "user.name=piplug", "-c", "user.email=piplug@localhost", "commit", "-m", "Skills")


@given(parsers.parse('a repository "{name}" with the skills "{names}"'), target_fixture="source")
def source_repository(pi, name, names):
    pi.model.default = "Done."
    (pi.home / name).mkdir()
    source = Repository(pi.home / name)
    source.git("init")
    commit(source, {f"skills/{it}/SKILL.md": skill(it) for it in names.split(", ")})
    return source


@given("the collection is added")
def added(pi, source):
    assert pi.run("-p", f"/skills add {source.path}").returncode == 0


@when("I add the collection")
def add(rpc, source):
    rpc.prompt(f"/skills add {source.path.as_uri()}")


@when(parsers.parse('the model searches for "{query}" and loads "{name}"'))
def searches(pi, rpc, query, name):
    pi.model.habits = Habit.FILL_OPTIONAL
    pi.model.script(Call("skill", query=query), Call("skill", name=name))
    rpc.prompt("The lens is dirty.")


@when(parsers.parse('the repository changes "{old}" and gains "{new}"'))
def changes(source, old, new):
    commit(
        source, {f"skills/{old}/SKILL.md": skill(old).replace("Do", "Skip"), f"{new}/SKILL.md": skill(new)}
    )


@when(parsers.parse('I send "{line}" and agree to "{text}"'))
def agree(rpc, line, text):
    rpc.prompt(line, wait=False)
    dialog = rpc.dialog()
    assert any(text in it.get("message", "") for it in rpc.events if it.get("method") == "confirm")
    dialog.answer(True)
    rpc.wait_settled()


@then(parsers.parse('the search found only "{name}"'))
def found(rpc, name):
    assert re.findall(r"(?m)^([\w-]+): ", rpc.tool_results[0].text) == [name]


@then(parsers.parse('the model gets the skill "{name}"'))
def gets_skill(pi, name):
    text = pi.model.wait_for_requests(1)[-1].messages[-1].text
    assert text.startswith(f'<skill name="{name}" location="')
    assert f"\n\nDo {name}.\n" in text.partition("</skill>")[0]


@then(parsers.parse('the model gets only "{text}"'))
def gets_only(pi, text):
    assert pi.model.requests[-1].messages[-1].text == text


@then(parsers.re('the system prompt lists (?:no skill|only "(?P<name>.*)")'))
def lists(pi, name):
    assert re.findall("<name>(.*)</name>", pi.model.requests[-1].system) == ([name] if name else [])


@then("the model is not offered the tool")
def no_tool(pi):
    assert "skill" not in pi.model.requests[-1].tools


@pytest.fixture
def folder(pi):
    pi.only("skills")
    pi.model.default = "Done."
    return Repository(pi.home / "many")


def test_500_skills_cost_a_request_one_short_tool(pi, folder):
    folder.write({f"task-{n}/SKILL.md": skill(f"task-{n}") for n in range(500)})
    pi.run("-p", "Hello there.")
    assert "Added many: 500 skills" in pi.run("-p", "/skills add ~/many").stderr
    pi.model.script(Call("skill", query="task 377"))
    pi.run("-p", "Hello there.")
    without, offered, answered = pi.model.requests
    assert 0 < len(offered.raw) - len(without.raw) <= 450
    assert answered.messages[-1].text.splitlines()[1].startswith("task-377:")
    assert len(answered.messages[-1].text) < 1_000


def test_what_the_model_may_not_load_and_what_a_word_may_not_run(pi, folder):
    files = {name: skill(name) for name in ("yes", "muted", "open")}
    files["deploy"] = skill("deploy", "disable-model-invocation: true\n")
    folder.write({f"{name}/SKILL.md": text for name, text in files.items()})
    Repository(pi.agent_dir).write({"skills/own/SKILL.md": skill("own")})
    pi.only("skills", "guard")
    rpc = pi.rpc()
    rpc.prompt("/skills add ~/many")
    rpc.prompt("/skills off muted")
    pi.model.script([Call("skill", name=it) for it in ("deploy", "muted", "../../auth.json", "")])
    rpc.prompt("Try them.")
    assert [it.text.endswith("The skills are: open, yes.") for it in rpc.tool_results] == [True] * 4
    for word in "yes", "muted":
        rpc.prompt(word)
        gets_only(pi, word)
    for word in "deploy", "own":
        rpc.prompt(word)
        gets_skill(pi, word)
    rpc.prompt("/skills pin open")
    rpc.prompt("And now?")
    assert "<name>open</name>" in pi.model.requests[-1].system
    [file] = pi.agent_dir.glob("skill-collections/many/*/open/SKILL.md")
    pi.model.script(Call("read", path=str(file)))
    rpc.prompt("Read it.")
    assert "Do open." in rpc.tool_results[-1].text
