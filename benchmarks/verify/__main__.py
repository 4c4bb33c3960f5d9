"""The verification benchmark: `python -m benchmarks.verify --clones FOLDER`."""

from __future__ import annotations

import argparse
import json
import os
import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.verify import documents, generated, replay, speed
from benchmarks.verify.labelled import SPLITS, snapshots
from benchmarks.verify.packages import OUT

_REAL = ("files", "corrections", "notes", "proved")
_PARTS = (*_REAL, "generated", "speed")
Verdicts = dict[str, str]


def _documents(sort: str, splits: Sequence[str], clones: Path, verdicts: Verdicts) -> Iterator[str]:
    rows = {split: [documents.ours(snapshot, clones) for snapshot in snapshots(sort, split)] for split in splits}
    verdicts.update(pair for reading in rows.get("tuning", ()) for pair in documents.verdicts(reading))
    for split in splits:
        # Only places, with no message and no grade, so that whoever judges them is not led.
        places = [f"{one.snapshot.name}:{line}\n" for one in rows[split] for line in sorted(documents.unlabelled(one))]
        (OUT / f"unjudged-{sort}-{split}.txt").write_text("".join(places), "utf-8")
    if sort == "files" and "aside" in splits:  # ctxlint reads no README, which is what most corrections are to
        for split in splits:
            rows[f"{split}, ctxlint"] = [documents.ctxlint(snapshot, clones) for snapshot in snapshots(sort, split)]
    yield from documents.table(rows)
    yield from (f"\n{name}: {documents.times(readings)}" for name, readings in rows.items())


def _notes(splits: Sequence[str], clones: Path, verdicts: Verdicts) -> Iterator[str]:
    rows = {split: list(replay.replay(split, clones)) for split in splits}
    verdicts.update((note.id, f"{note.said}/{note.label} {note.message}".strip()) for note in rows.get("tuning", ()))
    yield from replay.table(rows)


def _altered(before: Verdicts, after: Verdicts) -> Iterator[str]:
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key, "quiet"), after.get(key, "quiet")
        if old.partition("/")[0] != new.partition("/")[0]:
            yield f"{key}\n  - {old}\n  + {new}"


def _part(name: str, options: argparse.Namespace) -> Iterator[str]:
    yield f"\n## {name}\n"
    if name not in _REAL:
        yield from generated.report(options.tuning) if name == "generated" else speed.measure()
        return
    splits, verdicts = ("tuning",) if options.tuning else ("aside",) if options.aside else SPLITS, Verdicts()
    if name == "proved":
        yield from replay.proved(splits, options.clones)
        return
    if name == "notes":
        yield from _notes(splits, options.clones, verdicts)
    else:
        yield from _documents(name, splits, options.clones, verdicts)
    kept = OUT / f"verdicts-{name}.json"
    if options.changes and kept.exists():
        yield "\nVerdicts on the tuning set that differ from the last run's:\n"
        yield from _altered(json.loads(kept.read_text("utf-8")), verdicts)
    kept.write_text(json.dumps(verdicts, indent=0), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, help="a folder of whole clones, each named OWNER+NAME")
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=_PARTS)
    parser.add_argument("--tuning", action="store_true", help="leave out all that is set aside")
    parser.add_argument("--aside", action="store_true", help="leave out the real files and notes that are for tuning")
    parser.add_argument("--changes", action="store_true", help="list the verdicts that differ from the last run's")
    options = parser.parse_args()
    if options.clones is None and set(options.only) & set(_REAL):
        parser.error("Pass --clones, or choose generated and speed with --only.")
    OUT.mkdir(parents=True, exist_ok=True)
    lines = [f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores"]
    print(lines[0])
    for name in options.only:
        for line in _part(name, options):
            print(line, flush=True)
            lines.append(line)
    (OUT / "report.md").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
