"""The places in a text that may cite something. A token can mean several things, so a mention lists its readings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from goncho_md.model import Check, Citation
from goncho_md.project.manifests import FILES as MANIFESTS
from goncho_md.project.runners import RUNNERS
from goncho_md.project.settings_files import CONFIG
from goncho_md.project.source import CODE, whole_word
from goncho_md.text.patterns import lazy
from goncho_md.verify import shapes
from goncho_md.verify.checkers import Confidence, Finding
from goncho_md.verify.sentences import (
    MARK,
    METHOD,
    SYMBOL_NOUNS,
    Sentence,
    Token,
    Value,
    blank,
    disowned_spans,
    sentences,
    without_comments,
    without_ignored,
)

THE_REST = Citation("limit", "the rest of the passage")
THIS_FILE = "."
"""Stands for the document that holds the mention."""

_MAX_TOKENS = 1000
_NOT_NAMES = lazy(r"(?i)true|false|none|null|nil|self|this|undefined|async|await|string|int|str|bool|any|dict|list")
_KEY = lazy(r'\[*@?[A-Za-z_][\w./"\[\]-]*')
_DISTINCT = lazy(r"_|[a-z][A-Z]|\w(?:\.|::|#)\w|^[A-Z]")
_COMMAND_LINE = lazy(r"(?:\$ |[A-Z_]+=\S* )*[a-z./][\w./-]*(?: [^(){}=;]\S*)+")
_OF_PACKAGES = r"depend|\bpin(?:s|ned)\b|requires|librar|crate|package"
_USES = rf"{_OF_PACKAGES}|\b(?:uses?|using|built (?:on|with)|(?:runs?|are|is|re) on|versions?|needs?)\b"
_NEEDS = rf"dependenc|(?:\bwe|project|package|app|service|{MARK}) depends? on"
_NOT_NOW = lazy(r"(?i)\b(?:used to|was|were|from|not|no longer|until|before|will|should|dropped)\b")
_CLAUSE_END = lazy(r"(?<!\.[a-z])[;.!?]\s|\n[ \t]*>")
_DIGIT = lazy(r"\d")
_VERSION = r"(?:[~^v]|[<>=~]=)?\d[\w.*]*"
_VERSIONED = lazy(
    r"(?<![\w'/-])(?!(?i:the|an?|to|at|on|in|of|is|are|port|version|lines?|than|and|or|uses?|about|for|with|by"
    r"|requires?|needs?|using|minimum) )(?P<name>[A-Za-z][\w./-]{1,80}(?<!\.))(?: dependency)?:?\s+\(?"
    r"(?:(?:is )?(?:pinned )?(?:to|at) |version(?: is|:)? )?(?P<floor>>= ?|≥ ?)?"
    r"`?(?:v|(?P<sign>[~^]))?(?P<version>\d{1,4}(?:\.[\dx]+)*+)(?![\w%]|[/-]\w)"
    r"(?=`?(?P<more>\+| or (?:later|newer|higher|above))|)"
)

Readings = dict[Citation, bool]
"""In order of preference, each with whether the words state it or only suggest it."""


class Mention(NamedTuple):
    """`start` and `end` are offsets. A `quiet` mention that never resolved was no citation at all.

    `place` is the token that names its file, which `--fix` rewrites. `limit` caps the confidence of a failure.
    A `tentative` reading is one that the words suggest but do not state: it counts only if it holds, or held when it
    was written. A `loose` mention is outside any sentence's citations, and is not checked unless that time is known.
    Its line numbers are only a pointer where the sentence also names what is there.
    """

    readings: tuple[Citation, ...]
    start: int
    end: int
    quiet: bool = False
    place: Token | None = None
    limit: Confidence = Confidence.SURE
    tentative: frozenset[Citation] = frozenset()
    loose: bool = False
    is_example: bool = False
    is_pointer: bool = False

    @property
    def is_declared(self) -> bool:
        """Under `cites:`, and so nowhere in the text."""
        return self.start < 0

    @property
    def form(self) -> str | None:
        return self.place.form if self.place else None

    @property
    def lines(self) -> str | None:
        """The line numbers that go with its file, as written."""
        return self.readings[0].value if self.readings[0].kind == "file" and not self.is_declared else None


class Outcome(NamedTuple):
    """What became of a mention, and the reading that decided it. `once_held` is None where history was not asked."""

    mention: Mention
    citation: Citation
    check: Check
    finding: Finding | None = None
    once_held: bool | None = None

    @property
    def compares_a_value(self) -> bool:
        """A line number, a list of parameters and an address are only more exact names."""
        citation = self.citation
        is_value = citation.kind in ("snippet", "image") or (citation.value is not None and citation.kind != "file")
        return is_value and self.check.reason == "as-stated"


def mentions(text: str) -> tuple[Mention, ...]:
    """What the sentences and diagrams cite, in order, and then each distinctive word."""
    return _read(text)[0]


def asserted(text: str) -> str:
    """The text with spaces in place of all that it ignores, denies, or calls former or forbidden."""
    return _read(text)[1]


def still_cited(text: str, cites: Sequence[Citation]) -> tuple[Citation, ...]:
    """A recorded citation counts only while the text still says it."""
    said = {reading for mention in mentions(text) for reading in mention.readings}
    return tuple(cite for cite in cites if cite.seen is None or replace(cite, seen=None) in said)


@lru_cache(maxsize=2048)
def _read(text: str) -> tuple[tuple[Mention, ...], str]:
    text = without_comments(without_ignored(text))
    found: list[Mention] = []
    hidden = list(disowned_spans(text))
    tokens = 0
    for sentence in sentences(text):
        if (tokens := tokens + len(sentence.tokens)) > _MAX_TOKENS:
            found.append(Mention((THE_REST,), sentence.start, sentence.start))
            text = text[: sentence.start]
            break
        if sentence.tokens:
            reader = _Reader(sentence)
            found += reader.mentions()
            hidden += [(sentence.tokens[at].start, sentence.tokens[at].end) for at in reader.disowned]
        if _DIGIT.search(sentence.text):
            found += _versions(sentence)
    for readings, start, end in shapes.diagrams(text):
        found.append(Mention(readings, start, end, True, None, Confidence.PLAUSIBLE, frozenset(readings[:-1])))
    for word, token in islice(shapes.words(text), _MAX_TOKENS):
        found.append(Mention((word,), token.start, token.end, True, token, tentative=frozenset([word]), loose=True))
    said = list(text)
    for start, end in hidden:
        said[start:end] = blank(text[start:end])
    kept = (one for one in found if one.readings[0].absent or said[one.start : one.start + 1] != [" "])
    return tuple(sorted(kept, key=lambda one: (one.loose, one.start))), "".join(said)


def _versions(sentence: Sentence) -> Iterator[Mention]:
    """A name and a version with no code span, as in "we use React 18"."""
    for found in _VERSIONED.finditer(sentence.text):
        start, end = (sentence.start + at for at in found.span())
        is_floor = found["floor"] or found["more"] or sentence.has(r"\b(?:minimum|at least)\b")
        is_in_code = any(token.start <= start < token.end and token.form != "word" for token in sentence.tokens)
        if not is_in_code and (is_floor or not _NOT_NOW.search(_clause_at(sentence.text, found.start()))):
            version = (found["sign"] or "") + found["version"] + "+" * bool(is_floor)
            citation = Citation("dependency", found["name"], value=version)
            yield Mention((citation,), start, end, True, limit=Confidence.PLAUSIBLE)


def _clause_at(text: str, at: int) -> str:
    """Without its code spans."""
    clause = _CLAUSE_END.split(text[max(at - 500, 0) : at])[-1] + _CLAUSE_END.split(text[at : at + 500], 1)[0]
    return re.sub(r"`[^`]*`", " ", clause)


class _Name(NamedTuple):
    """It `is_symbol` by a noun beside it, or by its own shape."""

    text: str
    symbol: Citation | None
    value: Value | None
    is_symbol: bool


class _Reader:
    """For one sentence. Its tokens go by their positions."""

    def __init__(self, sentence: Sentence) -> None:
        self._sentence = sentence
        self._tokens = sentence.tokens
        positions = range(len(self._tokens))
        self._paths = {at: shape for at in positions if (shape := self._path(at))}
        self.disowned = {at for at in positions if sentence.disowns(at, is_path=at in self._paths)}
        files = ((at, path.target) for at, (path, _) in self._paths.items() if path.kind == "file")
        self._files = {at: path for at, path in files if at not in self.disowned}
        self._taken = set(filter(sentence.is_parameter, positions))  # the values and parameters of other tokens
        parameters = sorted(self._taken)
        self._names: dict[int, _Name] = {}
        for at in positions:
            if at not in self._taken and at not in self._files and (name := self._name(at)):
                self._names[at] = name
        for at in parameters:
            self._give_parameter(at)

    def _path(self, at: int) -> tuple[Citation, str | None] | None:
        text, form = self._tokens[at][:2]
        if form == "link":
            local = not re.match(r"[a-z]+:|[#?]|//|/[^.]*$", text)
            return (Citation("file", re.split(r"[#?]", text)[0].removeprefix("./")), None) if local else None
        shape = None if form == "shell" else shapes.path(text.strip("\"'") if form == "quote" else text, form != "code")
        return None if not shape or self._is_route(at) or self._sentence.calls_it(at, "branch") else shape

    def _is_route(self, at: int) -> bool:
        text = self._tokens[at].text
        is_called_one = text.startswith("/") and " " not in text and self._sentence.calls_it(at, "endpoint|route")
        return is_called_one or re.fullmatch(rf"{METHOD} /\S*|/\S*\{{\S*", text) is not None

    def _name(self, at: int) -> _Name | None:
        text, form = self._tokens[at][:2]
        value = None
        if form == "code" and (pair := shapes.assignment(text)):
            # `DEBUG=1`, as a shell spells it, is something to set.
            is_advice = re.match(r"[A-Z\d_]+=", text) or self._sentence.has(
                r"\b(?:set|pass|use|with|if|when|add|try)\b"
            )
            text, value = pair[0], Value(pair[1], None, not is_advice)
        symbol = shapes.symbol(text)
        is_symbol = symbol is not None and (symbol.target != text or self._sentence.calls_it(at, SYMBOL_NOUNS))
        if form not in ("code", "word") or not (
            is_symbol or ((symbol or _KEY.fullmatch(text)) and not _NOT_NAMES.fullmatch(text))
        ):
            return None
        has_default = self._sentence.has(" defaults to ")
        if value is None and ("(" not in text or (has_default and text.endswith("()"))):
            value = self._sentence.value(at)
        if value and value.token is not None:
            self._taken.add(value.token)
        if symbol and value and has_default and (pair := shapes.assignment(value.text)):  # `steps=5`
            symbol, value = replace(symbol, params=(f"{pair[0]}=",)), value._replace(text=pair[1])
        return _Name(text, symbol, value, is_symbol)

    def _give_parameter(self, at: int) -> None:
        """To the name before it, or to the one after it in "the `timeout` argument of `send`"."""
        takers = [index for index, name in self._names.items() if name.symbol]
        earlier = max((index for index in takers if index < at), default=None)
        taker = min((index for index in takers if index > at), default=earlier)
        if taker is None:
            return
        if earlier is not None and not re.search(r"\b(?:of|to|for) (?:the )?$", self._sentence.before(taker)):
            taker = earlier
        name = self._names[taker]
        if name.symbol and not re.search(r"\b(?:no|not|never|without)\b|n't\b", self._sentence.between(at, taker)):
            params = (*(name.symbol.params or ()), f"{self._tokens[at].text.lstrip('*')}=")
            default = self._sentence.value(at) if len(params) == 1 and self._sentence.has(" defaults to ") else None
            self._names[taker] = _Name(name.text, replace(name.symbol, params=params), default, True)

    def mentions(self) -> Iterator[Mention]:
        found: list[Mention] = []
        for at in range(len(self._tokens)):
            if at in self._taken:
                continue
            if at not in self.disowned:
                is_example = self._sentence.is_example(at)
                limit = Confidence.PLAUSIBLE if is_example else Confidence.SURE
                found += (one._replace(limit=min(one.limit, limit), is_example=is_example) for one in self._read(at))
            elif self._sentence.denies(at):
                # "`a.py` was removed from `.gitignore`" says nothing of `a.py` itself.
                is_unlisted = at in self._paths and re.match(rf"[\w ]* from {MARK}", self._sentence.after(at))
                found += () if is_unlisted else map(_denied, self._read(at))
        placed = {one.place for one in found if one.readings[0].kind == "symbol" and not one.quiet}
        return (one._replace(is_pointer=bool(one.lines) and one.place in placed) for one in found)

    def _read(self, at: int) -> Iterator[Mention]:
        text, form, start, end = self._tokens[at]
        quiet = form != "code"
        if form == "link" and (section := re.fullmatch(r"((?:[^:#]*\.md)?)#([\w-]+)", text)):
            yield Mention((Citation("heading", section[2], section[1] or THIS_FILE),), start, end, True)
        if at in self._paths:
            yield from self._at_path(at)
        elif re.fullmatch(rf"(?:{METHOD} )?https?://\S+", text):
            yield Mention((Citation("url", text),), start, end, quiet and not re.match(METHOD, text))
        elif form in ("link", "quote"):
            return
        elif self._is_route(at):
            yield Mention((Citation("route", text),), start, end)
        elif flag := re.fullmatch(r"(?:-\w[, /]+)?(--[a-z][\w-]*)(?:[= ]\S+)?", text):
            yield Mention((Citation("flag", flag[1]),), start, end, quiet)
        elif form != "shell" and (citation := self._by_noun(at)):
            yield Mention((citation,), start, end, quiet)
        elif form != "shell" and (wanted := shapes.requirement(text)):
            unsure = " " in text and not self._sentence.has(_USES)  # `x < 0`
            yield Mention((wanted,), start, end, unsure, limit=Confidence.GUESS if unsure else Confidence.SURE)
        elif at in self._names and (mention := self._at_name(at)):
            yield mention
        elif form != "word" or text.startswith("npm "):
            yield from self._at_phrase(at)

    def _at_path(self, at: int) -> Iterator[Mention]:
        token = self._tokens[at]
        citation, name = self._paths[at]
        lines = re.match(r",? \(?(?:at |on )?lines? (\d+(?:[-–]\d+)?)", self._sentence.after(at))
        lines = lines or re.search(r"(?i)lines? (\d+(?:[-–]\d+)?) (?:of|in) $", self._sentence.before(at))
        readings = {replace(citation, value=lines[1].replace("–", "-")) if lines else citation: True}
        has_ending = "." in citation.target.rpartition("/")[2]
        is_plain = (
            (has_ending or citation.kind == "folder") if token.form == "code" else has_ending and "/" in citation.target
        )
        if token.text.startswith("/") and token.form == "link":  # it may be a page of a web site, not a file
            readings, is_plain = dict.fromkeys(readings, False), False
        elif token.text.startswith("/") and not has_ending:
            readings = dict.fromkeys(readings, False) | {Citation("route", token.text): True}
        elif not is_plain and re.fullmatch(r"[\w.-]+/[\w.-]+", token.text):  # as Composer and Go name a package
            readings[Citation("dependency", token.text, value=self._version(at))] = False
        yield _mention(readings, token, token, Confidence.SURE if is_plain else Confidence.GUESS, quiet=not is_plain)
        if name:
            symbol = replace(shapes.symbol(name) or Citation("symbol", name), file=citation.target)
            value = self._sentence.value(at)
            readings = {replace(symbol, value=value.text if value else None): True, symbol: True}
            yield _mention(readings, token, token, _limit_of(value), quiet=False)

    def _by_noun(self, at: int) -> Citation | None:
        """Tokens that only the sentence can place, as in "the `release` branch"."""
        text, form = self._tokens[at][:2]
        if re.fullmatch(r"\$\{?[A-Z]\w+\}?", text):
            return Citation("env", text.strip("${}"))
        if not re.fullmatch(r"[\w@][\w./:@+-]*", text):
            return None
        kinds = (
            ("commit", re.fullmatch(r"[0-9a-f]{7,40}", text), "commit"),
            ("env", text.isupper(), r"env(?:ironment)? var(?:iable)?"),
            ("branch", form == "code" or "/" in text, "branch"),
            ("tag", re.search(r"\d", text) and not self._sentence.has("docker|image|html"), "tag|tagged(?: as)?"),
            ("make", form == "code", "(?:make(?:file)? )?target"),
            ("subcommand", form == "code", "subcommand"),
            ("script", form == "code", "(?:npm )?script"),
        )
        fitting = (kind for kind, fits, nouns in kinds if fits and self._sentence.calls_it(at, nouns))
        return next((Citation(kind, text) for kind in fitting), None)

    def _at_name(self, at: int) -> Mention | None:
        """A symbol, a key, a package or a variable: in the file that it goes with, and else anywhere."""
        name, token = self._names[at], self._tokens[at]
        source, settings = self._nearest(at, _is_code), self._nearest(at, _is_settings)
        if source is not None and self._sentence.only_uses(at, source):
            source = None
        in_code = token.form == "code"
        is_distinct = name.is_symbol or name.value or _DISTINCT.search(name.text)
        value = name.value.text if name.value else None
        readings = Readings()
        if source is not None and (in_code or is_distinct):
            is_located = self._sentence.locates(at, source)
            symbols = self._symbols(at).items()
            readings = {replace(one, file=self._files[source]): stated and is_located for one, stated in symbols}
        if not name.is_symbol:
            readings |= self._in_settings(at, settings)
        if in_code or name.is_symbol or ("_" in name.text and "." not in name.text):
            is_placed = any(readings.values())
            readings |= {one: stated for one, stated in self._symbols(at).items() if is_distinct or not stated}
            if name.symbol and not (is_distinct or is_placed):
                readings[Citation("name", name.text)] = False
            if re.fullmatch(r"[A-Z][A-Z0-9]*_\w+", name.text):
                readings[Citation("env", name.text)] = False
            if in_code and not name.is_symbol and settings is None and (value or "." in name.text):
                readings[Citation("key", name.text, value=value)] = False
        # If the stated value or parameters never fitted, the name can still go stale by itself.
        for reading, stated in list(readings.items()):
            if reading.kind == "symbol":
                readings.setdefault(replace(reading, value=None, params=None), stated)
        if not readings:
            return None
        is_stated = in_code and any(readings.values())
        holder = settings if source is None else source
        place = None if holder is None else self._tokens[holder]
        limit = _limit_of(name.value) if is_stated else Confidence.GUESS
        return _mention(readings, token, place, limit, quiet=not is_stated)

    def _nearest(self, at: int, fits: Callable[[str], bool]) -> int | None:
        """The file that the token goes with: the one that follows it by "in", else the closest."""
        near = [index for index, path in self._files.items() if index not in self._taken and fits(path)]
        later = next((index for index in near if index > at), None)
        leads_there = r"(?:\b(?:in|from|at|of|inside|see|to)|\() ?(?:the )?(?:file |module )?$"
        if later is not None and re.search(leads_there, self._sentence.before(later)):
            return later
        return next((index for index in reversed(near) if index < at), later)

    def _symbols(self, at: int) -> Readings:
        """As a member of the nearest type that the sentence names, and by itself."""
        name = self._names[at]
        if name.symbol is None:
            return {}
        symbol = replace(name.symbol, value=name.value.text if name.value else None)
        before = self._names.get(at - 1)
        if before and before.text.endswith(f".{symbol.target}") and self._sentence.before(at).endswith(" as "):
            symbol = replace(symbol, target=before.text)  # "`Shop.pay` is declared as `pay(order)`"
        may_be_a_member = symbol.target.isidentifier() and (name.is_symbol or not re.match(r"[A-Z]+[a-z]", name.text))
        types = [
            (abs(index - at), other.text)
            for index, other in (self._names.items() if may_be_a_member else ())
            if index != at
            and re.fullmatch(r"_?[A-Z][A-Za-z0-9]+", other.text)
            and not self._sentence.only_uses(index, at)
        ]
        return (
            {replace(symbol, target=f"{min(types)[1]}.{symbol.target}"): False, symbol: True}
            if types
            else {symbol: True}
        )

    def _in_settings(self, at: int, file: int | None) -> Readings:
        """As a package, and as a key of the settings file."""
        name, sentence = self._names[at], self._sentence
        in_code = self._tokens[at].form == "code"
        path = "" if file is None else self._files[file]
        manifest = path if MANIFESTS.lookup(path) else None
        value = name.value.text if name.value else None
        readings = Readings()
        version = value if value and re.fullmatch(_VERSION, value) else self._version(at)
        follows_use = re.search(r"(?i)\b(?:(?:we|\w+s) use|uses) $", sentence.before(at))
        is_used = in_code and (manifest or follows_use or sentence.has(_USES if version else _OF_PACKAGES))
        is_package = is_used or sentence.calls_it(at, "dependency|library|package|depends? on")
        if is_package and (version or not value) and re.fullmatch(r"@?[A-Za-z][\w./-]*", name.text):
            may_be_a_key = value and path.endswith(CONFIG)  # `requires-python` has a version, as a package has
            is_stated = (version or sentence.has(_NEEDS)) and not may_be_a_key
            readings[Citation("dependency", name.text, manifest, version)] = bool(is_stated)
        if file is not None and path.endswith(CONFIG) and (in_code or value or "_" in name.text):
            readings[Citation("key", name.text, path, value)] = bool(value) or sentence.locates(at, file)
        return readings

    def _version(self, at: int) -> str | None:
        """The one that follows the name of a package."""
        lead = r"(?: package| library| crate)?(?: is)?(?: pinned)?(?: to| at)?(?: version)?(?: is)?"
        found = re.match(rf"{lead} \(?(?:v?(\d+)\b|{MARK})", self._sentence.after(at))
        version = found and (found[1] or self._tokens[at + 1].text)
        return version if version and re.fullmatch(_VERSION, version) else None

    def _at_phrase(self, at: int) -> Iterator[Mention]:
        """Several words: a command line, or a quote from a file."""
        token = self._tokens[at]
        text, in_code = token.text, token.form == "code"
        found = list(shapes.commands(text)) if token.form == "shell" or _COMMAND_LINE.fullmatch(text) else []
        may_quote = in_code and re.search(r"[ =]", text) and not any(one.kind in RUNNERS for one in found)
        if may_quote and self._sentence.has(r"\bcontains\b") and (file := self._nearest(at, bool)) is not None:
            snippet = Citation("snippet", text, self._files[file])
            yield Mention((snippet,), token.start, token.end, place=self._tokens[file])
        for citation in found:
            word = whole_word(citation.target).search(text)
            start, end = (token.start + word.start(), token.start + word.end()) if word else token[2:]
            quiet = not (in_code and citation.kind in RUNNERS)
            limit = Confidence.SURE if in_code and citation.kind not in ("file", "folder", "glob") else Confidence.GUESS
            yield Mention((citation,), start, end, quiet, Token(citation.target, token.form, start, end), limit)


def _mention(readings: Readings, token: Token, place: Token | None, limit: Confidence, *, quiet: bool) -> Mention:
    tentative = frozenset(reading for reading, is_stated in readings.items() if not is_stated)
    return Mention(tuple(readings), token.start, token.end, quiet, place, limit, tentative)


def _limit_of(value: Value | None) -> Confidence:
    return Confidence.GUESS if value and not value.is_flat else Confidence.SURE


def _denied(mention: Mention) -> Mention:
    """Only one reading can be absent: the narrowest that is no wild guess, since a wrong guess is absent too."""
    stated = [reading for reading in mention.readings if reading not in mention.tentative]
    narrow = [r for r in mention.readings if r.value is None and (r.file or (r.kind == "symbol" and "." in r.target))]
    reading = (narrow or stated or mention.readings)[0]
    reading = replace(reading, kind="symbol") if reading.kind == "name" else reading
    return mention._replace(readings=(replace(reading, absent=True, params=None),), tentative=frozenset())


def _is_code(path: str) -> bool:
    return path.endswith(CODE) and not path.endswith((".sh", ".sql"))


def _is_settings(path: str) -> bool:
    return path.endswith(CONFIG) or (MANIFESTS.lookup(path) is not None and not path.endswith((".py", "Dockerfile")))
