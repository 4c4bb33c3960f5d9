"""Consolidation: from a session's turns to a summary, its open threads, and proposed claims."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from goncho_md.errors import GonchoError, NotFoundError
from goncho_md.model import Consolidation, Record
from goncho_md.text.text import one_line, same_text_key
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id
from goncho_md.write.kinds.claims import Claims
from goncho_md.write.kinds.new_claim import NewClaim
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.review import extract
from goncho_md.write.review.extract import Extract, Extractor
from goncho_md.write.writer import Writer

_AT_ONCE = 40
_LONGEST_CLAIM = 1000
_WORKING_FOR = timedelta(days=7)
_LAST_DAY = datetime(9999, 1, 1, tzinfo=UTC)  # a later one could not have a week added


@dataclass(slots=True)
class _Progress:
    """`through` is the last turn that the extractor has dealt with. What follows is tried next time."""

    through: str | None
    found: list[Extract] = field(default_factory=list)
    parked: str | None = None


def consolidate(writer: Writer, claims: Claims, session: str | None, extractor: Extractor) -> Consolidation:
    reader = writer.reader
    visible = reader.within().surveyed()
    sessions = [(name, peer) for name, peer in visible.conversations() if session in (None, name)]
    if session is not None and not sessions:
        raise NotFoundError(f"No session {one_line(session)!r} here. Leave it out to consolidate all of them.")
    summaries = []
    proposals = []
    parked = []
    for name, peer in sessions:
        own = Writer(reader.acting(peer=peer))
        turns = visible.records(session=name, peer=peer, own_id=True, order="oldest")
        pages = visible.only("summary").regardless().records(session=name, peer=peer)
        earlier = {page.fields.get("layer", ""): page for page in pages}
        through = earlier["episodic"].fields.get("extracted_through") if "episodic" in earlier else None
        # The extractor may be slow, so it runs before the vault is locked.
        progress = _extract(turns, extractor, through)
        projects = {turn.id: turn.project for turn in turns}
        with own.open(batch=True):
            summaries += _summaries(own, name, turns, progress, earlier)
            for item in progress.found:
                layer = item.layer if item.layer in extract.LAYERS else extract.LAYERS[0]
                claim = NewClaim(
                    one_line(item.text, _LONGEST_CLAIM),
                    evidence=[item.turn],
                    session=name,
                    layer=layer,
                    proposed=True,
                    project=projects[item.turn],
                )
                written = claims.through(Writer(own.reader.as_model(extractor))).remember(claim)
                if written.status == "proposed":
                    proposals.append(written.id)
        if progress.parked:
            parked.append(f"{name}: {progress.parked}")
    return Consolidation(tuple(summaries), tuple(proposals), tuple(parked))


def _extract(turns: Sequence[Record], extractor: Extractor, through: str | None) -> _Progress:
    progress = _Progress(through)
    start = next((at + 1 for at, turn in enumerate(turns) if turn.id == through), 0)
    for first in range(start, len(turns), _AT_ONCE):
        chunk = turns[first : first + _AT_ONCE]
        said = {turn.id: same_text_key(turn.text) for turn in chunk}
        try:
            found = extractor.extract(chunk)
        except GonchoError as error:
            progress.parked = str(error)
            break
        quoted = [
            item
            for item in found
            if item.text.strip() and item.quote.strip() and same_text_key(item.quote) in said.get(item.turn, "")
        ]
        progress.found += quoted
        if len(quoted) < len(found):
            progress.parked = f"{len(found) - len(quoted)} of the extracted items did not quote their turn."
        elif not progress.parked:
            progress.through = chunk[-1].id
    return progress


def _summaries(
    writer: Writer, session: str, turns: Sequence[Record], progress: _Progress, earlier: Mapping[str, Record]
) -> list[str]:
    last = max((turn.created for turn in turns if turn.created), default=dates.now())
    project = next((turn.project for turn in turns if turn.project), None)
    layers: dict[str, tuple[list[tuple[Record, str]], dict[str, Any]]] = {
        "episodic": (extract.summary(turns), {"extracted_through": progress.through, "parked": progress.parked}),
        "working": (extract.open_threads(turns), {"expires": dates.stamp(min(last, _LAST_DAY) + _WORKING_FOR)}),
    }
    written = []
    for layer, (lines, keys) in layers.items():
        first_id = derived_id(layer, session, writer.reader.peer or "", turns[0].id if turns else "")
        identity = earlier[layer].id if layer in earlier else first_id
        body = "\n".join(f"- {turn.speaker}: {sentence}" for turn, sentence in lines)
        evidence = list(dict.fromkeys(turn.id for turn, _ in lines))
        header = {
            "layer": layer,
            "session": session,
            "project": project,
            "date": dates.stamp(last),
            "evidence": evidence,
            **keys,
        }
        if lines or layer in earlier or layer == "episodic":
            page = put_page(writer, "summary", identity, name=f"{session} {layer}", keys=header, body=body)
            if page.status() == "active":
                written.append(identity)
    return written
