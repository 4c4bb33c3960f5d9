"""A proof: the part of a project that shows a statement to be true. It is a plain mapping, in a file as in a call.

To add a kind, add a record to `KINDS`, and the module in `verify/proofs/` that it names.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from goncho_md.errors import InputError, LimitError

Proof = Mapping[str, Any]

MAX_PROOFS = 3
_LONGEST_VALUE = 2000


class Kind(NamedTuple):
    """A proof is of the kind that `needs` the most of its keys. Each value is a text, but for the key `lists`."""

    # It has `record(proof, tree)` and `check(proof, tree)`.
    module: str
    # The keys that a caller must give, and those that it may, each with the word that stands for its value in a form.
    needs: Mapping[str, str]
    # What a model is told: in a few words for a tool's schema, and in the lines of the audit's prompt.
    brief: str
    advice: str
    may: Mapping[str, str] = {}
    # The keys that `record` adds. `lists` holds what was there, as lines, which the page and the editor show.
    stores: tuple[str, ...] = ()
    lists: str = ""
    # A few words that say what it is of.
    target: Callable[[Proof], str] = lambda proof: proof["file"]
    # The key of the path or glob that it is about. An edit elsewhere does not make the hook check it.
    place: str = "file"

    @property
    def form(self) -> str:
        return "{" + ", ".join(f'"{key}": {word}' for key, word in {**self.needs, **self.may}.items()) + "}"


KINDS = (
    Kind(
        module="quotes",
        needs={"file": "PATH", "quote": "TEXT"},
        brief="{file, quote} of one line or a phrase",
        advice='- "PATH:LINE" or "PATH:FIRST-LAST" quotes up to six lines. Prefer one line of code to a comment or a '
        'document.\n- {"file": PATH, "quote": TEXT} quotes a part of a line. Quote no more than the statement asserts: '
        "not a version, a parameter or an option that it leaves out.",
        stores=("within", "twins", "code"),
    ),
    Kind(
        module="paths",
        needs={"file": "PATH"},
        brief="{file}",
        advice='- "PATH" says that a file or folder exists.',
        stores=("within", "twins", "code"),  # a person may have taken the quote out of a header, and left these
    ),
    Kind(
        module="paths",
        needs={"folder": "PATH"},
        brief="{folder}",
        advice='- "FOLDER/" stores its listing. It is only for a statement that counts or lists all that is there.',
        lists="listing",
        target=lambda proof: proof["folder"].rstrip("/") + "/",
        place="folder",
    ),
    Kind(
        module="searches",
        needs={"search": "REGEX"},
        may={"in": "GLOB"},
        brief="{search: regex, in: glob}, whose matches are kept",
        advice='- {"search": REGEX, "in": GLOB} stores the matching lines. It is for "only", "no", "all" and "latest".',
        lists="lines",
        target=lambda proof: f"search for {proof['search']}" + (f" in {proof['in']}" if "in" in proof else ""),
        place="in",
    ),
)
FORMS = f"{', '.join(kind.form for kind in KINDS[:-1])} or {KINDS[-1].form}"
BRIEFS = f"{', '.join(kind.brief for kind in KINDS[:-1])} or {KINDS[-1].brief}"


def kind_of(proof: Proof) -> Kind:
    fitting = [kind for kind in KINDS if kind.needs.keys() <= proof.keys()]
    if not fitting:
        raise InputError(f"A proof cannot be read. Write it as {FORMS}.")
    return max(fitting, key=lambda kind: len(kind.needs))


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
    kind = kind_of(entry)
    entry.pop("for", None)  # the vault's own, in a proof that was copied from a header
    keys = (*kind.needs, *kind.may, *kind.stores, *filter(None, [kind.lists]))
    if odd := [key for key in entry if key not in keys]:
        raise InputError(f"A proof with `{keys[0]}` takes no {odd[0]!r:.40}. Write it as {FORMS}.")
    return {key: (_lines if key == kind.lists else _text)(key, entry[key]) for key in keys if key in entry}


def _lines(key: str, value: object) -> list[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise InputError(f"A proof's `{key}` must be a list of texts. Put each in quotes.")
    return list(value)


def _text(key: str, value: object) -> str:
    if key in ("twins", "code") and isinstance(value, int):
        value = str(value).lower()
    if not isinstance(value, str) or not value.strip() or re.search("[\0\ud800-\udfff]", value):
        raise InputError(f"A proof's `{key}` is empty, or is not text. Write the proof as {FORMS}.")
    if len(value) > _LONGEST_VALUE:
        raise LimitError(f"A proof's `{key}` is over the limit of {_LONGEST_VALUE:,} characters. Shorten it.")
    if key == "twins" and not (value.isdecimal() and len(value) < 10):
        raise InputError("A proof's `twins` must be a number. Remove it.")
    return value


def as_asked(proof: Proof) -> Proof:
    """Without the parts that were stored when it was recorded."""
    return {key: value for key, value in proof.items() if any(key in {**kind.needs, **kind.may} for kind in KINDS)}


def target_of(proof: Proof) -> str:
    return kind_of(proof).target(proof)


def proving_lines(proof: Proof) -> list[str]:
    """What was there when it was recorded."""
    return list(proof["quote"].split("\n") if "quote" in proof else proof.get(kind_of(proof).lists, ()))


def bears_on(proof: Proof, path: str) -> bool:
    """Whether an edit of this file may break it. It may say yes too often, since the proof is then checked."""
    if (place := kind_of(proof).place) == "file":
        return bool(proof.get("file", path) == path)
    return re.split(r"[*?{\[!]", proof.get(place, "."))[0].removeprefix(".").removeprefix("/") in path
