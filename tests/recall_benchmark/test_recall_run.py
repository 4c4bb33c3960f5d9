import json

import pytest
from recall_samples import conversation, data_folder, longmemeval_file, notes_set, write

import goncho_md
from benchmarks.recall.__main__ import main
from benchmarks.recall.notes import load_notes
from benchmarks.recall.product import build_vault
from benchmarks.recall.run import plan, product_rows


@pytest.fixture
def run(tmp_path):
    data = data_folder(tmp_path / "data")
    common = ["--data", data, "--work", tmp_path / "work", "--out", tmp_path / "out", "--modes", "lexical"]
    return lambda *options: main([str(option) for option in (*common, *options)])


def rows(folder, **wanted):
    every = map(json.loads, (folder / "out" / "rows.jsonl").read_text().splitlines())
    return [{**row, "ms": 0} for row in every if wanted.items() <= row.items()]


def test_a_whole_run(run, tmp_path):
    assert run("--sets", "locomo", "beam", "--longmemeval", longmemeval_file(tmp_path), "--ablate") == 0

    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert {name: (data["vaults"], data["units"], data["answerable"]) for name, data in manifest["data"].items()} == {
        "locomo": (2, 24, 10),
        "beam": (3, 12, 3),
        "longmemeval": (2, 6, 1),
    }
    assert manifest["settings"]["weights"] == dict(goncho_md.SIGNALS)
    signals = [name for name, weight in goncho_md.SIGNALS.items() if weight]
    assert len(rows(tmp_path, kind="answerable")) == 14 * (5 + len(signals))
    assert len(rows(tmp_path, kind="foreign")) == 13
    assert len(rows(tmp_path, kind="unanswerable")) == 4

    report = (tmp_path / "out" / "report.md").read_text("utf-8")
    # Newest first, the gold of the five questions is at ranks 12, 10, 5, 6, and 3 and 12.
    assert "| tuning | recency | 5 | 0.0 | 40.0 | 80.0 | 20.0 | 60.0 | 16.0 | 26.8 |" in report
    assert "| reporting | lexical − bm25 |" in report
    assert "| beam | foreign | lexical | both | 3 | 100.0 |" in report
    assert all(f"| both | lexical | {signal} |" in report for signal in signals)


def test_ranking_on_the_made_up_conversation(run, tmp_path):
    """A stem, the answer to a question, the named speaker, a month, and two pieces of evidence."""
    assert run("--sets", "locomo", "--halves", "tuning") == 0
    stem, reply, speaker, month, both = (row["hits"] for row in rows(tmp_path, system="lexical"))
    assert (stem[0], speaker[0], month[0]) == ("D1:1", "D2:2", "D2:1")
    assert "D1:3" in reply[:2]
    assert set(both[:2]) == {"D1:1", "D2:4"}


def test_a_second_run_keeps_the_vaults_and_gives_the_same_rows(run, tmp_path):
    assert run("--sets", "locomo", "beam") == 0
    before = rows(tmp_path, half="reporting")
    files = {path: path.read_bytes() for path in (tmp_path / "work").rglob("*.md")}
    assert run("--sets", "locomo", "beam", "--halves", "reporting") == 0
    assert rows(tmp_path) == before
    assert {path: path.read_bytes() for path in (tmp_path / "work").rglob("*.md")} == files


def test_a_hit_in_a_note_is_scored_by_its_lines(tmp_path):
    (visit,) = plan([load_notes(tmp_path, notes_set(tmp_path))], ["tuning"])
    (row,) = product_rows(visit, build_vault(visit.corpus, tmp_path), "lexical", [])
    assert (row.hits[0], row.metrics["MRR"]) == ("ops/deploy.md:7-7", 1)


def test_a_leak_fails_the_run(run, tmp_path):
    sample = conversation("conv-26")
    sample["conversation"]["session_1"][0]["text"] += sample["qa"][2]["question"]
    write(tmp_path / "data" / "locomo" / "locomo10.json", [sample])
    assert run("--sets", "locomo") == 1
    assert "holds question conv-26/2" in (tmp_path / "out" / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--ablate", "luck"], "no signal 'luck'"), (["--sets"], "nothing to run"), (["--data", "gone"], "locomo10.json")],
)
def test_bad_options_are_named(run, capsys, options, message):
    assert run(*options) == 2
    assert message in capsys.readouterr().err
