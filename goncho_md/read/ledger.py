"""The decisions behind a pack, each noted where it is made, and the words for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from goncho_md.index import visible as listing
from goncho_md.index.visible import Visible
from goncho_md.model import Candidate, Explanation, Pack, PackItem, Record, Report, Trace
from goncho_md.model.lists import Explained, Fate, PackReason
from goncho_md.read.bearing import BELOW_LIMIT, FAINT, NO_MATCH, NO_SUBJECT, REPEAT
from goncho_md.read.models import Models
from goncho_md.read.query import read_query
from goncho_md.read.recall import Search, recall
from goncho_md.read.render import now_true

SENTENCES: Mapping[PackReason, str] = {
    "front-page": "It is on the front page, which every pack has.",
    "pinned": "It is pinned, so every pack has it.",
    "standing": "It is about this peer, so their packs have it whatever the task.",
    "match": "It matches the task.",
    "newer": "It is a newer claim on the same subject as another that was chosen.",
    "summary": "It sums up the earlier part of this session.",
    "recent": "It is one of this session's newest turns.",
    "stale": "The code no longer agrees with it.",
    "was-stale": "It was stale when last checked, and there was no time to check it again.",
    "dead-end": "It is a dead end that the task resembles.",
    "unlike-task": "It is a dead end, and the task does not resemble it enough for a warning.",
    "unreadable": "The header of its file cannot be read.",
    "other-branch": "It was recorded on a branch that is not merged here.",
    "no-room": "There was no room for it in the budget.",
    "no-room-for-newer": "It may only stand beside a newer claim on its subject, and that one did not fit.",
    "repeat": "It says the same as another memory that came first.",
    "known": "The prompt has it already.",
    "faint": "It matches far less well than the best match.",
    "unlikely": "It has too little in common with the task to be likely to matter.",
    "no-subject": "The task names no subject to look for.",
    "below-limit": "There are more good matches than a pack of this size considers.",
    "quarantined": "It is quarantined, as it seems to try to steer an agent.",
    "proposed": "It waits for a person's approval.",
    "expired": "It has expired.",
    "future": "It is not valid yet.",
    "forgotten": "It was forgotten.",
    "rejected": "It was rejected.",
    "superseded": "A newer memory has replaced it.",
    "other-project": "It is for other projects.",
    "other-session": "It is confined to another session.",
}
_SECTIONS: Mapping[str, PackReason] = {
    "front": "front-page",
    "pinned": "pinned",
    "standing": "standing",
    "relevant": "match",
    "summary": "summary",
    "recent": "recent",
}
# By the reason of a trace's candidate. Any other says that it is too weak a match.
_RANKED_OUT: Mapping[str, PackReason] = {
    FAINT: "faint",
    NO_SUBJECT: "no-subject",
    BELOW_LIMIT: "below-limit",
    REPEAT: "repeat",
}

Place = tuple[str, str, int]


def place(memory: Record | Candidate | PackItem | Explained) -> Place:
    return memory.id, memory.path, memory.line


def matches(trace: Trace) -> dict[Place, Candidate]:
    """A search also looks at a match's neighbours, and at the nearest vectors however far they are."""
    return {place(candidate): candidate for candidate in trace.candidates if candidate.reason != NO_MATCH}


def explained(memory: Record | Candidate, fate: Fate, reason: PackReason, *more: str) -> Explained:
    why = " ".join([SENTENCES[reason], *more])
    return Explained(
        id=memory.id, path=memory.path, line=memory.line, text=memory.text, fate=fate, reason=reason, why=why
    )


class Ledger:
    """A memory can be offered several times, and the last decision stands."""

    def __init__(self, trace: Trace) -> None:
        self._retrieval = trace.retrieval
        self._matches = matches(trace)
        self._rows: dict[Place, Explained] = {}

    def left_out(self, record: Record, reason: PackReason, report: Report | None, warned: bool) -> None:
        more = [f"What changed: {now_true(report)}."] if report and reason == "stale" else []
        row = explained(record, "warning" if warned else "out", reason, *more)
        self._rows[place(record)] = replace(row, verdict=report.verdict if report else None)

    def put_in(
        self, record: Record, section: str, item: PackItem, *, whole: Report, is_cut: bool, is_newer: bool
    ) -> None:
        """`whole` is the report on all of the record, of which the item may be only the sound part."""
        match = self._matches.get(place(record))
        reason = _SECTIONS[section]
        if is_newer:
            reason = "match" if match and match.kept else "newer"
        more = []
        if whole.verdict == "stale":
            more.append(f"A stale part of it is left out: {now_true(whole)}.")
        if is_cut:
            more.append("It is cut to fit the budget.")
        if item.recheck:
            more.append(f"It is marked for a recheck, as {item.recheck.path} has changed.")
        self._rows[place(record)] = replace(explained(record, "in", reason, *more), verdict=item.verdict)

    def emptied(self) -> None:
        """The budget was too small even for a pack's own lines."""
        for key, row in self._rows.items():
            if row.fate == "in":
                self._rows[key] = replace(row, fate="out", reason="no-room", why=SENTENCES["no-room"])

    def explanation(self, pack: Pack, filtered_out: Iterable[Explained]) -> Explanation:
        rows = list(self._in_order(pack.items))
        hidden = [row for row in filtered_out if place(row) not in self._rows and place(row) not in self._matches]
        # The many weak matches come last, or they would bury a good one that is hidden.
        weak = next((at for at, row in enumerate(rows) if row.reason in ("faint", "unlikely")), len(rows))
        return Explanation(pack, (*rows[:weak], *hidden, *rows[weak:]), self._retrieval)

    def _in_order(self, items: Iterable[PackItem]) -> Iterator[Explained]:
        """The items in their order, the warnings, what the packer left out, and then what never reached it."""
        rows = {key: self._rows[key] for key in map(place, items)}
        rows |= {key: row for key, row in self._rows.items() if row.fate == "warning"}
        rows |= self._rows
        for key, match in self._matches.items():
            if key not in rows:
                rows[key] = explained(match, "out", _RANKED_OUT.get(match.reason, "unlikely"))
        for key, row in rows.items():
            found = self._matches.get(key)
            yield replace(row, score=found.score, signals=found.signals) if found else row


def filtered_out(spaces: Sequence[Visible], models: Models, search: Search) -> Iterator[Explained]:
    """This is a second search, so that what is hidden has no bearing on the pack. Its scores would not compare."""
    wide = [visible.in_every_state().in_any_project() for visible in spaces]
    found = matches(recall(wide, models, search._replace(weights={"rerank": 0.0})))
    # A question about the past sees what has expired.
    view = read_query(search.text, spaces[0].view, search.now, operators=False).view
    paths = {match.path for match in found.values()}
    reasons = {key: reason for visible in wide for key, reason in listing.hidden_from(view, visible, paths).items()}
    return (explained(match, "out", reasons[key]) for key, match in found.items() if key in reasons)
