"""Reading a query: its words, filters, phrases and times. Whatever is malformed is searched as text."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.index.view import View
from goncho_md.read.search.periods import Period, expressions
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms, terms
from goncho_md.vault.dates import local, parse_date
from goncho_md.vault.layout import ALSO_CALLED, KINDS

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
