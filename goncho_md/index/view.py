"""The visibility filter. Every read of the index goes through `View.where`."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from goncho_md.vault import dates


@dataclass(frozen=True, slots=True)
class View:
    """What a reader may see, then what it asks to see. `peer=None` is the owner, who sees every peer."""

    peer: str | None = None
    projects: tuple[str, ...] | None = None
    session: str | None = None
    any_session: bool = False
    any_status: bool = False
    valid_at: datetime | None = None
    kinds: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    about_peer: str | None = None
    after: datetime | None = None
    before: datetime | None = None

    def where(self) -> tuple[str, list[Any]]:
        """A condition on files `f` joined to passages `p`, and its parameters."""
        rules: list[tuple[Any, ...]] = [("f.kind != 'skipped'",)]
        if self.peer is not None:
            rules.append(("(f.peer IS NULL OR f.peer = ?)", self.peer))
        if self.projects is not None:
            names = [name.casefold() for name in self.projects]
            rules.append((f"(f.project IS NULL OR f.project IN ({marks(names)}))", *names))
        if not self.any_session:
            rules.append(("(NOT f.confined OR f.session = ?)", self.session))
        if not self.any_status:
            moment = (self.valid_at or dates.now()).timestamp()
            rules.append(("p.status = 'active'",))
            rules.append(("coalesce(f.valid_from <= ?, 1) AND coalesce(f.valid_until > ?, 1)", moment, moment))
        if self.kinds:
            kinds = ["transcript" if kind == "message" else kind for kind in self.kinds]
            rules.append((f"f.kind IN ({marks(kinds)})", *kinds))
        rules += [("instr(f.tags, ?)", f"\n{tag.lstrip('#').casefold()}/") for tag in self.tags]
        if self.about_peer is not None:
            rules.append(("f.peer = ?", self.about_peer))
        if self.after:
            rules.append(("p.time >= ?", dates.aware(self.after).timestamp()))
        if self.before:
            rules.append(("p.time < ?", dates.aware(self.before).timestamp()))
        return " AND ".join(rule[0] for rule in rules), [value for rule in rules for value in rule[1:]]


def marks(values: Any) -> str:
    return ",".join("?" * len(values))
