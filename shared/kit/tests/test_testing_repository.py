from piplug.testing import lived_in


def test_it_holds_each_kind_of_work(tmp_path):
    repository = lived_in(tmp_path)
    assert repository.git("status", "--short", "--ignored").splitlines() == [
        " D docs/old.md",
        " M src/app.py",
        "MM src/config.py",
        "A  src/staged.py",
        "M  src/util.py",
        "?? notes.txt",
        "?? src/draft.py",
        "!! .env",
        "!! .venv/",
    ]
    assert repository.git("branch", "--no-merged").split() == ["feature"]
    assert repository.git("stash", "show", "--name-only").split() == ["README.md"]
    assert repository.git("submodule", "status").startswith(" ")
    endings = repository.git("ls-files", "--eol", "scripts/build.bat", "assets/logo.png")
    assert [line.split()[0] for line in endings.splitlines()] == ["i/-text", "i/crlf"]


def test_the_state_shows_each_kind_of_loss(tmp_path):
    repository = lived_in(tmp_path)
    for loss in ["stash drop", "branch -D feature", "reset", "clean -fX", "switch merged"]:
        before = repository.state()
        assert repository.state() == before
        repository.git(*loss.split())
        assert repository.state() != before, loss
