"""Recall in other languages: `python -m benchmarks.recall.languages DIR`.

DIR holds files in SQuAD's format, named like XQuAD's `xquad.de.json`. Each is a vault, with a note a paragraph.
The baseline is told the language: it is SQLite's own ranking over Snowball's stems.
"""

import argparse
import json
import os
import sqlite3
import tempfile
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import Stemmer

from benchmarks.recall import product
from benchmarks.recall.model import DEPTH
from goncho_md import Memory

_COLUMNS = ("Language", "Questions", "Snowball and FTS5, MRR", "MRR", "Abstains", "In the pack")


class Language(NamedTuple):
    """Each question comes with the position of its paragraph."""

    code: str
    paragraphs: list[str]
    questions: list[tuple[str, int]]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall.languages", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DIR")
    parser.add_argument("--only", nargs="+", metavar="CODE", help="these languages alone")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask every Nth question")
    parser.add_argument("--mixed", action="store_true", help="keep all languages in one vault")
    parser.add_argument("--packs", action="store_true", help="also make a pack for each question")
    parser.add_argument("--model", help="search in hybrid mode, with this embedding model")
    options = parser.parse_args(arguments)
    languages = [_load(file, options.every) for file in sorted(options.data.glob("*.*.json"))]
    languages = [language for language in languages if not options.only or language.code in options.only]
    if not languages:
        parser.error(f"{options.data} has no such file as xquad.{(options.only or ['de'])[0]}.json.")
    print("|", " | ".join(_COLUMNS), "|\n|---|" + "--:|" * (len(_COLUMNS) - 1))
    for together in [languages] if options.mixed else [[language] for language in languages]:
        with _vault(together, options.model) as memory:
            for language in together:
                shares = [_baseline(language), *_measure(memory, language, options)]
                cells = ["" if share is None else f"{100 * share:.1f}" for share in shares]
                print(f"| {language.code} | {len(language.questions)} |", " | ".join(cells), "|", flush=True)


def _load(file: Path, every: int) -> Language:
    paragraphs = [one for article in json.loads(file.read_bytes())["data"] for one in article["paragraphs"]]
    questions = [(asked["question"], at) for at, paragraph in enumerate(paragraphs) for asked in paragraph["qas"]]
    return Language(file.name.split(".")[-2], [one["context"] for one in paragraphs], questions[::every])


@contextmanager
def _vault(languages: Sequence[Language], model: str | None) -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as folder:
        if model:
            os.environ["GONCHO_CONFIG_DIR"] = folder
            Path(folder, "config.toml").write_text(f"[semantic]\nmodel = {json.dumps(model)}\n")
        vault = Path(folder, "vault")
        Memory.open(vault, create=True).close()
        for language in languages:
            for at, paragraph in enumerate(language.paragraphs):
                note = vault / _path(language, at)
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_text(paragraph, "utf-8")
        with Memory.open(vault, retrieval="hybrid" if model else "lexical") as memory:
            memory.sync()
            yield memory


def _path(language: Language, at: int) -> str:
    """A file's name is searched too, so it says nothing."""
    return f"profiles/default/notes/{language.code.encode().hex()}{at:05}.md"


def _measure(memory: Memory, language: Language, options: argparse.Namespace) -> list[float | None]:
    ranks, abstained, served = [], [], []
    for question, at in language.questions:
        gold = _path(language, at)
        trace = memory.recall(question, DEPTH, explain=False)
        product.checked(trace, "hybrid" if options.model else "lexical")
        ranks.append(_reciprocal_rank([hit.path == gold for hit in trace.hits]))
        abstained.append(trace.abstained)
        if options.packs:
            served.append(gold in [item.path for item in memory.context(question).items])
    return [fmean(ranks), fmean(abstained), fmean(served) if served else None]


def _baseline(language: Language) -> float | None:
    try:
        stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer(language.code).stemWords
    except KeyError:
        return None
    with closing(sqlite3.connect(":memory:")) as database:
        # Without the categories, FTS5 would break a word at each of its vowel signs.
        database.execute("""CREATE VIRTUAL TABLE units USING fts5(text, tokenize="unicode61 categories 'L* N* M*'")""")
        texts = (" ".join(stem(_words(paragraph))) for paragraph in language.paragraphs)
        database.executemany("INSERT INTO units(rowid, text) VALUES (?, ?)", enumerate(texts))
        ranks = []
        for question, at in language.questions:
            match = " OR ".join(f'"{word}"' for word in dict.fromkeys(stem(_words(question)))) or '""'
            rows = database.execute("SELECT rowid FROM units(?) ORDER BY rank, rowid LIMIT ?", (match, DEPTH))
            ranks.append(_reciprocal_rank([row == (at,) for row in rows]))
    return fmean(ranks)


def _words(text: str) -> list[str]:
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text.lower()).split()


def _reciprocal_rank(is_gold: list[bool]) -> float:
    return 1 / (is_gold.index(True) + 1) if True in is_gold else 0.0


if __name__ == "__main__":
    main()
