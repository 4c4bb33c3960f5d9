"""Auditing a project's own documents: what is open, recording answers, accepting them again, and new wording."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from os.path import isfile
from pathlib import Path

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.model import Record
from goncho_md.model.proofs import Proof
from goncho_md.project.instructions import instruction_files
from goncho_md.project.tree import LOCK_FILE
from goncho_md.text.text import storable
from goncho_md.vault.textfile import TextFile
from goncho_md.verify import proofs
from goncho_md.verify.audit.answers import Answer, Given, Recorded, id_in, read_answer, take_answers
from goncho_md.verify.audit.lock import Lock, Standing, changing
from goncho_md.verify.audit.statements import Statement, reworded, statements_in
from goncho_md.verify.documents import audited, expand, from_here, name_in, read_document
from goncho_md.verify.verifier import Verifier


class DocumentAudit:
    def __init__(self, verifier: Verifier, named: Sequence[str]) -> None:
        """With nothing `named`, it is of the instruction files and of all that was audited before."""
        documents = expand(named or map(from_here, [*instruction_files(verifier.root), verifier.root / LOCK_FILE]))
        self._is_whole = not named
        self._verifier = verifier
        self._tree = verifier.tree
        self._root = verifier.root
        self._files = {self._name(file): file for file in documents}
        self._read: dict[str, tuple[Record, list[Statement]]] = {}

    def _name(self, file: Path) -> str:
        if not (name := name_in(self._root, file)):
            raise InputError(f"{file} is outside the project {self._root}. Pass --root, or run this in its project.")
        if file.is_file() and self._tree.ignored(name):
            raise InputError(f"git ignores {name}, and the lock would share its text. Check it with `verify` instead.")
        return name

    def _cut(self, name: str) -> tuple[Record, list[Statement]]:
        if name not in self._read:
            document = read_document(self._files[name])
            self._read[name] = document, statements_in(document, name)
        return self._read[name]

    @cached_property
    def ids(self) -> set[str]:
        return {one.id for name in self._files for one in self._cut(name)[1]}

    def standings(self, ids: Container[object] | None = None) -> list[Standing]:
        """With `ids`, only the files that have one of those statements are checked."""
        lock = Lock(self._root)
        found = []
        for name, file in self._files.items():
            document, statements = self._cut(name)
            if ids is None or any(one.id in ids for one in statements):
                found += audited(document, statements, file, self._verifier, lock)[0]
        return found

    def record(self, given: Sequence[Given]) -> Recorded:
        standings = {one.statement.id: one for one in self.standings({id_in(one) for one in given})}
        decided: dict[Statement, Answer] = {}

        def keep(statement: Statement, answer: Given) -> None:
            read = read_answer(answer, statement, self._tree)
            # One who says `unknown` has not seen enough to overrule an alarm.
            overrules = read.verdict in ("holds", "not-code")
            decided[statement] = _overruling(read, standings[statement.id]) if overrules else read

        result = take_answers(given, {id: one.statement for id, one in standings.items()}, keep)
        self._save(decided)
        return result

    def accept(self, places: Sequence[str]) -> list[Statement]:
        """A person's word that statements hold. A place is an id, `FILE:LINE`, or `all` for every broken proof."""
        decided: dict[Statement, Answer] = {}
        standings = [one for one in self.standings() if one.report.recheck or one.report.verdict == "stale"]
        for place in places:
            chosen = [one for one in standings if _is_at(one, place)]
            if not chosen and place != "all":
                raise InputError(f"Nothing at {place} is stale or has a broken proof. Name FILE:LINE as `verify` does.")
            for one in chosen:
                # A proof with nothing left to renew it from is given up only for a statement that is named.
                if (answer := self._renewed(one)).proof or place != "all":
                    decided[one.statement] = _overruling(answer, one)
        self._save(decided)
        return list(decided)

    def _renewed(self, standing: Standing) -> Answer:
        if (answer := standing.answer) and answer.verdict == "holds":
            with suppress(InputError):
                return answer._replace(proof=[proofs.renew(proof, self._tree) for proof in answer.proof])
        return Answer("unknown", reason="Accepted by hand, with no proof.")

    def fix(self, only: Statement | None = None) -> list[Statement]:
        """Put in the new wording of what was judged stale. The proof of that judgement then stands for it."""
        offers = (one for one in self.standings() if only in (None, one.statement))
        return self._reword(
            [(one.statement, one.wording, one.answer.proof) for one in offers if one.answer and one.wording is not None]
        )

    def correct(self, standing: Standing, wording: str, *, renews_proof: bool = False) -> None:
        """A person's own wording, where "" deletes it. The lines that replaced a broken proof can stand for it."""
        proof = self._renewed(standing).proof if renews_proof else ()
        if not self._reword([(standing.statement, storable(wording, "text").strip(), proof)]):
            raise InputError("A comment or a secret is in the way of that statement. Change it in your editor.")

    def _reword(self, wordings: Sequence[tuple[Statement, str, Sequence[Proof]]]) -> list[Statement]:
        fixed = []
        proved = {}
        for statement, wording, proof in reversed(wordings):  # from below, so that the lines above keep their numbers
            file = self._files[statement.file].resolve()
            with files.storage_errors(f"write {file}"):
                saved = TextFile.decode(file.read_bytes())
                if (text := reworded(saved.text, statement, wording)) != saved.text:
                    files.replace(file, saved.encode(text))
                    self._read.pop(statement.file, None)
                    fixed.append(statement)
                    proved[statement.file, " ".join(wording.split())] = proof
        new = (one.statement for one in self.standings() if one.answer is None)
        self._save({one: Answer("holds", proof) for one in new if (proof := proved.get((one.file, one.key[0]), ()))})
        return fixed[::-1]

    def _save(self, decided: Mapping[Statement, Answer]) -> None:
        with changing(self._root) as lock:
            for name in self._files:
                new = {one.key: answer for one, answer in decided.items() if one.file == name}
                lock.answers[name] = {**lock.of(name, self._cut(name)[1], self._tree), **new}
            # Only an audit of all the files can tell one that is gone from one that was renamed.
            for name in lock.gone(self._tree) if self._is_whole else ():
                del lock.answers[name]


def _overruling(answer: Answer, standing: Standing) -> Answer:
    return answer._replace(despite=sorted({alarm.target for alarm in standing.alarms}))


def _is_at(standing: Standing, place: str) -> bool:
    statement = standing.statement
    if place == "all":
        return standing.report.verdict != "stale"
    file, _, line = place.rpartition(":")
    is_there = line.isdecimal() and statement.line <= int(line) <= statement.end_line
    is_it = Path(file).resolve() == Path(standing.report.path).resolve() if isfile(file) else file == statement.file
    return place == statement.id or (is_there and is_it)
