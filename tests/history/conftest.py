import pytest
from support import git

from goncho_md import Memory


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def laptop(mem, remote):
    git(mem.path, "remote", "add", "origin", str(remote))
    mem.push()
    return mem


@pytest.fixture
def desktop(laptop, remote, tmp_path):
    with Memory.open(tmp_path / "desktop", clone_from=str(remote)) as memory:
        yield memory
