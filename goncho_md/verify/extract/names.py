"""Tokens that name something: a symbol, a key in a settings file, an environment variable or a dependency."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from goncho_md.model import Citation
from goncho_md.project.languages import CODE
from goncho_md.project.manifests import FILES as MANIFESTS
from goncho_md.project.settings_files import CONFIG
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence
from goncho_md.verify.extract import shapes, statements, wording
from goncho_md.verify.extract.mention import Mention
from goncho_md.verify.extract.sentences import MARK, SYMBOL_NOUNS, Sentence, Token
from goncho_md.verify.extract.statements import Value

_NOT_NAMES = lazy(r"(?i)true|false|none|null|nil|self|this|undefined|async|await|string|int|str|bool|any|dict|list")
_KEY = lazy(r'\[*@?[A-Za-z_][\w./"\[\]-]*')
_DISTINCT = lazy(r"_|[a-z][A-Z]|\w(?:\.|::|#)\w|^[A-Z]")
_ADVICE = lazy(r"(?i)\b(?:set|pass|use|with|if|when|add|try|e\.g)\b")
_PACKAGE_WORDS = lazy(r"(?i)depend|pin(?:s|ned)\b|requires|librar|crate|package")
_NEEDS_PACKAGE = lazy(rf"(?i)dependenc|(?:\bwe|project|package|app|service|{MARK}) depends? on")
_USES_IT = lazy(r"(?i)\b(?:we|\w+s) (?:use|rely on) $|\buses $")
_LOOSE_VERSION = r"(?:[~^]|[<>=~]=)\d[\d.]*|v?\d+\.[\d.]+"
USES = lazy(
    r"(?i)\b(?:depend\w*|requires?|uses?|using|pin(?:s|ned)?|relies|built (?:on|with)|runs? on|(?:are|is|re) on"
    r"|versions?|needs?)\b"
)


class File(NamedTuple):
    """A file that the sentence names. `at` is its token there, or None if it is carried over from the last."""

    path: str
    token: Token
    at: int | None


class _Name(NamedTuple):
    at: int
    text: str
    symbol: Citation | None
    value: Value | None
    is_symbol: bool  # by a noun beside it, or by its own shape
    in_code: bool

    @property
    def stated_value(self) -> str | None:
        return self.value.text if self.value else None


class Names:
    """The names of one sentence. `used` is the tokens that turn out to be values or parameters of others."""

    def __init__(self, sentence: Sentence, files: Mapping[int, File], carried: File | None) -> None:
        self._sentence = sentence
        self._files = files
        self._carried = carried
        self._prose = MARK.join(sentence.gaps)[:2000]
        self.used: set[int] = set()
        self._names: dict[int, _Name] = {}
        parameters = [at for at in range(len(sentence.tokens)) if statements.is_parameter(sentence, at)]
        for at, token in enumerate(sentence.tokens):
            free = not (at in self.used or at in files or at in parameters) and token.form in ("code", "word", "guess")
            if free and (name := self._name(at, token)):
                self._names[at] = name
        takers = [at for at, name in self._names.items() if name.symbol]
        for at in parameters:
            self.used.add(at)
            if (taker := statements.taker(sentence, at, takers)) is not None:
                self._add_parameter(self._names[taker], at)

    def _name(self, at: int, token: Token) -> _Name | None:
        text = token.text
        value = None
        if imported := re.fullmatch(r"from (\w[\w.]*) import (\w+)", text):
            text = ".".join(imported.groups())
        if token.form == "code" and (pair := shapes.assignment(text)):
            # `DEBUG=1`, as a shell spells it, is something to set.
            advice = _ADVICE.search(self._prose) or re.match(r"[A-Z\d_]+=", text)
            text = pair[0]
            value = Value(pair[1], None, Confidence.PLAUSIBLE if advice else Confidence.SURE)
        symbol = shapes.symbol(text)
        is_symbol = symbol is not None and (symbol.target != text or wording.called(self._sentence, at, SYMBOL_NOUNS))
        if not (symbol or _KEY.fullmatch(text)) or (_NOT_NAMES.fullmatch(text) and not is_symbol):
            return None
        may_have_one = "(" not in text or (text.endswith("()") and " defaults to " in self._prose)
        if value is None and may_have_one and (value := statements.value(self._sentence, at)):
            self.used.add(-1 if value.token is None else value.token)
        if symbol and value and "default" in self._prose and (default := shapes.assignment(value.text)):
            symbol = replace(symbol, params=(f"{default[0]}=",))
            value = value._replace(text=default[1])
        later = (other.text for other in self._sentence.tokens[at + 1 : at + 3] if other.text.startswith("("))
        if symbol and "signature" in self._prose and (spelled := shapes.symbol(f"_{next(later, '')}")):
            symbol = replace(symbol, params=symbol.params or spelled.params)
        return _Name(at, text, symbol, value, is_symbol or bool(symbol and symbol.params), token.form == "code")

    def _add_parameter(self, name: _Name, at: int) -> None:
        if name.symbol:
            parameter = self._sentence.tokens[at].text.lstrip("*")
            symbol = replace(name.symbol, params=(*(name.symbol.params or ()), f"{parameter}="))
            is_default = "default" in self._prose and not name.symbol.params
            value = statements.value(self._sentence, at) if is_default else None
            self._names[name.at] = name._replace(symbol=symbol, is_symbol=True, value=value)

    def nearest(self, at: int, fits: Callable[[str], bool]) -> File | None:
        """The file that the token goes with: the one that follows it by "in", else the closest."""
        near = [index for index, file in self._files.items() if fits(file.path) and index not in self.used]
        later = next((index for index in near if index > at), None)
        leads_there = r"(?:\b(?:in|from|at|of|inside|see|to)|\() ?(?:the )?(?:file |module )?$"
        if later is None or not re.search(leads_there, self._sentence.gaps[later]):
            later = next((index for index in reversed(near) if index < at), later)
        if later is not None:
            return self._files[later]
        return self._carried if self._carried and fits(self._carried.path) else None

    def mention(self, at: int) -> Mention | None:
        name = self._names.get(at)
        if name is None:
            return None
        source = self.nearest(at, _is_code)
        settings = self.nearest(at, _is_settings)
        if source and source.at is not None and wording.only_uses(self._sentence, at, source.at):
            source = None
        readings = self._readings(name, source, settings)
        other = None if source or settings or not name.in_code else self.nearest(at, bool)
        if other and re.search(r"\b(?:contains?|has|says|sets|includes|lists|uses|in)\b", self._prose):
            readings[Citation("snippet", self._sentence.tokens[at].text, other.path)] = False
        if not readings:
            return None
        stated = name.in_code and any(readings.values())
        limit = Confidence.GUESS if not stated else name.value.limit if name.value else Confidence.SURE
        holder = source or settings or other
        tentative = frozenset(reading for reading, is_stated in readings.items() if not is_stated)
        start = self._sentence.tokens[at].start
        return Mention(tuple(readings), start, not stated, holder.token if holder else None, limit, tentative)

    def _readings(self, name: _Name, source: File | None, settings: File | None) -> dict[Citation, bool]:
        """The most specific first, each with whether the words state it or only suggest it."""
        readings = dict(self._in_source(name, source)) if source else {}
        if not name.is_symbol:
            readings |= self._in_settings(name, settings)
        placed = any(readings.values())
        readings |= (pair for pair in self._anywhere(name) if not (placed and pair[0].kind == "name"))
        # If the stated value or parameters never fitted, the name can still go stale by itself.
        for reading, is_stated in list(readings.items()):
            if reading.kind == "symbol":
                readings.setdefault(replace(reading, value=None, params=None), is_stated)
        return readings

    def _symbols(self, name: _Name) -> Iterator[tuple[Citation, bool]]:
        """The symbol with all that the sentence may say of it, then with only what it does say."""
        if name.symbol is None:
            return
        symbol = replace(name.symbol, value=name.stated_value)
        quoted = any(token.form == "code" and token.text[:1] in "\"'0123456789" for token in self._sentence.tokens)
        constant = re.search(r"(?<!\w)[A-Z][A-Z\d_]+$", name.text) or (quoted and not symbol.params)
        guesses = [replace(symbol, value=value) for value in self._loose_values(name)] if constant else []
        owner = self._owner(name)
        for one in (*guesses, symbol):
            if owner:
                yield replace(one, target=f"{owner}.{one.target}"), False
            yield one, one is symbol

    def _loose_values(self, name: _Name) -> list[str]:
        return [] if name.value else statements.loose_values(self._sentence, name.at)

    def _owner(self, name: _Name) -> str | None:
        """The nearest type that the sentence names, which may be the one that has this member."""
        if not (name.symbol and name.symbol.target.isidentifier()) or wording.called(self._sentence, name.at, "class"):
            return None
        for other in self._names.values():
            if other.symbol and other.symbol.target.endswith(f".{name.symbol.target}"):
                return other.symbol.target.rpartition(".")[0]
        member = name.is_symbol or name.value or not re.match(r"[A-Z]+[a-z]", name.text)
        types = [
            (abs(at - name.at), other.text)
            for at, other in self._names.items()
            if member and at != name.at and re.fullmatch(r"_?[A-Z][A-Za-z0-9]+", other.text)
            if not wording.only_uses(self._sentence, at, name.at)
        ]
        return min(types)[1] if types else None

    def _in_source(self, name: _Name, source: File) -> Iterator[tuple[Citation, bool]]:
        located = source.at is not None and wording.is_located(self._sentence, name.at, source.at)
        if name.in_code or name.is_symbol or name.value or located or _DISTINCT.search(name.text):
            for symbol, stated in self._symbols(name):
                yield replace(symbol, file=source.path), stated and located

    def _in_settings(self, name: _Name, settings: File | None) -> Iterator[tuple[Citation, bool]]:
        dependency = self._dependency(name, settings)
        if name.in_code and not (dependency and dependency.value):
            # Any version in the sentence may be this package's.
            versions = (token.text for token in self._sentence.tokens if re.fullmatch(_LOOSE_VERSION, token.text))
            yield from ((Citation("dependency", name.text, value=version), False) for version in islice(versions, 2))
        if dependency:
            yield dependency, bool(dependency.value or _NEEDS_PACKAGE.search(self._prose))
        elif settings and MANIFESTS.lookup(settings.path) and name.in_code and not name.value:
            yield Citation("dependency", name.text, settings.path), False
        if settings and settings.path.endswith(CONFIG) and (name.in_code or name.value or "_" in name.text):
            yield from ((Citation("key", name.text, settings.path, value), False) for value in self._loose_values(name))
            located = settings.at is not None and wording.is_located(self._sentence, name.at, settings.at)
            yield Citation("key", name.text, settings.path, name.stated_value), located or bool(name.value)

    def _anywhere(self, name: _Name) -> Iterator[tuple[Citation, bool]]:
        distinct = _DISTINCT.search(name.text) is not None
        if not (name.in_code or name.is_symbol or ("_" in name.text and "." not in name.text)):
            yield from self._symbols(name) if name.value and name.text.isupper() else ()
            return
        if wording.called(self._sentence, name.at, "command"):
            yield Citation("subcommand", name.text), False
        if wording.called(self._sentence, name.at, "module") and name.text.isidentifier():
            yield from ((Citation("file", name.text + ending), False) for ending in (".py", ".ts", ".js", ".rs"))
        if name.is_symbol or distinct or name.value or (name.symbol and name.symbol.params):
            yield from self._symbols(name)
        elif name.symbol:
            yield from ((symbol, False) for symbol, stated in self._symbols(name) if not stated)
            yield Citation("name", name.text), False
        yield from ((citation, False) for citation in self._not_symbols(name, distinct))

    def _not_symbols(self, name: _Name, distinct: bool) -> Iterator[Citation]:
        if re.fullmatch(r"[A-Z][A-Z0-9]*_\w+", name.text) or (name.text.isupper() and "env" in self._prose):
            yield Citation("env", name.text)
        if not name.in_code or name.is_symbol or self.nearest(name.at, _is_settings):
            return
        if name.value or "." in name.text:
            yield Citation("key", name.text, value=name.stated_value)
        elif not distinct and _USES_IT.search(self._sentence.before(name.at)):
            yield Citation("dependency", name.text)

    def _dependency(self, name: _Name, settings: File | None) -> Citation | None:
        if not re.fullmatch(r"@?[A-Za-z][\w./-]*", name.text):
            return None
        manifest = settings.path if settings and MANIFESTS.lookup(settings.path) else None
        stated = name.value if name.value and statements.is_version(name.value.text) else None
        stated = stated or statements.version(self._sentence, name.at)
        if name.in_code:
            meant = bool(_PACKAGE_WORDS.search(self._prose) or (stated and (manifest or USES.search(self._prose))))
        else:
            meant = wording.called(self._sentence, name.at, "dependency|library|package|crate|depends? on")
        if not meant or (name.value and not stated):
            return None
        self.used.add(-1 if stated is None or stated.token is None else stated.token)
        return Citation("dependency", name.text, manifest, stated.text if stated else None)


def _is_code(path: str) -> bool:
    return path.endswith(CODE) and not path.endswith((".sh", ".sql"))


def _is_settings(path: str) -> bool:
    return path.endswith(CONFIG) or (MANIFESTS.lookup(path) is not None and not path.endswith((".py", "Dockerfile")))
