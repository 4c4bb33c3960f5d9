import asyncio

import pytest
from support import git, put, texts

from goncho_md import AsyncMemory, ConflictError, Memory, Ruling, Toolbox

OLD = "We use pnpm."
NEW = "Switched from pnpm to bun."
CLAIMS = "profiles/default/claims"


def by_hand(vault, name, text, created="2024-01-01", folder=CLAIMS):
    put(vault, f"{folder}/{name}.md", f"---\nid: {name}\ncreated: {created}\n---\n{text}\n")


def test_a_write_shows_what_it_may_replace_and_one_call_replaces_it(mem):
    tools = Toolbox(mem)
    old = mem.remember(OLD)
    assert "next" not in tools.call("goncho_remember", {"content": "Standup is at nine."})
    new = tools.call("goncho_remember", {"content": NEW})
    assert [(one["id"], one["text"]) for one in new["similar"]] == [(old.id, OLD)]
    assert "supersede" in new["next"] and new["id"] in new["next"]
    assert tools.call("goncho_review", {"action": "supersede", "id": old.id, "by": new["id"]})["status"] == "superseded"
    assert (texts(mem.search("pnpm")), mem.get(new["id"]).supersedes) == ([NEW], (old.id,))


def test_only_live_claims_of_the_same_peer_and_project_are_similar(mem, project):
    mem.forget(mem.remember("We adopted pnpm.").id)
    mem.for_peer("bo").remember("Bo likes pnpm.")
    replaced = mem.for_peer("ana").remember(OLD)
    assert mem.for_peer("ana").remember(NEW, supersedes=replaced.id).similar == ()


def test_an_async_write_gets_them_too(mem):
    mem.remember(OLD)

    async def write():
        async with AsyncMemory.open(mem.path) as memory:
            return await memory.remember(NEW)

    assert texts(asyncio.run(write()).similar) == [OLD]


def test_a_pack_holds_no_claim_without_the_newer_one_on_its_subject(mem):
    by_hand(mem.path, "old", "Packages are installed with pnpm.")
    by_hand(mem.path, "new", "Switched from pnpm to bun.", "2025-02-03")
    pack = mem.context("how are packages installed")
    assert [item.id for item in pack.items] == ["new", "old"]
    assert "2025-02-03" in pack.text and "2024-01-01" in pack.text
    assert [item.id for item in mem.context("bun").items] == ["new"]
    for budget in range(30, 140, 5):
        assert [item.id for item in mem.context("how are packages installed", budget).items] != ["old"]


class Fixed:
    name = "arbiter"

    def __init__(self, relation):
        self.relation = relation

    def judge(self, new, older):
        if self.relation is None:
            raise RuntimeError("out of order")
        return [Ruling(old.id, self.relation, "the tool changed") for old in older]


def test_a_judge_supersedes_under_its_own_name(mem):
    old = mem.remember(OLD)
    with Memory.open(mem.path, judge=Fixed("replaces")) as judged:
        assert judged.remember(NEW).superseded == (old.id,)
    assert texts(mem.search("pnpm")) == [NEW]
    assert git(mem.path, "log", "-2", "--format=%an").split() == ["agent:arbiter", "agent:default"]
    assert [item.resolved_by for item in mem.review.list(resolved=True)] == ["agent:arbiter"]


def test_under_propose_a_judge_only_asks(mem):
    mem.remember(OLD)
    put(mem.path, "goncho.toml", 'format = 1\npolicy = "propose"\n')
    with Memory.open(mem.path, actor="person", judge=Fixed("replaces")) as person:
        written = person.remember(NEW)
        assert (written.superseded, len(written.conflicts), len(person.search("pnpm"))) == ((), 1, 2)
        [item] = person.review.list()
        assert (item.kind, item.reason) == ("conflict", "agent:arbiter: the tool changed")
        person.review.resolve(item.id, "superseded")
        assert texts(person.search("pnpm")) == [NEW]


def test_a_judges_conflict_ends_when_a_claim_is_reworded(mem):
    old = mem.remember(OLD)
    with Memory.open(mem.path, judge=Fixed("contradicts")) as judged:
        judged.remember(NEW)
    assert [warning.kind for warning in mem.context("pnpm").warnings] == ["conflict"]
    mem.update(old.id, "We once used pnpm.")
    assert mem.review.list() == []


@pytest.mark.parametrize(("relation", "left"), [("compatible", 0), ("nonsense", 1), (None, 1)])
def test_a_judge_can_clear_what_the_rules_found_and_its_failure_costs_no_write(mem, relation, left):
    mem.remember("The API port is 8080.")
    with Memory.open(mem.path, judge=Fixed(relation)) as judged:
        written = judged.remember("The API port is 9090.")
    assert (written.status, len(written.conflicts), len(mem.review.list())) == ("active", left, left)
    assert bool(written.warnings) == bool(left)


@pytest.mark.parametrize(
    ("resolution", "left"), [("superseded", ["new"]), ("rejected", ["old"]), ("verified", ["new", "old"])]
)
def test_claims_that_came_by_hand_conflict_in_the_queue(mem, resolution, left):
    by_hand(mem.path, "old", "The API port is 8080.")
    assert mem.review.list() == []
    by_hand(mem.path, "new", "The API port is 9090.", "2025-02-03")
    mem.sync()
    [item] = mem.review.list()
    assert (item.kind, item.subject, item.related, git(mem.path, "status", "--porcelain")) == (
        "conflict",
        "new",
        "old",
        "",
    )
    mem.review.resolve(item.id, resolution)
    assert (sorted(hit.id for hit in mem.search("port")), mem.review.list()) == (left, [])


@pytest.mark.parametrize("teams_date", ["2020-01-01", "2025-02-03"])
@pytest.mark.parametrize("resolution", ["superseded", "rejected", "verified"])
def test_a_conflict_with_the_team_is_decided_in_ones_own_vault(mem, tmp_path, teams_date, resolution):
    team = tmp_path / "team"
    Memory.open(team, create=True).close()
    by_hand(team, "theirs", "The API port is 9090.", teams_date, "workspace/claims")
    by_hand(mem.path, "mine", "The API port is 8080.")
    with Memory.open(mem.path, team=team) as both:
        [item] = both.review.list()
        both.review.resolve(item.id, resolution)
        left = {"superseded": {item.subject}, "rejected": {item.related}, "verified": {"mine", "theirs"}}[resolution]
        assert ({hit.id for hit in both.search("port")}, both.review.list()) == (left, [])
    assert not list(team.rglob("conflict-*"))


@pytest.mark.parametrize("narrower", ["project", "session", "peer"])
def test_a_narrower_claim_replaces_no_wider_one_and_a_judge_mixes_neither(mem, project, narrower):
    options = {"project": {"root": project}, "session": {"scope": "session", "session": "s"}}.get(narrower, {})
    with Memory.open(mem.path, judge=Fixed("replaces")) as judged:
        wide = judged.remember(OLD)
        narrow = (judged.for_peer("ana") if narrower == "peer" else judged).remember(NEW, **options)
        with pytest.raises(ConflictError, match="is read where"):
            mem.review.supersede(wide.id, narrow.id)
        assert mem.get(wide.id).status == "active"
        judged.remember("Switched from bun to deno.")
        assert mem.get(narrow.id).status == "active"


def test_of_two_undated_claims_the_one_committed_later_is_the_newer(mem):
    put(mem.path, f"{CLAIMS}/z.md", "Caching is enabled in production.\n")
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", "Note", "--date", "2020-01-01T00:00:00Z")
    put(mem.path, f"{CLAIMS}/a.md", "Caching is disabled in production.\n")
    assert [item.path for item in mem.review.list()] == [f"{CLAIMS}/a.md"]


def test_a_save_shows_the_nearest_five_by_their_titles(mem):
    with mem.batch():
        for number in range(8):
            mem.remember(f"Workspace w{number} keeps a pnpm lockfile beside its manifest and its build scripts.")
        mem.remember("We use pnpm.", title="Package manager")
    similar = mem.remember("Switched to bun.", title="Package manager, not pnpm").similar
    assert (len(similar), similar[0].title) == (5, "Package manager")


@pytest.mark.parametrize("way", ["supersedes", "supersede", "forget", "correct"])
def test_a_card_loses_what_is_no_longer_believed(mem, way):
    ana = mem.for_peer("ana")
    facts = ["Lives in Paris", "City: Paris", "Works in Paris", "Vegetarian"]
    for peer in ("ana", "bo"):
        mem.peers.set_card(peer, facts)
    old = ana.remember("Ana lives in Paris.").id
    {
        "supersedes": lambda: ana.remember("Ana moved to Lyon.", supersedes=old),
        "supersede": lambda: ana.review.supersede(old, ana.remember("Ana moved to Lyon.").id),
        "forget": lambda: mem.forget(old),
        "correct": lambda: ana.review.correct(old, "Ana lives in Lyon."),
    }[way]()
    assert (mem.peers.card("ana"), mem.peers.card("bo")) == (facts[2:], facts)
    assert "ives in Paris" not in ana.context("where does Ana live").text
