"""Filling a pack, one memory at a time. Nothing goes in without being checked first."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.index.visible import Visible
from goncho_md.model import Omission, Pack, PackItem, PackWarning, Record, Report
from goncho_md.read import excerpts
from goncho_md.read.beliefs.waivers import waived
from goncho_md.read.packs import cautions, render
from goncho_md.read.packs.cautions import Caution
from goncho_md.read.packs.labels import Labels
from goncho_md.read.packs.render import Budget
from goncho_md.read.reader import Reader
from goncho_md.read.rivals import newer as newer_than
from goncho_md.read.search.models import Models
from goncho_md.read.withdrawn import Withdrawn
from goncho_md.text.data import without_data
from goncho_md.text.text import same_text_key
from goncho_md.text.tokens import TokenCounter
from goncho_md.text.words import is_restated
from goncho_md.vault.layout import kind_at
from goncho_md.verify.records import Inspection, ran_out

if TYPE_CHECKING:
    from goncho_md.model.explanations import PackReason
    from goncho_md.read.packs.ledger import Ledger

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


class Request(NamedTuple):
    """`known` says of a text that the reader has it already. It is then left out, unless it has gone stale.

    Each decision is noted in the `ledger`, if there is one. With `titles`, what gets no place is listed.
    """

    spaces: Sequence[Visible]
    max_tokens: int
    count_tokens: TokenCounter
    now: datetime
    models: Models
    known: Callable[[str], bool] | None = None
    repair: str = ""
    ledger: Ledger | None = None
    titles: bool = False


class Packer:
    """`offered` are the memories that may be offered, and `terms` those of the query."""

    def __init__(
        self,
        reader: Reader,
        request: Request,
        inspection: Inspection,
        offered: Sequence[Record],
        terms: Collection[str],
    ) -> None:
        self._request = request
        self._inspection = inspection
        self._terms = terms
        self._has_project = request.spaces[0].view.projects is not None
        self._labels = Labels(reader, offered, request.now, by_project=not self._has_project)
        self._conflicts = cautions.conflicts(request.spaces)
        self._clashes = cautions.clashes(request.spaces)
        self._withdrawn = Withdrawn(reader, request.spaces)
        self.budget = Budget(request.max_tokens, request.count_tokens)
        self.budget.reserve(render.shared_facts(self._labels.shared))
        self._items: dict[str, list[PackItem]] = {section: [] for section in render.SECTIONS}
        self._titles: dict[str, PackItem] = {}
        self._warnings: list[PackWarning] = []
        self._reports: dict[_Key, Report] = {}
        self._omitted: dict[_Key, Omission] = {}
        self._settled: set[_Key] = set()
        self._sizes: dict[_Key, int] = {}
        self._newer: dict[str, list[Record]] = {}
        self._texts: set[str] = set()
        self._wordings: list[str] = []
        self._advice = ""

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
            self._sizes[key] = self._request.count_tokens(record.text[:20_000]) + _LEAST_LABEL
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
        elif ledger := self._request.ledger:
            is_cut = not item.text.endswith(sound.text)
            ledger.put_in(record, section, item, whole=self._report(record), is_cut=is_cut, is_newer=as_newer)
        self._settled.add(key)
        self._omitted.pop(key, None)
        return True

    def offer_title(self, record: Record, keep: int = 0) -> bool:
        """List it, unless the reader has its text or its title already. Returns False if there was no room."""
        known = self._request.known or (lambda text: False)
        if self.budget.left - keep < _LEAST_LABEL:
            return False
        if _key(record) in self._settled or record.id in self._titles or not record.readable:
            return True
        if self._repeats("titles", record):
            return True
        if self._withdrawn.left_of(record)[1]:
            return True
        report = self._report(record)
        line = render.titled(record, report)
        has_news = self._needs_label(record) and not (report.recheck and report.recheck.proof)
        if not (report.elsewhere or known(line) or (self._is_known(record) and not has_news)):
            if not self.budget.add("titles", render.quote(line, ""), keep):
                return False
            self._wordings += [record.text] * (record.kind == "claim")
            self._titles[record.id] = PackItem(record.id, record.kind, record.path, record.line, line, report.verdict)
        self._omitted.pop(_key(record), None)
        return True

    def _is_known(self, record: Record) -> bool:
        if not (known := self._request.known):
            return False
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
        is_optional = record.kind == "claim" and section not in ("pinned", "opened")
        return is_optional and sum(is_restated(record.text, other) for other in self._wordings) > 1

    def leave_out(self, record: Record, reason: PackReason, caution: Caution | None = None) -> None:
        warned = caution is not None and self.warn(caution)
        if ledger := self._request.ledger:
            ledger.left_out(record, reason, self._reports.get(_key(record)), warned)

    def _omit(self, record: Record, reason: PackReason, caution: Caution | None = None) -> None:
        """Leave it out, and count it among the pack's omissions."""
        self._omitted[_key(record)] = Omission(record.id, record.path, record.line, _OMISSIONS[reason])
        self.leave_out(record, reason, caution)

    def _report(self, record: Record) -> Report:
        key = _key(record)
        if key not in self._reports:
            self._reports[key] = waived(self._request.spaces, self._inspection.report(record))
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
                self.leave_out(record, "stale", cautions.stale(record, report, record.text))
                del self._omitted[_key(record)]
                return None
            self.warn(cautions.stale(record, report, parted.stale))
            return rest
        elif report.was_stale:
            self._omit(record, "was-stale", None if quiet else cautions.stale(record, report, record.text))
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
            models = self._request.models if len(self._newer) < _FOLLOWED_BY_MEANING else None
            self._newer[record.id] = newer_than(self._request.spaces, record, models)[:_NEWER_SHOWN]
        if not (newer := self._newer[record.id]):
            return True
        self._labels.dated.update(claim.id for claim in (record, *newer))
        section = "relevant" if section == "pinned" else section  # being near a rule does not make it one
        found_room = [self.offer(section, claim, keep=keep, as_newer=True) for claim in newer]
        return found_room[0]

    def _add(self, section: str, record: Record, keep: int, may_cut: bool, bare: bool) -> PackItem | None:
        report = self._report(record)
        for caution in filter(None, [*self._conflicts.get(record.id, ()), self._clashes.get(record.path)]):
            self.warn(caution)
        facts = [] if bare else self._labels.of(record)

        def block(text: str) -> str:
            return render.bare(record, text) if bare else render.item(record, report, text, facts)

        def fits(text: str) -> bool:
            return self.budget.fits(section, block(text), keep)

        text: str | None = self._table_header(record) + without_data(record.text)
        if text and not fits(text):
            text = excerpts.cut_to_fit(text, self._terms, fits) if may_cut else None
        if text is None or not self.budget.add(section, block(text), keep):
            return None
        item = PackItem(
            record.id, record.kind, record.path, record.line, text, report.verdict, report.checks, report.recheck
        )
        self._items[section].append(item)
        self._wordings += [record.text] * (record.kind == "claim")
        self._texts.add(same_text_key(record.text))
        if report.recheck:
            self._advise()
        return item

    def _table_header(self, record: Record) -> str:
        """A long table is several passages, and only the first has its header."""
        if record.kind != "note" or not record.text.startswith("|") or excerpts.table_header(record.text[:1000]):
            return ""
        parts = (part for visible in self._request.spaces for part in visible.records(path=record.path))
        header = excerpts.table_header(
            "\n".join(part.text for part in parts if part.line < record.line and part.heading == record.heading)
        )
        return header and f"{header}\n"

    def _advise(self) -> None:
        advice = f"\n{self._request.repair}\n"
        if self._request.repair and not self._advice and self.budget.left > self._request.count_tokens(advice):
            self._advice = advice
            self.budget.reserve(advice)

    def warn(self, caution: Caution) -> bool:
        """Returns whether the pack's `warnings` have it. Its text does too, if there is room."""
        warning = caution.warning()
        if warning in self._warnings:
            return True
        if self._request.known and self._request.known(warning.message):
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

    def finish(self, *, abstained: bool, says_so: bool, unlisted: int) -> Pack:
        if any(map(ran_out, self._reports.values())):
            self.warn(Caution("degraded", "", _OUT_OF_TIME))
        for sequence in (self._items["recent"], self.budget.blocks.get("recent", [])):
            sequence.reverse()
        order = _steps_in_order(self._items["relevant"])
        self._items["relevant"] = [self._items["relevant"][at] for at in order]
        self.budget.blocks["relevant"] = [self.budget.blocks["relevant"][at] for at in order]
        omitted = len(self._omitted) + unlisted
        count = self._request.count_tokens
        items = tuple(item for section in self._items.values() for item in section)
        lead = render.shared_facts(self._labels.shared) if any(item.kind == "claim" for item in items) else ""
        text = render.assemble(self.budget.blocks, omitted, says_so, lead) + self._advice
        if count(text) > self._request.max_tokens:
            text = ""
            items = ()
            self._titles.clear()
            if ledger := self._request.ledger:
                ledger.emptied()
        omissions = tuple(self._omitted.values())
        titles = tuple(self._titles.values())
        return Pack(text, count(text), items, tuple(self._warnings), omitted, abstained, omissions, titles)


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
