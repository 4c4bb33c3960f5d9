"""The questions that tell which claims no longer stand as they were said."""

from __future__ import annotations

import json
from collections.abc import Iterable

from goncho_md.index.schema import RECORD_COLUMNS, record_fields
from goncho_md.index.visible import Visible
from goncho_md.model import RETIRED, Record
from goncho_md.vault import dates

_ENDED = f"(f.valid_until <= ? OR (p.status IN {RETIRED} AND (p.status != 'superseded' OR f.valid_until IS NULL)))"
_REVISED = """p.status = 'active' AND f.id IN (SELECT file FROM links WHERE type = 'evidence')
    AND instr(f.record, '"revision":')"""


def ended(visible: Visible) -> list[Record]:
    """Retired or expired at the view's time, the newest first."""
    view = visible.view
    return _claims(visible, _ENDED, dates.aware(view.valid_at or view.now or dates.now()).timestamp())


def revised(visible: Visible) -> list[Record]:
    """In force, and edited since they were drawn from their evidence."""
    return _claims(visible, _REVISED)


def sessions_of(visible: Visible, turns: Iterable[str]) -> dict[str, str]:
    among = "p.uid IN (SELECT value FROM json_each(?)) AND f.session IS NOT NULL"
    rows = visible.unfiltered().in_states("retired").select("p.uid, f.session", among, (json.dumps(list(turns)),))
    return {row[0]: row[1] for row in rows}


def _claims(visible: Visible, condition: str, *values: float) -> list[Record]:
    claims = visible.unfiltered().only("claim").in_states("retired")
    rows = claims.select(RECORD_COLUMNS, condition, values, "ORDER BY +p.time DESC, +f.path")
    return [Record(**record_fields(row)) for row in rows]
