"""`verify --fix`: saving repaired citations, in memories and in other files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from goncho_md import files
from goncho_md.errors import PermissionDeniedError
from goncho_md.git.repo import Repo
from goncho_md.model import Citation, Record, Written
from goncho_md.read.checks import audit, written_at
from goncho_md.vault import frontmatter
from goncho_md.vault.header import cite_entry
from goncho_md.vault.parts import Part
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.documents import Place, expand, passages_of, verifying
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.passage import Passage
from goncho_md.verify.repairs import is_repairable, repaired, repaired_in_file
from goncho_md.verify.verifier import Inspection, Verifier, inspecting
from goncho_md.write.target import Target, fix_mark
from goncho_md.write.writer import Writer


def is_on_side_branch(repo: Repo | None) -> bool:
    """What is true on a side branch may never be merged, and the memory is shared by all branches."""
    return repo is not None and repo.branch() != repo.default_branch()


def _require_default_branch(repo: Repo | None) -> None:
    if repo and is_on_side_branch(repo):
        raise PermissionDeniedError(
            f"The project is not on its default branch, {repo.default_branch()}. Switch, or pass --any-branch."
        )


def fix_memories(
    writer: Writer, root: Path, *, scope: str | None, any_branch: bool, key: str | None = None
) -> list[Written]:
    if not any_branch:
        _require_default_branch(Repo.around(root))
    reports = audit(writer.reader, writer.verifiers, root, scope, key=key)
    paths = dict.fromkeys(report.path for report in reports if any(map(is_repairable, report.checks)))
    fixed = []
    with writer.open(batch=True), inspecting(writer.verifiers, root) as inspection:
        for target in filter(None, map(writer.target, paths)):
            record = target.record
            if moved := followed(writer, inspection, target):
                text, cites = moved
                writer.require_shown(record.path, record.hash)
                writer.require_shown(f"The code behind {record.path}", fix_mark(record.path, text))
                keys = {"cites": [cite_entry(cite) for cite in cites]} if cites != record.cites else {}
                fixed.append(writer.save("fix", f"Follow a move in: {text}", [target.edit(keys, text)]))
    return [saved.written() for saved in fixed]


def followed(writer: Writer, inspection: Inspection, target: Target) -> tuple[str, tuple[Citation, ...]] | None:
    """A memory's text and citations, once they follow what has moved. None if nothing has."""
    record = target.record
    verifier = inspection.verifier(record)
    if not (verifier and record.readable) or target.document.secrets:
        return None
    written = (
        replace(record, text=_as_written(record, one), line=one.line, heading=one.heading)
        for one in target.document.parts
    )
    passages = (verifier.memory(one, partial(written_at, writer.reader, record)) for one in written)
    checked = [(passage, verifier.examine(passage)[1]) for passage in passages]
    moved = with_moves(target.body, record.cites, checked, is_memory=True, first_line=record.line)
    return None if moved == (target.body, record.cites) else moved


def with_moves(
    text: str,
    cites: tuple[Citation, ...],
    checked: Iterable[tuple[Passage, Sequence[Outcome]]],
    *,
    is_memory: bool,
    first_line: int = 1,
) -> tuple[str, tuple[Citation, ...]]:
    """Following a move, for the page, the editor and the terminal. The passages are cut from `text`."""
    lines = dict(enumerate(text.split("\n"), first_line))
    for passage, outcomes in checked:
        record = passage.record
        if is_memory:
            new, new_cites = repaired(record.text, cites, outcomes, records_lines=True)
        else:
            new, new_cites = repaired_in_file(passage, outcomes)
        pairs = enumerate(zip(record.text.split("\n"), new.split("\n"), strict=True), record.line)
        edited = {at: _reworded(lines.get(at, ""), old, now) for at, (old, now) in pairs if old != now}
        if all(edited.values()):
            lines |= edited
            cites = new_cites if record.cites else cites
    return "\n".join(lines.values()), cites


def _reworded(line: str, old: str, new: str) -> str:
    """`old` is the line as it was checked, perhaps without a comment or a secret. Empty if that leaves doubt."""
    if old in line:
        return line.replace(old, new, 1)
    if not (words := old.split()) or len(words) != len(new.split()):
        return ""
    for was, now in dict.fromkeys(pair for pair in zip(words, new.split(), strict=True) if pair[0] != pair[1]):
        if line.count(was) != 1:
            return ""
        line = line.replace(was, now)
    return line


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
        read = {file: passages_of(file, verifier) for file in expand(paths)}  # one that cannot be read stops them all
        return [file.as_posix() for file, passages in read.items() if _fix_file(file, passages, verifier)]


def _fix_file(file: Path, passages: Sequence[Passage], verifier: Verifier) -> bool:
    saved = TextFile.decode(file.read_bytes())
    before = passages[0].record.cites if passages else ()
    text, cites = with_moves(saved.text, before, [(one, verifier.outcomes(one)) for one in passages], is_memory=False)
    if cites != before:
        text = frontmatter.edit(text, {"cites": [cite_entry(cite) for cite in cites]})
    if text != saved.text:
        with files.storage_errors(f"write {file}"):
            files.replace(file.resolve(), saved.encode(text))
    return text != saved.text
