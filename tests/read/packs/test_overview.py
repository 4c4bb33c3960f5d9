import pytest
from support import put, texts

from goncho_md import LimitError, Toolbox
from goncho_md.hosts.hook import Hook
from goncho_md.hosts.mcp_server import result_text

RULE = "Never push without asking."


def fill(mem, count):
    for number in range(count):
        header = f"id: n{number:09}\ntitle: Part {number}\ntags: [{'gears' if number % 2 else 'belts'}]"
        text = f"Part p{number} is oiled by hand every spring, and wiped down with a dry cloth afterwards."
        put(mem.path, f"profiles/default/claims/{number}.md", f"---\n{header}\ncreated: 2026-01-01\n---\n{text}\n")


@pytest.mark.parametrize(("count", "items", "titles"), [(3, 3, 0), (50, 50, 0), (110, 0, 110)])
def test_memory_is_shown_in_full_while_it_fits_and_then_by_title(mem, count, items, titles):
    fill(mem, count)
    mem.remember(RULE, pinned=True)
    pack = mem.overview()
    assert (pack.items[0].text, len(pack.items) - 1, len(pack.titles), pack.omitted) == (RULE, items, titles, 0)
    assert pack.tokens <= 2200


def test_past_what_fits_the_likeliest_are_listed_and_the_rest_grouped(mem):
    fill(mem, 90)
    pack = mem.overview("p7", 500)
    assert pack.titles[0].text == "n000000007 Part 7" and pack.tokens <= 500
    assert pack.omitted == 90 - len(pack.titles) > 0
    assert "> gears\n" in pack.text and "> belts\n" in pack.text


@pytest.mark.parametrize("others", [40, 110])
def test_a_stale_one_is_marked_in_the_list_and_explained_when_opened(mem, project, others):
    project.commit({"pay.py": "x = 1\n"})
    stale = mem.remember("Cards are charged in `pay.py`.", title="Charging", root=project).id
    project.commit({"pay.py": None})
    fill(mem, others)
    pack = mem.overview(root=project)
    assert f"> {stale} STALE Charging\n" in pack.text and "Cards are" not in pack.text
    opened = mem.context_of(["n000000002", stale, "n000000001", "nowhere"], root=project)
    assert [item.id for item in opened.items] == ["n000000002", "n000000001"]
    assert [warning.kind for warning in opened.warnings] == ["degraded", "stale"] and "nowhere" in opened.text


def test_a_rule_comes_before_the_front_page_and_one_that_does_not_fit_is_reported(mem):
    put(mem.path, mem.front_page, "".join(f"- Line {number} of the front page.\n" for number in range(60)))
    mem.remember(RULE, pinned=True)
    long = mem.remember("Mind the gap. " * 200, pinned=True)
    pack = mem.overview(max_tokens=300)
    assert RULE in texts(pack.items) and f"No room for 1 of the pinned rules: {long.id}" in pack.text


def test_a_rule_that_does_not_fit_is_counted_once(mem):
    for number in range(40):
        put(mem.path, f"profiles/default/claims/{number}.md", f"---\npinned: true\n---\nMind gap g{number}.\n")
    pack = mem.overview(max_tokens=300)
    assert pack.omitted == 40 - len(pack.items) - len(pack.titles) > 0


def test_opening_what_was_replaced_names_its_replacement(mem):
    old = mem.remember("We use pnpm.")
    new = mem.remember("Switched to bun.", supersedes=old.id)
    text = mem.context_of([old.id]).text
    assert f"{new.id} replaced it" in text and "pnpm" not in text


def test_only_what_is_in_force_for_this_project_is_opened(mem, project):
    project.commit({"a.py": ""})
    put(mem.path, "profiles/default/claims/a.md", "---\nid: theirs\nproject: other\n---\nOtters swim.\n")
    gone = mem.forget(mem.remember("Herons wade.").id)
    assert mem.context_of(["theirs", gone.id], root=project).items == mem.overview(root=project).items == ()
    with pytest.raises(LimitError):
        mem.context_of(["a"] * 101)


def test_with_titles_a_weak_match_is_only_listed_and_only_once(mem):
    strong = mem.remember("Invoices are numbered without gaps.")
    weak = mem.remember("Invoices are mailed to the customer's billing contact as PDF files.", title="Invoice format")
    pack = mem.context("are invoices numbered with gaps", titles=True)
    assert ([item.id for item in pack.items], texts(pack.titles)) == ([strong.id], [f"{weak.id} Invoice format"])
    assert mem.context("are invoices numbered", titles=True, known=texts(pack.titles).__contains__).titles == ()
    assert mem.context("ok, thanks", titles=True).titles == ()


def test_a_start_leaves_its_room_to_the_first_task_if_most_titles_would_not_fit(mem, project):
    fill(mem, 300)

    def listed(name, **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(project), **fields}
        answer = Hook(mem, event, project.path, False, False).answer()
        return answer["hookSpecificOutput"]["additionalContext"].count("> n0") if answer else 0

    mem.remember("Ask first.", pinned=True)
    for number, file in enumerate(sorted(mem.path.glob("profiles/default/claims/*.md"))):
        words = " ".join(f"w{number}x{at}" for at in range(12))
        file.write_text(file.read_text().partition("Part p")[0] + f"{'Belts' if number % 2 else 'Gears'} {words}\n")
    mem.sync()
    assert listed("SessionStart") < 25 < listed("SubagentStart", agent_id="a")
    assert listed("UserPromptSubmit", prompt="thanks") == 0
    assert listed("UserPromptSubmit", prompt="tighten slack belts today") > 60


def test_a_claim_that_is_near_a_rule_is_not_shown_as_one(mem):
    mem.remember("Deploy the billing service with helm.", pinned=True)
    mem.remember("The billing service helm chart is slow to deploy.")
    assert "slow" in mem.context("otters").text.partition("## Relevant")[2]
    assert "slow" not in mem.context("otters", titles=True).text


def test_a_search_says_what_is_to_be_rechecked_and_a_correction_takes_a_title(mem, project):
    project.commit({"pay.py": "def charge():\n    return 'cards'\n"})
    key = mem.remember("`charge` in `pay.py` takes cards.", title="Cards only", root=project).id
    project.commit({"pay.py": "def charge():\n    wallets = find()\n    return wallets\n"})
    tools = Toolbox(mem, root=project.path)
    assert "pay.py" in tools.call("goncho_search", {"query": "cards"})["results"][0]["recheck"]
    new = {"action": "correct", "id": key, "content": "`charge` in `pay.py` takes wallets.", "title": "Wallets only"}
    assert result_text("goncho_review", tools.call("goncho_review", new)) == f"Saved {key}."
    assert mem.get(key, scope="all").title == "Wallets only"


def test_a_claim_in_other_words_is_a_neighbour_by_when_it_matters(mem):
    old = mem.remember("CI runs on CircleCI.", when="Debugging failing builds")
    new = mem.remember("Pipelines were ported to Actions.", when="Looking into failing builds")
    assert [near.id for near in new.similar] == [old.id]
