"""Why a question had no gold in its hits."""

from collections.abc import Sequence

from benchmarks.recall.model import Corpus, Place, Question, words

BUCKETS = ("no hits", "no shared word", "not a candidate", "next to gold", "right session or file", "ranked too low")
# Shorter words are mostly grammar, which any two texts share.
_CONTENT_LENGTH = 4


def bucket(corpus: Corpus, question: Question, hits: Sequence[Place], candidates: Sequence[Place]) -> str:
    """The first of BUCKETS that applies."""
    units = corpus.units
    gold = [at for at, unit in enumerate(units) if question.found_by(unit.place)]
    shown = [at for at, unit in enumerate(units) if any(map(unit.place.overlaps, hits))]
    distances = [abs(a - b) for a in gold for b in shown if units[a].group == units[b].group]
    asked = {word for word in words(question.text) if len(word) >= _CONTENT_LENGTH}
    applies = (
        not hits,
        all(asked.isdisjoint(words(units[at].text)) for at in gold),
        not any(map(question.found_by, candidates)),
        1 in distances,
        bool(distances),
        True,
    )
    return BUCKETS[applies.index(True)]
