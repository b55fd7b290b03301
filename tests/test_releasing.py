import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path
from wsgiref.simple_server import make_server

import pypiserver
import pytest
import yaml
from packaging.requirements import Requirement
from pytest_bdd import given, parsers, scenarios, then, when

from piplug_release import cli, shipment
from piplug_release.programs import git
from piplug_release.testing import commit, snapshot
from piplug_release.workspace import packages

scenarios("releasing.feature")

ROOT = Path(__file__).parents[1]
WHO = ["the kit", "the first feature", "the second feature"]
WORKFLOWS = {path.name: yaml.safe_load(path.read_bytes()) for path in ROOT.glob(".github/workflows/*.yml")}

GH = """
import json, os, subprocess, sys
words, log = sys.argv[1:], os.environ["GH_LOG"]
if os.environ.get("GH_REFUSES") in words:
    sys.exit("GitHub is down")
if words[:2] == ["pr", "list"]:
    print("7" if os.path.exists(log) else "")
elif words[:2] == ["release", "list"]:
    print(*(call[2] for call, _ in map(json.loads, open(log)) if call[0] == "release"), sep="\\n")
else:
    if words[:2] == ["release", "create"]:
        pushed = subprocess.check_output(["git", "ls-remote", "--tags", "origin", words[2]])
        if "--target" in words or not pushed:
            sys.exit("HTTP 403: Resource not accessible by integration")
    print(json.dumps([words, sys.stdin.read()]), file=open(log, "a"))
"""


class Index:
    """pypiserver, behind a layer that records uploads and can refuse one."""

    def __init__(self, folder):
        self.folder, self.got, self.refuses = folder, [], None
        folder.mkdir()
        self.app = pypiserver.app(roots=[folder], authenticate=[], password_file=".", disable_fallback=True)

    def __call__(self, request, respond):
        if request["REQUEST_METHOD"] == "POST":
            body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
            request["wsgi.input"] = io.BytesIO(body)
            name = re.search(rb'filename="(.*?)"', body)[1].decode()
            if name == self.refuses:
                respond("403 Forbidden", [])
                return [b"No publisher for this project."]
            self.got.append(name)
        return self.app(request, respond)


@pytest.fixture
def index(tmp_path):
    index = Index(tmp_path / "index")
    with make_server("127.0.0.1", 0, index) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        index.options = ["--index-url", f"{url}simple/", "--upload-url", url]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield index
        server.shutdown()


@pytest.fixture
def env():
    """With no identity or credential of the machine that runs the tests."""
    theirs = ("ACTIONS_", "GITHUB_", "GH_", "UV_PUBLISH_", "GITLAB_", "BUILDKITE", "CIRCLE")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)}


@pytest.fixture
def release(repository, scene, env):
    def run(*words, check=True, **variables):
        # As in the workflow, these two steps have only the standard library.
        bare = ["-S"] if words[0] in ("publish", "tag") else []
        scene.done = subprocess.run(
            [sys.executable, *bare, "-m", "piplug_release", *words],
            cwd=repository,
            env={**env, "PYTHONPATH": str(ROOT / "release/src"), **variables},
            capture_output=True,
            text=True,
        )
        assert not (check and scene.done.returncode), scene.done.stdout + scene.done.stderr
        return scene.done.stdout

    return run


def named(repository, who):
    return packages(repository)[WHO.index(who)]


def file_of(package, kind):
    ending = {"wheel": "-py3-none-any.whl", "sdist": ".tar.gz"}[kind]
    return f"{package.name.replace('-', '_')}-{package.version}{ending}"


def file_called(repository, words):
    who, kind = words.split("'s ")
    return file_of(named(repository, who), kind)


@given(
    parsers.re("a copy of (?P<part>the whole workspace|the kit and two features), (?P<state>.*)"),
    target_fixture="repository",
)
def copy(tmp_path, part, state):
    dropped = [] if "whole" in part else [package.folder for package in packages(ROOT)[3:]]
    repository = snapshot(ROOT, tmp_path / "repository", without=[ROOT / "CHANGELOG.d", *dropped])
    for package in packages(repository):
        if state == "all released":
            with (package.folder / "CHANGELOG.md").open("a") as changelog:
                changelog.write(f"\n## {package.version} (2000-01-01)\n\nOld news.\n")
            git(repository, "tag", package.tag)
        commit(
            repository, {} if state == "all released" else {f"CHANGELOG.d/{package.name}/1.added.md": "New."}
        )
    return repository


@when(parsers.parse("{who}'s source changes"))
def change(repository, who):
    source = next(named(repository, who).folder.glob("src/*"))
    commit(repository, {source / "mended.py": "MENDED = True\n"})


@when(parsers.parse('{who} gets a "{kind}" fragment'))
def fragment(repository, who, kind):
    commit(repository, {f"CHANGELOG.d/{named(repository, who).name}/+news.{kind}.md": f"News of {who}."})


@when("the versions are made and built")
def version_and_build(repository, scene, release):
    scene.old_kit = named(repository, "the kit").version
    release("version")
    commit(repository)
    release("build")


@when(parsers.re("they are published(?: while the index refuses (?P<refused>.*))?$"))
def publish(repository, index, release, refused):
    index.got, index.refuses = [], refused and file_called(repository, refused)
    release("publish", *index.options, "--untrusted", check=not refused, UV_PUBLISH_TOKEN="rehearsal")


@when("they are published through trusted publishing, with no identity token")
def publish_trusted(index, release):
    said = release("publish", *index.options, check=False, UV_HTTP_RETRIES="0")
    assert "Failed to obtain token for trusted publishing" in said


@when("the files that are up are rebuilt with other bytes")
def rebuild(repository, index):
    for uploaded in index.folder.iterdir():
        next(repository.glob(f"dist/*/{uploaded.name}")).write_bytes(b"other")


@then(parsers.parse('it fails with "{text}"'))
def fails(scene, text):
    assert text in scene.done.stdout + scene.done.stderr
    assert scene.done.returncode == 1


@then("nothing was sent")
def nothing_sent(index):
    assert index.got == []


@then(parsers.parse("the index got: {files}"))
def got(repository, index, files):
    assert index.got == [file_called(repository, words) for words in files.split(", ")]


@then("the index got a wheel and an sdist of every package, the kit's first")
def got_all(repository, index):
    assert index.got == [file_of(it, kind) for it in packages(repository) for kind in ("wheel", "sdist")]
    assert len(index.got) == 2 + 2 * len(list(repository.glob("packages/*/pyproject.toml")))
    assert [name.partition("-")[0] for name in index.got[:2]] == ["piplug", "piplug"]
    assert sorted(index.got) == sorted(path.name for path in index.folder.iterdir())


@then(parsers.parse("the fragment check fails for {who} alone"))
def check_fails(repository, scene, release, who):
    release("check", check=False)
    assert re.findall(r"^(\S+) has", scene.done.stderr, re.MULTILINE) == [named(repository, who).name]
    assert scene.done.returncode == 1


@then("each feature's wheel takes the new kit and not the old, and its changelog says so")
def dependents(repository, scene, index):
    kit, *features = packages(repository)
    for feature in features:
        with zipfile.ZipFile(index.folder / file_of(feature, "wheel")) as wheel:
            (info,) = (it for it in zipfile.Path(wheel).iterdir() if it.name.endswith(".dist-info"))
            (needed,) = (
                it for it in map(Requirement, PathDistribution(info).requires) if it.name == "piplug"
            )
        assert list(needed.specifier.filter([scene.old_kit, kit.version])) == [kit.version]
        assert f"Needs piplug {kit.version}." in feature.notes


# GitHub


@given("it is on GitHub")
def on_github(repository, tmp_path, env):
    git(tmp_path, "init", "--bare", "origin")
    git(repository, "remote", "add", "origin", tmp_path / "origin")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gh").write_text(f"#!{sys.executable}\n{GH}")
    (tmp_path / "bin/gh").chmod(0o755)
    env |= {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{env['PATH']}", "GH_LOG": str(tmp_path / "gh.log")}
    assert shutil.which("gh", path=env["PATH"]) == str(tmp_path / "bin/gh")


def gh_calls(env):
    return [json.loads(line) for line in Path(env["GH_LOG"]).read_text().splitlines()]


@when("the workflow proposes versions")
def propose(repository, release):
    release("propose")
    git(repository, "switch", "main")


@then(parsers.parse("the pull request was {how} with {whose}"))
def pull_request(repository, env, how, whose):
    words, body = gh_calls(env)[-1]
    assert words[:3] == {"opened": ["pr", "create", "--head"], "updated": ["pr", "edit", "7"]}[how]
    assert re.findall(r"News of (.*?)\.", body) == whose.split(", ")
    assert git(repository, "rev-parse", "origin/release/next~") == git(repository, "rev-parse", "main")


@when("the pull request is merged and built")
def merge(repository, release):
    base = git(repository, "rev-parse", "main")
    git(repository, "merge", "--no-ff", "--no-edit", "origin/release/next")
    release("check", "--base", base)
    assert release("due").split() == [package.tag for package in packages(repository)[1:]]
    release("build")


@when(parsers.re("the workflow tags(?:, while GitHub refuses (?P<who>.*))?$"))
def tag(repository, release, who):
    release("tag", check=not who, GH_REFUSES=named(repository, who).tag if who else "")


@then(parsers.parse("there is one GitHub release, with its notes, for {whose}"))
def releases(repository, env, whose):
    made = [(words[2], notes.splitlines()[-1]) for words, notes in gh_calls(env) if words[0] == "release"]
    assert made == [(named(repository, who).tag, f"- News of {who}.") for who in whose.split(", ")]
    assert git(repository, "tag", "--points-at", "HEAD").split() == [
        it.tag for it in shipment.load(repository)
    ]


@then(parsers.parse("GitHub has no tag for {who}"))
def no_tag(repository, who):
    assert git(repository, "ls-remote", "--tags", "origin", named(repository, who).tag) == ""


@when(parsers.parse("a job is killed after it has pushed the tag for {who}"))
def only_tagged(repository, who):
    git(repository, "tag", named(repository, who).tag)
    git(repository, "push", "origin", named(repository, who).tag)


@then("nothing is due")
def nothing_due(release):
    assert release("due").strip() == ""


# The workflows, beyond what actionlint and zizmor know


def test_only_the_publishing_job_can_get_an_identity_token():
    assert all("id-token" not in workflow["permissions"] for workflow in WORKFLOWS.values())
    jobs = {(file, name): job for file, it in WORKFLOWS.items() for name, job in it["jobs"].items()}
    able = [key for key, job in jobs.items() if "id-token" in job.get("permissions", {})]
    assert able == [("release.yml", "publish")]


def test_the_release_workflow_runs_the_steps_in_order_after_the_checks():
    jobs = WORKFLOWS["release.yml"]["jobs"]
    assert [job.get("needs") for job in jobs.values()] == [None, *list(jobs)[:-1]]
    scripts = "\n".join(step.get("run", "") for job in jobs.values() for step in job.get("steps", []))
    calls = re.findall(r"(?:release release|piplug_release) ([^)\n]*)", scripts)
    parsed = [cli.parser().parse_args(shlex.split(call.replace("$", "https://"))) for call in calls]
    assert [options.step for options in parsed] == ["due", "propose", "build", "publish", "tag"]
    assert not parsed[3].untrusted
    assert list(jobs).index("checks") < list(jobs).index("build")
