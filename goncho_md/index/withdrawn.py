"""The questions that tell which claims no longer stand as they were said."""

from __future__ import annotations

import json
from collections.abc import Iterable

from goncho_md.index.schema import RECORD_COLUMNS, record_fields
from goncho_md.index.visible import Visible
from goncho_md.model import RETIRED, Record
from goncho_md.vault import dates

_ENDED = f"(f.valid_until <= ? OR (p.status IN {RETIRED} AND (p.status != 'superseded' OR f.valid_until IS NULL)))"
_DRAWN_FROM = "f.id IN (SELECT file FROM links WHERE key = ? AND type = 'evidence')"


def ended(visible: Visible) -> list[Record]:
    """Retired or expired at the view's time, the newest first."""
    moment = dates.aware(visible.view.valid_at or visible.view.now or dates.now()).timestamp()
    claims = visible.unfiltered().only("claim").in_states("retired")
    rows = claims.select(RECORD_COLUMNS, _ENDED, (moment,), "ORDER BY +p.time DESC, +f.path")
    return [Record(**record_fields(row)) for row in rows]


def drawn_from(visible: Visible, turn: str) -> list[Record]:
    """The claims in force that have this turn as evidence."""
    rows = visible.unfiltered().select(RECORD_COLUMNS, f"{_DRAWN_FROM} AND +f.kind = 'claim'", (turn.casefold(),))
    return [Record(**record_fields(row)) for row in rows]


def sessions_of(visible: Visible, turns: Iterable[str]) -> dict[str, str]:
    among = "p.uid IN (SELECT value FROM json_each(?)) AND f.session IS NOT NULL"
    rows = visible.unfiltered().in_states("retired").select("p.uid, f.session", among, (json.dumps(list(turns)),))
    return {row[0]: row[1] for row in rows}
