import pytest

from goncho_md import Memory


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
