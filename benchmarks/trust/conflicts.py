"""Whether `remember` tells contradictions from compatible claims. Each pair is written as its own peer."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.recall.chats import load_beam
from benchmarks.trust.labelled import HALVES, rows, share, table
from goncho_md import Memory

_BEAM_SIDES = {
    "knowledge_update": ("original_info", "updated_info"),
    "contradiction_resolution": ("first_statement", "second_statement"),
}


def verdicts(vault: Path, pairs: Sequence[Sequence[str]]) -> list[str]:
    """For each older and newer text: "conflict", "same" or "compatible"."""
    found = []
    with Memory.open(vault, create=True, retrieval="lexical") as memory, memory.batch():
        for number, (older, newer) in enumerate(pairs):
            peer = memory.for_peer(f"pair-{number}")
            first, second = peer.remember(older), peer.remember(newer)
            found.append("conflict" if second.conflicts else "same" if second.id == first.id else "compatible")
    return found


def short_claims(work: Path) -> str:
    lines = []
    for half in (*HALVES, "later"):
        labelled = rows("pairs", half, 3)
        labels, said = [row[0] for row in labelled], verdicts(work / half, [row[1:] for row in labelled])
        both = Counter(zip(labels, said, strict=True))
        right, merged = both["conflict", "conflict"], both["same", "same"]
        lines.append(
            [
                half,
                share(right, said.count("conflict")),
                share(right, labels.count("conflict")),
                share(merged, labels.count("same")),
                str(said.count("same") - merged),
            ]
        )
    return table(["Pairs", "Precision", "Recall", "Rewordings merged", "Wrongly merged"], lines)


def beam(data: Path, work: Path) -> str:
    """Whole messages as claims. A question counts if any of its older turns conflicts with any of its newer."""
    questions: dict[str, list[list[tuple[str, str]]]] = {name: [] for name in _BEAM_SIDES}
    others = []
    for corpus in load_beam(data).corpora:
        texts = {unit.place.key: unit.text for unit in corpus.units}
        asked = json.loads((data / "beam" / corpus.name.removeprefix("chat-") / "probing_questions.json").read_bytes())
        named = set()
        for name, sides in _BEAM_SIDES.items():
            for item in asked[name]:
                older, newer = ([texts[str(turn)] for turn in item["source_chat_ids"].get(side, ())] for side in sides)
                named |= {*older, *newer}
                if pairs := [(one, other) for one in older for other in newer if one != other]:
                    questions[name].append(pairs)
        rest = [unit.text for unit in corpus.units if unit.role == "user" and unit.text not in named]
        others += [[pair] for pair in zip(rest[::2], rest[1::2], strict=False)]
    lines: list[list[str]] = []
    for name, groups in (questions | {"other user turns, in neighbouring pairs": others}).items():
        said = iter(verdicts(work / f"beam-{len(lines)}", [pair for group in groups for pair in group]))
        found = [[next(said) for _ in group] for group in groups]
        counts = [sum(verdict in group for group in found) for verdict in ("conflict", "same")]
        lines.append([name, share(counts[0], len(groups)), str(counts[1])])
    return table(["BEAM pairs", "Flagged", "Merged"], lines)
