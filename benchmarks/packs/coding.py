"""A coding agent's prompts against its notes on a repository, a year after the notes were written.

The notes are those of the verification replay, so some are stale. A warning about a wanted note counts as serving it.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.trust.labelled import share
from benchmarks.verify.labelled import clone, entries, switch
from goncho_md import Memory

_PROMPTS = Path(__file__).with_name("prompts")
_TITLES = Path(__file__).with_name("titles")
_TOKENS = 700


@dataclass(frozen=True)
class Served:
    prompt: dict[str, Any]
    shown: list[str]
    listed: list[str]


def with_titles(repo: str, notes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A model that saw no prompt gave each note a `title` and a `when`."""
    titles = json.loads((_TITLES / f"{repo.replace('/', '+')}.json").read_bytes())
    return [note | titles[note["id"]] for note in notes]


def general(repo: str, split: str) -> list[dict[str, Any]]:
    """The developer's rules and preferences."""
    return with_titles(repo, json.loads((_PROMPTS / split / f"{repo.replace('/', '+')}.json").read_bytes())["general"])


def cases(
    split: str, clones: Path, work: Path, titled: bool
) -> Iterator[tuple[Path, Path, dict[str, str], list[dict[str, Any]]]]:
    """Each vault with its project, the notes' labels by their ids, and the prompts. They are kept for the next run."""
    notes = {entry["repo"]: entry for entry in entries("notes", split)}
    for file in sorted((_PROMPTS / split).glob("*.json")):
        labels = json.loads(file.read_text("utf-8"))
        folder = work / f"{file.stem}{'-titled' * titled}"
        project = folder / labels["repo"].partition("/")[2]
        if not (folder / "ids.json").exists():
            _build(notes[labels["repo"]], labels["general"], clones, project, titled)
        yield folder / "vault", project, json.loads((folder / "ids.json").read_text()), labels["prompts"]


def _build(entry: dict[str, Any], rules: Sequence[dict[str, str]], clones: Path, project: Path, titled: bool) -> None:
    clone(clones, entry["repo"], project)
    switch(project, entry["then"])
    ids = {}
    with Memory.open(project.with_name("vault"), create=True, retrieval="lexical") as memory, memory.batch():
        notes = [*entry["notes"], *rules]
        for note in with_titles(entry["repo"], notes) if titled else notes:
            root = None if note["id"] in {rule["id"] for rule in rules} else project
            ids[memory.remember(note["text"], root=root, title=note.get("title"), when=note.get("when")).id] = note[
                "id"
            ]
    switch(project, entry["now"])
    project.with_name("ids.json").write_text(json.dumps(ids))


def serve(split: str, mode: str, clones: Path, work: Path, titled: bool) -> Iterator[Served]:
    for vault, project, ids, prompts in cases(split, clones, work, titled):
        with Memory.open(vault, retrieval=mode) as memory:
            memory.sync()
            memory.verify(project)  # so that no pack runs out of time on a cold repository
            for prompt in prompts:
                pack = memory.context(prompt["text"], _TOKENS, root=project, titles=True)
                keys = dict.fromkeys(shown.id for shown in (*pack.items, *pack.warnings))
                yield Served(prompt, [ids[key] for key in keys if key in ids], [ids[title.id] for title in pack.titles])


def row(served: Sequence[Served]) -> list[str]:
    """Wanted notes in full, those in full or listed, full texts off topic, and follow-ups that get nothing."""
    wanted = [key in one.shown for one in served for key in one.prompt["wanted"]]
    listed = [key in one.shown + one.listed for one in served for key in one.prompt["wanted"]]
    off = [key not in one.prompt["wanted"] + one.prompt["related"] for one in served for key in one.shown]
    quiet = [not (one.shown or one.listed) for one in served if one.prompt["kind"] == "followup"]
    return [share(sum(results), len(results), 0) for results in (wanted, listed, off, quiet)]
