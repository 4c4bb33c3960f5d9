"""Dates as people write them in a header, and as we write them."""

import re
from datetime import UTC, datetime

from goncho_md.errors import InputError

_DAY_OR_MONTH = re.compile(r"\s*(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def aware(moment: datetime) -> datetime:
    """A time with no zone is UTC, so that a vault reads the same on every machine."""
    return moment if moment.utcoffset() is not None else moment.replace(tzinfo=UTC)


def stamp(moment: datetime) -> str:
    return aware(moment).isoformat().replace("+00:00", "Z")


def parse_date(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _parse_loosely(text)
    return aware(moment)


def _parse_loosely(text: str) -> datetime:
    from dateutil import parser

    if (found := _DAY_OR_MONTH.match(text)) and int(found[1]) != int(found[2]) and max(map(int, found.groups())) <= 12:
        raise InputError(f"The date {text!r} is ambiguous: day and month could be swapped. Write it as YYYY-MM-DD.")
    try:
        moment = parser.parse(text[:80], default=datetime(1, 1, 1), tzinfos=lambda name, offset: offset or 0)
        if moment.year > 1:
            moment.utcoffset()  # raises on an impossible offset
            return moment
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{text[:80]!r} is not a date. Write it as YYYY-MM-DD.")
