"""Checks that the product was told nothing about the test."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.recall.model import Corpus, Dataset, words

# A shorter phrase can be said in a conversation by chance.
_PHRASE = 6
_NAMES = ("locomo", "longmemeval", "probing_questions", "notes_queries")


def vault_leaks(corpus: Corpus, vault: Path) -> Iterator[str]:
    """Questions and withheld annotations that stand in the vault's files."""
    stored = _flat(f"{path.relative_to(vault)} {path.read_text('utf-8')}" for path in vault.rglob("*.md"))
    for question in corpus.questions:
        if len(words(question.text)) >= _PHRASE and _flat([question.text]) in stored:
            yield f"The vault of {corpus.name} holds question {question.id}."
    for text in dict.fromkeys(corpus.hidden):
        label = "_" in text and " " not in text
        if (label or len(words(text)) >= _PHRASE) and _flat([text]) in stored:
            yield f"The vault of {corpus.name} holds the withheld text {text[:60]!r}."


def source_leaks(datasets: Sequence[Dataset], package: Path) -> Iterator[str]:
    """Benchmarks' names and questions that stand in the product's code."""
    source = _flat(path.read_text("utf-8") for path in package.rglob("*.py"))
    yield from (f"The product's source names {name}." for name in _NAMES if name in source)
    for question in (question for data in datasets for corpus in data.corpora for question in corpus.questions):
        if len(words(question.text)) >= _PHRASE and _flat([question.text]) in source:
            yield f"The product's source holds question {question.id}."


def _flat(texts: Iterable[str]) -> str:
    return f" {' '.join(word for text in texts for word in words(text))} "
