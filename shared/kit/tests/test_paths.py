from pathlib import Path

import pytest

from piplug.paths import native_path, resolve_path


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("/c/Users/ada/a.py", r"C:\Users\ada\a.py"),
        ("/mnt/d/x/../y", r"D:\y"),
        ("/cygdrive/E", "E:\\"),
        ("/code/a.py", r"C:\code\a.py"),
        ("/d/a\\b", r"C:\d\a\b"),
        ("src/a.py", r"C:\project\src\a.py"),
        ("file:///D:/a%20b/c", r"D:\a b\c"),
        ("file://server/share/a", r"\\server\share\a"),
    ],
)
def test_windows_paths_resolve_as_in_pi(written, expected):
    assert str(resolve_path(written, Path(r"C:\project"), windows=True)) == expected


@pytest.mark.posix
def test_other_systems_have_no_drives(tmp_path):
    assert native_path("/c/x") == "/c/x"
    found = [resolve_path(it, tmp_path) for it in ("a/../b", "~/x", "~x", "file:///a%20b", "/c/x")]
    assert found == [tmp_path / "b", Path.home() / "x", tmp_path / "~x", Path("/a b"), Path("/c/x")]


@pytest.mark.parametrize(
    ("name", "typed"),
    [("at 9\u202fPM.png", "at 9 PM.png"), ("d’e\u0301cran", "d'écran"), ("a b", "a\u00a0b")],
)
def test_typography_is_forgiven_only_for_a_file_that_has_to_exist(tmp_path, name, typed):
    (tmp_path / name).touch()
    assert resolve_path(typed, tmp_path, existing=True) == tmp_path / name
    assert resolve_path(typed, tmp_path) == tmp_path / typed
    (tmp_path / typed).touch()
    assert resolve_path(typed, tmp_path, existing=True) == tmp_path / typed
