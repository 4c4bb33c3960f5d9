import re
from datetime import UTC, datetime

import pytest
from support import git, put, texts

from goncho_md import Memory, Message
from goncho_md.text.text import count_tokens

HOME = "profiles/default"
JAPANESE = (
    "今日はデプロイの方針について話し合いました。本番環境への反映は毎週火曜日に行い、"
    "障害が発生した場合は直ちに切り戻します。"
)
CODE = "def deploy(x):\n    if x[0] != {'a': 1}:\n        return f(x, y=2) + 0x1F\n"
ENGLISH = "We release on Tuesdays, and never in the last week of December."


def test_a_pack_has_its_parts_in_order_each_with_source_and_age(mem):
    day = datetime(2026, 1, 1, tzinfo=UTC)
    put(mem.path, mem.front_page, "---\nupdated: 2026-01-01\n---\n- Answer briefly.\n")
    put(mem.path, f"{HOME}/slots/editor.md", "---\npinned: true\nupdated: 2026-01-01\n---\nvim\n")
    put(mem.path, f"{HOME}/claims/a.md", "---\ncreated: 2026-01-01\n---\nOtters hold hands.\n")
    mem.add_messages("chat", [Message("Ana", "Hello.", day), Message("Bo", "Welcome.", day)])
    mem.add_messages("other", [Message("Cy", "Elsewhere.", day)])
    pack = mem.context("otters", session="chat", now=day.replace(day=4))
    assert texts(pack.items) == ["- Answer briefly.", "vim", "Otters hold hands.", "Hello.", "Welcome."]
    sources = re.findall(r"^- (\w+).* · 3 days ago", pack.text, re.MULTILINE)
    assert [mem.get(key).path for key in sources] == [item.path for item in pack.items]
    assert (pack.tokens, pack.omitted, str(pack)) == (count_tokens(pack.text), 0, pack.text)


def test_a_new_vault_puts_no_template_text_in_a_pack(mem):
    for kind, name in (("claim", None), ("note", None), ("slot", "editor")):
        mem.new(kind, name)
    assert mem.context("front page header fact pinned").items == mem.status().problems == ()


def test_a_stale_claim_is_a_warning_and_never_a_fact(mem, project):
    project.commit({"src/auth.py": "def refresh_token():\n    pass\n"})
    claim = mem.remember("Tokens are renewed by `refresh_token` in `src/auth.py`.", root=project)
    assert [item.verdict for item in mem.context("tokens", root=project).items] == ["found"]
    put(project, "src/auth.py", "def renew():\n    pass\n")
    pack = mem.context("tokens", root=project)
    assert (pack.items, [(warning.kind, warning.id) for warning in pack.warnings]) == ((), [("stale", claim.id)])
    assert "STALE" in pack.text


def test_the_most_relevant_goes_in_though_it_is_last_in_its_file(mem):
    filler = "".join(f"- Deploy note number {number} says very little.\n" for number in range(40))
    put(mem.path, f"{HOME}/notes.md", f"{filler}- Deploy rollbacks use helm.\n")
    pack = mem.context("deploy rollbacks helm", 200)
    assert pack.items[0].text == "- Deploy rollbacks use helm."
    assert pack.tokens <= 200


def test_a_pack_counts_what_it_left_out(mem):
    put(mem.path, f"{HOME}/notes.md", "".join(f"- Otter number {number}.\n" for number in range(150)))
    pack = mem.context("otter", 200)
    assert pack.omitted == 150 - len(pack.items) < 150
    assert f"{pack.omitted} more left out" in pack.text


@pytest.mark.parametrize("text", [JAPANESE, CODE, ENGLISH], ids=["japanese", "code", "english"])
def test_every_budget_is_kept(mem, text):
    put(mem.path, mem.front_page, text * 20)
    with mem.batch():
        mem.slots.set("a", text * 9, pinned=True)
        mem.add_messages("chat", [Message("Ana", text * number) for number in range(1, 6)])
        mem.remember(text * 30)
    for budget in (1, 20, 60, 150, 400, 1000, 3000):
        pack = mem.context(text, budget, session="chat")
        assert count_tokens(pack.text) == pack.tokens <= budget
        assert pack.items or budget < 400


def test_a_long_front_page_leaves_room_for_the_answer(mem):
    put(mem.path, mem.front_page, "".join(f"- Standing rule number {number}.\n" for number in range(200)))
    mem.remember("Otters hold hands.")
    assert {item.kind for item in mem.context("otters", 400).items} == {"front", "claim"}


def test_a_best_hit_too_long_for_the_budget_is_cut_and_says_so(mem):
    mem.remember("Otters hold hands while they sleep. " * 200)
    (item,) = mem.context("otters", 300).items
    assert item.text.endswith("… [cut]")


@pytest.mark.parametrize("count", [len, lambda text: len(text.split())])
def test_the_callers_own_counter_is_used(mem, count):
    put(mem.path, f"{HOME}/notes.md", "".join(f"- Otter number {number}.\n" for number in range(60)))
    pack = mem.context("otter", 300, count_tokens=count)
    assert 200 < count(pack.text) == pack.tokens <= 300


@pytest.mark.parametrize(
    ("text", "gpt2"),
    [(JAPANESE, 95), (CODE, 44), (ENGLISH, 15), ("今天讨论了部署方案，数据库迁移需要在周二之前完成。", 54)],
)
def test_the_estimate_errs_high_but_not_wildly(text, gpt2):
    """The figures are the counts of the tokenizer of openai-community/gpt2."""
    assert gpt2 <= count_tokens(text) <= 1.6 * gpt2


def test_a_fresh_clone_has_the_same_ages_and_order(mem, tmp_path):
    put(mem.path, f"{HOME}/old.md", "Otters hold hands.")
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", "Old", "--date", "2020-01-01T00:00:00Z")
    mem.remember("Otters hold paws.")
    git(tmp_path, "clone", "--quiet", str(mem.path), "clone")
    now = datetime(2060, 6, 1, tzinfo=UTC)
    with Memory.open(tmp_path / "clone") as clone:
        pack = clone.context("otters", now=now)
    assert pack == mem.context("otters", now=now)
    assert "40 years ago" in pack.text


def test_confirming_keeps_the_id_that_a_pack_showed(mem, person, project):
    project.commit({"pay.py": ""})
    put(mem.path, "profiles/default/notes/pay.md", "Payments are in `pay.py`.\n")
    [item] = mem.context("payments", root=project).items
    for _ in range(2):
        assert person.confirm(item.id, project).id == item.id
    assert [again.id for again in mem.context("payments", root=project).items] == [item.id]
