"""`verify --fix`: saving repaired citations, in memories and in other files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from goncho_md import files
from goncho_md.access.shown import fix_mark
from goncho_md.access.target import Target
from goncho_md.access.writer import Writer
from goncho_md.context.ages import written_at
from goncho_md.context.audit import audit
from goncho_md.errors import PermissionDeniedError
from goncho_md.git.repo import Repo
from goncho_md.model import Citation, Record, Written
from goncho_md.vault import frontmatter
from goncho_md.vault.header import cite_entry
from goncho_md.vault.parts import Part
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.documents import Place, expand, passages_of, verifying
from goncho_md.verify.records import Inspection, inspecting
from goncho_md.verify.repairs import is_repairable, repaired, repaired_in_file
from goncho_md.verify.verifier import Verifier, Verifiers


def is_on_side_branch(repo: Repo | None) -> bool:
    """What is true on a side branch may never be merged, and the memory is shared by all branches."""
    return repo is not None and repo.branch() != repo.default_branch()


def _require_default_branch(repo: Repo | None) -> None:
    if repo and is_on_side_branch(repo):
        raise PermissionDeniedError(
            f"The project is not on its default branch, {repo.default_branch()}. Switch, or pass --any-branch."
        )


def fix_memories(
    writer: Writer, verifiers: Verifiers, root: Path, *, scope: str | None, any_branch: bool, key: str | None = None
) -> list[Written]:
    if not any_branch:
        _require_default_branch(Repo.around(root))
    reports = audit(writer.reader, verifiers, root, scope, key=key)
    paths = dict.fromkeys(report.path for report in reports if any(map(is_repairable, report.checks)))
    fixed = []
    with writer.open(batch=True), inspecting(verifiers, root) as inspection:
        for target in filter(None, map(writer.target, paths)):
            record = target.record
            text, cites = followed(writer, inspection, target)
            if (text, cites) != (record.text, record.cites):
                writer.require_shown(record.path, record.hash)
                writer.require_shown(f"The code behind {record.path}", fix_mark(record.path, text))
                keys = {"cites": [cite_entry(cite) for cite in cites]} if cites != record.cites else {}
                fixed.append(writer.save("fix", f"Follow a move in: {text}", [target.edit(keys, text)]))
    return [saved.written() for saved in fixed]


def followed(writer: Writer, inspection: Inspection, target: Target) -> tuple[str, tuple[Citation, ...]]:
    """A memory's text and citations, once they follow what has moved."""
    record = target.record
    text = record.text
    cites = record.cites
    verifier = inspection.verifier(record)
    if verifier and record.readable and not target.document.secrets:
        for part in target.document.parts:
            written = _as_written(record, part)
            passage = replace(record, text=written, heading=part.heading, cites=cites)
            outcomes = verifier.outcomes(verifier.memory(passage, partial(written_at, writer.reader, record)))
            new, cites = repaired(written, cites, outcomes, records_lines=True)
            text = text.replace(written, new, 1)
    return text, cites


def _as_written(record: Record, part: Part) -> str:
    """A part lacks its comments, so it may not be in the file word for word."""
    first = part.line - record.line
    if first < 0 or part.text in record.text:
        return part.text
    return "\n".join(record.text.split("\n")[first : first + part.text.count("\n") + 1])


def fix_files(paths: Iterable[Place], root: Place, any_branch: bool = False) -> list[str]:
    """For files outside any vault. They are saved, and committing them is left to their owner."""
    with verifying(root) as verifier:
        if not any_branch:
            _require_default_branch(verifier.repo)
        return [file.as_posix() for file in expand(paths) if _fix_file(file, verifier)]


def _fix_file(file: Path, verifier: Verifier) -> bool:
    passages = passages_of(file, verifier)
    saved = TextFile.decode(file.read_bytes())
    lines = saved.text.split("\n")
    keys: dict[str, object] = {}
    for passage in passages:
        record = passage.record
        text, cites = repaired_in_file(passage, verifier.outcomes(passage))
        for number, (old, new) in enumerate(zip(record.text.split("\n"), text.split("\n"), strict=True), record.line):
            lines[number - 1] = lines[number - 1].replace(old, new, 1)
        if cites != record.cites:
            keys["cites"] = [cite_entry(cite) for cite in cites]
    text = frontmatter.edit("\n".join(lines), keys) if keys else "\n".join(lines)
    if text != saved.text:
        with files.storage_errors(f"write {file}"):
            files.replace(file.resolve(), saved.encode(text))
    return text != saved.text
