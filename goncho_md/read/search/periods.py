"""English expressions of time, resolved against a day: "in May 2023", "last Saturday", "two weeks ago"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from goncho_md.text.patterns import lazy

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SEASONS = {"spring": 3, "summer": 6, "fall": 9, "autumn": 9, "winter": 12}
_COUNTS = dict(
    zip(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), range(1, 11), strict=True)
)
_COUNTS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4}
_LENGTHS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)"
_YEAR = r"(?:19|20)\d\d"
_EXPRESSION = rf"""\b(?:
      (?P<iso_year>{_YEAR})-(?P<iso_month>\d\d)(?:-(?P<iso_day>\d\d))?
    | (?:(?P<day>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?(?P<month>{_MONTH})\b(?:\ (?P<late_day>\d\d?)(?:st|nd|rd|th)?\b)?
      (?:(?:,\ ?|\ of\ |\ )(?P<year>{_YEAR}))?
    | (?P<season>{"|".join(_SEASONS)})\ (?:of\ )?(?P<season_year>{_YEAR})
    | (?<=[a-z]\ )(?P<lone_year>{_YEAR})(?![.-]\d)
    | (?P<near>yesterday|last\ night|today|tonight|this\ morning|tomorrow|the\ other\ day)
    | (?P<count>\d{{1,3}}|{"|".join(_COUNTS)})\ (?:of\ )?(?P<ago>day|week|weekend|month|year)s?\ (?:ago|back)
    | (?:last|past)\ (?P<span>\d{{1,3}}|{"|".join(_COUNTS)})\ (?P<spanned>day|week|month|year)s
    | (?P<step>last|past|this\ past|this|next|on)
      \ (?P<unit>weekend|week|month|year|{_WEEKDAY}(?:day)?|{"|".join(_SEASONS)})(?!\ of)
    )\b"""

# Every expression has a digit or one of these words. Most texts have none, and looking is far quicker than matching.
_SIGNS = frozenset(
    """0 1 2 3 4 5 6 7 8 9 jan january feb february mar march apr april may jun june jul july aug august sep sept
    september oct october nov november dec december yesterday night today tonight morning tomorrow day days week weeks
    weekend weekends month months year years spring summer fall autumn winter mon tue tues wed thu thur thurs fri
    sat sun monday tuesday wednesday thursday friday saturday
    sunday""".split()  # noqa: SIM905
)
_PIECE = lazy(r"[a-z]+|[0-9]")


class Period(NamedTuple):
    """Whole days, both ends included. A `yearly` one was named without its year."""

    first: date
    last: date
    yearly: bool = False

    def distance(self, other: Period) -> int:
        """Days from this period's end to the other's start, negative if the other is earlier, 0 if they meet."""
        years = other.first.year - self.first.year if self.yearly else 0
        shift = timedelta(days=round(years * 365.25))
        first = other.first - shift
        last = other.last - shift
        return (first - self.last).days if first > self.last else min((last - self.first).days, 0)


def expressions(text: str, today: date) -> Iterator[tuple[Period, int, int]]:
    """Each period in the text, with where it starts and ends."""
    if _SIGNS.isdisjoint(_PIECE.findall(text.lower())):
        return
    for found in re.finditer(_EXPRESSION, text, re.VERBOSE | re.IGNORECASE):
        try:
            period = _period(found, text[max(found.start() - 12, 0) : found.start()].lower(), today)
        except (ValueError, OverflowError):
            continue
        if period:
            yield period, *found.span()


@lru_cache(maxsize=20_000)
def spoken_of(text: str, today: date) -> tuple[Period, ...]:
    return tuple(period for period, _, _ in expressions(text[:4000], today))


def _period(found: re.Match[str], before: str, today: date) -> Period | None:
    parts = {name: text.lower() for name, text in found.groupdict().items() if text}
    if "iso_year" in parts:
        return _calendar(int(parts["iso_year"]), int(parts["iso_month"]), parts.get("iso_day"))
    if "month" in parts:
        month = _MONTHS.index(parts["month"][:3]) + 1
        day = parts.get("day") or parts.get("late_day")
        if "year" in parts:
            return _calendar(int(parts["year"]), month, day)
        # Alone, "may" and "march" are verbs, and "April" is a name.
        dated = day or re.search(
            r"\b(?:in|of|during|since|before|after|until|last|early|late|mid|between|from|to|and)[ -]$", before
        )
        if not dated or (found["month"] == "may" and not before.endswith("in ")):
            return None
        period = _calendar(today.year - (month > today.month), month, day)
        return Period(period.first, period.last, yearly=not before.endswith("last "))
    if "season" in parts:
        return _months(int(parts["season_year"]), _SEASONS[parts["season"]], 3)
    if "lone_year" in parts:
        is_year = re.search(
            r"\b(?:in|of|during|since|before|after|until|early|late|year|between|from|to|and) $", before
        )
        return _months(int(parts["lone_year"]), 1, 12) if is_year else None
    if "near" in parts:
        days = {"yesterday": (-1, -1), "last night": (-1, -1), "tomorrow": (1, 1), "the other day": (-5, -1)}
        return _around(today, *days.get(parts["near"], (0, 0)))
    if "ago" in parts:
        length = _LENGTHS[parts["ago"]]
        back = length * _number(parts["count"])
        slack = length // 2 + length * (parts["count"] in ("few", "several", "couple"))
        return _around(today, -back - slack, -back + slack)
    if "span" in parts:
        return _around(today, -_number(parts["span"]) * _LENGTHS[parts["spanned"]], 0)
    return _stepped(parts["step"], parts["unit"], today)


def _stepped(word: str, unit: str, today: date) -> Period | None:
    step = {"this": 0, "next": 1}.get(word, -1)
    weekday = today.weekday()
    if unit[:3] in _DAYS and unit != "month":
        ahead = (_DAYS.index(unit[:3]) - weekday) % 7
        offset = ahead - 7 if step < 0 else ahead or 7 * step
        return _around(today, offset, offset)
    if word == "on":
        return None
    if unit in _SEASONS:
        return _months(today.year + step + (step < 0 and today.month >= _SEASONS[unit] + 3), _SEASONS[unit], 3)
    if unit.startswith("week"):
        return _around(today, 7 * step - weekday + 5 * (unit == "weekend"), 7 * step - weekday + 6)
    return _months(today.year, today.month + step, 1) if unit == "month" else _months(today.year + step, 1, 12)


def _calendar(year: int, month: int, day: str | None) -> Period:
    first = date(year, month, int(day or 1))
    return Period(first, first) if day else _months(year, month, 1)


def _months(year: int, month: int, count: int) -> Period:
    first, after = (date(year + (at - 1) // 12, (at - 1) % 12 + 1, 1) for at in (month, month + count))
    return Period(first, after - timedelta(days=1))


def _around(today: date, first: int, last: int) -> Period:
    return Period(today + timedelta(days=first), today + timedelta(days=last))


def _number(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS[word]
