"""`off` stays with its project."""

import pytest
from support import Project, git, put

from goncho_md.hosts.switch import is_off


@pytest.mark.parametrize("in_git", [True, False])
def test_it_follows_a_move_until_it_is_taken_back(run, tmp_path, in_git):
    folder = Project(tmp_path / "client").path if in_git else put(tmp_path, "client/a.txt", "").parent
    inner = Project(folder / "vendored").path
    run("off", "--root", folder)
    moved = folder.rename(tmp_path / "moved")
    run("on", "--root", Project(folder))
    assert is_off(moved) and is_off(moved / inner.name) and not is_off(folder)
    run("on", "--root", moved)
    assert not is_off(moved)


def test_it_holds_in_every_worktree_of_a_bare_clone(run, project, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", str(project), "client.git")
    for name in ("one", "two"):
        git(tmp_path, "--git-dir=client.git", "worktree", "add", "--quiet", str(tmp_path / name))
    run("off", "--root", tmp_path / "one")
    assert is_off(tmp_path / "two") and not is_off(project.path)
    run("on", "--root", tmp_path / "two")
    assert not is_off(tmp_path / "one")


def test_the_list_can_be_edited_by_hand(home, project, tmp_path):
    listed = f'hosts.off = ["{project.path.as_posix()}"]\n'
    for text in (listed, "", listed):
        put(home, "config/config.toml", text)
        assert is_off(project.path) == bool(text)
    assert is_off(project.path.rename(tmp_path / "moved"))
