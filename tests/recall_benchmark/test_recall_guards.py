"""The checks that keep a figure honest."""

from dataclasses import replace

import pytest
from recall_samples import CAPTION, data_folder, longmemeval_file

from benchmarks.recall.chats import load_locomo, load_longmemeval
from benchmarks.recall.leakage import source_leaks, vault_leaks
from benchmarks.recall.model import BenchmarkError
from benchmarks.recall.product import build_vault, checked
from goncho_md.model import PackWarning


def planted(corpus, **change):
    return replace(corpus, units=(replace(corpus.units[0], **change), *corpus.units[1:]))


@pytest.mark.parametrize(
    ("text", "found"), [("So: what COLOUR did Ines\npaint the kitchen", "conv-26/2"), (f"Look! [{CAPTION}]", CAPTION)]
)
def test_a_planted_question_or_caption_is_found(tmp_path, text, found):
    corpus = load_locomo(data_folder(tmp_path)).corpora[0]
    assert list(vault_leaks(corpus, build_vault(corpus, tmp_path))) == []
    (leak,) = vault_leaks(corpus, build_vault(planted(corpus, text=text), tmp_path))
    assert found in leak


def test_a_gold_id_as_a_session_name_is_found(tmp_path):
    corpus = load_longmemeval(longmemeval_file(tmp_path)).corpora[0]
    assert list(vault_leaks(corpus, build_vault(corpus, tmp_path))) == []
    (leak,) = vault_leaks(corpus, build_vault(planted(corpus, group="answer_k1"), tmp_path))
    assert "answer_k1" in leak


def test_code_that_knows_a_benchmark_is_found(tmp_path):
    datasets = [load_locomo(data_folder(tmp_path))]
    (tmp_path / "rank.py").write_text("WEIGHT = 1\n")
    assert list(source_leaks(datasets, tmp_path)) == []
    (tmp_path / "rank.py").write_text("LOCOMO_HINTS = {'What do we know about Biscuit?': 1}\n")
    assert list(source_leaks(datasets, tmp_path)) == [
        "The product's source names locomo.",
        "The product's source holds question conv-26/4.",
        "The product's source holds question conv-30/4.",
    ]


def test_a_fallback_stops_the_run(mem):
    trace = mem.recall("anything")
    assert checked(trace, "lexical") is trace
    with pytest.raises(BenchmarkError, match="Asked for hybrid retrieval and got lexical"):
        checked(trace, "hybrid")
    with pytest.raises(BenchmarkError, match="no vectors yet"):
        checked(replace(trace, warnings=(PackWarning("degraded", "", "no vectors yet"),)), "lexical")
