"""What the hook gives for a start and one prompt, beside the same notes in a plain file.

To make a memory larger, the notes on other repositories are added under new numbers, as newer notes of this project.
"""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from benchmarks.packs.coding import cases
from benchmarks.trust.labelled import share
from benchmarks.verify.labelled import entries
from goncho_md import Memory
from goncho_md.hosts.hook import Hook
from goncho_md.text.tokens import count_tokens

SIZES = (48, 500, 10_000)
HEADER = ["Notes", "Mean tokens", "Most tokens", "Mean, to the plain file", "Wanted notes shown or listed"]


def row(split: str, mode: str, size: int, clones: Path, work: Path) -> list[str]:
    tokens, ratios, seen = zip(*_measure(split, mode, size, clones, work), strict=True)
    wanted = [one for found in seen for one in found]
    costs = [f"{mean(tokens):,.0f}", f"{max(tokens):,}", f"{mean(ratios):.2f}"]
    return [f"{size:,}", *costs, share(sum(wanted), len(wanted), 0)]


def _measure(split: str, mode: str, size: int, clones: Path, work: Path) -> Iterator[tuple[int, float, list[bool]]]:
    for small, project, ids, prompts in cases(split, clones, work):
        with Memory.open(small) as memory:
            notes = {label: memory.get(key) for key, label in ids.items()}
        own = [note.text for note in notes.values()]
        others = [note["text"] for entry in entries("notes", "tuning") for note in entry["notes"]]
        added = list(islice(cycle(text for text in others if text not in own), max(size - len(own), 0)))
        vault = _enlarged(small, added, next(note.project for note in notes.values() if note.project))
        plain = count_tokens("".join(f"- {text}\n" for text in own + added))
        with Memory.open(vault, retrieval=mode) as memory:
            memory.sync()
            if not added:
                memory.verify(project)  # so that no pack runs out of time on a cold repository
            for prompt in prompts:
                session = {"session_id": uuid.uuid4().hex, "cwd": str(project), "prompt": prompt["text"]}
                text = "".join(_fire(memory, session, name, project) for name in ("SessionStart", "UserPromptSubmit"))
                wanted = (notes[label] for label in prompt["wanted"])
                yield count_tokens(text), count_tokens(text) / plain, [n.id in text or n.text in text for n in wanted]
                shutil.rmtree(memory.spool)  # or the next start would get this session's handoff


def _enlarged(small: Path, texts: list[str], project: str) -> Path:
    vault = small.with_name(f"vault-{len(texts)}")
    if not vault.exists():
        shutil.copytree(small, vault)
        for number, text in enumerate(texts):
            file = vault / "profiles" / "default" / "claims" / f"added-{number // 1000}" / f"{number}.md"
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"---\ncreated: 2099-01-01\nproject: {project}\n---\n{text} ({number})\n", "utf-8")
    return vault


def _fire(memory: Memory, session: dict[str, str], name: str, project: Path) -> str:
    answer = Hook(memory, session | {"hook_event_name": name}, project, capture=False, sync=False).answer() or {}
    return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))
