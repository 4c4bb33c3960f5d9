"""The secrets in a memory file, and the file with them masked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from goncho_md.text.secrets import find_secrets
from goncho_md.vault import frontmatter
from goncho_md.vault.header import Header
from goncho_md.vault.layout import derived_id
from goncho_md.vault.transcript import read_turns

HARMLESS = "not_secret"
"""The header key that lists the fingerprints of findings that a person has called harmless."""

_PASSES = 6


class Secret(NamedTuple):
    start: int
    end: int
    line: int
    kind: str
    fingerprint: str


def secrets_in(text: str) -> list[Secret]:
    """The header and each turn are read apart, so that no finding can run from one into the next."""
    if not find_secrets(text):
        return []
    split = frontmatter.split(text)
    harmless = Header(split.keys).items(HARMLESS)
    turns = [split.body_start + turn.start for turn in read_turns(split.body, 1)]
    secrets = []
    line = 1
    counted = 0
    for first, last in pairwise([0, *(split.header_span or ()), split.body_start, *turns, len(text)]):
        piece = text[first:last]
        for start, end, kind in find_secrets(piece):
            line += text.count("\n", counted, first + start)
            counted = first + start
            secrets.append(Secret(first + start, first + end, line, kind, derived_id(piece[start:end])))
    return [secret for secret in secrets if secret.fingerprint not in harmless]


def mask(text: str, secrets: Sequence[Secret]) -> str:
    """Each line keeps its number. A mask in the header has no brackets, so that the header stays valid YAML."""
    body_start = frontmatter.split(text).body_start
    pieces = []
    at = 0
    for start, end, _, kind, _ in secrets:
        label = f"REDACTED {kind}" if start < body_start else f"[REDACTED {kind}]"
        pieces += [text[at:start], label, "\n" * text.count("\n", start, end)]
        at = end
    return "".join(pieces) + text[at:]


def masked(text: str, spared: Sequence[Secret] = ()) -> str:
    """A mask can lay bare a secret that was run together with the one before it, so this looks again."""
    known = {secret.fingerprint for secret in spared}
    for _ in range(_PASSES):
        if not (secrets := [secret for secret in secrets_in(text) if secret.fingerprint not in known]):
            break
        text = mask(text, secrets)
    return text


def masked_kinds(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"REDACTED ([a-z][\w-]*)", text)))
