"""What the keys of a header mean. Values are read leniently, and what cannot be understood is reported."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from goncho_md.errors import InputError
from goncho_md.model import RETIRED, Citation, Record, State
from goncho_md.model.proofs import MAX_PROOFS, Proof, read_proof
from goncho_md.text.patterns import lazy
from goncho_md.text.text import same_text_key
from goncho_md.vault.dates import NotADateError, parse_written
from goncho_md.vault.layout import AUDIT_KEYS, derived_id
from goncho_md.vault.syntaxes import Key

_CITE_OPTIONS = ("in", "value", "params", "absent", "seen")
_TRUE = ("true", "yes", "on", "1")
_STATUSES: tuple[State, ...] = (*RETIRED, "proposed", "active")
_GLOB_KEYS = ("globs", "paths", "applyto", "filematchpattern")
_GLOB = lazy(r"(?:\{[^{}]*\}|[^,])+")
_LINK_OR_TEMPLATE = lazy(r"\[\[|\{\{|<%|^@")
_NOT_CONTENT = frozenset(
    """id source_id title tags tag aliases alias created date updated modified origin imported project peer session
    scope cites commit branch folder uncommitted evidence supersedes superseded_by conflicts_with valid_from valid_until
    expires revision reinforced layer pinned retired retired_by confirmed confirmed_by not_secret globs paths
    applyto filematchpattern""".split()  # noqa: SIM905
)
_OF_LAYOUT = (
    *"layout template page_template cssclass permalink slug weight order nav sidebar icon cover image banner".split(),  # noqa: SIM905
    *("sort_by", "toc", "filters", "lastmod", "created-at", "updated-at", "date created", "date modified"),
)


class Header:
    """Typed access to a header's keys. Trouble collects in `problems` as (line, message).

    A note may have been written for another tool, so with `of_note` a value that we would never write is not ours.
    """

    def __init__(self, keys: Mapping[str, Key], of_note: bool = False) -> None:
        self._keys = (
            {name: key for name, key in keys.items() if not _is_persons_own(name, key.value)} if of_note else keys
        )
        self._all = keys
        self._of_note = of_note
        self.problems: list[tuple[int, str]] = []
        self.text: Callable[[str], str | None] = {name: _text(key.value) for name, key in self._keys.items()}.get

    def fence(self, name: str) -> str | None:
        """A key that limits who sees the memory. One that cannot be read matches nobody."""
        value = self.text(name)
        key = self._keys.get(name)
        if value is None and key and key.value:
            self.problems.append((key.line, f"`{name}` must be one name. Remove the others."))
            return "?"
        return value

    def flag(self, name: str) -> bool:
        return (self.text(name) or "").lower() in _TRUE

    def number(self, name: str, default: int) -> int:
        value = self.text(name) or ""
        return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else default

    def items(self, name: str, separators: str = ",") -> tuple[str, ...]:
        key = self._keys.get(name)
        if key is None:
            return ()
        values = re.split(f"[{separators}]", key.value) if isinstance(key.value, str) else _flatten(key.value)
        return tuple(dict.fromkeys(filter(None, (value.strip() for value in values))))

    def values(self) -> list[str]:
        return _flatten([key.value for key in self._all.values()], deep=True)

    def names(self, *keys: str) -> tuple[str, ...]:
        """Items that may be written as links, as Logseq's aliases are."""
        return tuple(dict.fromkeys(filter(None, (_unlinked(item) for key in keys for item in self.items(key)))))

    def globs(self) -> tuple[str, ...]:
        """The files that a rule is for, as Cursor, Claude Code, Copilot and Kiro name them."""
        written = _flatten([self._keys[name].value for name in _GLOB_KEYS if name in self._keys])
        patterns = (found.strip("\"' ") for value in written for found in _GLOB.findall(_unlisted(value)))
        return tuple(dict.fromkeys(filter(None, patterns)))

    def properties(self) -> list[tuple[int, str]]:
        """What the header says about the note's subject, each with its line, as `key: value`."""
        found = []
        for name, key in self._all.items():
            values = [value for value in _described(key.value) if value.lower() not in ("", "true", "false")]
            if values and not self._is_ours(name) and not name.startswith(_OF_LAYOUT):
                found.append((key.line, f"{name}: {', '.join(values)}"))
        return found

    def _is_ours(self, name: str) -> bool:
        """People use some of our keys too, as for the author of a book."""
        value = self.text(name) or ""
        if name == "author":
            return value.startswith(("person:", "agent:"))
        if name == "status":
            return value in _STATUSES
        if name == "reason":
            return "retired" in self._keys
        return name in _NOT_CONTENT and name in self._keys

    def tags(self) -> tuple[str, ...]:
        written = self.items("tags", ",;") + self.items("tag", ",;")
        tags = (tag for item in written for tag in (re.split(r"[\s,]+#", item) if item[0] == "#" else [item]))
        return tuple(dict.fromkeys(filter(None, (_unlinked(tag.lstrip("#")) for tag in tags))))

    def date(self, *names: str) -> datetime | None:
        for name in names:
            if value := self.text(name):
                try:
                    return parse_written(_unlinked(value))
                except InputError as error:
                    if not (self._of_note and isinstance(error, NotADateError) and not name.startswith("valid_")):
                        self.problems.append((self._keys[name].line, f"`{name}`: {error}"))
        return None

    def status(self, strict: bool) -> State:
        """Notes use `status` for their own ends ("draft", "done"), so only retirement counts there."""
        written = [value.lower() for value in self.items("status")]
        known = next((status for status in (_STATUSES if strict else RETIRED) if status in written), None)
        if strict and written and not known:
            self.problems.append((self._keys["status"].line, f"`status` is not one of: {', '.join(_STATUSES)}."))
        return known or ("superseded" if strict and self.text("superseded_by") else "active")

    def cites(self) -> tuple[Citation, ...]:
        key = self._keys.get("cites")
        if key is None or key.value is None:
            return ()
        found = [_citation(entry) for entry in (key.value if isinstance(key.value, list) else [key.value])]
        if None in found:
            self.problems.append((key.line, "An entry of `cites` cannot be read. Write it as `- file: src/app.py`."))
        return tuple(citation for citation in found if citation)

    def proof(self, text: str) -> tuple[tuple[Proof, ...], bool]:
        """The proofs, and whether any of them was given for other words than `text`."""
        key = self._keys.get("proof")
        if key is None or not key.value:
            return (), False
        entries = key.value if isinstance(key.value, list) else [key.value]
        if len(entries) > 2 * MAX_PROOFS:  # a merge may join those of two clones
            self.problems.append((key.line, f"`proof` has too many entries. Keep the {MAX_PROOFS} most decisive."))
        proofs = []
        reworded = False
        for entry in entries[: 2 * MAX_PROOFS]:
            parts = dict(entry) if isinstance(entry, dict) else {}
            reworded |= parts.pop("for", None) not in (None, _text_id(text))
            try:
                proofs.append(read_proof(parts))
            except InputError as error:
                self.problems.append((key.line, f"`proof`: {error}"))
        return tuple(proofs), reworded


def proof_entries(proofs: Sequence[Proof], text: str) -> list[Proof]:
    """As they are written under `proof:`. Each names the words that it is for, which an edit may change."""
    return [{**proof, "for": _text_id(text)} for proof in proofs]


def audit_keys(text: str, verdict: str | None, reason: str, fix: str | None) -> dict[str, str | None]:
    """What an audit said of a claim that it gave no proof. With no verdict, these remove the keys."""
    values = (verdict, reason, fix, _text_id(text))
    return {key: (verdict and value) or None for key, value in zip(AUDIT_KEYS, values, strict=True)}


def audit_of(record: Record) -> Mapping[str, str]:
    """Those keys, while the claim has the words that were judged."""
    is_current = "audit" in record.fields and record.fields.get("audit_for") == _text_id(record.text)
    return record.fields if is_current else {}


def _text(value: Any) -> str | None:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value if isinstance(value, str) and value.strip() else None


def _text_id(text: str) -> str:
    return derived_id(same_text_key(text))


def _is_persons_own(name: str, value: Any) -> bool:
    """`peer` is not among these: whatever it holds, the note is not for everyone."""
    if name not in ("id", "project", "cites", "session", "commit", "branch", "folder"):
        return False
    is_list = isinstance(value, list) and len(value) > 1
    is_link = isinstance(value, list) and any(isinstance(item, list) for item in value)  # [[a]] without quotes
    return is_link or (is_list and name == "project") or any(map(_LINK_OR_TEMPLATE.match, _flatten(value)))


def _described(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name} {text}" for name, inner in value.items() for text in _described(inner)]
    if isinstance(value, list):
        return [text for item in value for text in _described(item)]
    return [" ".join(value.split())] if isinstance(value, str) else []


def _unlinked(value: str) -> str:
    return value[2:-2] if value.startswith("[[") and value.endswith("]]") else value


def _unlisted(value: str) -> str:
    """`[*.ts, *.tsx]` is a list to its writer, though not to YAML. `[id].tsx` is a pattern."""
    return value[1:-1] if value.startswith("[") and value.endswith("]") else value


def _flatten(value: Any, deep: bool = False) -> list[str]:
    """With `deep`, what is in a mapping counts too."""
    if deep and isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in _flatten(item, deep)]
    return [value] if isinstance(value, str) else []


def _citation(entry: Any) -> Citation | None:
    if isinstance(entry, str):
        entry = {"symbol" if "::" in entry else "folder" if entry.endswith("/") else "file": entry}
    if not isinstance(entry, dict):
        return None
    kind = next((name for name in entry if name not in _CITE_OPTIONS), None)
    if kind is None or not isinstance(entry[kind], str):
        return None
    options = {name: value for name, value in entry.items() if isinstance(value, str)}
    target = entry[kind].strip()
    file = options.get("in")
    if kind == "symbol" and (found := re.fullmatch(r"([^:]*[./][^:]*)::(.+)", target)):
        file, target = found.groups()
    params = tuple(_flatten(entry["params"])) if "params" in entry else None
    absent = options.get("absent", "").lower() in _TRUE
    return Citation(kind.lower(), target, file, options.get("value"), params, absent, options.get("seen"))


def cite_entry(citation: Citation) -> dict[str, Any]:
    """A citation as it is written under `cites:`."""
    joined = citation.kind == "symbol" and citation.file
    return {
        citation.kind: f"{citation.file}::{citation.target}" if joined else citation.target,
        "in": None if joined else citation.file,
        "params": citation.params,
        "value": citation.value,
        "absent": citation.absent or None,
        "seen": citation.seen,
    }


def read_cites(entries: object) -> tuple[Citation, ...]:
    """Citations that a caller passes: `Citation` values, or entries as a header would hold them."""
    listed = entries if isinstance(entries, list | tuple) else [entries]
    found = [entry if isinstance(entry, Citation) else _citation(entry) for entry in listed]
    if None in found:
        raise InputError("A citation cannot be read. Pass 'src/app.py', 'src/app.py::main' or {'route': 'GET /'}.")
    return tuple(citation for citation in found if citation)
