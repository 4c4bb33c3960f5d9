"""`python -m benchmarks.packs --data DIR --clones DIR` prints the figures on packs in docs/figures.md."""

import argparse
from pathlib import Path

from benchmarks.packs import coding, hooks, preferences
from benchmarks.trust.labelled import table
from benchmarks.verify.labelled import SPLITS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.packs", description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds prefeval/")
    parser.add_argument("--clones", type=Path, help="holds a clone OWNER+NAME of each repository that has prompts")
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=SPLITS)
    parser.add_argument("--sizes", nargs="*", type=int, default=hooks.SIZES, help="numbers of notes, for the hook")
    parser.add_argument("--retrieval", choices=("lexical", "hybrid"), default="hybrid", help="for the hook")
    parser.add_argument("--titled", action="store_true", help="give each note its title and its `when`")
    parser.add_argument("--work", type=Path, default=Path(__file__).parents[1] / "out" / "packs")
    given = parser.parse_args()
    if given.clones:
        rows = [
            [split, mode, *coding.row(list(coding.serve(split, mode, given.clones, given.work, given.titled)))]
            for split in given.splits
            for mode in ("lexical", "hybrid")
        ]
        print(table(["Prompts", "Retrieval", "Wanted, in full", "Or listed", "Off topic", "Quiet follow-ups"], rows))
        rows = [
            [split, *hooks.row(split, given.retrieval, size, given.clones, given.work, given.titled)]
            for split in given.splits
            for size in given.sizes
        ]
        print(table(["Prompts", *hooks.HEADER], rows))
    if given.data:
        budgets = {"lexical": 2000, "hybrid": 400}
        rows = [
            [mode, str(size), preferences.row(given.data, given.work, mode, size)] for mode, size in budgets.items()
        ]
        print(table(["Retrieval", "Tokens", "The preference is in the pack"], rows))


if __name__ == "__main__":
    main()
