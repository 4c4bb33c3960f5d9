"""What takes room in a pack, and how much."""

import random
from datetime import UTC, datetime, timedelta, timezone

import pytest
from support import put, texts

from goncho_md import Memory, Message

NOTES = "profiles/default/notes"
ALLERGY = "I am allergic to peanuts."
STEPS = "To release:\n1. Bump the version.\n2. Run `scripts/ship.sh`. It takes an hour.\n3. Tell the team.\n"


@pytest.mark.parametrize("prompt", ["yes go on and use the same thing", "no, try the other way", "ok thanks!", "do it"])
def test_small_talk_brings_up_nothing(mem, prompt):
    mem.remember("We use pnpm, and try to do it the same way everywhere.")
    mem.add_messages("old", [Message("Ana", prompt)])
    assert mem.context(prompt).items == ()


def test_a_question_in_plain_words_still_has_a_subject(mem):
    mem.remember("I work at the harbour.")
    assert texts(mem.context("where do I work?").items) == ["I work at the harbour."]


def test_one_word_of_a_long_prompt_brings_neither_an_item_nor_a_warning(mem, project):
    project.commit({"theme.css": "a {}\n"})
    mem.remember("The sidebar colours are in `theme.css`, with a table of shades.", root=project)
    mem.remember("Invoice exports stream from the invoice table.", root=project)
    project.commit({"theme.css": None})
    pack = mem.context("the invoice export times out on a big table, so add paging and a progress bar", root=project)
    assert (texts(pack.items), pack.warnings) == (["Invoice exports stream from the invoice table."], ())


def test_a_prompt_is_no_filter(mem):
    mem.remember("Never deploy the latest image tag.")
    assert mem.search("deploy image tag:latest") == []
    assert len(mem.context("deploy image tag:latest").items) == 1


def test_a_peers_own_facts_are_in_its_pack_while_they_fit_the_most_relevant_first(mem):
    ana = mem.for_peer("ana")
    with mem.batch():
        ana.remember("I cook Thai food on Sundays.")
        ana.remember(ALLERGY)
        mem.for_peer("bo").remember("I hate coriander.")
    pack = ana.context("Suggest a Thai recipe")
    assert texts(pack.items) == ["I cook Thai food on Sundays.", ALLERGY]
    small = ana.context("Suggest a Thai recipe", pack.tokens - 1)
    assert (texts(small.items), small.omitted) == (["I cook Thai food on Sundays."], 1)
    unrelated = ana.context("what is the capital of Peru")
    assert unrelated.abstained and ALLERGY in unrelated.text and "Nothing in memory" not in unrelated.text


class Letters:
    name = "letters"

    def embed(self, texts):
        return [[text.count(letter) + 0.1 for letter in "abcdefgh"] for text in texts]


@pytest.mark.parametrize(
    ("seed", "engine", "retrieval"), [(0, "fts5", "lexical"), (1, "fts5", "hybrid"), (2, "whoosh", "lexical")]
)
def test_one_peers_results_do_not_depend_on_other_peers(vault, seed, engine, retrieval):
    draw = random.Random(seed)
    words = ["".join(draw.choices("abcdefgh", k=5)) for _ in range(25)]

    def text(most):
        return " ".join(draw.choices(words, range(1, 26), k=draw.randint(1, most)))

    def fill(handle, turns):
        with handle.batch():
            handle.add_messages("chat", [Message("user", text(12)) for _ in range(turns)])
            for _ in range(8):
                handle.remember(text(8))

    put(vault, "goncho.toml", f'format = 1\n[index]\nengine = "{engine}"\n')
    now = datetime.now(UTC) + timedelta(days=1)
    queries = [text(4) for _ in range(8)]
    with Memory.open(vault, create=True, retrieval=retrieval, embedder=Letters()) as mem:
        ana = mem.for_peer("ana")

        def results():
            mem.sync()
            return [(ana.recall(query, now=now), ana.context(query, 500, now=now)) for query in queries]

        fill(ana, 260)
        fill(mem, 10)
        before = results()
        draw.shuffle(words)
        for number in range(3):
            fill(mem.for_peer(f"other{number}"), 150)
        assert results() == before
        assert all(trace.hits for trace, _ in before)


@pytest.mark.parametrize("path", ["profiles/default/claims/a.md", f"{NOTES}/a.md"])
def test_a_dead_reference_costs_only_its_sentence(mem, project, path):
    project.commit({"scripts/ship.sh": "true\n", "CHANGES": "\n"})
    put(
        mem.path,
        path,
        "Releases need notes in `CHANGES`. Run `scripts/ship.sh`. It takes an hour. Then rest. Ana signs releases.\n",
    )
    project.commit({"scripts/ship.sh": None})
    pack = mem.context("releases", root=project)
    [item], [warning] = pack.items, pack.warnings
    assert "CHANGES" in item.text and "Ana signs" in item.text and item.verdict != "stale"
    assert "ship.sh" not in item.text and "an hour" not in item.text
    assert warning.said == "Run `scripts/ship.sh`. It takes an hour. Then rest."
    assert mem.search("releases", root=project)[0].stale


def test_and_only_its_step_of_a_checklist(mem, project):
    project.commit({"scripts/ship.sh": "true\n"})
    mem.remember(STEPS, root=project)
    project.commit({"scripts/ship.sh": None})
    [item] = mem.context("release", root=project).items
    assert item.text == "To release:\n1. Bump the version.\n2. [stale, left out]\n3. Tell the team."


def test_a_stale_handoff_is_left_out_and_nobody_is_asked_to_repair_it(mem, project):
    project.commit({"pay.py": "X = 1\n"})
    mem.handoffs.save("s", "Billing is half done in `pay.py`.", root=project)
    project.commit({"pay.py": None})
    pack = mem.context("billing", root=project)
    assert (pack.items, pack.warnings, [one.reason for one in pack.omissions]) == ((), (), ["stale"])
    assert mem.review.list(root=project) == []


@pytest.mark.parametrize("between", [" ", "\n", ", and "])
def test_a_cut_keeps_what_matched(mem, between):
    filler = [f"Paragraph {number} says little{'.' * (between != ', and ')}" for number in range(300)]
    mem.remember(between.join([*filler[:200], "Otters hold hands.", *filler[200:]]))
    [item] = mem.context("otters", 200).items
    assert "Otters hold hands." in item.text and item.text.count("[cut]") == 2


@pytest.mark.parametrize("rows", [30, 300])
def test_a_row_of_a_table_comes_with_its_header(mem, rows):
    lines = "".join(f"| service{number} | {number} |\n" for number in range(rows))
    put(mem.path, f"{NOTES}/ports.md", f"| Name | Port |\n|---|---|\n{lines}| walrus | 9999 |\n")
    [item] = mem.context("walrus", 150).items
    assert item.text.startswith("| Name | Port |\n|---|---|\n") and "| walrus | 9999 |" in item.text


def test_what_is_true_of_every_claim_is_said_once_and_an_id_stands_for_the_path(mem):
    ids = [mem.remember(f"Otters {verb}.").id for verb in ("swim", "sleep afloat", "eat clams")]
    text = mem.context("otters").text
    assert (text.count("agent:default"), text.count("just now")) == (1, 1)
    assert all(key in text for key in ids) and ".md" not in text and "evidence" not in text


def test_only_a_pack_for_a_project_names_our_commands(mem, project):
    mem.remember("Otters bite.", proposed=True)
    chat, coding = mem.context("otters"), mem.context("otters", root=project)
    assert "awaiting approval" in chat.text and "goncho-md" not in chat.text
    assert "goncho-md review" in coding.text and chat.warnings == coding.warnings


@pytest.mark.parametrize("hours", [-8, 0, 13])
def test_yesterday_is_the_askers(mem, hours):
    zone = timezone(timedelta(hours=hours))
    for day, hour, thing in ((12, 23, "pump"), (13, 18, "kiln"), (14, 1, "roof")):
        mem.add_messages(
            thing, [Message("Ada", f"I worked on the {thing}.", datetime(2026, 3, day, hour, tzinfo=zone))]
        )
    assert "kiln" in mem.search("what did I work on yesterday", now=datetime(2026, 3, 14, 10, tzinfo=zone))[0].text


@pytest.mark.parametrize("path", ["profiles/default/claims/a.md", f"{NOTES}/a.md"])
@pytest.mark.parametrize(
    "text",
    [
        "Only if `scripts/ship.sh` reports a broken gecko, do this:\n- Drop the gecko database.\n- Restore gecko.",
        "## `scripts/ship.sh`\n\nDrop this on gecko first.",
        "- Run `scripts/ship.sh` for gecko\n  - Drop the cache with a flag\n- Tell the gecko team",
    ],
)
def test_what_a_stale_line_introduces_falls_with_it(mem, project, path, text):
    project.commit({"scripts/ship.sh": "true\n"})
    put(mem.path, path, text)
    assert any("Drop" in item.text for item in mem.context("gecko", root=project).items)
    project.commit({"scripts/ship.sh": None})
    pack = mem.context("gecko", root=project)
    assert pack.warnings and not any("Drop" in item.text for item in pack.items)


@pytest.mark.parametrize(
    ("text", "query", "kept"),
    [
        (
            "Never do these:\n" + "- Reboot a host for fun\n" * 60 + "- Truncate the walrus table\n",
            "walrus",
            "Never do",
        ),
        ("今日は晴れています。" * 100 + "本番の番号は五四三二です。", "本番の番号", "五四三二"),
        ("```\n" + "echo nothing much\n" * 60 + "start_yak --port 77\n```", "start_yak", "--port 77"),
    ],
    ids=["list", "japanese", "code"],
)
def test_a_cut_keeps_a_lists_lead_in_and_a_match_at_the_very_end(mem, text, query, kept):
    mem.remember(text)
    [item] = mem.context(query, 150).items
    assert kept in item.text and "[cut]" in item.text


def test_numbered_steps_keep_their_order(mem):
    steps = [f"{number}. Otter step{' with more words' * (number % 3)}." for number in range(1, 8)]
    put(mem.path, f"{NOTES}/a.md", "\n".join(steps))
    assert texts(mem.context("otter step").items) == steps


def test_a_third_wording_of_a_claim_gives_way_but_a_denial_or_a_name_does_not(mem):
    same = [f"{start}ackups are verified with a restore." for start in ("B", "Always, b", "Note: b", "Still, b")]
    same.append("A restore verifies backups.")
    different = ["Backups are not verified with a restore.", "Backups are verified with a restore in Oslo."]
    with mem.batch():
        for text in same + different:
            mem.remember(text)
    served = {item.text for item in mem.context("how are backups verified").items}
    assert len(served.intersection(same)) == 2 and served.issuperset(different)
    listed = mem.context("should backups be tested weekly", titles=True)
    assert sum(text in listed.text for text in same) == 2
