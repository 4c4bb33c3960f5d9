"""The page when git cannot answer."""

from support import put


def test_a_history_that_git_cannot_give_is_not_an_empty_one(mem, tab):
    claim = mem.remember("Otters swim.")
    put(mem.path, ".git/config", "[broken")
    for address in ("/", "/history", f"/memory?id={claim.id}"):
        tab.go(address)
        assert "bad config" in tab.texts("main")[0], address
