"""A small made-up vault that guards each signal, on both engines."""

import shutil
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import put, texts

from goncho_md import SIGNALS, InputError, Memory, Message
from goncho_md.read import recall

NOW = datetime(2026, 6, 20, tzinfo=UTC)
CHATS = {
    (3, 2): [
        ("Ana", "I joined a pottery class at the community hall, and my first bowl came out lopsided."),
        ("Bo", "Which instrument did you end up choosing?"),
        ("Ana", "The cello, after my long think about it."),
        ("Bo", "I ran my first race in Porto and my knees still hurt from it."),
    ],
    (5, 12): [
        ("Bo", "I joined a pottery class as well, the one beside my office."),
        ("Ana", "I baked rye bread for my neighbours last Saturday."),
    ],
    (6, 15): [
        ("Ana", "I baked a lemon tart for my neighbours, and I was proud of it."),
        ("Bo", "I ran a race in Ghent and I felt fine in my legs afterwards."),
    ],
    (1, 10): [
        ("Ana", "I swam in a lake."),
        ("Cy", "Good."),
        ("Cy", "Really."),
        ("Cy", "I swam in the cold sea for an hour."),
    ],
    (2, 10): [("Cy", "I varnished my fence and my old gate.")],
    (4, 10): [("Cy", "I varnished my shed.")],
}
NOTES = {
    "deploying.md": "---\naliases: [shipping]\ntags: [ops/prod]\n---\n# Steps\n\nBuild the image, run helm.\n",
    "trivia.md": "Shipping is slow, and shipping costs, whoever may deploy it or deploy anything.\n",
    "tern.md": "---\ndate: 2025-01-01\n---\nA seabird, the seabird of seabirds.\n",
    "gull.md": "---\ndate: 2025-02-01\n---\nA seabird that steals chips on the pier in summer.\n",
    "billing.md": "Invoices are handled by the [[Falcon team]].\n",
    "Falcon team.md": "Ines leads it from Lisbon.\n",
    "cluster.md": "---\ndate: 2026-01-05\n---\nKubernetes has three nodes. A blue green rollout is the default.\n",
    "paint.md": "---\ndate: 2026-06-01\n---\nGreen paint, then blue paint, for the rollout party.\n",
}


@pytest.fixture(scope="module", params=["fts5", "whoosh"])
def filled(request, tmp_path_factory):
    vault = tmp_path_factory.mktemp("ranking")
    put(vault, "goncho.toml", f'format = 1\n[index]\nengine = "{request.param}"\n')
    put(vault, "profiles/default/synonyms.md", "- k8s, kubernetes\n")
    for name, text in NOTES.items():
        put(vault, f"profiles/default/notes/{name}", text)
    with Memory.open(vault, retrieval="lexical") as memory:
        for (month, day), turns in CHATS.items():
            at = datetime(2026, month, day, tzinfo=UTC)
            memory.add_messages(f"chat-{month}", [Message(speaker, text, at) for speaker, text in turns])
        yield memory


@pytest.mark.parametrize(
    ("query", "start", "signal"),
    [
        ("Where is Bo's pottery class?", "I joined a pottery class as well", "speaker"),
        ("Where did Ana swim?", "I swam in a lake", "speaker"),
        ("Which instrument did Ana choose?", "The cello", "answers"),
        ("What did Ana bake on 9 May 2026?", "I baked rye", "date"),
        ("What did Cy varnish in April?", "I varnished my shed", "date"),
        ("What did Cy varnish two months ago?", "I varnished my shed", "date"),
        ("When did Ana bake for her neighbours?", "I baked rye", "when"),
        ("What was the latest that Cy varnished?", "I varnished my shed", "order"),
        ("Which race did Bo run before the lemon tart?", "I ran my first race", "order"),
        ("shipping", "Build the image", "title"),
        ("deploy", "Build the image", "title"),
        ("blue green rollout", "Kubernetes", "pairs"),
    ],
)
def test_the_right_memory_comes_first_and_not_without_its_signal(filled, query, start, signal):
    assert filled.search(query, now=NOW)[0].text.startswith(start)
    assert not filled.search(query, now=NOW, weights={signal: 0})[0].text.startswith(start)


def test_more_of_a_word_counts_for_more(filled):
    alone = dict.fromkeys(SIGNALS, 0)
    assert filled.search("seabird", weights=alone | {"words": 1})[0].path.endswith("tern.md")
    assert filled.search("seabird", weights=alone)[0].path.endswith("gull.md")


def test_a_synonym_finds_its_word(filled):
    assert filled.search("how big is k8s")[0].text.startswith("Kubernetes")


def test_a_link_reaches_what_the_words_do_not(filled):
    assert "Ines leads it from Lisbon." in texts(filled.search("who is in charge of invoices"))
    assert "Ines leads it from Lisbon." not in texts(
        filled.search("who is in charge of invoices", weights={"linked": 0})
    )
    (link,) = filled.links("profiles/default/notes/Falcon team.md")
    assert (link.type, link.path, link.backlink) == ("link", "profiles/default/notes/billing.md", True)


@pytest.mark.parametrize(
    ("query", "starts"),
    [
        ('"blue green" rollout', ["Kubernetes"]),
        ("rollout -paint", ["Kubernetes"]),
        ('rollout -"blue green"', ["Green"]),
        ("rollout after:2026-03-01", ["Green"]),
        ("rollout before:2026-03", ["Kubernetes"]),
        ("tag:ops", ["Build"]),
        ("rollout kind:message", []),
        ("helm after:whenever", ["Build"]),
        ("helm kind:nonsense", ["Build"]),
        ("helm peer:nobody", []),
        ("zeppelin", []),
    ],
)
def test_filters_narrow_and_malformed_ones_are_text(filled, query, starts):
    assert [text.split()[0] for text in texts(filled.search(query, now=NOW))] == starts


def test_the_trace_adds_up_and_is_the_same_in_a_copy(filled, tmp_path):
    trace = filled.recall("What did Ana bake in May 2026?", 2, now=NOW)
    assert [candidate.kept for candidate in trace.candidates].count(True) == 2 < len(trace.candidates)
    assert trace.expansions["period"] == ("2026-05-01 to 2026-05-31",)
    for candidate in trace.candidates:
        assert sum(candidate.signals.values()) == pytest.approx(candidate.score, abs=1e-4)
        assert candidate.signals.keys() <= SIGNALS.keys()
    shutil.copytree(filled.path, tmp_path / "copy", ignore=shutil.ignore_patterns(".goncho"))
    with Memory.open(tmp_path / "copy") as copy:
        assert copy.recall("What did Ana bake in May 2026?", 2, now=NOW) == trace
    with pytest.raises(InputError, match="no signal"):
        filled.search("x", weights={"luck": 1})


@given(
    st.lists(
        st.sampled_from(
            [
                *'"-:*() ',
                "tag:",
                "after:",
                "in May",
                "31 Feb 2026",
                "0 days ago",
                "9999-99",
                "before ",
                "Ana",
                "\0",
                "部",
            ]
        )
    ).map("".join)
)
def test_no_query_is_an_error(filled, query):
    scores = [hit.score for hit in filled.search(query, now=NOW)]
    assert scores == sorted(scores, reverse=True)


def test_repeats_go_behind_other_evidence(mem):
    for number in range(3):
        put(mem.path, f"profiles/default/copy-{'abc'[number]}.md", "The backup job runs nightly on the storage host.\n")
    put(mem.path, "profiles/default/other.md", "Restoring a backup takes an hour of careful and rather dull work.\n")
    assert [text.split()[0] for text in texts(mem.search("backup job", 2))] == ["The", "Restoring"]
    assert len(mem.search("backup job", 10)) == 4


def test_what_the_user_said_outranks_the_reply(mem):
    said = "I moved my sprint deadline to Friday."
    mem.add_messages(
        "chat",
        [
            Message("user", said, role="user"),
            Message("assistant", "I see: sprint deadline, sprint deadline.", role="assistant"),
        ],
    )
    assert mem.search("sprint deadline")[0].text == said


@pytest.mark.parametrize(
    ("role", "said", "query"),
    [
        ("assistant", "The staging database listens on port 5433.", "staging database port"),
        ("tool", "ECONNREFUSED upstream socket", "ECONNREFUSED upstream socket"),
    ],
)
def test_an_exact_reply_outranks_the_users_unrelated_remark(mem, role, said, query):
    remark = "My aunt left me her port wine and a socket wrench, and I keep them both in the cellar of my old house."
    mem.add_messages("one", [Message(role, said, role=role)])
    mem.add_messages("two", [Message("user", remark, role="user")])
    assert texts(mem.search(query)) == [said, remark]


def test_a_claim_can_be_linked_by_its_file_name(mem):
    claim = mem.remember("Prices are whole cents.")
    put(mem.path, "profiles/default/money.md", f"See [[{claim.path.rpartition('/')[2][:-3]}]].\n")
    assert [(link.path, link.backlink) for link in mem.links(claim.id)] == [("profiles/default/money.md", True)]


def test_a_memory_that_is_rewritten_during_a_search_is_still_found(mem, monkeypatch):
    mem.slots.set("todo", "otters")
    lines = ["herons"]
    rank = recall._rank

    def overtaken(*arguments):
        with Memory.open(mem.path) as other:
            while lines:
                other.slots.append("todo", lines.pop())
        return rank(*arguments)

    monkeypatch.setattr(recall, "_rank", overtaken)
    assert texts(mem.search("otters")) == ["otters\nherons"]
