"""What waits for a person. Stale, quarantined and proposed items are derived here, since reading never writes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from goncho_md.index.visible import Visible
from goncho_md.model import BROKEN, WITHHELD, Recheck, Record, Report, ReviewItem
from goncho_md.read.checks import failure_hash, waived, written_at
from goncho_md.read.reader import Reader
from goncho_md.read.render import now_true
from goncho_md.read.rivals import open_conflicts, unasked_conflicts
from goncho_md.text.steering import steering
from goncho_md.vault.document import HARMLESS, masked, parse
from goncho_md.vault.layout import APPROVALS, ENCLOSING, derived_id, kind_at
from goncho_md.vault.reviews import enclosed
from goncho_md.vault.textfile import text_of

KINDS = ("conflict", "stale", "quarantined", "proposal", "clash", "secret", "recheck")
_UNAPPROVED = "[awaiting approval]"


def open_items(spaces: Sequence[Visible]) -> list[ReviewItem]:
    """All but the stale ones, which need a project."""
    items = [
        _conflict(question.id, new, old, question.fields.get("reason", ""))
        for question, new, old in open_conflicts(spaces)
    ]
    for visible in spaces:
        items += _quarantined(visible)
        items += _proposed(visible)
        items += [_filed(question) for question in visible.questions() if question.fields.get("kind") in ENCLOSING]
        if visible.view.rights.is_person:
            items += _secrets(visible)
    return list({item.id: item for item in items}.values())


def unasked_items(reader: Reader, spaces: Sequence[Visible], about: str | None = None) -> list[ReviewItem]:
    found = unasked_conflicts(spaces, reader.indexes.memo, partial(written_at, reader), about)
    return [_conflict(*conflict) for conflict in found]


def _conflict(identity: str, new: Record, old: Record, reason: str) -> ReviewItem:
    return replace(_about(new, identity, "conflict", reason), related=old.id, related_text=old.text)


def code_items(spaces: Sequence[Visible], reports: Sequence[Report]) -> list[ReviewItem]:
    """What is stale and not vouched for, and what needs a second look."""
    reports = [report for report in reports if report.verdict == "stale" or report.recheck]
    reports = [report for report in reports if not kind_at(report.path).tells_of_past]
    items = [stale_item(report) for report in reports if waived(spaces, report).verdict == "stale"]
    items += [_recheck_item(report, report.recheck) for report in reports if report.recheck]
    return list({item.id: item for item in items}.values())


def _recheck_item(report: Report, recheck: Recheck) -> ReviewItem:
    reason = f"{recheck.summary}:\n{recheck.excerpt}"
    return _about(report, derived_id("recheck", report.id, report.text), "recheck", reason)


def resolved_items(spaces: Sequence[Visible]) -> list[ReviewItem]:
    found = (question for visible in spaces for question in visible.questions(open_only=False))
    return [_filed(question) for question in found if question.fields.get("resolution")]


def stale_item(report: Report) -> ReviewItem:
    content = failure_hash(report)
    item = _about(report, derived_id("stale", report.id, content), "stale", now_true(report), content)
    return replace(item, lines=tuple(check.line or report.line for check in report.checks if check.verdict in BROKEN))


def shown(reader: Reader, item: ReviewItem) -> ReviewItem:
    """An agent learns what waits. It sees unapproved text only if it may decide on it, and held text never."""
    if reader.rights.is_person:
        return item
    if item.kind == "quarantined":
        item = replace(item, text=WITHHELD)
    elif item.kind in ENCLOSING and item.resolution not in APPROVALS and reader.store.settings.policy != "open":
        subject = posixpath.dirname(item.subject) or item.subject  # a file's name repeats its words
        item = replace(item, text=_UNAPPROVED, reason=_UNAPPROVED, subject=subject, path=posixpath.dirname(item.path))
    return reader.defused(item)


def _about(subject: Record | Report, identity: str, kind: str, reason: str, content: str | None = None) -> ReviewItem:
    return ReviewItem(identity, kind, subject.id, subject.path, subject.line, subject.text, reason, content=content)


def _quarantined(visible: Visible) -> Iterator[ReviewItem]:
    for record, content, _ in visible.waiting("quarantined"):
        reason = steering(record.text) or "its name, header, heading or speaker tries to steer"
        yield _about(record, derived_id("quarantined", record.id, content or ""), "quarantined", reason, content)


def _proposed(visible: Visible) -> Iterator[ReviewItem]:
    for record, _, _ in visible.waiting("proposed"):
        reason = f"{record.author or 'someone'} proposes this {record.kind}" + " as a pinned rule" * record.pinned
        item = _about(record, derived_id("proposal", record.path, record.hash), "proposal", reason, record.hash)
        related = next(iter(record.supersedes), None)
        older = visible.unfiltered().records(id=related) if related else []
        yield replace(item, related=related, related_text=older[0].text if older else None)


def _secrets(visible: Visible) -> Iterator[ReviewItem]:
    """Each shows its line with the finding masked. The person has the file."""
    for path in dict.fromkeys(
        problem.path for problem in visible.index.problems(visible.view.rights.peer, clashes=False)
    ):
        data = visible.index.folder.read(path)
        document = parse(path, data)
        lines = masked(text_of(data)).split("\n") if document.secrets and isinstance(data, bytes) else []
        for _, _, line, kind, fingerprint in document.secrets:
            reason = f"it looks like a secret ({kind}); to mark it harmless by hand, add `{HARMLESS}: [{fingerprint}]`"
            identity = derived_id("secret", path, fingerprint)
            yield ReviewItem(
                identity, "secret", document.record.id, path, line, lines[line - 1], reason, content=fingerprint
            )


def _filed(question: Record) -> ReviewItem:
    fields = question.fields
    text = enclosed(question.text) or question.text
    clash = fields.get("kind") == "clash" and f"this is the other version of {fields.get('subject')}"
    return ReviewItem(
        question.id,
        kind=fields.get("kind", ""),
        subject=fields.get("subject", ""),
        path=question.path,
        line=question.line,
        text=text,
        reason=clash or fields.get("reason", ""),
        related=fields.get("related"),
        content=fields.get("content"),
        resolution=fields.get("resolution"),
        resolved_by=fields.get("resolved_by"),
    )


def pick(items: Sequence[ReviewItem], key: str) -> list[ReviewItem]:
    """By the item's own id, or by that of the memory that it is about."""
    return [item for item in items if item.id == key] or [item for item in items if item.subject == key]
