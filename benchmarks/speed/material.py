"""Real sentences and natural questions, from LoCoMo and BEAM."""

import json
import random
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.recall.chats import load_beam, load_locomo

_SENTENCE = re.compile(r"[A-Z][^`*#<>{}\[\]|\\]{30,220}[.!]")


@dataclass(frozen=True)
class Material:
    """`topics` holds the sentences of each conversation, in their order."""

    topics: list[list[str]]
    questions: list[str]

    def sentences(self, rng: random.Random, count: int) -> list[str]:
        """Sentences from near each other, so that a file is about one thing and yet is no copy of another."""
        topic = rng.choices(self.topics, [len(topic) for topic in self.topics])[0]
        start = rng.randrange(len(topic))
        return [topic[(start + rng.randrange(20 + 4 * count)) % len(topic)] for _ in range(count)]

    def text(self, rng: random.Random, most: int = 2) -> str:
        return " ".join(self.sentences(rng, rng.randint(1, most)))


def load(work: Path, data: Path | None = None) -> Material:
    """Read from `data` the first time, and from the work folder after that."""
    file = work / "material.json"
    if data and not file.exists():
        corpora = [*load_locomo(data).corpora, *load_beam(data).corpora]
        parts = [[s for unit in c.units for s in re.split(r"(?<=[.!?])\s+|\n", unit.text)] for c in corpora]
        topics = [list(dict.fromkeys(filter(_SENTENCE.fullmatch, sentences))) for sentences in parts]
        asked = [question.text for corpus in corpora for question in corpus.questions]
        work.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(Material(topics, random.Random(0).sample(asked, len(asked))))), "utf-8")
    return Material(**json.loads(file.read_bytes()))
