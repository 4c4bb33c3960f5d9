"""What the hook gives for a start and one prompt, beside the same notes in a plain file.

To make a memory larger, the notes on other repositories are added under new numbers, as newer notes of this project.
"""

from __future__ import annotations

import json
import shutil
import uuid
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.packs.coding import cases, with_titles
from benchmarks.trust.labelled import share
from benchmarks.verify.labelled import entries
from goncho_md import Memory
from goncho_md.hosts.hook import Hook
from goncho_md.text.text import count_tokens

SIZES = (48, 500, 10_000)
HEADER = ["Notes", "Mean tokens", "Most tokens", "Mean, to the plain file", "Wanted notes shown or listed"]


def row(split: str, mode: str, size: int, clones: Path, work: Path, titled: bool) -> list[str]:
    tokens, ratios, seen = zip(*_measure(split, mode, size, clones, work, titled), strict=True)
    wanted = [one for found in seen for one in found]
    costs = [f"{mean(tokens):,.0f}", f"{max(tokens):,}", f"{mean(ratios):.2f}"]
    return [f"{size:,}", *costs, share(sum(wanted), len(wanted), 0)]


def _measure(
    split: str, mode: str, size: int, clones: Path, work: Path, titled: bool
) -> Iterator[tuple[int, float, list[bool]]]:
    for small, project, ids, prompts in cases(split, clones, work, titled):
        with Memory.open(small) as memory:
            notes = {label: memory.get(key) for key, label in ids.items()}
        own = [note.text for note in notes.values()]
        added = filling(own, size, titled)
        vault = small.with_name(f"vault-{len(added)}")
        if not vault.exists():
            shutil.copytree(small, vault)
            fill(vault, added, next(note.project for note in notes.values() if note.project))
        plain = count_tokens("".join(f"- {text}\n" for text in own + [note["text"] for note in added]))
        with Memory.open(vault, retrieval=mode) as memory:
            memory.sync()
            if not added:
                memory.verify(project)  # so that no pack runs out of time on a cold repository
            for prompt in prompts:
                session = {"session_id": uuid.uuid4().hex, "cwd": str(project), "prompt": prompt["text"]}
                text = "".join(fire(memory, session, name, project) for name in ("SessionStart", "UserPromptSubmit"))
                wanted = (notes[label] for label in prompt["wanted"])
                yield count_tokens(text), count_tokens(text) / plain, [n.id in text or n.text in text for n in wanted]
                shutil.rmtree(memory.spool)  # or the next start would get this session's handoff


def filling(own: list[str], size: int, titled: bool) -> list[dict[str, Any]]:
    others = [
        note
        for entry in entries("notes", "tuning")
        for note in (with_titles(entry["repo"], entry["notes"]) if titled else entry["notes"])
        if note["text"] not in own
    ]
    return list(islice(cycle(others), max(size - len(own), 0)))


def fill(vault: Path, notes: list[dict[str, Any]], project: str) -> None:
    for number, note in enumerate(notes):
        file = vault / "profiles" / "default" / "claims" / f"added-{number // 1000}" / f"{number}.md"
        file.parent.mkdir(exist_ok=True)
        more = "".join(f"{key}: {json.dumps(note[key])}\n" for key in ("title", "when") if key in note)
        text = f"---\ncreated: 2099-01-01\nproject: {project}\n{more}---\n{note['text']} ({number})\n"
        file.write_text(text, "utf-8")


def fire(memory: Memory, session: dict[str, Any], name: str, project: Path) -> str:
    answer = Hook(memory, session | {"hook_event_name": name}, project, capture=False, sync=False).answer() or {}
    return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))
