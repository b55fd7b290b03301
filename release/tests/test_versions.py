"""Fragments, bumps and order, in a small workspace whose dependency order is not alphabetical."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from piplug_release import ReleaseError, shipment
from piplug_release.building import due
from piplug_release.bumps import bumped, compatible, plan
from piplug_release.check import check
from piplug_release.fragments import KINDS
from piplug_release.programs import git
from piplug_release.publishing import Index
from piplug_release.testing import commit, create
from piplug_release.versioning import version
from piplug_release.workspace import Package, packages


def member(name, *needs, released=True):
    section = "\n## 0.1.0 (2000-01-01)\n\nOld.\n" if released else ""
    return {
        f"parts/{name}/src/code.py": "",
        f"parts/{name}/CHANGELOG.md": f"# Changelog\n\n<!-- towncrier release notes start -->\n{section}",
        f"parts/{name}/pyproject.toml": f"""\
[project]
name = "{name}"
version = "0.1.0"  # a comment
dependencies = {json.dumps(["other>=1", *needs])}

[tool.towncrier]
directory = "../../CHANGELOG.d/{name}"
filename = "CHANGELOG.md"
title_format = "## {{version}} ({{project_date}})"
fragment = {{ breaking = {{}}, added = {{}}, changed = {{}}, fixed = {{}} }}
""",
    }


@pytest.fixture
def root(tmp_path):
    create(tmp_path)
    workspace = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["parts/*"]\n',
        "CHANGELOG.d/README.md": "?",
    }
    members = member("app", "mid>=0.1,<0.2") | member("mid", "Zoo[all]>=0.1,<0.2") | member("zoo")
    commit(tmp_path, workspace | members)
    return tmp_path


def numbers(found):
    return [f"{package.name} {package.version}" for package in found]


@pytest.mark.parametrize(
    ("old", "kinds", "new", "allowed"),
    [
        ("0.1.4", ["fixed", "added"], "0.1.5", ">=0.1.5,<0.2"),
        ("0.9.4", ["fixed", "breaking"], "0.10.0", ">=0.10.0,<0.11"),
        ("1.2.3", ["changed"], "1.2.4", ">=1.2.4,<2"),
        ("1.2.3", ["fixed", "added"], "1.3.0", ">=1.3.0,<2"),
        ("1.2.3", ["breaking", "added"], "2.0.0", ">=2.0.0,<3"),
    ],
)
def test_bumps(old, kinds, new, allowed):
    assert str(bumped(Version(old), kinds)) == new
    assert compatible(Version(new)) == allowed


@settings(max_examples=100)
@given(st.data())
def test_after_any_plan_every_range_holds_and_no_version_repeats(data):
    members, kinds = [], {}
    for name in "abcd":
        number = Version("{}.{}.{}".format(*data.draw(st.tuples(*[st.integers(0, 2)] * 3))))
        needs = {it.name: SpecifierSet(compatible(it.version)) for it in members if data.draw(st.booleans())}
        members.append(Package(name, Path(), number, needs, "notes"))
        kinds[name] = data.draw(st.lists(st.sampled_from(KINDS), max_size=2))
    bumps = {bump.package.name: bump for bump in plan(members, kinds)}
    final = {it.name: bumps[it.name].version if it.name in bumps else it.version for it in members}
    for it in members:
        broken = any("breaking" in kinds[name] for name in it.needs)
        assert (final[it.name] > it.version) == bool(kinds[it.name] or broken)
        for name, allowed in it.needs.items():
            new = SpecifierSet(compatible(bumps[it.name].needs[name])) if it.name in bumps else allowed
            assert final[name] in new


def test_the_order_comes_from_the_metadata(root):
    assert [package.name for package in packages(root)] == ["zoo", "mid", "app"]
    commit(root, member("zoo", "app"))
    with pytest.raises(ReleaseError, match="No package can go out first"):
        packages(root)


def test_a_break_moves_only_those_whose_range_it_leaves(root):
    commit(root, {"CHANGELOG.d/zoo/+gone.breaking.md": "Gone."})
    assert numbers(version(root)) == ["zoo 0.2.0", "mid 0.1.1"]
    assert (
        'version = "0.1.1"  # a comment\ndependencies = ["other>=1", "Zoo[all]>=0.2.0,<0.3"]\n'
        in (root / "parts/mid/pyproject.toml").read_text()
    )
    assert check(root, "HEAD").endswith("0 wait for a release.")
    assert version(root) == []


def test_a_package_goes_out_needing_the_version_that_it_was_tested_with(root):
    commit(root, {"CHANGELOG.d/zoo/1.added.md": "More.", "CHANGELOG.d/mid/2.fixed.md": "Uses it."})
    zoo, mid = version(root)
    assert (str(zoo.version), mid.needs) == ("0.1.1", {"zoo": SpecifierSet(">=0.1.1,<0.2")})


def test_a_first_release_keeps_its_version_and_any_editors_fragment(root):
    commit(root, member("new", released=False))
    with pytest.raises(ReleaseError, match="new has unreleased changes"):
        check(root, None)
    (root / "CHANGELOG.d/new").mkdir()
    (root / "CHANGELOG.d/new/+first.added.md").write_bytes("\r\nCafé,\r\nopen.\r\n\r\n".encode("utf-8-sig"))
    (new,) = version(root)
    assert (str(new.version), new.notes) == ("0.1.0", "### Added\n\n- Café,\n  open.")


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("zoo/+a.fix.md", b"x", "is misnamed"),
        ("zoo/a.fixed.md", b"x", "is misnamed"),
        ("zoo/+a.Fixed.MD", b"x", "is misnamed"),
        ("zo/+a.fixed.md", b"x", "in no package's folder"),
        ("+a.fixed.md", b"x", "in no package's folder"),
        ("zoo/+a.fixed.md", b" \r\n", "is empty"),
        ("zoo/+a.fixed.md", "x".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_fragment_is_named_before_anything_changes(root, name, content, complaint):
    commit(root, {"CHANGELOG.d/app/1.fixed.md": "Fine.", f"CHANGELOG.d/{name}": ""})
    (root / "CHANGELOG.d" / name).write_bytes(content)
    with pytest.raises(ReleaseError, match=complaint) as raised:
        version(root)
    assert name in str(raised.value)
    assert numbers(packages(root)) == ["zoo 0.1.0", "mid 0.1.0", "app 0.1.0"]


def test_only_source_and_metadata_need_a_fragment(root):
    commit(root, {"parts/zoo/README.md": "Words.", "parts/zoo/tests/test_it.py": ""})
    check(root, "HEAD~")
    (root / "parts/zoo/src/untracked.py").touch()
    with pytest.raises(ReleaseError, match=r"Add CHANGELOG\.d/zoo/"):
        check(root, None)


def test_editing_the_changelog_does_not_pass_for_a_release(root):
    changelog = (root / "parts/zoo/CHANGELOG.md").read_text().replace("Old.", "Older.")
    commit(root, {"parts/zoo/src/code.py": "1", "parts/zoo/CHANGELOG.md": changelog})
    with pytest.raises(ReleaseError, match="zoo has unreleased changes"):
        check(root, None)


def test_an_earlier_fragment_does_not_cover_a_pull_request(root):
    commit(root, {"parts/zoo/src/code.py": "1", "CHANGELOG.d/zoo/1.fixed.md": "One."})
    commit(root, {"parts/zoo/src/code.py": "2"})
    check(root, None)
    with pytest.raises(ReleaseError, match="no new or edited fragment"):
        check(root, "HEAD~")
    commit(root, {"CHANGELOG.d/zoo/2.fixed.md": "Two."})
    check(root, "HEAD~2")


def test_a_package_that_has_moved_on_waits_with_its_dependents(root):
    commit(root, {"CHANGELOG.d/mid/1.fixed.md": "Later."})
    assert numbers(due(root)) == ["zoo 0.1.0"]
    git(root, "tag", "mid-v0.1.0")
    assert numbers(due(root)) == ["zoo 0.1.0", "app 0.1.0"]


def test_publishing_needs_a_build(root):
    with pytest.raises(ReleaseError, match="Run `release build` first"):
        shipment.load(root)


def test_an_index_that_cannot_be_read_is_not_an_empty_one(tmp_path):
    with pytest.raises(ReleaseError, match="Could not read"):
        Index(tmp_path.as_uri(), "", trusted=False).files("zoo")
