"""What a write costs, as counts of parses, scans, index updates and processes."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from goncho_md import Memory, Message
from goncho_md.write.transcripts import add_messages


@contextmanager
def counting():
    """Calls by `module.function`, whatever name they were imported under."""
    counts = Counter()

    def note(frame, event, _):
        if event == "call":
            counts[f"{frame.f_globals.get('__name__', '').rpartition('.')[2]}.{frame.f_code.co_name}"] += 1

    sys.setprofile(note)
    try:
        yield counts
    finally:
        sys.setprofile(None)


def test_a_claim_is_parsed_once_and_meets_no_detector(mem):
    mem.remember("Warm.")
    with mem.batch():
        mem.remember("Herons wade.")
        with counting() as counts:
            mem.remember("The café opens at nine.")
    assert (counts["document.parse"], counts["dammit.__init__"], counts["repo.call"]) == (1, 0, 0)
    assert 0 < counts["secrets.find_secrets"] <= 5
    assert 0 < counts["steering._judged"] <= 4


@pytest.mark.skipif(sys.platform == "win32", reason="There, GitPython starts every git.")
def test_a_committed_claim_loads_neither_gitpython_nor_the_detector(mem):
    mem.remember("Warm.")
    script = "import sys, goncho_md; assert goncho_md.Memory.open(sys.argv[1]).remember('Café.').committed"
    command = [sys.executable, "-c", f"{script}; print(*sys.modules)", mem.path]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "yaml" in loaded and not {"git", "bs4", "chardet"}.intersection(loaded)


def test_a_commit_starts_four_gits_and_flushes_three_times(mem, monkeypatch):
    mem.remember("Warm.")
    flushed = []
    monkeypatch.setattr(os, "fsync", flushed.append)
    with counting() as counts:
        assert mem.remember("Herons wade.").committed
    assert (counts["repo.call"], len(flushed)) == (4, 3)


def test_the_chats_of_a_batch_share_one_update_of_the_index(mem):
    mem.remember("Warm.")
    with counting() as counts, mem.batch():
        for number in range(20):
            mem.for_peer(f"p{number}").add_messages(f"chat-{number}", [Message("Ana", "Otters swim.")])
    assert (counts["update.apply"], counts["document.parse"]) == (1, 20)
    assert len(mem.for_peer("p7").search("otters")) == 1


def test_an_append_reads_only_the_last_earlier_turn_again(mem):
    mem.add_messages("talk", [Message("Ana", f"This was the turn {number}.", role="user") for number in range(40)])
    with counting() as counts:
        mem.add_messages("talk", [Message("Ana", "An otter came by just now.", role="user")])
    assert 0 < counts["steering._judged"] <= 3
    assert (counts["transcript.read_turn"], counts["update._passage_row"]) == (2, 1)


def test_a_change_to_a_file_that_is_indexed_loads_no_detector(mem):
    mem.add_messages("talk", [Message("Ana", "The café is open."), Message("Bo", "That was quick.")])
    script = """import sys, goncho_md
with goncho_md.Memory.open(sys.argv[1]) as mem:
    mem.observe("talk", "prompt", "Where is the café?")
    mem.observe("talk", "response", "Das Café ist nicht mehr hier, und wir wissen auch nicht, wo es jetzt ist.")
    mem.forget(sys.argv[2])
print(*sys.modules)"""
    command = [sys.executable, "-c", script, mem.path, mem.remember("Herons wade.").id]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "yaml" in loaded and not {"bs4", "chardet"}.intersection(loaded)


def test_a_batch_asks_once_about_filters(mem, monkeypatch):
    monkeypatch.setattr("goncho_md.index.indexes._A_MOMENT", 3600)
    with mem.batch():
        mem.remember("Warm.")
        with counting() as counts:
            assert mem.remember("Herons wade.").status == "active"
    assert counts["worktree._rules"] == 0


def test_a_batch_that_raises_leaves_its_writes_in_the_index(mem):
    mem.remember("Warm.")
    with pytest.raises(KeyError), mem.batch():
        said = mem.add_messages("talk", [Message("Ana", "Otters swim.")])
        raise KeyError
    assert mem.reindex([said[0].path]).added == 0


def test_turns_keep_their_order_when_a_batch_goes_between_projects(mem, project):
    said = [Message("Ana", "Hi.")]
    with mem.batch():
        paths = [add_messages(mem._writer, "talk", said, None, root)[0].path for root in (None, Path(project), None)]
    assert len(set(paths)) == 3
    with Memory.open(mem.path) as other:
        assert len(other.sessions.messages("talk")) == 3


def test_an_update_parses_each_version_once(mem):
    claim = mem.remember("Herons wade.")
    with mem.batch():
        mem.search("herons")
        with counting() as counts:
            mem.update(claim.id, "Herons wade at dusk.")
    assert counts["document.parse"] == 2


def test_the_claims_of_a_batch_share_one_update_of_the_index_until_one_bears_on_another(mem, monkeypatch):
    monkeypatch.setattr("goncho_md.index.indexes._A_MOMENT", 3600)
    mem.remember("Warm.")
    with mem.batch():
        mem.search("warm")
        with counting() as counts:
            first, *_ = (mem.remember(f"The queue{number} holds 5 entries.") for number in range(30))
        assert counts["update.apply"] == 0
        assert [one.id for one in mem.remember("The queue0 holds 7 entries.").conflicts] == [first.id]
        again = mem.remember("Herons do not wade.")
        assert mem.remember("Herons don't wade").id == again.id
        mem.forget(again.id)
        assert mem.remember("Herons do not wade.").status == "active"


def test_an_append_parses_its_segment_once(mem):
    mem.add_messages("talk", [Message("Ana", "Hello.")])
    with counting() as counts:
        mem.add_messages("talk", [Message("Ana", "An otter came by.")])
    assert counts["document.parse"] == 1


def test_a_claim_that_is_like_no_other_is_not_searched_for_in_the_first_review(mem):
    with mem.batch():
        for number in range(30):
            mem.remember(f"The queue{number} holds 5 entries.")
    with counting() as counts:
        assert mem.review.list(kind="conflict") == []
    assert counts["rivals.rivals"] == 0 and counts["space.sql"] < 30
