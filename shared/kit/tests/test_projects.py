import shutil

from piplug.projects import project_key, project_root
from piplug.testing import lived_in


def test_a_project_is_its_repository(tmp_path):
    repo, tree = lived_in(tmp_path / "shop"), tmp_path / "tree"
    repo.git("worktree", "add", str(tree), "feature")
    root = repo.path.resolve()
    assert {project_root(it) for it in [root, root / "src", root / "gone", tree, tree / "src"]} == {root}
    assert project_key(tree) == project_key(root) != project_key(tmp_path / "other" / "shop")
    assert project_root(root / "vendor/lib") == root / "vendor/lib"

    (tmp_path / "copy").mkdir()
    shutil.copy(tree / ".git", tmp_path / "copy")
    assert project_root(tmp_path / "copy") == (tmp_path / "copy").resolve()


def test_a_repository_of_dotfiles_claims_no_folder(tmp_path, monkeypatch):
    home = lived_in(tmp_path / "home").path.resolve()
    monkeypatch.setenv("HOME", str(home))
    assert project_root(home / "src") == home / "src"
