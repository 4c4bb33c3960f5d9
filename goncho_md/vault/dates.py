"""Dates as people write them in a header, and as we write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from goncho_md.errors import InputError
from goncho_md.model import Record
from goncho_md.text.patterns import lazy

_DAY_OR_MONTH = lazy(r"(?<![\d/.:-])(\d{1,2})[/. -](\d{1,2})[/. -]\d{2,4}(?![\d:])")
_UNIX_TIME = lazy(r"(\d{9,10})(?:\d{3}|\.\d+)?")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?P<month>{_MONTHS.replace(' ', '|')})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_IN_A_NAME = [
    lazy(rf"(?<!\d){_YEAR}([-_./ 年])(?P<month>\d\d?)(?:\2|月)(?P<day>\d\d?)(?!\d)[^/]*$"),
    lazy(rf"(?<![^/ _-]){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:T?\d{{4}}|T?\d{{6}})?(?![^ _-])[^/]*$"),
    lazy(rf"(?i)(?<![a-z]){_MONTH}[ _-](?P<day>\d\d?)(?:st|nd|rd|th)?,?[ _-]{_YEAR}(?!\d)[^/]*$"),
    lazy(rf"(?i)(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?[ _-]{_MONTH},?[ _-]{_YEAR}(?!\d)[^/]*$"),
    # With the year last, only a number over 12 tells the day from the month.
    lazy(rf"(?<!\d)(?P<day>1[3-9]|[23]\d)([-_.])(?P<month>\d\d)\2{_YEAR}(?!\d)[^/]*$"),
    lazy(rf"(?<!\d)(?P<month>\d\d)([-_.])(?P<day>1[3-9]|[23]\d)\2{_YEAR}(?!\d)[^/]*$"),
]
_WEEK = lazy(rf"(?<!\d){_YEAR}-W(?P<week>\d\d)(?!\d)[^/]*$")


class NotADateError(InputError):
    pass


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def has_expired(record: Record, at: datetime | None = None) -> bool:
    """Now, or by that time. The index asks the same in SQL."""
    return record.valid_until is not None and record.valid_until <= (at or now())


def precise() -> str:
    """Now, to the microsecond, for what must sort in the order that it was written."""
    return stamp(datetime.now(UTC))


def aware(moment: datetime) -> datetime:
    """A time with no zone is UTC, so that a vault reads the same on every machine."""
    if not isinstance(moment, datetime):
        raise InputError(f"A time is of type {type(moment).__name__}. Pass a datetime.")
    return moment if moment.utcoffset() is not None else moment.replace(tzinfo=UTC)


def local(moment: datetime) -> datetime:
    """In this machine's zone, to be shown. A date that was written with no time is that day everywhere."""
    moment = aware(moment)
    is_day = not moment.utcoffset() and moment.time() == time()
    with suppress(OverflowError, OSError, ValueError):  # it is at the very edge of the calendar
        return (moment.replace(tzinfo=None) if is_day else moment).astimezone()
    return moment


def day(moment: datetime) -> str:
    return local(moment).date().isoformat()


def stamp(moment: datetime) -> str:
    return aware(moment).isoformat().replace("+00:00", "Z")


def parse_date(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _parse_loosely(text)
    return aware(moment)


def parse_written(text: str) -> datetime:
    """A date in a header, where Dendron and Logseq write a Unix time."""
    unix = _UNIX_TIME.fullmatch(text.strip())
    return datetime.fromtimestamp(0, UTC) + timedelta(seconds=int(unix[1])) if unix else parse_date(text)


def date_in_name(path: str) -> datetime | None:
    """The day that a journal's file is named for. `path` has no ending, and its folders may give the year and month."""
    if "19" not in path and "20" not in path:
        return None
    for pattern in _IN_A_NAME:
        if found := pattern.search(path):
            month = found["month"]
            number = int(month) if month.isdigit() else _MONTHS.split().index(month.casefold()) + 1
            with suppress(ValueError):
                return datetime(int(found["year"]), number, int(found["day"]), tzinfo=UTC)
    if found := _WEEK.search(path):
        with suppress(ValueError):
            return aware(datetime.fromisocalendar(int(found["year"]), int(found["week"]), 1))
    return None


def _parse_loosely(text: str) -> datetime:
    from dateutil import parser

    text = text[:80]
    if (found := _DAY_OR_MONTH.search(text)) and int(found[1]) != int(found[2]) and max(map(int, found.groups())) <= 12:
        raise InputError(f"The date {text!r} is ambiguous: day and month could be swapped. Write it as YYYY-MM-DD.")
    plain = re.sub(r"(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3 ", text)
    plain = re.sub(r"(?:UTC|GMT)(?=[+-])", "", plain)  # the parser would read UTC+2 as POSIX does, two hours west
    try:
        moment = parser.parse(plain, default=datetime(1, 1, 1), tzinfos=_zone)
        if moment.year > 1:
            moment.utcoffset()  # raises on an impossible offset
            return moment
    except InputError:
        raise
    except (ValueError, OverflowError):
        pass
    raise NotADateError(f"{text!r} is not a date. Write it as YYYY-MM-DD.")


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise InputError(f"The time zone {name} is ambiguous. Write an offset, such as +02:00.")
    return offset or 0
