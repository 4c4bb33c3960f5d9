"""A proof: the part of a project that shows a statement to be true. It is a plain mapping, in a file as in a call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from goncho_md.errors import InputError, LimitError

Proof = Mapping[str, Any]

MAX_PROOFS = 3
FORMS = '{"file": PATH, "quote": TEXT}, {"file": PATH}, {"folder": PATH} or {"search": REGEX, "in": GLOB}'

_GIVEN = {"file": ("file", "quote"), "folder": ("folder",), "search": ("search", "in")}
_STORED = {"file": ("within", "twins", "code"), "folder": ("listing",), "search": ("lines",)}
_LISTS = ("listing", "lines")
_LONGEST_VALUE = 2000


def is_given(asked: object) -> bool:
    """Callers send an empty list for what they leave out."""
    return asked not in (None, [], ())


def read_proofs(given: object) -> tuple[Proof, ...]:
    """One proof or a list of them, with every value as text or a list of texts. Only their shape is looked at."""
    listed = given if isinstance(given, list | tuple) else [given]
    if len(listed) > MAX_PROOFS:
        raise LimitError(f"There are {len(listed)} proofs; the limit is {MAX_PROOFS}. Keep the most decisive.")
    return tuple(map(read_proof, listed))


def read_proof(given: object) -> Proof:
    entry = {key: value for key, value in given.items() if value is not None} if isinstance(given, Mapping) else {}
    kind = next((kind for kind in _GIVEN if kind in entry), None)
    if kind is None:
        raise InputError(f"A proof cannot be read. Write it as {FORMS}.")
    entry.pop("for", None)  # the vault's own, in a proof that was copied from a header
    keys = (*_GIVEN[kind], *_STORED[kind])
    if odd := [key for key in entry if key not in keys]:
        raise InputError(f"A proof with `{kind}` takes no {odd[0]!r:.40}. Write it as {FORMS}.")
    return {key: _value(key, entry[key]) for key in keys if key in entry}


def _value(key: str, value: object) -> str | list[str]:
    if key in _LISTS:
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            raise InputError(f"A proof's `{key}` must be a list of texts. Put each in quotes.")
        return list(value)
    if key in ("twins", "code") and isinstance(value, int):
        value = str(value).lower()
    if not isinstance(value, str) or not value.strip() or not _is_text(value):
        raise InputError(f"A proof's `{key}` is empty, or is not text. Write the proof as {FORMS}.")
    if len(value) > _LONGEST_VALUE:
        raise LimitError(f"A proof's `{key}` is over the limit of {_LONGEST_VALUE:,} characters. Shorten it.")
    if key == "twins" and not (value.isdecimal() and len(value) < 10):
        raise InputError("A proof's `twins` must be a number. Remove it.")
    return value


def _is_text(value: str) -> bool:
    return not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value)


def as_asked(proof: Proof) -> Proof:
    """Without the parts that were stored when it was recorded."""
    return {key: value for key, value in proof.items() if any(key in keys for keys in _GIVEN.values())}


def target_of(proof: Proof) -> str:
    """A few words that say what it is of."""
    if "search" in proof:
        return f"search for {proof['search']}" + (f" in {proof['in']}" if "in" in proof else "")
    return str(proof.get("file") or proof["folder"].rstrip("/") + "/")
