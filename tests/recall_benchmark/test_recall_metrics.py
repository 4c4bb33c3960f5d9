from datetime import UTC, datetime

import pytest

from benchmarks.recall.baselines import baselines
from benchmarks.recall.failures import bucket
from benchmarks.recall.metrics import paired_interval, percentile, score
from benchmarks.recall.model import Corpus, Place, Question, Unit


def places(keys):
    return [Place(key) for key in keys]


def question(*gold, text="?"):
    return Question("q", text, "tuning", "any", tuple(tuple(places(keys)) for keys in gold))


@pytest.mark.parametrize(
    ("gold", "ranking", "expected"),
    [
        # any@1, any@5, any@10, all@5, all@10, MRR, nDCG@10
        (["a"], "a", [1, 1, 1, 1, 1, 1, 1]),
        (["a"], "", [0, 0, 0, 0, 0, 0, 0]),
        (["a"], "....a", [0, 1, 1, 1, 1, 0.2, 0.38685]),  # 1 / log2(6)
        (["a"], ".........a", [0, 0, 1, 0, 1, 0.1, 0.28906]),  # 1 / log2(11)
        (["a"], "..........a", [0, 0, 0, 0, 0, 0, 0]),
        (["a", "b"], "..b...a", [0, 1, 1, 0, 1, 1 / 3, 0.51096]),  # (1/2 + 1/3) / 1.63093
        (["a", "b"], "aa", [1, 1, 1, 0, 0, 1, 0.61315]),  # 1 / 1.63093
        (["ab"], "..ab", [0, 1, 1, 1, 1, 1 / 3, 0.5]),  # two places for one piece of evidence
        (list("abcdefghijk"), "abcdefghijk", [1, 1, 1, 0, 0, 1, 1]),
    ],
)
def test_scores(gold, ranking, expected):
    assert list(score(question(*gold), places(ranking)).values()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("hit", "right"),
    [(("a.md", 1, 4), 0), (("a.md", 1, 5), 1), (("a.md", 9, 20), 1), (("a.md", 10, 20), 0), (("b.md", 5, 9), 0)],
)
def test_a_passage_is_right_if_it_overlaps_the_gold_lines(hit, right):
    asked = Question("q", "?", "tuning", "any", ((Place("a.md", 5, 9),),))
    assert score(asked, [Place(*hit)])["any@1"] == right


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(20, 0, -1), share) for share in (0, 0.5, 0.95, 1)] == [1, 10, 19, 20]


def test_the_interval_is_paired():
    assert paired_interval([1, 11, 101], [0, 10, 100]) == (1, 1, 1)
    assert paired_interval([1, 0], [1, 0]) == (0, 0, 0)


def test_the_interval_agrees_with_the_normal_approximation():
    # 0.5 ± 1.96 * sqrt(0.25 / 400)
    assert paired_interval([1, 0] * 200, [0] * 400) == pytest.approx((0.5, 0.451, 0.549), abs=0.008)


def test_baselines():
    texts = ["red fox", "red red hen", "red hen in a very long sentence", "foxes"]
    with baselines([Unit(Place(text), "s", text) for text in texts]) as rank:
        assert rank["bm25"]("Red fox?") == [0, 1, 2]
        assert rank["fts5"]('"fox') == [3, 0]
        assert rank["fts5"]("?") == rank["bm25"]("?") == []
        assert rank["recency"]("fox") == [3, 2, 1, 0]
        assert sorted(rank["random"]("fox")) == [0, 1, 2, 3]
        assert rank["random"]("fox") == rank["random"]("fox")


@pytest.mark.parametrize(
    ("text", "hits", "candidates", "expected"),
    [
        ("cello", "", "", "no hits"),
        ("the viola", "d", "d", "no shared word"),
        ("cello", "d", "d", "not a candidate"),
        ("cello", "b", "bc", "next to gold"),
        ("cello", "a", "ac", "right session or file"),
        ("cello", "d", "dc", "ranked too low"),
    ],
)
def test_failure_buckets(text, hits, candidates, expected):
    units = tuple(Unit(Place(key), group, "the cello") for key, group in zip("abcd", "1112", strict=True))
    corpus = Corpus("c", units, (), datetime(2024, 1, 1, tzinfo=UTC))
    assert bucket(corpus, question("c", text=text), places(hits), places(candidates)) == expected
