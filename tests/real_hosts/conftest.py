import threading

import pytest
from programs import OTHERS, PROGRAMS, require_isolation
from scripted import Model

from goncho_md import Memory
from goncho_md.vault.settings import default_vault


@pytest.fixture(scope="session", autouse=True)
def isolation():
    try:
        require_isolation()
    except (RuntimeError, OSError) as error:
        pytest.exit(str(error), 2)


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mem(home, project):
    """The user's own vault, with a front page. The project has some code."""
    project.commit({"src/auth.py": "def refresh_token():\n    pass\n", "src/tax.py": "def add_vat():\n    pass\n"})
    with Memory.open(default_vault(), create=True, actor="person") as memory:
        with (memory.path / "profiles/default/GONCHO_MEMORY.md").open("a") as page:
            page.write("\n- Answer in British English.\n")
        yield memory


@pytest.fixture
def host(request, home, model, project, mem):
    return (PROGRAMS | OTHERS)[request.param](home, model, project)
