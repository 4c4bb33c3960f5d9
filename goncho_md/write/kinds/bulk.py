"""Storing many new claims in one write. Nothing is compared but exact repeats: the review queue finds conflicts."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.text.text import same_text_key
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import new_id
from goncho_md.write.kinds.new_claim import NewClaim
from goncho_md.write.writer import Writer


def store_plain(writer: Writer, claims: Sequence[NewClaim]) -> set[int]:
    """Store, all or none, those that need no decision, and return their positions.

    The rest are for `Claims.remember`: what may be a repeat, and what would wait for a person. The caller has made
    the index current.
    """
    if writer.proposing:
        return set()
    space = writer.rights.space
    texts = [writer.body(claim.text) for claim in claims]
    ids = [new_id() for _ in claims]
    changes: dict[int, Change] = {}
    parsed = []
    seen = set()
    with writer.open():
        visible = writer.reader.within(space, fresh=False)
        paths = writer.new_paths(space, "claim", dict(zip(ids, texts, strict=True)))
        for at, (claim, text, path) in enumerate(zip(claims, texts, paths, strict=True)):
            claim.check(writer)
            key = same_text_key(text)
            is_new = key not in seen and claim.scope is None and not visible.claims_saying(text)
            seen.add(key)
            data = frontmatter.compose({"id": ids[at]} | claim.header(writer), text).encode()
            if is_new and not writer.held(document := parse(path, data)):
                parsed.append(document)
                changes[at] = Change(path, None, data)
        if changes:
            summary = f"Remember: {texts[min(changes)]}" if len(changes) == 1 else f"Import {len(changes)} claims"
            writer.save(
                "remember", summary, list(changes.values()), ids=[ids[at] for at in changes], adds=True, parsed=parsed
            )
    return set(changes)
