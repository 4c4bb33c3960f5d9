import pytest
from serving import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for a module's tests, on the example vault with something of each kind to review."""
    with Server(tmp_path_factory.mktemp("served")).furnish().running("--allow", "work", "--agent", "bot=work") as found:
        yield found
    assert found.errors == ""
