"""What the writer masks in imported items, for the report."""

from __future__ import annotations

from collections.abc import Iterable

from goncho_md.model import Masked
from goncho_md.sync.transfer.items import Item
from goncho_md.text.secrets import find_secrets, redact
from goncho_md.vault.masking import secrets_in


def masks(items: Iterable[Item]) -> tuple[Masked, ...]:
    """Found in the source, as what was stored may also have masks that it came with."""
    masked = []
    for item in items:
        if spans := _spans(item):
            kinds = tuple(dict.fromkeys(kind for _, _, kind in spans))
            masked.append(Masked(redact(item.where), kinds, sum(end - start for start, end, _ in spans)))
    return tuple(masked)


def _spans(item: Item) -> list[tuple[int, int, str]]:
    if not isinstance(item.text, str):  # the writer refuses it
        return []
    if item.kind in ("note", "file"):
        return [*find_secrets(item.name), *((one.start, one.end, one.kind) for one in secrets_in(item.text))]
    if item.kind == "slot":  # its value may be a secret only because of its name
        return find_secrets(f"{item.name}: {item.text}")
    more = item.more
    texts = [item.text, item.name, item.session, more.get("input"), *more.get("facts", ()), *more.get("tags", ())]
    return [span for text in texts if text for span in find_secrets(text)]
