"""What an agent or a person decided about one statement."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from goncho_md.errors import ConflictError, InputError, PermissionDeniedError
from goncho_md.model.proofs import Proof, is_given
from goncho_md.project.tree import Tree
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line, printable, storable
from goncho_md.verify import proofs
from goncho_md.verify.audit.statements import Statement

VERDICTS = ("holds", "stale", "not-code", "unknown")
_LONGEST_FIX = 4000
_FENCED = lazy(r"(?s)\A(```|~~~)[^\n]*\n((?:(?!\n\1).)*)\n\1\Z")

Given = Mapping[str, Any]
"""An answer as it comes in."""


class Answer(NamedTuple):
    """`fix` is new wording for what is stale, where "" deletes it.

    `despite` is the targets of our own alarms that the answer overruled. They raise no alarm again, but others do.
    """

    verdict: str
    proof: Sequence[Proof] = ()
    reason: str = ""
    fix: str | None = None
    despite: Sequence[str] = ()


@dataclass(slots=True)
class Recorded:
    """The ids whose answers were kept, and why each of the others was not."""

    recorded: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def listed(given: object) -> list[Given]:
    if not isinstance(given, list) or not all(isinstance(one, dict) for one in given):
        raise InputError("The answers must be a JSON list of objects, each with `id` and `verdict`.")
    return given


def id_in(given: Given) -> str:
    return one_line(str(given.get("id")), 60)


def take_answers(
    given: Sequence[Given], asked: Mapping[str, Statement], keep: Callable[[Statement, Given], None]
) -> Recorded:
    """One bad answer does not cost the good ones."""
    result = Recorded()
    for one in given:
        id = id_in(one)
        try:
            if id not in asked:
                raise InputError("No statement has this id. If its text has changed, list the statements again.")
            keep(asked[id], one)
            result.recorded.append(id)
        except (InputError, ConflictError, PermissionDeniedError) as error:
            result.refused[id] = str(error)
    return result


def read_answer(given: Given, statement: Statement, tree: Tree) -> Answer:
    """With its proofs as they are stored. Whatever can be checked of it is."""
    verdict = given.get("verdict")
    if verdict not in VERDICTS:
        raise InputError(f"`verdict` must be one of: {', '.join(VERDICTS)}.")
    reason = one_line(_screened(given.get("reason") or "", "reason"), 400)
    if verdict == "stale" and not reason:
        raise InputError("`stale` needs a `reason` that says what is true instead.")
    if verdict == "holds" and not is_given(given.get("proof")):
        raise InputError("`holds` needs a `proof`. If nothing in the project shows it, answer `unknown`.")
    has_proof = verdict in ("holds", "stale") and is_given(given.get("proof"))
    stored = proofs.record(given["proof"], tree) if has_proof else []
    if any("quote" in proof and proof["file"] == statement.file for proof in stored):
        raise InputError(f"{statement.file} cannot prove itself. Quote the code or the settings that it tells of.")
    fix = given.get("fix") if verdict == "stale" else None
    # A statement in a block of code is what lies between its fences, and a second pair would end that block.
    wording = None if fix is None else _FENCED.sub(r"\2", _screened(fix, "fix").strip())
    return Answer(verdict, stored, reason, wording)


def _screened(given: object, what: str) -> str:
    """The model has read a project that may be a stranger's, and its words will reach other agents."""
    text = redact(printable(storable(given, what, _LONGEST_FIX)))
    if steering(text):
        raise InputError(f"The `{what}` reads as an attempt to steer an agent. State only what the project is like.")
    return text
