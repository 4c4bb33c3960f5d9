"""Filling a pack, one memory at a time. Nothing goes in without being checked first."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from goncho_md.index.visible import Visible
from goncho_md.model import Omission, Pack, PackItem, PackWarning, Record, Report
from goncho_md.read import excerpts, render
from goncho_md.read.checks import waived, written_at
from goncho_md.read.models import Models
from goncho_md.read.neighbours import newer as newer_than
from goncho_md.read.reader import Reader
from goncho_md.read.render import Budget, Caution, Labels
from goncho_md.read.withdrawn import Withdrawn
from goncho_md.text.text import same_text_key, without_data
from goncho_md.text.words import is_restated, subject_terms
from goncho_md.vault.layout import kind_at
from goncho_md.verify.passage import ran_out
from goncho_md.verify.verifier import Inspection

if TYPE_CHECKING:
    from goncho_md.model.lists import PackReason
    from goncho_md.read.ledger import Ledger

_OUT_OF_TIME = "Some checks did not fit `verify.budget_ms`. What is marked unchecked may be stale, so look before use."
_LEAST_LABEL = 8
_NEWER_SHOWN = 2
# Each is a scan of all vectors. Further claims are compared by their words.
_FOLLOWED_BY_MEANING = 8
_OMISSIONS: dict[PackReason, str] = {
    "no-room": "no room in the budget",
    "unreadable": "its header cannot be read",
    "stale": "stale",
    "was-stale": "stale when last checked",
    "other-branch": "not on this branch",
}
_WITHDRAWN: dict[str, PackReason] = {"forgotten": "forgotten", "rejected": "rejected"}

_Key = tuple[str, int, str]


class Packer:
    """`known` says of a text that the reader has it already. It is then left out, unless it has gone stale.

    `repair` tells the reader how to mend a memory. Each decision is noted in the `ledger`, if there is one.
    """

    def __init__(
        self,
        reader: Reader,
        spaces: Sequence[Visible],
        budget: Budget,
        inspection: Inspection,
        models: Models,
        *,
        now: datetime,
        known: Callable[[str], bool] | None,
        repair: str,
        ledger: Ledger | None,
    ) -> None:
        self.spaces = spaces
        self.budget = budget
        self._reader = reader
        self._inspection = inspection
        self._models = models
        self._known = known or (lambda text: False)
        self._repair = repair
        self._ledger = ledger
        self._terms: Collection[str] = ()
        self._has_project = spaces[0].view.projects is not None
        self._labels = Labels(partial(written_at, reader), now, by_project=not self._has_project)
        self._disputes = render.disputes(spaces)
        self._withdrawn = Withdrawn(reader, spaces)
        self._items: dict[str, list[PackItem]] = {section: [] for section in render.SECTIONS}
        self._titles: dict[str, PackItem] = {}
        self._warnings: list[PackWarning] = []
        self._reports: dict[_Key, Report] = {}
        self._omitted: dict[_Key, Omission] = {}
        self._settled: set[_Key] = set()
        self._sizes: dict[_Key, int] = {}
        self._newer: dict[str, list[Record]] = {}
        self._texts: set[str] = set()
        self._wordings: list[tuple[frozenset[str], str]] = []
        self._advice = ""
        self._closing = ""

    def fixed(self) -> tuple[list[Record], list[Record]]:
        """What stands in every pack: the front page, and what is pinned or on the peer's card."""
        peer = self._reader.peer
        front = [record for visible in self.spaces for record in visible.only("front").records(own_id=False)]
        cards = (card for one in self.spaces if peer for card in one.only("card").records(name=peer, peer=peer))
        return front, [*(record for visible in self.spaces for record in _pinned(visible, peer)), *cards]

    def expect(self, records: Sequence[Record], terms: Collection[str] = ()) -> None:
        """Before the first offer: the memories that may be offered, and the terms of the query."""
        self._terms = terms
        self._labels.share(records)
        self.budget.reserve(render.shared_facts(self._labels.shared))

    def say_that_nothing_bears(self) -> None:
        self._closing = render.NOTHING_RELEVANT
        self.budget.reserve(self._closing)

    def offer(
        self,
        section: str,
        record: Record,
        *,
        keep: int = 0,
        may_cut: bool = False,
        quiet: bool = False,
        alone: bool = False,
        as_newer: bool = False,
        bare: bool = False,
    ) -> bool:
        """Returns False if there was no room for it, with `keep` tokens left free.

        One that is `quiet` is not warned of if it is stale. One that is offered `alone` brings no newer claim along,
        nor does one that is itself brought along `as_newer`. One that is `bare` has no label, so it has no room if
        it needs one.
        """
        key = _key(record)
        if key in self._settled:
            return True
        if self._repeats(section, record):
            self.leave_out(record, "repeat")
            return True
        self._omit(record, "no-room")  # until more is known
        # Checking and rendering what cannot fit would be most of a pack's cost.
        if key not in self._sizes:
            self._sizes[key] = self.budget.count(record.text[:20_000]) + _LEAST_LABEL
        if self._sizes[key] > self.budget.left - keep and not may_cut:
            return False
        if bare and self._needs_label(record):
            return False
        sound = self._sound_part(record, quiet or kind_at(record.path).tells_of_past)
        sound = sound and self._not_withdrawn(record, sound)
        if sound is None:
            self._settled.add(key)
            return True
        if not (alone or as_newer or self._offer_newer(section, record, keep)):
            self.leave_out(record, "no-room-for-newer")
            return False
        if self._is_known(sound):
            self.leave_out(record, "known")
        elif self._repeats(section, record):  # of a newer claim that it brought along
            self.leave_out(record, "repeat")
        elif (item := self._add(section, sound, keep, may_cut, bare)) is None:
            return False
        elif self._ledger:
            is_cut = not item.text.endswith(sound.text)
            self._ledger.put_in(record, section, item, whole=self._report(record), is_cut=is_cut, is_newer=as_newer)
        self._settled.add(key)
        self._omitted.pop(key, None)
        return True

    def offer_title(self, record: Record, keep: int = 0) -> bool:
        """List it, unless the reader has its text or its title already. Returns False if there was no room."""
        if self.budget.left - keep < _LEAST_LABEL:
            return False
        if _key(record) in self._settled or record.id in self._titles or not record.readable:
            return True
        if self._repeats("titles", record) or self._withdrawn.left_of(record)[1]:
            return True
        report = self._report(record)
        line = render.titled(record, report)
        has_news = self._needs_label(record) and not (report.recheck and report.recheck.proof)
        if not (report.elsewhere or self._known(line) or (self._is_known(record) and not has_news)):
            if not self.budget.add("titles", render.quote(line, ""), keep):
                return False
            self._note_wording(record)
            self._titles[record.id] = PackItem(record.id, record.kind, record.path, record.line, line, report.verdict)
        self._omitted.pop(_key(record), None)
        return True

    def _is_known(self, record: Record) -> bool:
        known = self._known
        if (recheck := self._report(record).recheck) and recheck.proof:
            return known(render.unproved(record.id, record.text))
        return known(record.text) or bool(record.name and known(f"{record.name}: {record.text}"))  # as published

    def _not_withdrawn(self, record: Record, sound: Record) -> Record | None:
        left, claim = self._withdrawn.left_of(sound)
        if claim is None or left.text.strip():
            return left
        self.leave_out(record, _WITHDRAWN.get(claim.status, "superseded"))
        del self._omitted[_key(record)]
        return None

    def _needs_label(self, record: Record) -> bool:
        report = self._report(record)
        is_doubted = report.recheck or report.was_stale or any(check.doubtful for check in report.checks)
        return bool(report.verdict == "stale" or is_doubted or record.origin == "tool")

    def _repeats(self, section: str, record: Record) -> bool:
        """Two wordings of a claim may go in, since words alone cannot tell that they say the same. A third may not."""
        if same_text_key(record.text) in self._texts and record.kind not in ("message", "slot"):
            return True
        if record.kind != "claim" or section in ("pinned", "opened"):
            return False
        own = subject_terms(record.text)
        alike = [text for words, text in self._wordings if words <= own or own <= words]
        return len(alike) > 1 and sum(is_restated(record.text, text) for text in alike) > 1

    def _note_wording(self, record: Record) -> None:
        if record.kind == "claim":
            self._wordings.append((subject_terms(record.text), record.text))

    def leave_out(self, record: Record, reason: PackReason, caution: Caution | None = None) -> None:
        warned = caution is not None and self.warn(caution)
        if self._ledger:
            self._ledger.left_out(record, reason, self._reports.get(_key(record)), warned)

    def _omit(self, record: Record, reason: PackReason, caution: Caution | None = None) -> None:
        """Leave it out, and count it among the pack's omissions."""
        self._omitted[_key(record)] = Omission(record.id, record.path, record.line, _OMISSIONS[reason])
        self.leave_out(record, reason, caution)

    def _report(self, record: Record) -> Report:
        key = _key(record)
        if key not in self._reports:
            self._reports[key] = waived(self.spaces, self._inspection.report(record))
        return self._reports[key]

    def _sound_part(self, record: Record, quiet: bool) -> Record | None:
        """What may be served of it. The rest is warned of, or listed as omitted."""
        report = self._report(record)
        if not record.readable:
            message = "Its header cannot be read, so it is left out."
            caution = Caution("review", record.id, message, path=record.path, remedy="`status` says where.")
            self._omit(record, "unreadable", caution)
        elif report.verdict == "stale" and quiet:
            self._omit(record, "stale")
        elif report.verdict == "stale":
            from goncho_md.verify.mentions import still_cited

            parted = excerpts.without_stale(report)
            # With no hash of its own, its verdict is not remembered as that of the whole.
            rest = parted and replace(
                record, text=parted.sound, cites=still_cited(parted.sound, record.cites), reworded=True, hash=""
            )
            if not (parted and rest) or self._report(rest).verdict == "stale" or ran_out(self._report(rest)):
                self.leave_out(record, "stale", render.stale(record, report, record.text))
                del self._omitted[_key(record)]
                return None
            self.warn(render.stale(record, report, parted.stale))
            return rest
        elif report.was_stale:
            self._omit(record, "was-stale", None if quiet else render.stale(record, report, record.text))
        elif report.elsewhere:
            self._omit(record, "other-branch")
        else:
            return record
        return None

    def _offer_newer(self, section: str, record: Record, keep: int) -> bool:
        """A newer claim on the same subject goes first. Returns whether this one may follow: never without it."""
        if record.kind != "claim":
            return True
        if record.id not in self._newer:
            models = self._models if len(self._newer) < _FOLLOWED_BY_MEANING and self._has_vectors else None
            self._newer[record.id] = newer_than(self.spaces, record, models, _NEWER_SHOWN)
        if not (newer := self._newer[record.id]):
            return True
        self._labels.dated.update(claim.id for claim in (record, *newer))
        section = "relevant" if section == "pinned" else section  # being near a rule does not make it one
        found_room = [self.offer(section, claim, keep=keep, as_newer=True) for claim in newer]
        return found_room[0]

    @cached_property
    def _has_vectors(self) -> bool:
        return self._models.mode() != "lexical"

    def _add(self, section: str, record: Record, keep: int, may_cut: bool, bare: bool) -> PackItem | None:
        report = self._report(record)
        for caution in [*self._disputes.get(record.id, ()), *self._disputes.get(record.path, ())]:
            self.warn(caution)
        facts = [] if bare else self._labels.of(record)

        def block(text: str) -> str:
            return render.bare(record, text) if bare else render.item(record, report, text, facts)

        def fits(text: str) -> bool:
            return self.budget.fits(section, block(text), keep)

        text = self._table_header(record) + without_data(record.text)
        if not self.budget.add(section, block(text), keep):
            cut = excerpts.cut_to_fit(text, self._terms, fits) if may_cut and text else None
            if cut is None or not self.budget.add(section, block(cut), keep):
                return None
            text = cut
        item = PackItem(
            record.id, record.kind, record.path, record.line, text, report.verdict, report.checks, report.recheck
        )
        self._items[section].append(item)
        self._note_wording(record)
        self._texts.add(same_text_key(record.text))
        if report.recheck:
            self._advise()
        return item

    def _table_header(self, record: Record) -> str:
        """A long table is several passages, and only the first has its header."""
        if record.kind != "note" or not record.text.startswith("|") or excerpts.table_header(record.text[:1000]):
            return ""
        parts = (part for visible in self.spaces for part in visible.records(path=record.path))
        header = excerpts.table_header(
            "\n".join(part.text for part in parts if part.line < record.line and part.heading == record.heading)
        )
        return header and f"{header}\n"

    def _advise(self) -> None:
        advice = f"\n{self._repair}\n"
        if self._repair and not self._advice and self.budget.left > self.budget.count(advice):
            self._advice = advice
            self.budget.reserve(advice)

    def warn(self, caution: Caution) -> bool:
        """Returns whether the pack's `warnings` have it. Its text does too, if there is room."""
        warning = caution.warning()
        if warning in self._warnings:
            return True
        if self._known(warning.message):
            return False
        self._warnings.append(warning)
        # Whoever reads a pack that is for no project, such as a chat bot, has no command line.
        message = f"{caution.message} {caution.remedy}" if self._has_project else caution.message
        line = render.warning(
            caution.kind,
            caution.path or (render.key(caution.id) if caution.kind in ("stale", "anchor") else ""),
            message,
        )
        if not (caution.said and self.budget.add("warning", line + render.quote(caution.said))):
            self.budget.add("warning", line)
        if caution.kind == "stale":
            self._advise()
        return True

    def warn_of_missing(self, key: str) -> None:
        retired = (one for visible in self.spaces for one in visible.in_every_state().records(id=key, limit=1))
        heir = next((f" {render.key(one.superseded_by)} replaced it." for one in retired if one.superseded_by), "")
        self.warn(Caution("degraded", "", f"No memory in force here has the id {self._reader.defused(key)}.{heir}"))

    def finish(self, *, abstained: bool = False, unlisted: int = 0) -> Pack:
        if any(map(ran_out, self._reports.values())):
            self.warn(Caution("degraded", "", _OUT_OF_TIME))
        for sequence in (self._items["recent"], self.budget.blocks.get("recent", [])):
            sequence.reverse()
        order = _steps_in_order(self._items["relevant"])
        self._items["relevant"] = [self._items["relevant"][at] for at in order]
        self.budget.blocks["relevant"] = [self.budget.blocks["relevant"][at] for at in order]
        omitted = len(self._omitted) + unlisted
        items = tuple(item for section in self._items.values() for item in section)
        lead = render.shared_facts(self._labels.shared) if any(item.kind == "claim" for item in items) else ""
        text = render.assemble(self.budget.blocks, omitted, lead, self._closing) + self._advice
        if (tokens := self.budget.count(text)) > self.budget.whole:
            text, tokens, items = "", self.budget.count(""), ()
            self._titles.clear()
            if self._ledger:
                self._ledger.emptied()
        omissions = tuple(self._omitted.values())
        titles = tuple(self._titles.values())
        return Pack(text, tokens, items, tuple(self._warnings), omitted, abstained, omissions, titles)


def _pinned(visible: Visible, peer: str | None) -> list[Record]:
    """A peer's own slot hides a shared one of the same name."""
    records = visible.only("slot", "claim", "note").records(pinned=True, shared_or=peer)
    own = {slot.name for slot in visible.only("slot").records(peer=peer)} if peer and records else ()
    return [record for record in records if record.peer or record.name not in own]


def _steps_in_order(items: Sequence[PackItem]) -> list[int]:
    """A note's numbered steps stand together and in their own order, where the best of them would."""
    best: dict[str, int] = {}
    places = [
        (best.setdefault(item.path, at), item.line) if re.match(r"\d+[.)] ", item.text) else (at, 0)
        for at, item in enumerate(items)
    ]
    return sorted(range(len(items)), key=places.__getitem__)


def _key(record: Record) -> _Key:
    return record.path, record.line, record.text
