"""A model plans real tasks with no memory, with its notes in a plain file, and with goncho-md.

python -m benchmarks.loop prepare STATE DESK --arm ours --size 50 --clones CLONES   then give DESK.md to a model
python -m benchmarks.loop collect STATE...                keeps the plans of all arms in answers.jsonl
python -m benchmarks.loop sheets FOLDER --clones CLONES   then give each FOLDER/NAME.md to another model
python -m benchmarks.loop keep FOLDER                     adds its labels to answers.jsonl
python -m benchmarks.loop score                           prints the tables from answers.jsonl, with no model
"""

import argparse
from pathlib import Path

from benchmarks.loop import score
from benchmarks.loop.prepare import prepare
from benchmarks.recall.batches import write_lines
from benchmarks.verify.labelled import SPLITS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("prepare", "collect", "sheets", "keep", "score"))
    parser.add_argument("folders", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--clones", type=Path, help="a folder of whole clones, each named OWNER+NAME")
    parser.add_argument("--split", choices=SPLITS, default="tuning")
    parser.add_argument("--arm", choices=("none", "file", "ours"), default="ours")
    parser.add_argument("--size", type=int, default=50, help="the number of notes")
    given = parser.parse_args()
    if given.step == "prepare":
        prepare(given.split, given.arm, given.size, given.clones, *given.folders)
    elif given.step == "collect":
        write_lines(score.ANSWERS, [one for state in given.folders for one in score.sessions(state)])
    elif given.step == "sheets":
        score.write_sheets(given.clones, *given.folders)
    elif given.step == "keep":
        score.keep_labels(*given.folders)
    else:
        print(*score.tables(), sep="\n\n")


if __name__ == "__main__":
    main()
