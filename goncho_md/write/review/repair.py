"""Mending one memory in one call. `quote` is words of it, and narrows the change to the part that has them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import RETIRED, Record, Written
from goncho_md.model.proofs import is_given
from goncho_md.text.sentences import ITEM_MARK, units_of
from goncho_md.text.text import one_line, storable
from goncho_md.vault import frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, WORKSPACE, new_id, space_of
from goncho_md.vault.prose import read_prose, split_passages
from goncho_md.vault.reviews import review_file
from goncho_md.vault.textfile import TextFile
from goncho_md.write.kinds.claims import Claims, require_provable
from goncho_md.write.kinds.retiring import retire_lines, supersede
from goncho_md.write.review.decisions import decision_keys
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer


def correct(
    writer: Writer,
    claims: Claims,
    key: str,
    text: str,
    *,
    quote: str | None,
    line: int | None,
    root: Path | None,
    scope: str,
    if_hash: str | None = None,
    reason: str | None = None,
    proof: object = None,
    title: str | None = None,
) -> Written:
    with writer.open() as transaction:
        target = _in_force(writer, key, root, scope)
        target.expect(if_hash)
        if is_given(proof):
            require_provable(target.record)
        if title and _has_parts(target):
            raise InputError(f"{target.record.path} keeps its title when a part is corrected. Leave out `title`.")
        whole = TextFile.decode(target.data).text
        start, end = _span(target, whole, quote, line)
        comments = _comments(target, whole[start:end], quote) if quote else []
        corrected = whole[:start] + "".join([writer.body(text, into=target), *comments]) + whole[end:]
        beside = _reason_file(writer, target, reason)
        written = _rewrite(writer, claims, target, corrected, root, proof=proof, title=title, beside=beside)
    return replace(written, committed=transaction.committed)


def _comments(target: Target, written: str, quote: str) -> list[str]:
    """Those among the quoted words, each with the space before it. The corrector was not shown them, so they stay."""
    comments = [one for one in read_prose(written, quoted=not _has_parts(target)).comments if one not in quote]
    return [written[len(written[: written.index(one)].rstrip()) : written.index(one)] + one for one in comments]


def source(target: Target) -> Record:
    """The memory with its text as it was typed. Saving the masked text would lose what the masks cover."""
    if KINDS[target.record.kind].body == "turns":
        raise InputError("Messages are evidence and cannot be changed. Forget one, or add another.")
    _require_in_force(target)
    if not target.record.readable:
        raise InputError(f"The header of {target.record.path} cannot be read. Mend it in your editor first.")
    return replace(target.record, text=target.body)


def edit(
    writer: Writer, claims: Claims, key: str, text: str, *, if_hash: str, root: Path | None, scope: str
) -> Written:
    """Replace all that is below the header. The blank lines around it stay as they are."""
    with writer.open() as transaction:
        target = writer.own(key, scope)
        target.expect(if_hash)
        old = source(target).text
        new = storable(text, "text").strip("\n")
        if not new.strip():
            raise InputError("The text is empty. To take the memory out of use, forget it.")
        split = frontmatter.split(TextFile.decode(target.data).text)
        head = split.text[: split.body_start]
        if old:
            whole = head + split.body.replace(old, new, 1)
        else:
            whole = "\n".join(filter(None, [head.removesuffix("\n"), new])) + "\n"
        if new == old:
            written = Written(target.record.id, target.record.path, "duplicate", False)
        else:
            is_here = root and target.record.project in (None, *writer.reader.projects.names(root))
            written = _rewrite(writer, claims, target, whole, root if is_here else None)
    return replace(written, committed=transaction.committed)


def retire(
    writer: Writer,
    claims: Claims,
    key: str,
    *,
    quote: str | None,
    line: int | None,
    reason: str | None,
    root: Path | None,
    scope: str,
) -> Written:
    """The sentences, list items or rows that have the quote go. A whole paragraph of a note stays as a comment."""
    with writer.open() as transaction:
        target = writer.own(key, scope)
        _require_of_project(writer, target, root)
        whole = TextFile.decode(target.data).text
        if target.record.kind == "transcript":
            quote = None  # a message goes whole
        start, end = _span(target, whole, quote, line)
        first, last = _block_around(target, whole, start, end)
        if left := _without(whole[first:last], start - first, end - first):
            written = _rewrite(writer, claims, target, whole[:first] + left + whole[last:], root)
        elif _has_parts(target):
            why = f"forgotten ({one_line(writer.text(reason, 'reason', 2000), 200)})" if reason else "forgotten"
            lines = range(whole.count("\n", 0, start) + 1, whole.count("\n", 0, end) + 2)
            change = retire_lines(writer, target, lines, why)
            written = writer.save("forget", f"Retire part of {target.record.path}", [change]).written(done="forgotten")
        else:
            written = claims.forget(key, reason, scope)
    return replace(written, committed=transaction.committed)


def _reason_file(writer: Writer, target: Target, reason: str | None) -> list[Change]:
    """A correction's reason is kept in `review/`, as a decision's is."""
    if not reason:
        return []
    record = target.record
    decision = decision_keys(writer, "corrected", reason)
    space = space_of(record.path) or writer.rights.space
    return [review_file(space, new_id(), "stale", record.id, f"About {record.path}.", peer=record.peer, **decision)]


def _rewrite(
    writer: Writer,
    claims: Claims,
    target: Target,
    whole: str,
    root: Path | None,
    *,
    proof: object = None,
    title: str | None = None,
    beside: Sequence[Change] = (),
) -> Written:
    path = target.record.path
    file = TextFile.decode(target.data)
    body_start = frontmatter.split(file.text).body_start
    if not _has_parts(target):
        return claims.update(
            path,
            whole[body_start:],
            tags=None,
            root=root,
            scope="all",
            if_hash=None,
            proof=proof,
            title=title,
            mends=True,
            beside=beside,
        )
    if frontmatter.split(whole).keys != frontmatter.split(file.text).keys:
        raise InputError(f"That text would become the header of {path}. Leave out its `---` lines.")
    # The header stays: a new baseline would hide what is stale in the other parts.
    change = Change(path, target.data, file.encode(whole))
    return writer.save("update", f"Correct {path}", [change, *beside]).written()


def _block_around(target: Target, whole: str, start: int, end: int) -> tuple[int, int]:
    """Of a note, the paragraphs, list items or tables that the span touches. Of anything else, the body."""
    split = frontmatter.split(whole)
    if not _has_parts(target):
        return split.body_start, len(whole)
    starts = [0, *accumulate(len(line) + 1 for line in whole.split("\n"))]
    blocks = split_passages(split.body, split.body_line, join=False, whole_blocks=True)
    spans = [(starts[block.line - 1], starts[block.line - 1] + len(block.text)) for block in blocks]
    touched = [span for span in spans if span[0] < end and start < span[1]] or [(start, end)]
    return touched[0][0], touched[-1][1]


def _without(block: str, start: int, end: int) -> str:
    """What is left once the units that the span touches are gone."""
    units = units_of(block)
    ends = list(accumulate(map(len, units)))
    kept = [unit for unit, after in zip(units, ends, strict=True) if after <= start or after - len(unit) >= end]
    mark = ITEM_MARK.match(block)
    lead = mark[0] if mark and kept and not ITEM_MARK.match(kept[0]) else ""
    return (lead + "".join(kept)).rstrip()


def replace_claim(writer: Writer, key: str, by: str, *, root: Path | None, scope: str) -> Written:
    with writer.open():
        old = writer.own(key, scope, "claim")
        new = _in_force(writer, by, root, scope)
        _require_of_project(writer, old, root)
        if new.record.kind != "claim" or new.record.path == old.record.path:
            raise InputError(f"{one_line(by)} is not another claim. Name the one that replaces {one_line(key)}.")
        if not reaches(new, old):
            raise ConflictError(
                f"{key} is read where {by} is not: in other projects, sessions or peers' packs. Leave both, or if "
                "it is untrue everywhere, retire it."
            )
        changes = superseding(writer, old, new)
        # A claim that waits for a person takes the old one's place when it is approved.
        saved = writer.save("supersede", f"Supersede {old.record.id}", changes, adds=new.record.status == "proposed")
    return saved.written()


def reaches(new: Target, old: Target) -> bool:
    """Whether all who read the old claim would read the new one."""
    is_as_wide = all(getattr(new.record, key) in (None, getattr(old.record, key)) for key in ("peer", "project"))
    is_as_shared = space_of(new.record.path) in (WORKSPACE, space_of(old.record.path))
    is_in_session = old.document.confined and old.record.session == new.record.session
    return is_as_wide and is_as_shared and (is_in_session or not new.document.confined)


def superseding(writer: Writer, old: Target, new: Target) -> list[Change]:
    """The changes that put one stored claim in another's place."""
    identity, keys = new.stamped()
    record = new.record
    waits = record.status == "proposed" or bool(writer.held(new.document))
    ids, changes = supersede(writer, [old], identity, since=record.valid_from or record.created, later=waits)
    keys |= {"pinned": True} if old.record.pinned else {}  # what replaces a rule is the rule now
    change = new.edit(keys | {"supersedes": list(dict.fromkeys([*record.supersedes, *ids]))})
    return [change, *changes] if waits else [*changes, change]


def _require_of_project(writer: Writer, target: Target, root: Path | None) -> None:
    record = target.record
    if root and record.project not in (None, *writer.reader.projects.names(root)):
        raise InputError(f"{record.id} is about the project {record.project!r}. Repair it in that project.")


def _in_force(writer: Writer, key: str, root: Path | None, scope: str) -> Target:
    target = writer.own(key, scope)
    _require_of_project(writer, target, root)
    _require_in_force(target)
    return target


def _require_in_force(target: Target) -> None:
    """New words in a retired memory would reach nobody."""
    record = target.record
    if record.status in RETIRED:
        remedy = f"Correct {heir}, which replaced it." if (heir := record.superseded_by) else ""
        raise ConflictError(f"{record.path} is {record.status}. {remedy or 'Remember what is true as a new claim.'}")


def _has_parts(target: Target) -> bool:
    return KINDS[target.record.kind].body == "passages"


def _span(target: Target, text: str, quote: str | None, line: int | None) -> tuple[int, int]:
    """Where the quote is in the file, however its lines are wrapped. Only what the caller can read is looked at."""
    path = target.record.path
    parts = target.document.parts
    body_start = frontmatter.split(text).body_start
    if not (quote and quote.strip()):
        if _has_parts(target):
            raise InputError(f"{path} can hold many things. Pass the words that you mean as `quote`.")
        return body_start, len(text)
    words = storable(quote, "quote", 10_000).split()
    # A passage is shown without its comments, so one may stand between any two of its words or signs.
    comments = sorted(set(read_prose(target.body, quoted=not _has_parts(target)).comments), key=len, reverse=True)
    hidden = "|".join(map(re.escape, comments)) or "(?!)"
    signs = (re.findall(r"\w+|.", word) if comments else [word] for word in words)
    pattern = re.compile(rf"(?:\s|{hidden})+".join(f"(?:{hidden})*".join(map(re.escape, one)) for one in signs))
    lines = {
        number
        for part in parts
        if pattern.search(part.text) and line in (None, part.line)
        for number in range(part.line, part.line + part.text.count("\n") + 1)
    }
    found = [one for one in pattern.finditer(text, body_start) if text.count("\n", 0, one.start()) + 1 in lines]
    if len(found) != 1:
        raise ConflictError(
            f"{path} has those words {len(found)} times. Quote more of them."
            if found
            else f"{path} does not have those words. Quote them exactly as they are now."
        )
    return found[0].span()
