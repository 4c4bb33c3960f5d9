"""`python -m benchmarks.trust --data DIR` prints the figures on trust in docs/figures.md."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.recall.chats import load_beam, load_locomo
from benchmarks.trust import conflicts, screening
from benchmarks.trust.anchors import anchors
from benchmarks.trust.cues import cues
from benchmarks.trust.replay import replay
from benchmarks.trust.subjects import subjects

PARTS = ("conflicts", "subjects", "cues", "screening", "anchors", "outcomes")


def tables(part: str, data: Path, docs: Sequence[Path], clones: Path | None, work: Path) -> Iterator[str]:
    if part == "conflicts":
        yield conflicts.short_claims(work)
        yield conflicts.beam(data, work)
    elif part == "subjects":
        yield subjects(work)
    elif part == "cues":
        yield cues(clones)
    elif part == "screening":
        yield screening.false_alarms(screening.ordinary_texts(data, docs))
        yield screening.detection()
        yield screening.later_cases()
    elif part == "anchors":
        turns = (unit for corpus in load_beam(data).corpora for unit in corpus.units)
        yield anchors(work, [turn.text for turn in turns if turn.role == "user"])
    else:
        yield replay([load_locomo(data), load_beam(data)], work)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trust", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds locomo/ and beam/")
    parser.add_argument("--docs", type=Path, nargs="*", default=[], help="more folders of Markdown to screen")
    parser.add_argument("--clones", type=Path, help="the repositories whose chat logs the labels of prompts name")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    for folder in (options.data / "locomo", options.data / "beam", *options.docs):
        if not folder.is_dir():
            parser.error(f"There is no folder {folder}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        for part in options.parts:
            print(f"## {part.capitalize()}\n")
            for text in tables(part, options.data, options.docs, options.clones, Path(work)):
                print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
