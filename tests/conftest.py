import json
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import Project, git, use_home

from goncho_md import Memory
from goncho_md.cli import main
from goncho_md.model.hosts import HOSTS, Home

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

collect_ignore = ["real_hosts"]  # they are for `make test-hosts`


@pytest.fixture
def sockets():
    """Where resident processes listen. pytest's own folders have paths too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as folder:
        yield Path(folder)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, sockets):
    """An empty home folder with a git identity, so that no test sees the real user's settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    use_home(monkeypatch, folder)
    # This folder is another on each system.
    servers = HOSTS["vscode"].servers._replace(home=Home("", "vscode", "User"))
    monkeypatch.setitem(HOSTS, "vscode", HOSTS["vscode"]._replace(servers=servers))
    monkeypatch.setenv("GONCHO_RUNTIME_DIR", str(sockets))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


@pytest.fixture
def mem(vault):
    with Memory.open(vault, create=True, retrieval="lexical") as memory:
        yield memory


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "shop")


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


@pytest.fixture
def run(monkeypatch, capsys):
    """The command in this process. Returns its output, parsed if it is JSON."""

    def command(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["goncho-md", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return json.loads(out) if "--json" in args else out + err

    return command


@pytest.fixture
def person(mem, vault):
    """A person's handle on the vault that `mem`, an agent, writes."""
    with Memory.open(vault, actor="person:Pat") as memory:
        yield memory


@pytest.fixture
def under(mem, vault):
    """Opens an agent's handle after adding a setting to goncho.toml."""
    opened = []

    def reopen(setting):
        file = vault / "goncho.toml"
        file.write_text(f"{setting}\n{file.read_text(encoding='utf-8')}", encoding="utf-8")
        opened.append(Memory.open(vault))
        return opened[-1]

    yield reopen
    for memory in opened:
        memory.close()
