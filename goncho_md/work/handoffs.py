"""`mem.handoffs`: where a session left off, for the next one."""

from __future__ import annotations

from datetime import datetime

from goncho_md.index.access import Root
from goncho_md.model import Record, Written
from goncho_md.vault import dates
from goncho_md.vault.names import derived_id
from goncho_md.vault.projects import resolve_root
from goncho_md.write.gate import Gate
from goncho_md.write.pages import put_page


class Handoffs:
    """They stay in the profile, never in a workspace."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._access = gate, gate.access

    def save(self, session: str, text: str, *, root: Root = None, at: datetime | None = None) -> Written:
        session, body = self._gate.label(session, "session"), self._gate.body(text)
        identity = derived_id("handoff", session, self._access.peer or "", body)
        keys = {"created": dates.stamp(at) if at else dates.precise(), "session": session}
        return put_page(
            self._gate, "handoff", identity, session, keys, body, root=None if root is None else resolve_root(root)
        )

    def load(self, session: str | None = None, *, root: Root = None, limit: int = 1) -> list[Record]:
        """The newest first: of one session, or else of the project at `root`, or else of any."""
        access = self._access
        view = access.view(None if session else root, kinds=("handoff",))
        own = "(? IS NULL OR f.session = ?) AND (f.peer IS NULL OR f.peer = ?)"
        order = f"ORDER BY {'f.project IS NULL, ' * bool(view.projects)}p.time DESC, f.path LIMIT {int(limit)}"
        return access.shelves.fresh(access.shelf).records(view, own, (session, session, access.peer), order)
