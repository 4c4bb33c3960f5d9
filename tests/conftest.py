import os

import pytest
from hypothesis import HealthCheck, settings
from support import Project

from goncho_md import Memory

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home folder with a git identity, so that no test sees the real user's settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    for name in [name for name in os.environ if name.startswith(("GONCHO_", "GIT_", "XDG_"))] + ["VISUAL", "EDITOR"]:
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GONCHO_CONFIG_DIR", str(folder / "config"))
    monkeypatch.setenv("GONCHO_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("GONCHO_RETRIEVAL", "lexical")
    (folder / "config").mkdir()
    (folder / ".gitconfig").write_text("[user]\nname = Pat\nemail = pat@example.com\n[init]\ndefaultBranch = main\n")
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
