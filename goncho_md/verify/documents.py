"""Verifying any Markdown file, such as `CLAUDE.md`. No vault is needed."""

from __future__ import annotations

import hashlib
import marshal
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goncho_md import files
from goncho_md.errors import InputError, NotFoundError
from goncho_md.files import MAX_FILE
from goncho_md.git.repo import Repo
from goncho_md.index.cache import Memo, reports_cache
from goncho_md.model import BROKEN, RETIRED, Check, Record, Report
from goncho_md.project.tree import LOCK_FILE
from goncho_md.project.work_tree import snapshot
from goncho_md.text.globs import matcher
from goncho_md.text.text import same_text_key
from goncho_md.vault import dates
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.settings import load_local
from goncho_md.vault.textfile import text_of
from goncho_md.verify.history import Baselines, Blamed, Recorded
from goncho_md.verify.passage import Passage, packed, unpacked
from goncho_md.verify.verifier import Verifier

if TYPE_CHECKING:  # stored reports need neither the parser nor the checkers, which are slow to load
    from goncho_md.verify.audit.lock import Lock, Standing
    from goncho_md.verify.audit.statements import Statement
    from goncho_md.verify.checkers import Checker

Place = str | os.PathLike[str]


def verify_files(
    paths: Iterable[Place], root: Place = ".", *, since: str | None = None, checkers: Sequence[Checker] = ()
) -> list[Report]:
    """A report for each passage that cites something, or for each statement of a file that has been audited.

    With `since`, only what broke or was written after it.
    """
    reports = []
    with verifying(root, checkers) as verifier:
        for file in expand(paths):
            found = _reports_on(file, verifier, since) if since else _kept_reports_on(file, verifier)
            reports += new_since(found, verifier.repo, since, file) if since else found
    return reports


def _kept_reports_on(file: Path, verifier: Verifier) -> list[Report]:
    """While nothing has changed, the file is not even parsed. After an edit, most passages still have their own."""

    def work() -> list[Any]:
        store.ask("document", path)
        return [
            [one.id, one.line, one.text, one.verdict, one.elsewhere, packed(one.checks, one.recheck, 0)]
            for one in _reports_on(file, verifier, None)
        ]

    store, path = verifier.tree.store, file.as_posix()
    # The path is how the user named it, which means another file in another folder.
    version = str(file.resolve()), _content(file), files.read_bytes(verifier.root, LOCK_FILE), verifier.head
    store.questions["document"] = lambda _: hashlib.sha256(marshal.dumps(version, 2)).hexdigest()
    return [
        Report(id, path, line, text, verdict, checks, elsewhere, recheck=recheck)
        for id, line, text, verdict, elsewhere, stored in store.kept(("document", path), work)
        for checks, recheck in [unpacked(stored, 0)]
    ]


def _reports_on(file: Path, verifier: Verifier, since: str | None) -> list[Report]:
    from goncho_md.verify.audit.lock import Lock
    from goncho_md.verify.audit.statements import statements_in

    document = read_document(file)
    if document.valid_until:
        verifier.tree.store.do_not_keep()
    if document.status in RETIRED or dates.has_expired(document):
        return []  # it says nothing of today's code
    lock, name = Lock(verifier.root), name_in(verifier.root, file)
    statements = statements_in(document, name) if lock.may_have(name, verifier.tree) else []
    if statements and lock.of(name, statements, verifier.tree):
        judged, found = audited(document, statements, file, verifier, lock)
        found += [standing.report for standing in (_judged_since(judged, verifier, since) if since else judged)]
    else:
        found = [verifier.report(passage) for passage in passages_in(document, file, verifier)]
    return [report for report in found if report.checks or report.recheck]


def _judged_since(judged: list[Standing], verifier: Verifier, since: str) -> list[Standing]:
    """Without those that the lock of that commit already called stale, or whose proof was already broken there."""
    from goncho_md.verify import proofs
    from goncho_md.verify.audit.lock import Lock

    repo, history = verifier.repo, verifier.history
    if not (repo and history and (base := repo.commit(since))):
        return judged
    try:
        old = Lock(verifier.root, repo.read([f"{base}:{verifier.tree.prefix}{LOCK_FILE}"])[0] or b"").answers
    except InputError:
        return judged

    def is_old(one: Standing) -> bool:
        if not (answer := old.get(one.statement.file, {}).get(one.statement.key)):
            return False
        if one.report.verdict == "stale":
            return answer.verdict == "stale"
        was_broken = (proofs.check(proof, history.tree(base)).status == "broken" for proof in answer.proof)
        return one.report.recheck is not None and answer == one.answer and any(was_broken)

    return [one for one in judged if not is_old(one)]


def audited(
    document: Record, statements: Sequence[Statement], file: Path, verifier: Verifier, lock: Lock
) -> tuple[list[Standing], list[Report]]:
    """Each statement as the lock and our own checks see it, and the reports that are about no statement."""
    from goncho_md.verify.audit.lock import standings

    own = [verifier.report(passage) for passage in passages_in(document, file, verifier)]
    answers = lock.of(name_in(verifier.root, file), statements, verifier.tree)
    return standings(statements, answers, own, file.as_posix(), verifier.tree)


def name_in(root: Path, file: Path) -> str:
    """Its real path from the root, or "" if it is outside."""
    place = file.resolve()
    return place.relative_to(root).as_posix() if place.is_relative_to(root) else ""


def from_here(file: Path) -> Path:
    """As a user would name it."""
    here = Path.cwd().resolve()
    return file.relative_to(here) if file.is_relative_to(here) else file


@contextmanager
def verifying(root: Place, checkers: Sequence[Checker] = ()) -> Iterator[Verifier]:
    top = resolve_root(root)
    with closing(Memo(reports_cache())) as memo, Verifier(top, load_local(), memo, checkers).run() as verifier:
        yield verifier


def expand(paths: Iterable[Place]) -> list[Path]:
    """Folders and patterns become their files, without those that git ignores. A hook has no shell to do that.

    A lock, which need not exist, stands for the files that it has answers about.
    """
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if path.name == LOCK_FILE:
            found += _locked(path.parent)
        elif path.is_dir():
            found += _matching(path, "**/*.{md,mdc,mdx,markdown}")
        elif "*" in str(path) and not path.exists():
            fixed = next(at for at, part in enumerate(path.parts) if "*" in part)
            found += _matching(Path(*path.parts[:fixed]), "/".join(path.parts[fixed:]))
        else:
            found.append(path)
    return list({file.resolve(): file for file in found}.values())


def _locked(root: Path) -> list[Path]:
    """A file that is gone may have been renamed, and must not drop out of the checks for that."""
    from goncho_md.verify.audit.lock import Lock
    from goncho_md.verify.audit.statements import statements_in

    lock = Lock(root)
    found = [root / name for name in lock.answers if name_in(root.resolve(), root / name) and (root / name).is_file()]
    if len(found) == len(lock.answers):
        return found
    with snapshot(root.resolve()) as tree:
        lost = [text for name in lock.gone(tree) for text, _ in lock.answers[name]]
        for file in expand([root]) if lost else ():
            with suppress(InputError):
                document = read_document(file)
                name, words = name_in(root.resolve(), file), same_text_key(document.text)
                if name and any(text in words for text in lost) and lock.of(name, statements_in(document, name), tree):
                    found.append(file)
    return found


def _matching(folder: Path, glob: str) -> list[Path]:
    if not folder.is_dir():
        return []
    with snapshot(folder.resolve()) as tree:
        return [folder / name for name in filter(matcher(glob), tree.files()) if (folder / name).is_file()]


def passages_of(file: Path, verifier: Verifier) -> list[Passage]:
    return passages_in(read_document(file), file, verifier)


def _content(file: Path) -> bytes:
    if not file.is_file():
        raise NotFoundError(f"{file} is not a file. Name a Markdown file, or a folder of them.")
    with files.storage_errors(f"read {file}"), file.open("rb") as opened:
        return opened.read(MAX_FILE + 1)


def read_document(file: Path) -> Record:
    from goncho_md.vault.document import parse

    document = parse("document.md", _content(file))
    if document.record.kind == "skipped":
        raise InputError(f"{file}: {document.problems[0].message}")
    return document.record


def passages_in(parsed: Record, file: Path, verifier: Verifier, unsaved: str | None = None) -> list[Passage]:
    """`parsed` is the record of the whole file. `unsaved` is the text that it came from, if that is not on disk."""
    from goncho_md.vault.prose import split_passages
    from goncho_md.verify.sentences import without_ignored

    whole = replace(parsed, path=file.as_posix())
    passages = split_passages(without_ignored(whole.text), whole.line, join=False, whole_blocks=True)
    cited = [replace(whole, text="", line=1)] if whole.cites else []
    records = cited + [replace(whole, text=p.text, line=p.line, heading=p.heading, cites=()) for p in passages]
    history = verifier.history
    inside = name_in(verifier.root, file)
    baselines: Baselines | None = None
    if history:
        baselines = Blamed(history, inside, unsaved) if inside else Recorded(history, whole, lambda: None)
    return [Passage(record, baselines, inside) for record in records]


def new_since(reports: Sequence[Report], repo: Repo | None, since: str, file: Path | None = None) -> list[Report]:
    """Without the passages that were already stale or doubtful at a commit, and have not been edited since."""
    base = repo and repo.commit(since)
    if not (repo and base):
        raise NotFoundError(f"--since {since!r} is no commit of the project. Name a branch, a tag or a commit.")
    old = None
    if file and file.resolve().is_relative_to(repo.top):
        name = f"{base}:{file.resolve().relative_to(repo.top).as_posix()}"
        old = text_of(*repo.read([name])).split()

    def is_old(check: Check) -> bool:
        return check.verdict not in BROKEN or bool(check.commit and repo and repo.contains(check.commit, base))

    def is_new(report: Report) -> bool:
        edited = old is not None and " ".join(report.text.split()) not in " ".join(old)
        is_trouble = report.verdict == "stale" or any(check.doubtful for check in report.checks)
        return not is_trouble or edited or not all(map(is_old, report.checks))

    return [report for report in reports if is_new(report)]
