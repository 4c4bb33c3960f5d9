from contextlib import ExitStack, closing

import pytest
from serving import Server
from tabs import Tab

from goncho_md import Memory
from goncho_md.server.app import build_app
from goncho_md.server.guard import Grant, Keeper


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for a module's tests, on the example vault with something of each kind to review."""
    with Server(tmp_path_factory.mktemp("served")).furnish().running("--allow", "work", "--agent", "bot=work") as found:
        yield found
    assert found.errors == ""


@pytest.fixture
def open_page(mem, vault, project):
    """Starts the real application in this process, on the vault that `mem` writes, and signs a person in."""
    with ExitStack() as stack:

        def start(root=project.path, **options):
            grants = [Grant("token", "person:Pat", ("default", "work")), Grant("bot", "agent:bot", ("default",))]
            keeper = Keeper(grants, lambda profile, actor: Memory.open(vault, profile, actor=actor, **options), root)
            return Tab(build_app(stack.enter_context(closing(keeper))))

        yield start


@pytest.fixture
def tab(open_page):
    return open_page()
