"""Everything that touches goncho-md, all of it through the public API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import goncho_md
from benchmarks.recall.model import DEPTH, BenchmarkError, Corpus, Place
from goncho_md import Memory, Message, Trace

MODES = ("lexical", "hybrid", "rerank")
_NOTES = "profiles/default/notes/"


def default_weights() -> dict[str, float]:
    return dict(goncho_md.SIGNALS)


def build_vault(corpus: Corpus, folder: Path) -> Path:
    """A vault is named for its content and kept, so that a later run finds its vectors."""
    vault = folder / f"{corpus.name}-{corpus.digest}"
    finished = folder / f"{vault.name}.done"
    if finished.exists() and vault.exists():
        return vault
    with Memory.open(vault, create=True, retrieval="lexical") as memory:
        for path, text in corpus.files.items():
            note = vault / _NOTES / path
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(text.encode())
        with memory.batch():
            for session, turns in groupby(() if corpus.files else corpus.units, lambda unit: unit.group):
                messages = [Message(turn.speaker, turn.text, turn.at, turn.role, turn.place.key) for turn in turns]
                memory.add_messages(session, messages)
    finished.touch()
    return vault


@contextmanager
def opened(vault: Path, corpus: Corpus, mode: str) -> Iterator[Memory]:
    with Memory.open(vault, retrieval=mode) as memory:
        memory.sync()
        ask(memory, corpus, mode, corpus.units[0].text[:100])  # loads the models, which is not query latency
        yield memory


def ask(memory: Memory, corpus: Corpus, mode: str, query: str, weights: Mapping[str, float] | None = None) -> Trace:
    return checked(memory.recall(query, limit=DEPTH, now=corpus.now, weights=weights), mode)


def checked(trace: Trace, mode: str) -> Trace:
    """A fallback must never be reported under the name of the mode that it stood in for."""
    for warning in trace.warnings:
        if warning.kind == "degraded":
            raise BenchmarkError(f"{mode} retrieval is degraded: {warning.message}")
    if trace.retrieval != mode:
        raise BenchmarkError(f"Asked for {mode} retrieval and got {trace.retrieval}.")
    return trace


def place_of(ref: str | None, path: str, line: int, text: str) -> Place:
    return Place(ref) if ref else Place(path.removeprefix(_NOTES), line, line + text.count("\n"))
