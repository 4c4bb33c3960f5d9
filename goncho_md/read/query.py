"""Reading a query: its times, then its words, filters and phrases. Whatever is malformed is searched as text.

Times are English expressions, resolved against a day: "in May 2023", "last Saturday", "two weeks ago".
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.index.view import View
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms, terms
from goncho_md.vault.dates import local, parse_date
from goncho_md.vault.layout import ALSO_CALLED, KINDS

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


_FILTER = lazy(r'(?<!\S)(tag|kind|peer|after|before):("[^"]+"|[^\s"]+)(?!\S)')
_EXCLUDED = lazy(r"""(?<!\S)-([^\W\d_][\w']{2,}|"[^"]{1,200}")(?!\S)""")
_PHRASE = lazy(r'"([^"]{1,200})"')
_FIRST = lazy(
    r"(?i)\b(?:earliest|oldest|originally|at first|first time|(?:i|we|you|he|she|they|did \w+) first|(?:the|my|our"
    r"|his|her|their|'s) first)\b"
)
_LATEST = lazy(
    r"(?i)\b(?:latest|newest|most recent(?:ly)?|current(?:ly)?|last time|(?:i|we|you|he|she|they|did \w+) last"
    r"|nowadays|these days)\b"
)
_ASKS_WHEN = lazy(
    r"(?i)\bwhen (?:did|was|were|is|will|do|does)\b|\bhow long\b|\b(?:what|which) (?:date|day|month|year)\b"
)
_FORMERLY = lazy(
    r"(?i)\b(?:did|was|were|had|used)\b.*\b(?:before|earlier)\W*$|\b(?:previously|formerly|(?:we|i|it"
    r"|did \w+) used? to)\b"
)
_RELATIVE_TO = lazy(r"(?i)\b(before|after) (\w.*)")
_FAR = timedelta(days=36500)
MAX_TERMS = 256


class Query(NamedTuple):
    """`order` is -1 for the earliest or "before", 1 for the latest or "after". `event` is the X of "before X"."""

    text: str
    view: View
    terms: tuple[str, ...]
    zone: tzinfo = UTC
    date_terms: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    excluded_words: tuple[str, ...] = ()
    period: Period | None = None
    order: int = 0
    event: tuple[str, ...] = ()
    asks_when: bool = False
    filtered: bool = False


def read_query(text: str, view: View, now: datetime, operators: bool = True) -> Query:
    """Without `operators`, filters, quotes and dashes are plain text, as they are in a task or a prompt."""
    kinds = []
    # Most queries have no operator's sign, and compiling its pattern would be part of every start-up.
    for found in list(_FILTER.finditer(text)) if operators and ":" in text else ():
        value = found[2].strip('"')
        if found[1] == "kind" and (kind := _searched_kind(value)):
            kinds.append(kind)
        elif narrowed := _narrow(view, found[1], value):
            view = narrowed
        else:
            continue
        text = text.replace(found[0], " ", 1)
    view = view.narrowed(kind=kinds)
    excluded = _EXCLUDED.findall(text) if operators and "-" in text and content_terms(_EXCLUDED.sub("", text)) else []
    text = _EXCLUDED.sub(" ", text) if excluded else text
    period, undated, dated = _asked_period(text, now.date())
    words = content_terms(undated)
    phrases = _PHRASE.findall(text) if operators and '"' in text else []
    relative = None if period else _RELATIVE_TO.search(text)
    event = content_terms(relative[2]) if relative else []
    order = -1 if _FIRST.search(text) else 1 if _LATEST.search(text) else 0
    return Query(
        text=" ".join(text.split()),
        view=view.with_former() if _FORMERLY.search(text[-300:]) else view,
        terms=tuple(words or ([] if period else terms(text)))[:MAX_TERMS],
        zone=now.tzinfo or UTC,
        date_terms=tuple(content_terms(dated)),
        names=tuple(content_terms(" ".join(re.findall(r"(?<=[\w,] )[A-Z][a-z]+\b", undated)))),
        phrases=tuple(filter(None, (" ".join(terms(phrase)) for phrase in phrases))),
        excluded=tuple(filter(None, (" ".join(terms(said)[: None if said[0] == '"' else 1]) for said in excluded))),
        excluded_words=tuple(said for said in excluded[:MAX_TERMS] if said[0] != '"'),
        period=period,
        order=(-1 if relative[1].lower() == "before" else 1) if relative and event else order,
        event=tuple(event),
        asks_when=_ASKS_WHEN.search(text) is not None,
        filtered=view.is_narrowed,
    )


def _searched_kind(word: str) -> str | None:
    name = word.lower().removesuffix("s")
    kind = KINDS.get(ALSO_CALLED.get(name, name))
    return kind.name if kind and kind.searched else None


def _narrow(view: View, name: str, value: str) -> View | None:
    if name == "tag":
        return view.narrowed(tags=value)
    if name == "peer":
        return view.narrowed(peer=value)
    if name == "kind":
        return None
    try:
        moment = local(parse_date(f"{value}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", value) else value))
    except InputError:
        return None
    return view.narrowed(after=moment) if name == "after" else view.narrowed(before=moment)


def _asked_period(text: str, today: date) -> tuple[Period | None, str, str]:
    """The period that the text asks about, the text without it, and its own words."""
    found = list(expressions(text, today))
    if not found:
        return None, text, ""
    period, start, end = found[0]
    lead = text[:start].lower()
    if found[1:] and re.fullmatch(r" ?(?:and|to|until|through|[-–]) ?", text[end : found[1][1]]):
        closing, _, end = found[1]
        # In "between May and July 2023", the year is that of both.
        years = closing.first.year - period.first.year if period.yearly and not closing.yearly else 0
        first = period.first + timedelta(days=round(365.25 * years))
        period = Period(min(first, closing.first), max(first, closing.last))
    elif nearby := re.search(r"\b(day|week|weekend|month|\w+day) (before|after) $", lead):
        reach = timedelta(days={"day": 1, "month": 31}.get(nearby[1], 8))
        period = (
            Period(period.first - reach, period.last)
            if nearby[2] == "before"
            else Period(period.first, period.last + reach)
        )
    elif re.search(r"\b(?:before|until|prior to) $", lead):
        period = Period(period.first - _FAR, period.first - timedelta(days=1))
    elif since := re.search(r"\b(after|since) $", lead):
        period = Period(period.last + timedelta(days=1) if since[1] == "after" else period.first, period.last + _FAR)
    return period, f"{text[:start]} {text[end:]}", text[start:end]
