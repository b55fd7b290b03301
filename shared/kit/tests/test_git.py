import asyncio
import subprocess

import pytest

from piplug.git import (
    GitError,
    GitMissingError,
    commit_working_tree,
    looks_secret,
    read_status,
    repository_root,
    run_git,
)


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@localhost"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path.resolve() / "repository"
    git(tmp_path, "init", "-q", folder)
    (folder / "a").write_text("one\n")
    git(folder, "add", "a")
    git(folder, "commit", "-qm", "first")
    return folder


def test_the_status_is_the_same_whatever_the_user_has_configured(repository):
    for setting in "status.showUntrackedFiles no", "status.showStash true", "status.branch true":
        git(repository, "config", *setting.split())
    (repository / "a").write_text("stashed\n")
    git(repository, "stash", "-q")
    blob = git(repository, "rev-parse", "HEAD:a")
    git(repository, "mv", "a", "b c")
    (repository / "new").mkdir()
    for name in "new/one\ntwo", ".gitignore", "b c", "x.log":
        (repository / name).write_text("*.log\n.gitignore\n")
    found = asyncio.run(read_status(repository / "new"))
    assert [tuple(vars(it).values()) for it in found] == [
        ("a", "tracked", True, False, blob),
        ("b c", "tracked", True, True, ""),
        ("new/one\ntwo", "untracked", False, True, ""),
    ]
    (log,) = asyncio.run(read_status(repository, "*.log", ignored=True))
    assert (log.name, log.kind) == ("x.log", "ignored")


def test_variables_of_another_repository_do_not_mislead_it(repository, tmp_path, monkeypatch):
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert asyncio.run(repository_root(repository)) == repository
    assert asyncio.run(run_git(repository, "ls-files", "-z")).fields == ["a"]
    assert asyncio.run(repository_root(tmp_path)) is None


def test_no_hook_runs_and_status_leaves_the_index_alone(repository):
    hook = repository / ".git/hooks/post-checkout"
    hook.write_text("#!/bin/sh\ntouch ran\n")
    hook.chmod(0o755)
    asyncio.run(run_git(repository, "checkout", "-b", "other"))
    (repository / "a").touch()
    index = (repository / ".git/index").read_bytes()
    assert asyncio.run(run_git(repository, "status", "--porcelain")).lines == []
    assert (repository / ".git/index").read_bytes() == index


def test_a_failure_names_its_cause(repository, monkeypatch):
    with pytest.raises(GitError, match=r"git show failed: .*nothing") as failure:
        asyncio.run(run_git(repository, "show", "nothing"))
    assert failure.value.code == 128
    with pytest.raises(GitError, match=r"did not finish within 0\.05 seconds"):
        asyncio.run(run_git(repository, "nap", config={"alias.nap": "!exec sleep 1"}, timeout=0.05))
    assert asyncio.run(run_git(repository, "hash-object", "--stdin", input=b"")).text.startswith("e69de29")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GitMissingError):
        asyncio.run(run_git(repository, "status"))


def test_a_working_tree_becomes_a_commit_and_nothing_else_moves(repository):
    head = git(repository, "rev-parse", "HEAD")
    assert asyncio.run(commit_working_tree(repository, "same")) == head
    (repository / ".gitattributes").write_text("a text\n")
    (repository / "a").write_bytes(b"two\r\n")
    (repository / "inner").mkdir()
    status = git(repository, "status", "--porcelain")
    commit = asyncio.run(commit_working_tree(repository / "inner", "work"))
    assert git(repository, "ls-tree", "--name-only", commit).split() == [".gitattributes", "a"]
    assert git(repository, "cat-file", "-s", f"{commit}:a") == "4"
    assert git(repository, "rev-parse", f"{commit}^", "HEAD").split() == [head, head]
    assert git(repository, "status", "--porcelain") == status


def test_which_files_look_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path))
    secret = ".env app/.ENV.local prod.env tls/server.key .ssh/config id_ed25519 config/secrets.yml .npmrc"
    secret += " client_secret_12.json terraform.tfstate .aws/credentials"
    ordinary = ".env.example id_rsa.pub src/secrets.py environment.ts keys.py .env/lib/site.py secretary.txt"
    assert [it for it in [*secret.split(), tmp_path / "settings.json"] if not looks_secret(it)] == []
    assert [it for it in [*ordinary.split(), tmp_path.parent / "settings.json"] if looks_secret(it)] == []
