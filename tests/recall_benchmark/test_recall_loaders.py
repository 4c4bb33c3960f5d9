import json
from datetime import UTC, datetime

import pytest
from recall_samples import data_folder, longmemeval_file, notes_set, write

from benchmarks.recall.chats import load_beam, load_locomo, load_longmemeval
from benchmarks.recall.model import HALVES, BenchmarkError
from benchmarks.recall.notes import QUERIES, load_notes
from benchmarks.recall.run import plan


def gold(question):
    return [list(map(str, places)) for places in question.gold]


def test_locomo(tmp_path):
    first, second = load_locomo(data_folder(tmp_path)).corpora
    assert list(map(gold, first.questions)) == [[["D1:1"]], [["D1:3"]], [["D2:2"]], [["D2:1"]], [["D1:1"], ["D2:4"]]]
    assert (first.questions[0].half, second.questions[0].half) == HALVES
    assert len(first.units) == 12
    assert first.now == datetime(2023, 6, 20, 18, 30, tzinfo=UTC)  # the third session has a date and no turns


def test_beam(tmp_path):
    corpora = load_beam(data_folder(tmp_path)).corpora
    assert [(corpus.name, corpus.questions[0].half) for corpus in corpora] == [
        ("chat-1", "tuning"),
        ("chat-3", "reporting"),
        ("chat-11", "tuning"),
    ]
    chat = corpora[0]
    assert [unit.text for unit in chat.units if unit.role == "user"] == [
        "Our invoice export runs nightly under cron.",
        "The invoice export now runs hourly.",
    ]
    assert [unit.at.month for unit in chat.units] == [3, 3, 4, 4]
    assert {q.category: gold(q) for q in chat.questions} == {"abstention": [], "knowledge_update": [["0"], ["2"]]}


def test_longmemeval(tmp_path):
    answered, abstained = load_longmemeval(longmemeval_file(tmp_path)).corpora
    assert [(str(unit.place), unit.group, unit.role, unit.at.day) for unit in answered.units] == [
        ("1:1", "session_1", "user", 2),
        ("2:1", "session_2", "user", 20),
        ("2:2", "session_2", "assistant", 20),
    ]
    assert "answer" not in repr(answered.units)
    assert answered.now == datetime(2023, 6, 1, 10, tzinfo=UTC)
    assert gold(answered.questions[0]) == [["2:1", "2:2"]]
    assert gold(abstained.questions[0]) == []


def test_longmemeval_refuses_gold_that_cannot_be_found(tmp_path):
    path = longmemeval_file(tmp_path)
    write(path, [{**json.loads(path.read_text())[0], "answer_session_ids": ["answer_gone"]}])
    with pytest.raises(BenchmarkError, match="answer_gone"):
        load_longmemeval(path)


def test_notes(tmp_path):
    (corpus,) = load_notes(tmp_path, notes_set(tmp_path)).corpora
    assert [str(unit.place) for unit in corpus.units] == [
        "ops/backups.md:1-4",
        "ops/deploy.md:1-4",
        "ops/deploy.md:5-8",
    ]
    assert gold(corpus.questions[0]) == [["ops/deploy.md:5-7"]]


def test_notes_refuse_other_text_than_was_labelled(tmp_path):
    path = notes_set(tmp_path)
    write(path, {**json.loads(path.read_text()), "sha256": "0"})
    with pytest.raises(BenchmarkError, match="not the ones"):
        load_notes(tmp_path, path)


def test_the_notes_queries_are_distinct_and_alternate():
    queries = json.loads(QUERIES.read_bytes())["queries"]
    assert len({item["id"] for item in queries}) == len({item["query"] for item in queries}) == len(queries)
    for number, item in enumerate(queries):
        assert item["half"] == HALVES[number % 2]
        assert item["gold"] and all(1 <= lines["start"] <= lines["end"] for lines in item["gold"])


def test_foreign_questions_rotate_within_their_half(tmp_path):
    datasets = [load_locomo(data_folder(tmp_path)), load_beam(tmp_path)]
    assert {visit.corpus.name: [q.id for q in visit.foreign] for visit in plan(datasets, ["tuning"])} == {
        "conv-26": ["chat-1/knowledge_update/0", "chat-11/knowledge_update/0"],
        "chat-1": ["conv-26/0", "conv-26/2", "conv-26/4"],
        "chat-11": ["conv-26/1", "conv-26/3"],
    }
    assert not any(visit.foreign for visit in plan(datasets[:1], HALVES))
