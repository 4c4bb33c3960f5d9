"""After a claim is stored: the beliefs that it may replace, and a judge's rulings on them."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from goncho_md.index.neighbours import records_of
from goncho_md.model import Similar, Written
from goncho_md.model.core import are_read_together
from goncho_md.read.reader import Root
from goncho_md.read.rivals import neighbours
from goncho_md.read.search.models import Models
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.vault.titles import title_of
from goncho_md.write.writer import Writer

if TYPE_CHECKING:
    from goncho_md.write.review.judge import Judge

_SHOWN = 5
_JUDGED = 8


def weighed(writer: Writer, models: Models, judge: Judge | None, written: Written, root: Root) -> Written:
    reader = writer.reader
    if written.status == "quarantined":
        return written
    scope = "workspace" if space_of(written.path) == WORKSPACE else None
    new = reader.get(written.path, scope)
    spaces = reader.visible(scope, root, session=new.session)
    kin = (
        one
        for found in neighbours(spaces, new, models)
        for one in records_of([found])
        if one.peer == new.peer and are_read_together(new, one) and (root is not None or one.project is None)
    )
    near = list(islice(kin, _JUDGED if judge else _SHOWN))
    similar = tuple(Similar(one.id, one.text, one.created, title_of(one)) for one in near[:_SHOWN])
    written = replace(written, similar=similar)
    is_waiting_change = written.status == "proposed" and new.status == "active"  # the claim itself is not new
    if judge is None or is_waiting_change or written.status not in ("active", "proposed"):
        return written
    from goncho_md.write.review.judge import judged

    older = {one.id: one for one in near}
    older |= {conflict.id: reader.get(conflict.id, scope) for conflict in written.conflicts}
    return judged(writer, judge, written, new, list(older.values())) if older else written
