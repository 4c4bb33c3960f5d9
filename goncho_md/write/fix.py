"""`verify --fix`: rewriting citations whose subject moved, in the header and in the text."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from goncho_md.context.audit import audit
from goncho_md.errors import PermissionDeniedError
from goncho_md.model import Citation, Written
from goncho_md.vault import files, frontmatter
from goncho_md.vault.git import Repo
from goncho_md.vault.header import cite_entry
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.settings import load_local
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.documents import Place, expand, folder_of, passages_of
from goncho_md.verify.extract.sentences import Token
from goncho_md.verify.judge import Outcome
from goncho_md.verify.records import inspecting
from goncho_md.verify.verifier import Verifier, Verifiers
from goncho_md.write.gate import Gate


def _require_default_branch(repo: Repo | None) -> None:
    """A move on a side branch may never be merged, and the memory is shared by all branches."""
    if repo is None:
        return
    remote = repo.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    usual = (name for name in ("main", "master", "trunk") if repo.commit(f"refs/heads/{name}"))
    default = remote.removeprefix("origin/") if remote else next(usual, repo.branch())
    if repo.branch() != default:
        raise PermissionDeniedError(
            f"The project is not on its default branch, {default}. Switch, or pass --any-branch."
        )


def fix_memories(gate: Gate, verifiers: Verifiers, root: Path, scope: str | None, any_branch: bool) -> list[Written]:
    if not any_branch:
        _require_default_branch(Repo.around(root))
    reports = audit(gate.access, verifiers, root, scope)
    fixed = []
    with gate.open(batch=True) as transaction, inspecting(verifiers, root) as inspection:
        for path in dict.fromkeys(report.path for report in reports if any(check.moved_to for check in report.checks)):
            target = gate.target(path)
            verifier = target and inspection.verifier(target.record)
            if not (target and verifier and target.record.readable):
                continue
            record = target.record
            text, cites = record.text, record.cites
            for part in target.document.parts:
                new, cites = _rewrite(part.text, cites, verifier.outcomes(part.text, cites))
                text = text.replace(part.text, new, 1)
            if (text, cites) != (record.text, record.cites):
                keys = {"cites": [cite_entry(cite) for cite in cites]} if cites != record.cites else {}
                gate.save("fix", f"Follow a move in: {text}", [record.id], [target.edit(keys, text)])
                fixed.append(record)
    return [Written(record.id, record.path, record.status, transaction.committed) for record in fixed]


def fix_files(paths: Iterable[Place], root: Place, any_branch: bool = False) -> list[str]:
    """For files outside any vault. They are saved, and committing them is left to their owner."""
    verifier = Verifier(resolve_root(root), load_local(), {})
    if not any_branch:
        _require_default_branch(verifier.repo)
    with verifier.run():
        return [file.as_posix() for file in expand(paths) if _fix_file(file, verifier)]


def _fix_file(file: Path, verifier: Verifier) -> bool:
    records, folder = passages_of(file), folder_of(file, verifier.root)
    saved = TextFile.decode(file.read_bytes())
    lines = saved.text.split("\n")
    keys: dict[str, object] = {}
    for record in records:
        outcomes = verifier.outcomes(record.text, record.cites, folder=folder)
        text, cites = _rewrite(record.text, record.cites, outcomes, folder)
        for at, (old, new) in enumerate(zip(record.text.split("\n"), text.split("\n"), strict=True), record.line - 1):
            lines[at] = lines[at].replace(old, new, 1)
        keys |= {"cites": [cite_entry(cite) for cite in cites]} if cites != record.cites else {}
    text = frontmatter.edit("\n".join(lines), keys) if keys else "\n".join(lines)
    if text != saved.text:
        with files.storage_errors(f"write {file}"):
            files.replace(file.resolve(), saved.encode(text))
    return text != saved.text


def _rewrite(
    text: str, cites: Sequence[Citation], outcomes: Sequence[Outcome], folder: str = ""
) -> tuple[str, tuple[Citation, ...]]:
    """A path is rewritten only where all that the sentence places in it went to the same file."""
    by_place: dict[Token, list[Outcome]] = {}
    moves = {outcome.citation: outcome.check.moved_to for outcome in outcomes if outcome.mention.start < 0}
    for outcome in outcomes:
        if outcome.mention.place and (outcome.citation.file or outcome.citation.kind in ("file", "folder")):
            by_place.setdefault(outcome.mention.place, []).append(outcome)
    for place, group in sorted(by_place.items(), key=lambda item: -item[0].start):
        within = {outcome.check.moved_to for outcome in group if outcome.citation.file}
        itself = {outcome.check.moved_to for outcome in group if not outcome.citation.file} - {None}
        homes = (within - {None} or itself) if itself else within
        old = group[0].citation.file or group[0].citation.target
        if len(homes) != 1 or not (home := homes.pop()):
            continue
        new = posixpath.relpath(home, folder or ".").replace(" ", "%20") if place.form == "link" else home
        written = text[place.start : place.start + len(place.text) * 3]
        at = written.replace("\\", "/").find(old.rstrip("/"))
        if at >= 0:
            text = text[: place.start + at] + new + text[place.start + at + len(old.rstrip("/")) :]
            moves |= {outcome.citation: home for outcome in group}
    return text, tuple(_moved(cite, moves.get(cite)) for cite in cites)


def _moved(cite: Citation, home: str | None) -> Citation:
    if home is None:
        return cite
    seen = cite.seen and f"{home}@{cite.seen.rpartition('@')[2] if cite.file else ''}"
    if cite.file:
        return replace(cite, file=home, seen=seen)
    return replace(cite, target=home + "/" * cite.target.endswith("/"), seen=seen)
