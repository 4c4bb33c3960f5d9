"""What an audit is of, and who answers it: the user's own agent, or the endpoint that is set as the judge."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import NotFoundError
from goncho_md.hosts import headless
from goncho_md.memory import Memory
from goncho_md.vault.settings import load_local
from goncho_md.verify.audit.answers import Given, Recorded, id_in, listed
from goncho_md.verify.audit.asking import ANSWERS, INSTRUCTIONS, Batch, batches
from goncho_md.verify.audit.lock import Standing
from goncho_md.verify.audit.statements import Statement
from goncho_md.verify.audited import DocumentAudit
from goncho_md.verify.documents import verifying
from goncho_md.write.confirm import ClaimAudit

JUDGE = "judge"
_TOOL = "answer"
_BY_TOOL = f"Send your answers to the tool `{_TOOL}`, many in a call. Mend those that it refuses, until none is open."
_BY_REPLY = (
    "You have no tools here, so answer `unknown` where the evidence does not settle it. "
    'Reply with JSON only: {"answers": [{"id": "…", "verdict": "…", "proof": ["…"], "reason": "…", "fix": "…"}]}'
)

Record = Callable[[object], Recorded]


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

    def still_open(self, ids: Sequence[str]) -> int:
        """A batch is of one file, or else of memories."""
        with self._documents() as documents:
            found = documents.standings(ids) or (self._claims.standings() if self._claims else [])
        return sum(one.is_open and one.statement.id in ids for one in found)

    def batches(self, standings: Sequence[Standing]) -> list[Batch]:
        with verifying(self.root) as verifier:
            return list(batches(standings, verifier.tree))

    def record(self, given: object) -> Recorded:
        answers = listed(given)
        with self._documents() as documents:
            of_memories = [one for one in answers if self._claims and id_in(one) not in documents.ids]
            result = documents.record([one for one in answers if not self._claims or id_in(one) in documents.ids])
        if self._claims and of_memories:
            more = self._claims.record(of_memories)
            return Recorded(result.recorded + more.recorded, result.refused | more.refused)
        return result

    def accept(self, places: Sequence[str]) -> list[Statement]:
        with self._documents() as documents:
            return documents.accept(places)

    def fix(self) -> list[Statement]:
        with self._documents() as documents:
            return [*documents.fix(), *(self._claims.fix() if self._claims else ())]


class Auditor(NamedTuple):
    """`ask` returns the model's last words, once its answers are recorded."""

    title: str
    ask: Callable[[Batch], str]


def auditor(
    name: str | None, model: str | None, root: Path, server: Sequence[str], record: Record, stop: threading.Event
) -> Auditor | None:
    """The one that is named, or else the first that this machine has. `server` is the command that runs `serve`."""
    local = load_local()
    chosen = name or next(iter([*headless.installed(), *([JUDGE] if local.judge_url else [])]), None)
    if chosen is None:
        return None
    if chosen != JUDGE:

        def run(batch: Batch) -> str:
            command = [*server, f"--serve={','.join(batch.ids)}"]
            return headless.run(chosen, prompt(batch), root, command, stop, model)

        return Auditor(headless.AGENTS[chosen].title, run)
    if not local.judge_url:
        raise NotFoundError("No judge is set. Set `judge_url` and `judge_model` in this machine's settings.")
    from goncho_md.index.remote import Endpoint

    endpoint = Endpoint(local.judge_url, model or local.judge_model, os.environ.get(local.judge_key_env), 600)

    def chat(batch: Batch) -> str:
        asked: dict[str, object] = {"statements": batch.text}
        for _ in range(2):
            answers = endpoint.chat_json(f"{INSTRUCTIONS}\n\n{_BY_REPLY}", asked).get("answers")
            if stop.is_set() or not (refused := record(_among(batch.ids, answers)).refused):
                return ""
            asked["answer only these again, which were refused"] = refused
        return next(iter(refused.values()))

    return Auditor(endpoint.model, chat)


def prompt(batch: Batch) -> str:
    return f"{INSTRUCTIONS}\n\n{_BY_TOOL}\n\n{batch.text}"


def serve(ids: Sequence[str], record: Record) -> None:
    """The one tool that an auditing agent can write with. It reaches only the statements of its own batch."""
    from goncho_md.hosts import mcp_server

    left = dict.fromkeys(ids)

    def answer(given: object) -> str:
        result = record(_among(ids, given))
        for id in result.recorded:
            left.pop(id, None)
        refusals = [f"Refused {id}: {why}" for id, why in result.refused.items()]
        return "\n".join([f"Recorded {len(result.recorded)}.", *refusals, f"Open: {', '.join(left) or 'none'}."])

    schema = {"type": "object", "properties": {"answers": ANSWERS}, "required": ["answers"]}
    mcp_server.serve_one(_TOOL, "Record verdicts on statements.", schema, lambda args: answer(args.get("answers")))


def _among(ids: Sequence[str], answers: object) -> list[Given]:
    return [one for one in listed(answers) if one.get("id") in ids]
