"""Recording a proof, and telling whether it still holds. This knows nothing of vaults, and needs no history."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from goncho_md.errors import InputError
from goncho_md.model.proofs import FORMS, Proof, kind_of, read_proof, read_proofs, target_of
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.text.secrets import redact
from goncho_md.text.text import one_line
from goncho_md.verify.proofs.checked import Checked

__all__ = ["Checked", "check", "record", "renew"]


def record(asked: object, tree: Tree) -> list[Proof]:
    """One to three proofs as they are stored. One that does not match is an `InputError`, with the nearest lines.

    A text is short for one: `PATH:LINE` and `PATH:FIRST-LAST` quote those lines, and `FOLDER/` is a listing.
    """
    given = asked if isinstance(asked, list | tuple) else [asked]
    spelt_out = [_spelt_out(one, tree) if isinstance(one, str) else one for one in given]
    proofs = read_proofs(spelt_out)
    if not proofs:
        raise InputError(f"The list of proofs is empty. Give one as {FORMS}.")
    stored: list[Proof] = []
    for proof in proofs:
        with _refusing(proof):
            if (one := _kind(proof).record(proof, tree)) not in stored:
                stored.append(one)
    return stored


def check(proof: Proof, tree: Tree) -> Checked:
    """One that is malformed, or is of what cannot be seen, is unknown. The tree's clock may raise `TimeoutError`."""
    try:
        proof = read_proof(proof)
        checked: Checked = _kind(proof).check(proof, tree)
    except (InputError, UndecidableError) as error:
        return Checked("unknown", detail=str(error))
    return checked


def renew(proof: Proof, tree: Tree) -> Proof:
    """The proof of what is there now: for a broken quote, of the lines that `check` showed as the new ones."""
    proof = read_proof(proof)
    with _refusing(proof):
        successor = getattr(_kind(proof), "successor", None)
        return record(successor(proof, tree) if successor else proof, tree)[0]


def _spelt_out(short: str, tree: Tree) -> Proof:
    lines = re.fullmatch(r"(.+):([1-9]\d{0,8})(?:-(\d{1,9}))?", short)
    if not lines:
        return {"folder" if short.endswith("/") else "file": short}
    from goncho_md.verify.proofs import quotes

    proof = read_proof({"file": lines[1]})
    with _refusing(proof):
        return quotes.at(proof["file"], (int(lines[2]), int(lines[3] or lines[2])), tree)


def _kind(proof: Proof) -> ModuleType:
    return import_module(f"{__name__}.{kind_of(proof).module}")


@contextmanager
def _refusing(proof: Proof) -> Iterator[None]:
    try:
        yield
    except UndecidableError as error:
        target = one_line(redact(target_of(proof)), 120)
        raise InputError(f"The proof ({target}) cannot be checked: {error}. Give another.") from error
