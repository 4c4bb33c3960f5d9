"""What a person is shown of a review item, on the page and in the terminal: all that deciding it would touch."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

from goncho_md.errors import GitError, GonchoError
from goncho_md.git import log
from goncho_md.model import Record, ReviewItem
from goncho_md.model.proofs import Proof
from goncho_md.text.steering import steering
from goncho_md.text.text import revealed
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import masked, parse
from goncho_md.vault.header import Header, audit_of
from goncho_md.vault.layout import ENCLOSING, WORKSPACE, decode_name, kind_at, space_of, within_space
from goncho_md.vault.reviews import enclosed
from goncho_md.vault.textfile import text_of
from goncho_md.write.decisions import DECISIONS, Decision, enclosed_change, only_in
from goncho_md.write.target import fix_mark, mark
from goncho_md.write.writer import Writer


class Side(NamedTuple):
    """One text on a card. `record` is the memory that has it, and `by` says more of where it is from."""

    title: str
    text: str
    record: Record | None = None
    by: str = ""
    evidence: Sequence[Record] = ()


class Card(NamedTuple):
    """If it `compares`, its first two sides are versions of one thing. `effect` says what the decisions would do.

    `fix` is the text of the `subject` once it follows what has moved. `shown` is for `Memory.as_shown`.
    `proof` is the lines that have taken the place of a broken one.
    """

    item: ReviewItem
    subject: Record | None
    sides: Sequence[Side]
    compares: bool = False
    effect: str = ""
    decisions: Sequence[Decision] = ()
    fix: str | None = None
    shown: str = ""
    proof: Sequence[Proof] = ()

    @property
    def wording(self) -> str | None:
        """What an audit suggested in place of a stale claim."""
        return audit_of(self.subject).get("audit_fix") if self.subject and self.item.kind == "stale" else None


def card(writer: Writer, item: ReviewItem, among: Sequence[ReviewItem], fix: str | None) -> Card:
    def find(key: str | None) -> Record | None:
        with suppress(GonchoError):
            return writer.reader.get(key, "all") if key else None
        return None

    file, related = find(item.path), find(item.related)
    subject = file if item.kind in ("stale", "recheck") or (file and file.id == item.subject) else find(item.subject)
    waits = subject is not None and item.kind in ("proposal", "quarantined")
    replaced = [old for old in map(find, subject.supersedes if subject and waits else ()) if old]
    things: list[Record | ReviewItem] = [item, *filter(None, [file, subject, related, *replaced])]
    if item.resolution or not writer.rights.is_person:
        # The item has all that an agent may see.
        drawn = _conflict(item, None, None) if item.related_text else Card(item, None, [Side("It says", item.text)])
    elif kind_at(item.path).name == "review" and item.kind in ENCLOSING:
        drawn = _enclosing(writer if writer.target(item.path) else writer.on("workspace"), item, subject)
    elif item.kind == "conflict":
        drawn = _conflict(item, subject, related)
    else:
        sides = [
            *(Side("It would replace", old.text, old) for old in replaced),
            Side("It says", item.text, subject or file),
        ]
        if item.kind == "quarantined":
            sides[-1] = sides[-1]._replace(text=revealed(item.text))
            sides += _causes(writer, item)
        drawn = Card(item, subject, sides, compares=len(replaced) == 1)
    if fix and subject and fix != subject.text and item.text in fix:
        fix = None  # the move is in another passage
    # To say that a note still holds ends all its rechecks.
    alike = [other for other in among if (other.kind, other.path) == ("recheck", item.path) and item.kind == "recheck"]
    marks = [*map(mark, [*things, *alike]), *([fix_mark(item.path, fix)] if fix else [])]
    sides = [
        one._replace(evidence=list(filter(None, map(find, one.record.evidence if one.record else ()))))
        for one in drawn.sides
    ]
    return drawn._replace(sides=sides, decisions=_decisions(item), fix=fix, shown=" ".join(dict.fromkeys(marks)))


def _decisions(item: ReviewItem) -> list[Decision]:
    """A mounted file cannot be changed, but a decision that needs no change of it can be recorded."""
    allowed = () if item.resolution else DECISIONS.get(item.kind, ())
    if space_of(item.path) is None and item.kind in ("stale", "recheck"):
        return [one for one in allowed if (item.kind, one.resolution) == ("stale", "verified")]
    return list(allowed)


def _conflict(item: ReviewItem, newer: Record | None, older: Record | None) -> Card:
    sides = [Side("Older", item.related_text or "", older), Side("Newer", item.text, newer)]
    effect = ""
    for (own, one), (general, other) in permutations([("newer", newer), ("older", older)]):
        if one and other and (project := only_in(one, other)):
            effect = f"The {own} is for {project} only. If it is right, the {general} stays in force elsewhere."
        elif one and other and space_of(other.path) == WORKSPACE != space_of(one.path):
            effect = f"The {general} is shared. If the {own} is right, it is retired for all who read the workspace."
    return Card(item, newer, sides, compares=True, effect=effect)


def _causes(writer: Writer, item: ReviewItem) -> Iterator[Side]:
    """A passage can be held for what stands around it."""
    visible, path = writer.reader.holding(item.path, "all")
    data = visible.index.folder.read(path)
    if not isinstance(data, bytes):
        return
    split = frontmatter.split(masked(text_of(data)))
    part = next((one for one in parse(path, data).parts if (one.line, one.text) == (item.line, item.text)), None)
    name, header = decode_name(within_space(path)), split.text[: split.body_start].strip()
    around = {"Its file's name": name, "Its header": header}
    if part:
        marks = " ".join(filter(None, [part.speaker, part.role, part.ref, part.peer]))
        around |= {"Its heading": part.heading, "Its speaker": marks}
    values = "\n".join(Header(split.keys).values())
    causes = {title: text for title, text in around.items() if steering(text)}
    if steering(values) and not steering(header):  # the order is written in escapes
        causes |= {"Its header": header, "What its header says": values}
    # Where no piece steers alone, they do so together.
    for title, text in (causes or ({} if steering(item.text) else around)).items():
        yield from [Side(title, revealed(text))] if text else []


def _enclosing(writer: Writer, item: ReviewItem, subject: Record | None) -> Card:
    """A clash or a proposed change shows just what taking the other version would do to the file."""
    question = writer.find(item.path, "all", "review")
    sides = [Side("In the file now", subject.text, subject)] if subject else []
    if enclosed(question.record.text) is None:
        return Card(item, subject, sides, effect=item.text)
    try:
        _, before, after = enclosed_change(writer, item, question)
    except GonchoError as error:
        return Card(item, subject, [*sides, Side("The other version", item.text)], effect=str(error))
    if before is None:
        return Card(item, None, [Side("A file that is not there now", item.text, by=item.subject)])
    now, then = (frontmatter.split(masked(text_of(data))) for data in (before, after))
    if item.kind == "proposal":
        header = _differing(now.text[: now.body_start], then.text[: then.body_start])[1]
        proposed = Side("As proposed", then.body.strip(), by=header)
        return Card(item, subject, [Side("In the file now", now.body.strip(), subject), proposed], compares=True)
    ours, theirs = _differing(now.text, then.text)
    sides = [
        Side("This one, in the file now", ours, subject, _writer_of(writer, item.subject, ours)),
        Side("The other", theirs, by=_writer_of(writer, item.subject, theirs)),
    ]
    effect = (
        "“Keep this one” leaves the file as it is, and drops the other's lines. “Take the other” puts those in place "
        "of this one's. Every line that is not shown here stays either way."
    )
    return Card(item, subject, sides, compares=True, effect=effect)


def _differing(before: str, after: str) -> tuple[str, str]:
    old, new = before.splitlines(), after.splitlines()
    spans = [span for tag, *span in difflib.SequenceMatcher(None, old, new).get_opcodes() if tag != "equal"]
    return (
        "\n".join(line for start, end, _, _ in spans for line in old[start:end]),
        "\n".join(line for _, _, start, end in spans for line in new[start:end]),
    )


def _writer_of(writer: Writer, path: str, lines: str) -> str:
    """Who committed the longest of these lines, and when. Which machine is "this" one depends on who is looking."""
    line = max(lines.split("\n"), key=len).strip()
    if not line:
        return "This version does not have those lines."
    with suppress(GitError):
        committer = writer.store.committer
        pattern = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", line[-200:]) + "[[:space:]]*$"
        for entry in log.entries(
            committer.repo, [committer.prefix + path], touching=pattern, every_change=True, limit=1
        ):
            return f"Written by {entry.author} on {dates.local(entry.written):%Y-%m-%d at %H:%M}"
    return ""
