"""The files in `review/`: one question for a person, and later its answer."""

from __future__ import annotations

from typing import Any

from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change


def review_file(space: str, identity: str, kind: str, subject: str, body: str, **keys: Any) -> Change:
    now = dates.now()
    header = {"id": identity, "kind": kind, "subject": subject, "created": dates.stamp(now)} | keys
    return Change(f"{space}/review/{now:%Y-%m}/{kind}-{identity}.md", None, frontmatter.compose(header, body).encode())


def conflict_file(space: str, identity: str, new: str, old: str, **keys: Any) -> Change:
    body = (
        f"The claim {new} seems to contradict the older {old}. Run `goncho-md review`, or decide by hand: add "
        "`status: rejected` to the wrong claim, or `resolution: verified` to this header if both hold."
    )
    return review_file(space, identity, "conflict", new, body, related=old, **keys)


def enclose(intro: str, text: str) -> str:
    """A whole file inside a review item, indented so that it can forge nothing and is easy to copy out."""
    return f"{intro}\n\n" + "\n".join(f"    {line}" for line in text.rstrip("\n").split("\n"))


def enclosed(body: str) -> str | None:
    lines = body.partition("\n\n")[2].split("\n")
    return "".join(line.removeprefix("    ") + "\n" for line in lines) if lines[0].startswith("    ") else None
