"""What one audit is of: a project's documents, and perhaps its memories."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from goncho_md.memory import Memory
from goncho_md.verify.audit.answers import Recorded, listed
from goncho_md.verify.audit.asking import Batch, batches
from goncho_md.verify.audit.documents import DocumentAudit
from goncho_md.verify.audit.enforce import Standing
from goncho_md.verify.audit.statements import Statement
from goncho_md.verify.documents import verifying
from goncho_md.write.confirm import ClaimAudit


class Subject:
    """Each call takes a new look, since agents answer from processes of their own."""

    def __init__(self, root: Path, files: Sequence[str], memory: Memory | None, scope: str | None) -> None:
        self.root = root
        self._files = files
        self._claims = memory and ClaimAudit(memory._writer.on(scope), root, scope)

    @contextmanager
    def _documents(self) -> Iterator[DocumentAudit]:
        with verifying(self.root) as verifier:
            yield DocumentAudit(verifier, self._files)

    def standings(self) -> list[Standing]:
        with self._documents() as documents:
            return [*documents.standings(), *(self._claims.standings() if self._claims else ())]

    def batches(self, standings: Sequence[Standing]) -> list[Batch]:
        with verifying(self.root) as verifier:
            return list(batches(standings, verifier.tree))

    def record(self, given: object) -> Recorded:
        answers = listed(given)
        memories = [one.statement.id for one in self._claims.standings()] if self._claims else []
        with self._documents() as documents:
            result = documents.record([one for one in answers if one.get("id") not in memories])
        if self._claims and (of_memories := [one for one in answers if one.get("id") in memories]):
            more = self._claims.record(of_memories)
            return Recorded(result.recorded + more.recorded, result.refused | more.refused)
        return result

    def accept(self, places: Sequence[str]) -> list[Statement]:
        with self._documents() as documents:
            return documents.accept(places)

    def fix(self) -> list[Statement]:
        with self._documents() as documents:
            return [*documents.fix(), *(self._claims.fix() if self._claims else ())]
