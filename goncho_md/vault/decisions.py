"""Decision records, which say in their text when they no longer hold."""

from __future__ import annotations

import re

from goncho_md.text.patterns import lazy

_CODE = lazy(r"(?ms)^(```|~~~).*?^\1")
# A section, or a line of a list or a table.
_STATUS = lazy(
    r"(?im)^(?:#{1,6} +status:? *\n((?:(?!#).*\n?){1,8})|[-*|> ]{0,6}status[*]{0,2} {0,40}[:|](.*))",
)
_PAST = lazy(r"(?im)^[\W_]{0,40}(super[sc]eded|replaced|deprecated|rejected)[*_]{0,2} *(?:$|by\b|on\b|[^\w\s])")
_DECISION = lazy(r"(?im)^#{1,6} +decision\b")


def is_past(body: str, status: str | None) -> bool:
    """`status` is the header's. A file with several statuses holds several decisions, and none speaks for it."""
    text = _CODE.sub("", body) if re.search(r"(?i)status", body) else ""
    stated = [status] if status else ["".join(found) for found in _STATUS.findall(text)]
    found = _PAST.search(stated[0]) if len(stated) == 1 else None
    # A note on a library or a job application has these words too.
    return bool(found and (found[1].lower().startswith("super") or _DECISION.search(body)))
