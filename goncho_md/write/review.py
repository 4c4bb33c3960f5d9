"""`mem.review`: what waits for a decision, and the calls that mend one memory."""

from __future__ import annotations

import builtins
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.index.visible import Visible
from goncho_md.model import RETIRED, Record, ReviewItem, Suggestion, Written
from goncho_md.model.proofs import is_given
from goncho_md.read.checks import audit
from goncho_md.read.reader import Root
from goncho_md.read.rivals import may_contradict, rivals
from goncho_md.text.text import one_line, storable
from goncho_md.text.words import subject_terms
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import APPROVALS, KINDS, WORKSPACE, new_id, space_of
from goncho_md.vault.projects import optional_root, resolve_root
from goncho_md.vault.reviews import review_file
from goncho_md.vault.settings import choice
from goncho_md.verify.verifier import inspecting
from goncho_md.write import queue
from goncho_md.write.cards import Card, card
from goncho_md.write.claims import reword
from goncho_md.write.confirm import confirm, proofs_now
from goncho_md.write.decisions import decision_keys, resolution_of, resolve
from goncho_md.write.fix import followed
from goncho_md.write.headers import require_provable, signposts
from goncho_md.write.retiring import replace_claim, retire, retire_lines
from goncho_md.write.target import Target, mark, with_words, without_words
from goncho_md.write.writer import Decide, Saved, Writer


class Review:
    """Conflicts, stale claims, quarantined text, proposals, merge clashes and secrets. Stale ones need a `root`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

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
            items = queue.open_items(spaces) + (self._of_project(spaces, top, scope, about, check_notes) if top else [])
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
        self, spaces: Sequence[Visible], root: Path, scope: str | None, about: str | None, check_notes: bool = True
    ) -> builtins.list[ReviewItem]:
        reports = audit(self._reader, self._writer.verifiers, root, scope, key=about, check_notes=check_notes)
        return queue.code_items(spaces, reports)

    def cards(self, items: Sequence[ReviewItem], *, root: Root = None) -> builtins.list[Card]:
        """What to show of each item before it is decided. With `root`, a person's cards offer to follow a move."""
        paths = {item.path for item in items if item.kind == "stale" and space_of(item.path)}
        fixes = self._fixes(paths, root, None) if root and self._reader.rights.is_person else {}

        def drawn(item: ReviewItem) -> Card:
            one = card(self._writer, item, items, fixes.get(item.path) if item.kind == "stale" else None)
            if root and item.kind == "recheck" and one.subject and one.subject.proof:
                with suppress(InputError):  # nothing like it is left, or an agent is asking
                    return one._replace(proof=proofs_now(self._writer, resolve_root(root), one.subject))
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
            of_code = self._of_project(spaces, top, scope, about) if top and not found else []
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
            team = self._writer.on("workspace")
            is_teams = space_of(found[0].path) == WORKSPACE and team.store.read(found[0].path)
            # A decision about one's own claim is no business of the team's.
            is_own = found[0].kind == "conflict" and self._writer.holding(found[0].related or "", "all") is self._writer
            if team is self._writer or is_own or not is_teams:
                return queue.shown(self._reader, resolve(self._writer, found[0], resolution, reason, scope))
        with team.open():
            return queue.shown(team.reader, resolve(team, found[0], resolution, reason, "workspace"))

    def _recheck(
        self, item: ReviewItem, among: Sequence[ReviewItem], resolution: str, reason: str | None, root: Path
    ) -> ReviewItem:
        """It has no file in `review/`: the memory itself is confirmed or retired."""
        writer = self._writer.holding(item.path, "all")
        if resolution not in APPROVALS:
            self.retire(item.path, quote=item.text, line=item.line, reason=reason, root=root)
        elif any((other.kind, other.path) == ("stale", item.path) for other in among):
            raise ConflictError(f"{item.path} is also stale, and this would vouch for that too. Decide that first.")
        else:
            writer.change(item.path, "all", partial(confirm, root=root, reason=reason))
        return queue.shown(self._reader, replace(item, resolution=resolution, resolved_by=writer.author()))

    def source(self, id: str, *, scope: str | None = None) -> Record:
        """For a person who is about to `edit`: the memory with its text as it was typed, and nothing masked."""
        self._reader.require_person("read a memory with nothing masked")
        return _source(self._writer.holding(id, scope or "all").find(id, scope or "all"))

    def edit(self, id: str, text: str, *, if_hash: str, root: Root = None, scope: str | None = None) -> Written:
        """Save what was made of a `source`, unless the file has changed since. A note's header stays as it is."""

        def decide(writer: Writer, target: Target) -> Saved | None:
            old, new = _source(target).text, storable(text, "text").strip("\n")
            if not new.strip():
                raise InputError("The text is empty. To take the memory out of use, forget it.")
            if new == old:
                return None
            head, top = target.head, optional_root(root)
            if old:  # the blank lines around it stay as they are
                whole = head + target.text[len(head) :].replace(old, new, 1)
            else:
                whole = "\n".join(filter(None, [head.removesuffix("\n"), new])) + "\n"
            return _mended(writer, target, whole, top if top and writer.is_of_project(target.record, top) else None)

        return self._change(id, scope, decide, if_hash)

    def preview_fix(self, id: str, root: str | os.PathLike[str], *, scope: str | None = None) -> str | None:
        """For a person: the text that `fix` would give this memory, or None if it would change nothing."""
        self._reader.require_person("preview a fix, which shows held text too")
        return self._fixes({id}, root, scope).get(id)

    def _fixes(self, keys: set[str], root: str | os.PathLike[str], scope: str | None) -> dict[str, str]:
        holders = {key: self._writer.holding(key, scope or "all") for key in keys}
        targets = [(key, writer, writer.find(key, scope or "all")) for key, writer in holders.items()]
        verifiers = self._writer.verifiers.for_surveys if len(keys) > 1 else self._writer.verifiers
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

        def decide(writer: Writer, target: Target) -> Saved:
            writer.require_of_project(target.record, top, "Repair")
            _require_in_force(target)
            if is_given(proof):
                require_provable(target.record)
            if title and target.has_parts:
                raise InputError(f"{target.record.path} keeps its title when a part is corrected. Leave out `title`.")
            whole = with_words(target, writer.body(text, into=target), quote, line)
            return _mended(writer, target, whole, top, proof, title, _reason_file(writer, target, reason))

        top = optional_root(root)
        return self._change(id, scope, decide, if_hash)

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

        def decide(writer: Writer, target: Target) -> Saved:
            writer.require_of_project(target.record, top, "Repair")
            left, lines = without_words(target, None if target.record.kind == "transcript" else quote, line)
            if left:
                return _mended(writer, target, left, top)
            if not target.has_parts:
                return retire(writer, target, reason)
            why = f"forgotten ({one_line(writer.text(reason, 'reason', 2000), 200)})" if reason else "forgotten"
            change = retire_lines(writer, target, lines, why)
            return writer.save("forget", f"Retire part of {target.record.path}", [change])._replace(done="forgotten")

        top = optional_root(root)
        return self._change(id, scope, decide)

    def supersede(self, id: str, by: str, *, root: Root = None, scope: str | None = None) -> Written:
        """Record that one stored claim has replaced another, for all who read that."""

        def decide(writer: Writer, old: Target) -> Saved:
            new = writer.own(by, scope or "all")
            for target in (new, old):
                writer.require_of_project(target.record, optional_root(root), "Repair")
            _require_in_force(new)
            return replace_claim(writer, old, new)

        return self._change(id, scope, decide)

    def _change(self, key: str, scope: str | None, decide: Decide, if_hash: str | None = None) -> Written:
        """An id is enough, in whichever vault its pack found it."""
        return self._writer.holding(key, scope or "all").change(key, scope or "all", decide, if_hash)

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
            active = [one for one in claims.in_states("any").records() if one.status == "active"]
            alike = Counter(subject_terms(one.text) for one in active)
            opposing = may_contradict({one.text for one in active})
            for claim in active:
                if claim.valid_until and dates.has_expired(claim, now):
                    found.append(Suggestion("retire", (claim.id,), f"it expired on {dates.day(claim.valid_until)}"))
                    continue
                if alike[subject_terms(claim.text)] == 1 and claim.text not in opposing:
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


def _mended(
    writer: Writer,
    target: Target,
    text: str,
    root: Path | None,
    proof: object = None,
    title: str | None = None,
    beside: Sequence[Change] = (),
) -> Saved:
    """Save `text`, which is the whole file with other words in its body."""
    path = target.record.path
    if not target.has_parts:
        body = text[len(target.head) :]
        return reword(writer, target, body, signposts(writer, title), root, proof, mends=True, beside=beside)
    if frontmatter.split(text).keys != frontmatter.split(target.text).keys:
        raise InputError(f"That text would become the header of {path}. Leave out its `---` lines.")
    # The header stays: a new baseline would hide what is stale in the other parts.
    return writer.save("update", f"Correct {path}", [target.rewritten(text), *beside])


def _source(target: Target) -> Record:
    """The memory with its text as it was typed. Saving the masked text would lose what the masks cover."""
    if KINDS[target.record.kind].body == "turns":
        raise InputError("Messages are evidence and cannot be changed. Forget one, or add another.")
    _require_in_force(target)
    if not target.record.readable:
        raise InputError(f"The header of {target.record.path} cannot be read. Mend it in your editor first.")
    return replace(target.record, text=target.body)


def _reason_file(writer: Writer, target: Target, reason: str | None) -> list[Change]:
    """A correction's reason is kept in `review/`, as a decision's is."""
    if not reason:
        return []
    record = target.record
    decision = decision_keys(writer, "corrected", reason)
    space = space_of(record.path) or writer.rights.space
    return [review_file(space, new_id(), "stale", record.id, f"About {record.path}.", peer=record.peer, **decision)]


def _require_in_force(target: Target) -> None:
    """New words in a retired memory would reach nobody."""
    record = target.record
    if record.status in RETIRED:
        remedy = f"Correct {heir}, which replaced it." if (heir := record.superseded_by) else ""
        raise ConflictError(f"{record.path} is {record.status}. {remedy or 'Remember what is true as a new claim.'}")
