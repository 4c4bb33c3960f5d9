"""Putting any model's cosines on the default model's scale, on which every threshold was chosen.

Unrelated texts score about 0 with one model, and 0.7 with another. The probes give two marks for a model: what the
nearest unrelated text scores, and what a related one does. A straight line takes those to the default model's marks.

Where all of a model's vectors point much the same way, a text's share of that direction outweighs its subject, and no
line can tell the related from the rest. For a query, the probes' mean is then taken from both sides first.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from goncho_md.index.cache import Database
from goncho_md.index.encoder import Encoder
from goncho_md.index.hub import ModelError
from goncho_md.vault.layout import derived_id

# The default model's marks. A test measures them again.
QUERY_MARKS = (0.2135, 0.3503)
PASSAGE_MARKS = (0.2433, 1.0)
# No language model has fewer dimensions, so a toy is never sent the probes.
_NARROWEST = 32
# A model that matches fewer of the probes does not understand them, and its marks would be noise.
_LEAST_MATCHED = 0.6
_CROWDED = 0.3

# A model's cosines are measured by these. No two rows are on one subject.
# A question, a statement that answers it, and a second statement on the same point. The question shares few words
# with its answer, so that an embedder which only counts words is not taken for a language model.
PROBES = (
    (
        "how do we ship a release?",
        "Deploys go out from the main branch once CI is green.",
        "We deploy after CI passes.",
    ),
    ("Which foods must she avoid?", "Marta is allergic to shellfish.", "Prawns and crab give Marta a rash."),
    ("what pet does he have", "Kofi adopted a grey kitten last spring.", "Kofi's cat is a year old now."),
    ("where is customer data stored", "Orders and accounts live in a Postgres database.", "The database is MySQL."),
    ("Suggest somewhere for my holiday", "I love quiet beaches and hate big resorts.", "I prefer small seaside towns."),
    ("When is the team's daily call?", "Standup is at 9:30 every morning.", "The standup has moved to ten o'clock."),
    ("What instrument do you play?", "I've been taking violin lessons since May!", "I practise the violin most days."),
    ("login keeps failing with 401", "Access tokens expire after fifteen minutes.", "A token is valid for one hour."),
    ("How does Lena get to the office?", "She cycles to work unless it snows.", "Lena commutes by bike."),
    ("what should I read next", "My favourite novels are Nordic crime stories.", "I mostly enjoy detective fiction."),
    ("fix the code formatting", "Indent with four spaces, and run the linter.", "Source files are indented with tabs."),
    ("How much is the rent?", "The flat costs 900 euros a month.", "Our landlord now charges 950 for the flat."),
    ("Why are my plants dying?", "Tomato seedlings need water and full sun.", "Water the tomatoes every evening."),
    ("Did anyone get injured?", "Omar twisted his ankle at football on Sunday.", "Omar is limping after the match."),
    ("the page loads slowly", "Images are cached by the CDN to cut latency.", "Static files are served from a CDN."),
    ("What did Yuki study?", "She has a degree in marine biology.", "Yuki graduated as a biologist."),
    ("can I get my money back", "Refunds are given within thirty days of purchase.", "We refund only with a receipt."),
    ("Is it going to rain?", "The forecast says storms and strong wind.", "Thunderstorms are expected tonight."),
    ("Does he have any siblings?", "Pavel grew up with two older sisters.", "Pavel is the youngest of three children."),
    ("the car won't start", "The mechanic replaced a dead battery in the van.", "Our van has a new battery."),
    ("I can't fall asleep", "Coffee after lunch keeps me awake at night.", "I drink no caffeine in the evening."),
    ("recover a deleted file", "Backups are taken nightly and kept for a month.", "We keep thirty days of backups."),
    ("Who won the vote?", "The mayor was re-elected by a narrow margin.", "The mayor begins a second term."),
    ("what languages does she know", "Amira speaks Arabic and some French.", "Amira is fluent in Arabic."),
)


class Scale(NamedTuple):
    """The defaults change nothing."""

    gain: float = 1.0
    offset: float = 0.0
    centres: tuple[Any, Any] | None = None

    def aim(self, query: Any) -> tuple[Any, float]:
        """A passage's scaled cosine is its product with this vector, plus this number."""
        if self.centres is None:
            return query * self.gain, self.offset
        aimed = (query - self.centres[0]) * self.gain
        return aimed, self.offset - float(aimed @ self.centres[1])


class Scales(NamedTuple):
    """Two, since a model with prefixes scores a query against a passage otherwise than two passages."""

    query: Scale = Scale()
    passage: Scale = Scale()


class Calibration:
    """One model's scales. The probes are embedded once, and kept with the other vectors."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._scales: dict[int, Scales] = {}

    def scales(self, database: Database, width: int) -> Scales:
        if self._encoder.is_default or width < _NARROWEST:
            return Scales()
        if width not in self._scales:
            try:
                self._scales[width] = _fitted(*self._probes(database, width))
            except ModelError as error:
                if not isinstance(error.__cause__, LookupError):
                    raise
                self._scales[width] = Scales()  # a stand-in that knows only its own texts
        return self._scales[width]

    def _probes(self, database: Database, width: int) -> Any:
        key = derived_id(self._encoder.prefixes.query, str(width), repr(PROBES))
        if rows := database.sql("SELECT vectors FROM probes WHERE key = ?", (key,)):
            return np.frombuffer(rows[0][0], np.float32).reshape(3, len(PROBES), width)
        vectors = embed_probes(self._encoder)
        if any(part.shape[1] != width for part in vectors):
            raise ModelError(f"The embedder {self._encoder.name} changed its size. Give it a new name.")
        database.sql("REPLACE INTO probes VALUES (?, ?)", (key, np.array(vectors, np.float32).tobytes()))
        return vectors


def embed_probes(encoder: Encoder) -> list[Any]:
    questions, statements, others = zip(*PROBES, strict=True)
    return [encoder.queries(questions), *np.split(encoder.passages(statements + others), 2)]


def marks(scores: Any) -> tuple[float, float] | None:
    """The unrelated mark and the related one, from a table with the related pairs on its diagonal."""
    related = np.diag(scores)
    # The nearest of the unrelated, and not their mean, since it is the best match that decides whether to abstain.
    unrelated = np.where(np.eye(len(scores), dtype=bool), -np.inf, scores).max(axis=1)
    if (related > unrelated + 1e-4).mean() < _LEAST_MATCHED or related.mean() <= unrelated.mean():
        return None
    return float(unrelated.mean()), float(related.mean())


def _fitted(questions: Any, statements: Any, others: Any) -> Scales:
    centre = np.vstack([statements, others]).mean(axis=0)
    crowded = np.median(questions @ statements.T) > _CROWDED
    query = _line(questions, statements, (questions.mean(axis=0), centre) if crowded else None, QUERY_MARKS)
    # Between passages, the related mark is a text's cosine with itself. Near-duplicates must stay near 1.
    passage = _line(statements, statements, None, PASSAGE_MARKS)
    return Scales(query, passage) if query and passage else Scales()


def _line(asked: Any, stated: Any, centres: tuple[Any, Any] | None, wanted: tuple[float, float]) -> Scale | None:
    own = marks((asked - centres[0]) @ (stated - centres[1]).T if centres else asked @ stated.T)
    if own is None:
        return None
    gain = (wanted[1] - wanted[0]) / (own[1] - own[0])
    return Scale(gain, wanted[0] - gain * own[0], centres)
