"""`mem.review`."""

from __future__ import annotations

import builtins
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.index.visible import Visible
from goncho_md.model import Record, ReviewItem, Suggestion, Written
from goncho_md.read.reader import Root
from goncho_md.read.reports import audit
from goncho_md.read.rivals import rivals
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.layout import APPROVALS, WORKSPACE, space_of
from goncho_md.vault.projects import optional_root, resolve_root
from goncho_md.vault.settings import choice
from goncho_md.verify.records import inspecting
from goncho_md.verify.verifier import Verifiers
from goncho_md.write.kinds.claims import Claims
from goncho_md.write.review import queue, repair
from goncho_md.write.review.cards import Card, card
from goncho_md.write.review.confirm import confirm, proofs_now
from goncho_md.write.review.decisions import resolution_of
from goncho_md.write.review.fix import followed
from goncho_md.write.review.resolve import resolve
from goncho_md.write.shown import mark
from goncho_md.write.writer import Writer


class Review:
    """Conflicts, stale claims, quarantined text, proposals, merge clashes and secrets. Stale ones need a `root`."""

    def __init__(self, writer: Writer, verifiers: Verifiers) -> None:
        self._writer = writer
        self._reader = writer.reader
        self._verifiers = verifiers

    def list(
        self,
        *,
        root: Root = None,
        kind: str | None = None,
        resolved: bool = False,
        scope: str | None = None,
        other_projects: bool = True,
        about: str | None = None,
        with_rechecks: bool = False,
        check_notes: bool = True,
    ) -> builtins.list[ReviewItem]:
        """A recheck is no fault, so those are listed only if asked for. `about` is one memory's id or path.

        Without `check_notes`, notes are not checked against `root`, which is much faster where there are many.
        """
        if kind is not None:
            choice("The kind", kind, queue.KINDS)
        top = resolve_root(root) if root is not None and kind in (None, "stale", "recheck") else None
        visibles = self._reader.visible(scope, None if other_projects else root)
        record = None if about is None else self._reader.get(about, scope)
        if resolved:
            items = queue.resolved_items(visibles)
        else:
            spaces = [visible.surveyed() for visible in visibles]
            items = queue.open_items(spaces) + self._of_project(spaces, top, scope, about, check_notes)
            if kind in (None, "conflict"):
                items += queue.unasked_items(self._reader, visibles, record.id if record else None)
        if record:
            items = [item for item in items if {record.id, record.path} & {item.subject, item.related}]
        items.sort(key=lambda item: item.kind not in ("conflict", "stale"))
        return [
            queue.shown(self._reader, item)
            for item in items
            if item.kind == kind or (kind is None and (with_rechecks or item.kind != "recheck"))
        ]

    def _of_project(
        self,
        spaces: Sequence[Visible],
        root: Path | None,
        scope: str | None,
        about: str | None,
        check_notes: bool = True,
    ) -> builtins.list[ReviewItem]:
        reports = audit(self._reader, self._verifiers, root, scope, key=about, check_notes=check_notes) if root else []
        return queue.code_items(spaces, reports)

    def cards(self, items: Sequence[ReviewItem], *, root: Root = None) -> builtins.list[Card]:
        """What to show of each item before it is decided. With `root`, a person's cards offer to follow a move."""

        paths = {item.path for item in items if item.kind == "stale" and space_of(item.path)}
        fixes = self._fixes(paths, root, None) if root and self._reader.rights.is_person else {}

        def drawn(item: ReviewItem) -> Card:
            one = card(self._writer, item, items, fixes.get(item.path) if item.kind == "stale" else None)
            if root and item.kind == "recheck" and one.subject and one.subject.proof:
                with suppress(InputError):  # nothing like it is left, or an agent is asking
                    return one._replace(
                        proof=proofs_now(self._writer, self._verifiers, resolve_root(root), one.subject)
                    )
            return one

        return [*map(drawn, items)]

    def resolve(
        self,
        id: str,
        resolution: str,
        *,
        reason: str | None = None,
        root: Root = None,
        scope: str | None = None,
        about: str | None = None,
    ) -> ReviewItem:
        """`id` is an item's, or that of the memory that it is about.

        For a stale item, naming its memory as `about` spares checking all the others.
        """
        top = optional_root(root)
        with self._writer.open():
            spaces = [visible.regardless(with_held=False) for visible in self._reader.visible(scope)]
            items = queue.open_items(spaces)
            found = queue.pick(items, id)
            of_code = [] if found else self._of_project(spaces, top, scope, about)
            found = found or queue.pick([one for one in of_code if one.kind == "stale"], id)
            found = found or [one for one in of_code if one.id == id]
            found = found or queue.pick(queue.unasked_items(self._reader, self._reader.visible(scope)), id)
            with suppress(NotFoundError):  # a clash or a proposed change is about a path
                found = found or queue.pick(items, self._reader.locate(id, scope))
            found = found or queue.pick(of_code, id)
            if not found:
                raise NotFoundError(
                    f"No open review item {one_line(id)!r}. `review list` shows them. Check --root and --scope."
                )
            if len(found) > 1:
                raise ConflictError(
                    f"{id} has {len(found)} open items. Name one: {', '.join(item.id for item in found)}."
                )
            resolution = resolution_of(found[0].kind, resolution)
            self._writer.require_shown(f"This {found[0].kind} item", mark(queue.shown(self._reader, found[0])))
            if top and found[0].kind == "recheck":
                return self._recheck(found[0], of_code, resolution, reason, top)
            team = self._reader.on("workspace")
            is_teams = space_of(found[0].path) == WORKSPACE and team.store.read(found[0].path)
            # A decision about one's own claim is no business of the team's.
            is_own = found[0].kind == "conflict" and self._writer.holding(found[0].related or "", "all") is self._writer
            if team is self._reader or is_own or not is_teams:
                return queue.shown(self._reader, resolve(self._writer, found[0], resolution, reason, scope))
        writer = Writer(team)
        with writer.open():
            return queue.shown(team, resolve(writer, found[0], resolution, reason, "workspace"))

    def _recheck(
        self, item: ReviewItem, among: Sequence[ReviewItem], resolution: str, reason: str | None, root: Path
    ) -> ReviewItem:
        """It has no file in `review/`: the memory itself is confirmed or retired."""
        writer, scope = self._holder(item.path, None)
        if resolution not in APPROVALS:
            self.retire(item.path, quote=item.text, line=item.line, reason=reason, root=root)
        elif any((other.kind, other.path) == ("stale", item.path) for other in among):
            raise ConflictError(f"{item.path} is also stale, and this would vouch for that too. Decide that first.")
        else:
            confirm(writer, self._verifiers, item.path, root=root, scope=scope, reason=reason, proof=None)
        return queue.shown(self._reader, replace(item, resolution=resolution, resolved_by=writer.author()))

    def source(self, id: str, *, scope: str | None = None) -> Record:
        """For a person who is about to `edit`: the memory with its text as it was typed, and nothing masked."""
        self._reader.require_person("read a memory with nothing masked")
        writer, scope = self._holder(id, scope)
        return repair.source(writer.find(id, scope))

    def edit(self, id: str, text: str, *, if_hash: str, root: Root = None, scope: str | None = None) -> Written:
        """Save what was made of a `source`, unless the file has changed since. A note's header stays as it is."""
        writer, scope = self._holder(id, scope)
        return repair.edit(
            writer, self._claims(writer), id, text, if_hash=if_hash, root=optional_root(root), scope=scope
        )

    def preview_fix(self, id: str, root: str | os.PathLike[str], *, scope: str | None = None) -> str | None:
        """For a person: the text that `fix` would give this memory, or None if it would change nothing."""
        self._reader.require_person("preview a fix, which shows held text too")
        return self._fixes({id}, root, scope).get(id)

    def _fixes(self, keys: set[str], root: str | os.PathLike[str], scope: str | None) -> dict[str, str]:
        holders = {key: self._holder(key, scope) for key in keys}
        targets = [(key, writer, writer.find(key, within)) for key, (writer, within) in holders.items()]
        verifiers = self._verifiers.for_surveys if len(keys) > 1 else self._verifiers
        with inspecting(verifiers, resolve_root(root)) as inspection:
            return {key: moved[0] for key, writer, target in targets if (moved := followed(writer, inspection, target))}

    def correct(
        self,
        id: str,
        text: str,
        *,
        quote: str | None = None,
        line: int | None = None,
        proof: object = None,
        title: str | None = None,
        root: Root = None,
        scope: str | None = None,
        if_hash: str | None = None,
        reason: str | None = None,
    ) -> Written:
        """Put `text` in place of a memory's words: those of `quote`, or all of a claim's. Give it a new `proof`.

        A claim also takes a new `title`.
        If `quote` is a whole passage, such as a review item's text, its `line` says which one is meant.
        """
        writer, scope = self._holder(id, scope)
        return repair.correct(
            writer,
            self._claims(writer),
            id,
            text,
            quote=quote,
            line=line,
            proof=proof,
            title=title,
            root=optional_root(root),
            scope=scope,
            if_hash=if_hash,
            reason=reason,
        )

    def retire(
        self,
        id: str,
        *,
        quote: str | None = None,
        line: int | None = None,
        reason: str | None = None,
        root: Root = None,
        scope: str | None = None,
    ) -> Written:
        """Forget a claim, or take out of any memory the sentence, list item or table row that has `quote`."""
        writer, scope = self._holder(id, scope)
        top = optional_root(root)
        return repair.retire(
            writer, self._claims(writer), id, quote=quote, line=line, reason=reason, root=top, scope=scope
        )

    def supersede(self, id: str, by: str, *, root: Root = None, scope: str | None = None) -> Written:
        """Record that one stored claim has replaced another, for all who read that."""
        writer, scope = self._holder(id, scope)
        return repair.replace_claim(writer, id, by, root=optional_root(root), scope=scope)

    def _holder(self, key: str, scope: str | None) -> tuple[Writer, str]:
        """The writer of the vault that has the memory. An id is enough, wherever its pack found it."""
        return self._writer.holding(key, scope or "all"), scope or "all"

    def _claims(self, writer: Writer) -> Claims:
        return Claims(writer, lambda: self._verifiers)

    def tidy(self, *, root: Root = None, scope: str | None = None) -> builtins.list[Suggestion]:
        """What could be merged or retired. It changes nothing, and also sees claims that came by hand or by merge."""
        found = [
            Suggestion("retire", (item.subject,), f"it is stale: {item.reason}")
            for item in self.list(root=root, kind="stale", scope=scope)
        ]
        now = dates.now()
        for visible in self._reader.visible(scope):
            claims = visible.surveyed().only("claim")
            decided = [item.fields for item in visible.questions(open_only=False) if item.fields.get("resolution")]
            asked = {frozenset((fields.get("subject"), fields.get("related"))) for fields in decided}
            for claim in (claim for claim in claims.in_states("any").records() if claim.status == "active"):
                if claim.valid_until and claim.valid_until <= now:
                    found.append(Suggestion("retire", (claim.id,), f"it expired on {dates.day(claim.valid_until)}"))
                    continue
                same, opposed = rivals(claims.in_project(claim.project), claim.text)
                pairs = [("merge", other, "they say the same") for other in same]
                pairs += [("choose", other, why) for other, why in opposed]
                for action, other, why in pairs:
                    pair = frozenset((claim.id, other.id))
                    if len(pair) == 2 and pair not in asked and other.peer == claim.peer:
                        asked.add(pair)
                        found.append(Suggestion(action, (claim.id, other.id), why))
        return found
