"""Citations from ordinary sentences. A token can mean several things, so each mention lists its readings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from goncho_md.model import Citation
from goncho_md.verify.checker import Confidence
from goncho_md.verify.checkers.config import CONFIG
from goncho_md.verify.checkers.dependencies import MANIFESTS
from goncho_md.verify.extract import shapes, wording
from goncho_md.verify.extract.sentences import MARK, Sentence, Token, sentences

_CODE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|h|cc|cpp|hpp|cs|swift|exs?|lua|dart|zig)$")
_METHOD = r"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
_SYMBOL_NOUNS = "function|method|class|type|constant|struct|interface|enum|trait|helper|decorator|macro|hook|component"
_DEPENDS = re.compile(
    r"(?i)\b(?:depend\w*|requires?|uses?|using|pin(?:s|ned)?|relies|built (?:on|with)|runs? on|(?:are|is|re) on"
    r"|versions?|needs?)\b"
)
_PROSE_DEPENDENCY = re.compile(
    rf"(?<![\w'-])([A-Za-z][\w-]{{1,40}}) (?:(?:is )?(?:pinned )?(?:to|at) |version )?(?:v?(\d{{1,4}})(?![\w%])|{MARK})"
)
_KEYWORDS = frozenset(
    [
        "true",
        "false",
        "none",
        "null",
        "nil",
        "self",
        "this",
        "undefined",
        "async",
        "await",
        "string",
        "int",
        "str",
        "bool",
        "any",
        "dict",
        "list",
    ]
)
_NOT_PACKAGES = frozenset(
    [
        "the",
        "a",
        "an",
        "to",
        "at",
        "on",
        "in",
        "of",
        "is",
        "are",
        "port",
        "version",
        "line",
        "than",
        "and",
        "or",
        "uses",
        "use",
        "about",
        "for",
        "with",
        "by",
    ]
)


@dataclass(frozen=True, slots=True)
class Mention:
    """`readings` are in order of preference. A `quiet` mention that never resolved was no citation at all.

    `place` is the token that names its file, which `--fix` rewrites. `limit` caps the confidence of a failure.
    """

    readings: tuple[Citation, ...]
    start: int
    quiet: bool = False
    place: Token | None = None
    limit: Confidence = Confidence.SURE


@lru_cache(maxsize=2048)
def mentions(text: str) -> tuple[Mention, ...]:
    found = [mention for sentence in sentences(text) for mention in _Reader(sentence).mentions()]
    return tuple(sorted(found, key=lambda mention: mention.start))


class _Reader:
    def __init__(self, sentence: Sentence) -> None:
        self._sentence, self._tokens = sentence, sentence.tokens
        self._prose = MARK.join(sentence.gaps)
        self._used: set[int] = set()
        self._paths = {at: shape for at, token in enumerate(self._tokens) if (shape := self._path(at, token))}
        self._files = {
            at: citation.target
            for at, (citation, _) in self._paths.items()
            if citation.kind == "file"
            and not wording.is_past(sentence, at, True)
            and (not wording.is_absent(sentence, at) or self._holds_other(at))
        }

    def _path(self, at: int, token: Token) -> tuple[Citation, str | None] | None:
        if token.form == "shell" or wording.called(self._sentence, at, "branch|endpoint|route"):
            return None
        if token.form == "link" and not re.match(r"[a-z]+:|#|/", token.text):
            return Citation("file", re.split(r"[#?]", token.text)[0].removeprefix("./")), None
        shape = shapes.path(token.text, token.form == "word")
        if (
            shape is None
            and re.fullmatch(r"[\w.-]+", token.text)
            and wording.called(self._sentence, at, "folder|director(?:y|ie)")
        ):
            return Citation("folder", token.text), None
        return shape

    def _holds_other(self, at: int) -> bool:
        """In "`f` in `a.py` was removed", it is `f` that is gone."""
        return re.search(rf"{MARK}(?: \w+)? (?:in|from) $", self._sentence.before(at)) is not None

    def mentions(self) -> Iterator[Mention]:
        found: list[Mention] = []
        for at, token in enumerate(self._tokens):
            absent = wording.is_absent(self._sentence, at) and at not in self._files
            if at in self._used or (not absent and wording.is_past(self._sentence, at, at in self._paths)):
                continue
            for mention in self._read(at, token):
                if absent:
                    readings = tuple(replace(reading, absent=True, params=None) for reading in mention.readings[:1])
                    mention = replace(mention, readings=readings)
                found.append(mention)
        # Where a sentence names a symbol too, the line number is only a pointer to it.
        placed = {mention.place for mention in found if mention.readings[0].kind == "symbol" and not mention.quiet}
        for mention in found:
            first = mention.readings[0]
            pointer = first.kind == "file" and first.value and mention.place in placed
            yield replace(mention, readings=(replace(first, value=None),)) if pointer else mention
        yield from self._prose_dependencies()

    def _read(self, at: int, token: Token) -> Iterator[Mention]:
        text, sentence, quiet = token.text, self._sentence, token.form != "code"
        if at in self._paths:
            citation, name = self._paths[at]
            lines = re.match(r",? \(?(?:at |on )?lines? (\d+(?:[-–]\d+)?)", sentence.after(at)) or re.search(
                r"(?i)lines? (\d+(?:[-–]\d+)?) (?:of|in) $", sentence.before(at)
            )
            citation = replace(citation, value=lines[1].replace("–", "-")) if lines else citation
            is_file = "." in citation.target.rpartition("/")[2]
            weak = (
                not is_file and citation.kind != "folder"
                if token.form == "code"
                else not (is_file and "/" in citation.target)
            )
            readings: tuple[Citation, ...] = (citation,)
            readings += (Citation("route", text),) if text.startswith("/") and not is_file else ()
            yield Mention(readings, token.start, weak, token, Confidence.GUESS if weak else Confidence.SURE)
            if name:
                yield Mention((Citation("symbol", name, citation.target),), token.start, place=token)
        elif re.fullmatch(rf"(?:{_METHOD} )?https?://\S+", text):
            yield Mention((Citation("url", text),), token.start, quiet and not re.match(_METHOD, text))
        elif token.form == "link":
            return
        elif route := self._route(at, text):
            yield Mention((Citation("route", route),), token.start)
        elif flag := re.fullmatch(r"(?:-\w[, /]+)?(--[a-z][\w-]*)(?:[= ]\S+)?", text):
            yield Mention((Citation("flag", flag[1]),), token.start, quiet)
        elif token.form != "shell" and (readings := self._by_noun(at, text)):
            yield Mention(readings, token.start, quiet)
        elif token.form != "shell" and (mention := self._named(at, token)):
            yield mention
        else:
            yield from self._phrase(at, token)

    def _route(self, at: int, text: str) -> str | None:
        if re.fullmatch(rf"{_METHOD} /\S*", text):
            return text
        if not re.fullmatch(r"/\S*", text):
            return None
        method = re.search(rf"\b({_METHOD})(?: requests?)?(?: to| on)? $", self._sentence.before(at))
        return (
            f"{method[1]} {text}"
            if method
            else text
            if "{" in text or wording.called(self._sentence, at, "endpoint|route")
            else None
        )

    def _by_noun(self, at: int, text: str) -> tuple[Citation, ...]:
        """Tokens that only the sentence can place: "the `release` branch", "the `lint` script"."""
        sentence, code = self._sentence, self._tokens[at].form == "code"
        if not re.fullmatch(r"\$?[\w@][\w./:@+-]*|\$\{\w+\}", text):
            return ()
        if re.fullmatch(r"[0-9a-f]{7,40}", text) and wording.called(sentence, at, "commit"):
            return (Citation("commit", text),)
        if re.fullmatch(r"\$\{?[A-Z]\w+\}?", text) or (
            text.isupper() and wording.called(sentence, at, r"env(?:ironment)? var(?:iable)?")
        ):
            return (Citation("env", text.strip("${}")),)
        if (code or "/" in text) and wording.called(sentence, at, "branch"):
            return (Citation("branch", text),)
        if (
            re.search(r"\d", text)
            and wording.called(sentence, at, "tag|tagged(?: as)?")
            and not re.search(r"(?i)docker|image|html", self._prose)
        ):
            return (Citation("tag", text),)
        if code and wording.called(sentence, at, "(?:make(?:file)? )?target"):
            return (Citation("make", text),)
        if code and wording.called(sentence, at, "(?:npm |package )?script"):
            return (Citation("script", text),)
        return ()

    def _named(self, at: int, token: Token) -> Mention | None:
        """A symbol, a key in a settings file, an environment variable or a dependency."""
        text, sentence, code = token.text, self._sentence, token.form == "code"
        if code and (wanted := shapes.requirement(text)):
            return Mention((wanted,), token.start, quiet=" " in text)
        name, value, firm = text, None, True
        if code and (pair := shapes.assignment(text)):
            (name, value), firm = (
                pair,
                not re.search(r"(?i)\b(?:set|pass|use|with|if|when|add|try|e\.g)\b", self._prose),
            )
        elif stated := wording.stated_value(sentence, at):
            value, holder, firm = stated
            self._used.add(-1 if holder is None else holder)
        symbol = shapes.symbol(name)
        if name.lower() in _KEYWORDS or not (symbol or re.fullmatch(r'\[*@?[A-Za-z][\w./"\[\]-]*', name)):
            return None
        if symbol and symbol.params is None and (listed := wording.stated_params(sentence, at)):
            self._used.update(listed)
            symbol = replace(symbol, params=tuple(f"{self._tokens[index].text.lstrip('*')}=" for index in listed))
        readings: list[Citation] = []
        source, settings = self._nearest(at, _CODE), self._nearest(at, re.compile(rf"(?:{'|'.join(CONFIG)}|go\.mod)$"))
        named = wording.called(sentence, at, _SYMBOL_NOUNS) or (
            symbol is not None and (symbol.target != name or symbol.params is not None)
        )
        distinct = re.search(r"_|[a-z][A-Z]|\w(?:\.|::|#)\w|^[A-Z]", name) is not None
        if not code and not (named or ("_" in name and "." not in name) or (source is not None and distinct)):
            return None
        stated_symbol = symbol and replace(symbol, value=None if "(" in name else value)
        if stated_symbol and source is not None:
            readings.append(replace(stated_symbol, file=self._files[source]))
        if dependency := self._dependency(at, name, value, settings) if code and not named else None:
            readings.append(dependency)
        if settings is not None and not named and self._files[settings].endswith(CONFIG):
            readings.append(Citation("key", name, self._files[settings], value))
        if stated_symbol and (named or distinct or value):
            readings.append(stated_symbol)
        if re.fullmatch(r"[A-Z][A-Z0-9]*_\w+", name):
            readings.append(Citation("env", name))
        if code and settings is None and not named and (value or "." in name):
            readings.append(Citation("key", name, value=value))
        other = self._nearest(at, re.compile(r"")) if code and source is None and settings is None else None
        if other is not None and re.search(r"\b(?:contains?|has|says|sets|includes|lists|uses|in)\b", self._prose):
            readings.append(Citation("snippet", text, self._files[other]))
        if not readings:
            return None
        holder = next((index for index in (source, settings, other) if index is not None), None)
        quiet = not code or not (named or distinct or value or dependency or settings is not None or self._located(at))
        limit = Confidence.GUESS if quiet and not code else Confidence.SURE if firm else Confidence.PLAUSIBLE
        if source is not None and not self._located(at) and not value:
            limit = Confidence.GUESS
        return Mention(tuple(readings), token.start, quiet, None if holder is None else self._tokens[holder], limit)

    def _located(self, at: int) -> bool:
        """Whether the words say that it is in a file, rather than only naming both."""
        there = re.match(
            rf"(?: \w+)?(?: is| are)?(?: defined| declared| implemented| lives?| found)? (?:in|from|\() ?{MARK}",
            self._sentence.after(at),
        )
        return bool(
            there
            or re.search(
                rf"{MARK} (?:defines|exports|declares|implements|contains|has) (?:\w+ ){{0,2}}$",
                self._sentence.before(at),
            )
        )

    def _nearest(self, at: int, ending: re.Pattern[str]) -> int | None:
        """The file that the token goes with: the one that follows it by "in", else the closest."""
        files = [index for index, path in self._files.items() if ending.search(path) and index not in self._used]
        later = next((index for index in files if index > at), None)
        if later is not None and re.search(
            r"(?:\b(?:in|from|at|of|inside|see|to)|\() ?(?:the )?(?:file |module )?$", self._sentence.gaps[later]
        ):
            return later
        return next((index for index in reversed(files) if index < at), later)

    def _dependency(self, at: int, name: str, value: str | None, settings: int | None) -> Citation | None:
        manifest = self._files[settings] if settings is not None and self._files[settings].endswith(MANIFESTS) else None
        after = self._sentence.after(at)
        version = re.match(rf"(?: (?:is )?(?:pinned |locked )?(?:to|at))?(?: version)? \(?(?:v?(\d+)\b|{MARK})", after)
        if version and value is None:
            value = version[1] or self._tokens[at + 1].text
        value = value if value and re.fullmatch(r"[<>=~^ ]*v?\d[\w.*, <>=-]*", value) else None
        said = re.search(r"(?i)depend|pin(?:s|ned)\b|requires|librar|crate|package", self._prose)
        if not re.fullmatch(r"@?[A-Za-z][\w./-]*", name) or not (
            said or (value and _DEPENDS.search(self._prose)) or (manifest and version)
        ):
            return None
        if version and value and not version[1]:
            self._used.add(at + 1)
        return Citation("dependency", name, manifest, value)

    def _phrase(self, at: int, token: Token) -> Iterator[Mention]:
        """Several words: a command line, or a quote from a file."""
        text = token.text
        if token.form == "word" and not re.match(r"make |npm ", text):
            return
        is_command = token.form == "shell" or re.fullmatch(
            r"(?:\$ |[A-Z_]+=\S* )*[a-z./][\w./-]*(?: [^(){}=;]\S*)+", text
        )
        found = list(shapes.commands(text)) if is_command else []
        runs = any(citation.kind in ("make", "script") for citation in found)
        holder = self._nearest(at, re.compile(r"")) if token.form == "code" and " " in text and not runs else None
        if holder is not None and re.search(
            r"\b(?:contains?|has|says|sets|includes|line|reads|starts|calls|does|uses|in)\b", self._prose
        ):
            limit = Confidence.SURE if re.search(r"\b(?:contains|line)\b", self._prose) else Confidence.GUESS
            yield Mention(
                (Citation("snippet", text, self._files[holder]),), token.start, not limit, self._tokens[holder], limit
            )
        for citation in found:
            plain = token.form == "code" and citation.kind in ("make", "script")
            inside = Token(citation.target, token.form, token.start + max(text.find(citation.target), 0))
            own = token.form == "code" and citation.kind in ("command", "flag")
            yield Mention(
                (citation,), token.start, not plain, inside, Confidence.SURE if plain or own else Confidence.GUESS
            )

    def _prose_dependencies(self) -> Iterator[Mention]:
        """ "We use React 18", with no code span."""
        if not _DEPENDS.search(self._prose) or re.search(
            r"(?i)\b(?:used to|was|were|from|not|no longer|until|before|will|should|later|newer|least)\b", self._prose
        ):
            return
        for found in _PROSE_DEPENDENCY.finditer(self._prose):
            version = found[2] or self._tokens[self._prose[: found.end()].count(MARK) - 1].text
            if found[1].lower() not in _NOT_PACKAGES and re.fullmatch(r"v?\d+(?:\.[\dx]+)*", version):
                yield Mention(
                    (Citation("dependency", found[1], value=version),),
                    self._sentence.start,
                    True,
                    limit=Confidence.PLAUSIBLE,
                )
