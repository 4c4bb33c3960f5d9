"""`goncho.lock`: the answers about a project's documents, and what they say today with no model and no history.

Each is one line of JSON. Lines are sorted by file and id, and set apart by empty ones, so that two branches seldom
touch the same place.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.files import MAX_FILE
from goncho_md.model import BROKEN, Check, Record, Report
from goncho_md.model.proofs import read_proofs
from goncho_md.project.tree import LOCK_FILE, Tree, UndecidableError
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.audit.answers import VERDICTS, Answer
from goncho_md.verify.audit.statements import Statement, id_of
from goncho_md.verify.passage import verdict_of
from goncho_md.verify.proofs.reports import examined, judged_stale

_HEAD = "# Written by `goncho-md audit` and enforced by `goncho-md verify`. Commit it. In a conflict, keep both sides."
_PASSED_OVER = ("#", "<<<<<<<", "=======", ">>>>>>>", "|||||||")

Key = tuple[str, str]


class Lock:
    """`answers` has each file's answers, by their statements' keys."""

    def __init__(self, root: Path, data: bytes | None = None) -> None:
        self._root = root
        if data is None:
            data = files.read_bytes(root, LOCK_FILE) or b""
        if len(data) > MAX_FILE:
            raise InputError(f"{LOCK_FILE} is over the limit of {MAX_FILE >> 20} MiB. Audit fewer files.")
        self.saved = TextFile.decode(data)
        self.answers = dict(_answers_in(self.saved.text))

    def may_have(self, file: str, tree: Tree) -> bool:
        """If not, the file need not be cut into statements."""
        return file in self.answers or bool(self.gone(tree))

    def of(self, file: str, statements: Sequence[Statement], tree: Tree) -> Mapping[Key, Answer]:
        """The answers about statements that it still has. A renamed file finds them under its old name."""
        keys = {one.key for one in statements}
        if file in self.answers:
            return {key: answer for key, answer in self.answers[file].items() if key in keys}
        renamed = (old for old in self.gone(tree) if 2 * len(keys & self.answers[old].keys()) > len(self.answers[old]))
        return next((self.of(old, statements, tree) for old in renamed), {})

    def gone(self, tree: Tree) -> list[str]:
        """A file that has become a link, as `CLAUDE.md` often does to `AGENTS.md`, is no longer a file of its own."""
        gone = []
        for file in self.answers:
            with suppress(UndecidableError):
                gone += [file] if not tree.kind(file) or (self._root / file).is_symlink() else []
        return gone

    def text(self) -> str:
        lines = sorted(
            (file, id_of(file, *key), _written(file, key, answer))
            for file, answers in self.answers.items()
            for key, answer in answers.items()
        )
        return "\n\n".join([_HEAD, *(line for _, _, line in lines)]) + "\n"


@contextmanager
def changing(root: Path) -> Iterator[Lock]:
    """Several agents answer at once, so each reads and writes in turn."""
    from filelock import FileLock

    from goncho_md.vault.settings import user_cache

    with files.storage_errors(f"write {LOCK_FILE}"):
        (turns := user_cache()).mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(turns / f"audit-{id_of(str(root))}.turn"):
            lock = Lock(root)
            yield lock
            if (lock.saved.data or any(lock.answers.values())) and (text := lock.text()) != lock.saved.text:
                files.replace(root / LOCK_FILE, lock.saved.encode(text))


def _written(file: str, key: Key, answer: Answer) -> str:
    entry = {"file": file, "text": key[0], "under": key[1], **answer._asdict()}
    kept = {name: value for name, value in entry.items() if value or (name == "fix" and value is not None)}
    return json.dumps(kept, ensure_ascii=False)


@lru_cache(maxsize=1)
def _answers_in(text: str) -> Mapping[str, Mapping[Key, Answer]]:
    """One command asks first which files the lock has, and then what it says of them."""
    answers: dict[str, dict[Key, Answer]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith(_PASSED_OVER):
            file, key, answer = _read(line, number)
            of_file = answers.setdefault(file, {})
            # A merge can leave two answers, and an alarm must not be the one that is lost.
            if key not in of_file or of_file[key].verdict != "stale":
                of_file[key] = answer
    return answers


def _read(line: str, number: int) -> tuple[str, Key, Answer]:
    try:
        entry = json.loads(line)
        file, text, verdict = entry["file"], entry["text"], entry["verdict"]
        under, reason, fix = entry.get("under", ""), entry.get("reason", ""), entry.get("fix")
        despite = list(entry.get("despite", ()))
        if verdict not in VERDICTS or not all(isinstance(one, str) for one in (file, text, under, reason, fix or "")):
            raise TypeError("a value is of the wrong kind")
        return file, (text, under), Answer(verdict, list(read_proofs(entry.get("proof", []))), reason, fix, despite)
    except (ValueError, TypeError, LookupError, RecursionError, InputError) as error:
        raise InputError(
            f"{LOCK_FILE}:{number} is no answer ({error}). Delete that line, and the next audit asks about it again."
        ) from error


_NOT_AUDITED = "it is new or reworded since the last audit"


class Standing(NamedTuple):
    """`alarms` are those of our own checks of names, whether or not the answer overruled them."""

    statement: Statement
    answer: Answer | None
    report: Report
    alarms: Sequence[Check] = ()

    @property
    def is_open(self) -> bool:
        """New, reworded, or changed in a way that its answer did not foresee."""
        if self.answer is None or self.report.recheck:
            return True
        return self.answer.verdict != "stale" and self.report.verdict == "stale"

    @property
    def wording(self) -> str | None:
        """The new wording on offer, unless the code has changed under that too."""
        return self.answer.fix if self.answer and not self.is_open else None


def standings(
    statements: Sequence[Statement], answers: Mapping[Key, Answer], own: Sequence[Report], path: str, tree: Tree
) -> tuple[list[Standing], list[Report]]:
    """`own` is what our checks of names say of the file. Any of them that are in no statement are left over."""
    on_line: dict[int | None, list[Statement]] = {}
    for one in statements:
        for line in range(one.line, one.end_line + 1):
            on_line.setdefault(line, []).append(one)
    checks: dict[Statement, list[Check]] = {one: [] for one in statements}
    left = []
    for report in own:
        for check in report.checks:
            if there := on_line.get(check.line):
                name = check.target.rpartition("::")[2]
                checks[next((one for one in there if name in one.text), there[0])].append(check)
        if others := tuple(check for check in report.checks if check.line not in on_line):
            verdict = verdict_of(others, has_value=False, has_recheck=False)
            left.append(replace(report, verdict=verdict, checks=others, recheck=None))
    return [_standing(one, answers.get(one.key), checks[one], path, tree) for one in statements], left


def _standing(statement: Statement, answer: Answer | None, own: list[Check], path: str, tree: Tree) -> Standing:
    line = statement.line
    alarms = [check for check in own if check.verdict in BROKEN or check.doubtful]
    record = Record(id=statement.id, kind="note", path=path, line=line, text=statement.text)
    checks, recheck = examined(replace(record, proof=tuple(answer.proof)), tree) if answer else ([], None)
    if answer is None:
        checks = [*own, Check("audit", statement.id, "unchecked", _NOT_AUDITED, line=line, reason="not-audited")]
    elif answer.verdict != "stale":
        checks += [check for check in own if check not in alarms or check.target not in answer.despite]
    else:
        # It stays stale if its proof breaks, which only makes the next audit look again.
        checks = [judged_stale(answer.reason, line, answer.fix)]
    verdict = verdict_of(checks, has_value=False, has_recheck=recheck is not None)
    report = Report(statement.id, path, line, statement.text, verdict, tuple(checks), recheck=recheck)
    return Standing(statement, answer, report, alarms)
