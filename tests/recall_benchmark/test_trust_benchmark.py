from datetime import UTC, datetime

from benchmarks.recall.model import Corpus, Place, Question, Unit
from benchmarks.trust.conflicts import verdicts
from benchmarks.trust.replay import replayed


def test_pairs_are_judged_apart_from_each_other(tmp_path):
    pairs = [("The port is 1.", "The port is 2."), ("The port is 3.", "port is 3"), ("Otters swim.", "The port is 4.")]
    assert verdicts(tmp_path / "vault", pairs) == ["conflict", "same", "compatible"]


def test_the_replay_measures_only_questions_without_feedback_and_really_switches_outcomes_on(tmp_path):
    then = datetime(2024, 1, 1, tzinfo=UTC)
    units = tuple(Unit(Place(food), food, f"Otters like {food}.", "Ana", then) for food in ("crab", "fish"))
    questions = tuple(Question(str(n), "otters", "tuning", "", ((Place("fish"),),)) for n in range(2))
    (off,), (on,) = replayed(Corpus("otters", units, questions, then), tmp_path, blames=True)
    assert (off["MRR"], on["MRR"]) == (0.5, 1.0)
