"""One sentence read into mentions: paths, routes, commands and git names here, other names in `names`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from goncho_md.model import Citation
from goncho_md.project.runners import RUNNERS
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence
from goncho_md.verify.extract import shapes, statements, wording
from goncho_md.verify.extract.mention import THIS_FILE, Mention
from goncho_md.verify.extract.names import USES, File, Names
from goncho_md.verify.extract.sentences import MARK, METHOD, Sentence, Token

_REFERS_BACK = lazy(r"(?i)\b(?:it|its|there|where|th(?:at|is|e same) (?:file|module))\b")
_COMMAND_LINE = lazy(r"(?:\$ |[A-Z_]+=\S* )*[a-z./][\w./-]*(?: [^(){}=;]\S*)+")
_QUOTES = lazy(r"\b(?:contains?|has|says|sets|includes|line|reads|starts|calls|does|uses|in)\b")
_NOT_NOW = lazy(r"(?i)\b(?:used to|was|were|from|not|no longer|until|before|will|should|later|newer|least|dropped)\b")
_VERSIONED = lazy(
    r"(?<![\w'-])(?!(?i:the|an?|to|at|on|in|of|is|are|port|version|lines?|than|and|or|uses?|about|for|with|by"
    r"|requires?|needs?|using|minimum) )"
    rf"([A-Za-z][\w-]{{1,40}}|{MARK}(?= {MARK}| [\d>≥]| version)):? \(?"
    r"(?:(?:is )?(?:pinned )?(?:to|at) |version(?: is|:)? )?(?:>= ?|≥ ?)?"
    rf"(?:v?(\d{{1,4}})(?![\w%])|{MARK})"
)


class Reader:
    def __init__(self, sentence: Sentence, previous: Reader | None) -> None:
        self._sentence = sentence
        self._tokens = sentence.tokens
        self._prose = MARK.join(sentence.gaps)[:2000]
        self._paths = {at: shape for at, token in enumerate(self._tokens) if (shape := self._path(at, token))}
        self._files = {
            at: File(citation.target, self._tokens[at], at)
            for at, (citation, _) in self._paths.items()
            if citation.kind == "file" and self._is_there(at)
        }
        earlier = list(previous._files.values()) if previous and not self._files else []
        carried = earlier[-1]._replace(at=None) if earlier and _REFERS_BACK.search(self._prose) else None
        self._names = Names(sentence, self._files, carried)

    def _path(self, at: int, token: Token) -> tuple[Citation, str | None] | None:
        text = token.text.strip("\"'") if token.form == "quote" else token.text
        if token.form == "shell" or self._route(at, text) or wording.called(self._sentence, at, "branch"):
            return None
        if token.form == "link":
            local = not re.match(r"[a-z]+:|[#?]|//|/[^.]*$", text)
            return (Citation("file", re.split(r"[#?]", text)[0].removeprefix("./")), None) if local else None
        shape = shapes.path(text, token.form != "code")
        if not shape and re.fullmatch(r"[\w.-]+", text) and wording.called(self._sentence, at, "folder|directory"):
            return Citation("folder", text), None
        return shape

    def _is_there(self, at: int) -> bool:
        return not (wording.is_absent(self._sentence, at) or wording.is_past(self._sentence, at, True))

    def not_asserted(self) -> Iterator[Token]:
        """The tokens that the sentence denies, or speaks of as former or planned."""
        for at, token in enumerate(self._tokens):
            if wording.is_absent(self._sentence, at) or wording.is_past(self._sentence, at, at in self._paths):
                yield token

    def mentions(self) -> Iterator[Mention]:
        found: list[Mention] = []
        for at, token in enumerate(self._tokens):
            if at in self._names.used:
                continue
            if wording.is_absent(self._sentence, at):
                unlisted = at in self._paths and wording.leaves_a_file(self._sentence, at)
                if not unlisted:
                    found += map(_denied, self._read(at, token))
            elif not wording.is_past(self._sentence, at, at in self._paths):
                is_example = wording.is_example(self._sentence, at)
                limit = Confidence.PLAUSIBLE if is_example else Confidence.SURE
                read = self._read(at, token)
                found += (one._replace(limit=min(one.limit, limit), is_example=is_example) for one in read)
        # Where a sentence names a symbol too, the line number is only a pointer to it, and may not make it stale.
        placed = {mention.place for mention in found if mention.readings[0].kind == "symbol" and not mention.quiet}
        for mention in found:
            first = mention.readings[0]
            if first.kind == "file" and first.value:
                yield mention._replace(lines=first.value, is_pointer=mention.place in placed)
            else:
                yield mention
        yield from self._prose_dependencies()

    def _read(self, at: int, token: Token) -> Iterator[Mention]:
        text = token.text
        quiet = token.form != "code"
        if token.form == "link" and (section := re.fullmatch(r"((?:[^:#]*\.md)?)#([\w-]+)", text)):
            yield Mention((Citation("heading", section[2], section[1] or THIS_FILE),), token.start, True)
        if at in self._paths:
            yield from self._at_path(at, token)
        elif re.fullmatch(rf"(?:{METHOD} )?https?://\S+", text):
            yield Mention((Citation("url", text),), token.start, quiet and not re.match(METHOD, text))
        elif token.form in ("link", "quote"):
            return
        elif route := self._route(at, text):
            yield Mention((Citation("route", route),), token.start)
        elif flag := re.fullmatch(r"(?:-\w[, /]+)?(--[a-z][\w-]*)(?:[= ]\S+)?", text):
            yield Mention((Citation("flag", flag[1]),), token.start, quiet)
        elif token.form != "shell" and (citation := self._by_noun(at, token)):
            limit = Confidence.GUESS if token.form == "guess" else Confidence.SURE
            yield Mention((citation,), token.start, quiet, limit=limit)
        elif token.form != "shell" and (wanted := shapes.requirement(text)):
            unsure = " " in text and not USES.search(self._prose)  # `x < 0`
            yield Mention((wanted,), token.start, unsure, limit=Confidence.GUESS if unsure else Confidence.SURE)
        elif mention := self._names.mention(at):
            lines = re.match(r" \(~?lines? ~?(\d+(?:-\d+)?)\)", self._sentence.after(at))
            yield mention._replace(lines=lines[1]) if lines else mention
        elif token.form in ("code", "shell") or re.match(r"make |npm ", text):
            yield from self._phrase(at, token)

    def _at_path(self, at: int, token: Token) -> Iterator[Mention]:
        citation, name = self._paths[at]
        lines = re.match(r",? \(?(?:at |on )?lines? (\d+(?:[-–]\d+)?)", self._sentence.after(at))
        lines = lines or re.search(r"(?i)lines? (\d+(?:[-–]\d+)?) (?:of|in) $", self._sentence.before(at))
        readings = [replace(citation, value=lines[1].replace("–", "-")) if lines else citation]
        has_ending = "." in citation.target.rpartition("/")[2]
        if token.form == "code":
            weak = not has_ending and citation.kind != "folder"
        else:
            weak = not (has_ending and "/" in citation.target)
        if token.text.startswith("/") and not has_ending:
            readings.append(Citation("route", token.text))
        limit = Confidence.GUESS if weak else Confidence.SURE
        tentative = readings[:-1]
        if token.form == "link" and token.text.startswith("/"):  # it may be a page of a web site, not a file
            limit = Confidence.GUESS
            tentative = list(readings)
            weak = True
        if weak and re.fullmatch(r"[\w.-]+/[\w.-]+", token.text):  # as Composer and Go name a package
            version = statements.version(self._sentence, at)
            tentative = [Citation("dependency", token.text, value=version.text if version else None)]
            readings += tentative
        yield Mention(tuple(readings), token.start, weak, token, limit, frozenset(tentative))
        if name:
            symbol = replace(shapes.symbol(name) or Citation("symbol", name), file=citation.target)
            value = statements.value(self._sentence, at)
            stated = replace(symbol, value=value.text) if value else symbol
            limit = value.limit if value else Confidence.SURE
            yield Mention(tuple(dict.fromkeys([stated, symbol])), token.start, False, token, limit)

    def _route(self, at: int, text: str) -> str | None:
        if re.fullmatch(rf"{METHOD} /\S*", text):
            return text
        if not re.fullmatch(r"/\S*", text):
            return None
        method = re.search(rf"\b({METHOD})(?: requests?)?(?: to| on)? $", self._sentence.before(at))
        if method := method or re.match(rf"(?: \w+)? (?:accepts|takes|answers) ({METHOD})\b", self._sentence.after(at)):
            return f"{method[1]} {text}"
        return text if "{" in text or wording.called(self._sentence, at, "endpoint|route") else None

    def _by_noun(self, at: int, token: Token) -> Citation | None:
        """Tokens that only the sentence can place: "the `release` branch", "the `lint` script"."""
        text = token.text
        code = token.form == "code"
        if not re.fullmatch(r"\$?[\w@][\w./:@+-]*|\$\{\w+\}", text):
            return None
        is_release = re.search(r"\d", text) and not re.search(r"(?i)docker|image|html", self._prose)
        kinds = (
            ("commit", re.fullmatch(r"[0-9a-f]{7,40}", text), "commit"),
            ("env", text.isupper(), r"env(?:ironment)? var(?:iable)?"),
            ("branch", code or "/" in text, "branch"),
            ("tag", is_release, "tag|tagged(?: as)?"),
            ("make", code or token.form == "guess", "(?:make(?:file)? )?target"),
            ("subcommand", code, "subcommand"),
            ("script", code or token.form == "guess", "(?:npm |package )?script"),
        )
        if re.fullmatch(r"\$\{?[A-Z]\w+\}?", text):
            return Citation("env", text.strip("${}"))
        fitting = (kind for kind, fits, nouns in kinds if fits and wording.called(self._sentence, at, nouns))
        return next((Citation(kind, text) for kind in fitting), None)

    def _phrase(self, at: int, token: Token) -> Iterator[Mention]:
        """Several words: a command line, or a quote from a file."""
        text = token.text
        code = token.form == "code"
        found = list(shapes.commands(text)) if token.form == "shell" or _COMMAND_LINE.fullmatch(text) else []
        runs = any(citation.kind in RUNNERS for citation in found)
        quotes = code and not runs and re.search(r"[ =]", text) and not text.startswith("(")
        if quotes and _QUOTES.search(self._prose) and (file := self._names.nearest(at, bool)):
            limit = Confidence.SURE if re.search(r"\b(?:contains|line)\b", self._prose) else Confidence.GUESS
            yield Mention((Citation("snippet", text, file.path),), token.start, not limit, file.token, limit)
        for citation in found:
            inside = Token(citation.target, token.form, token.start + max(text.find(citation.target), 0))
            quiet = not (code and citation.kind in RUNNERS)
            is_path = citation.kind in ("file", "folder", "glob")
            limit = Confidence.SURE if code and not is_path else Confidence.GUESS
            yield Mention((citation,), token.start, quiet, inside, limit)

    def _prose_dependencies(self) -> Iterator[Mention]:
        """A name and a version with no code span, as in "we use React 18"."""
        if _NOT_NOW.search(self._prose) and not re.search(
            r"(?i)\bor (?:later|newer|higher|above)|at least", self._prose
        ):
            return
        for found in _VERSIONED.finditer(self._prose):
            version = found[2] or self._tokens[self._prose[: found.end()].count(MARK) - 1].text
            name = self._tokens[self._prose[: found.start()].count(MARK)] if found[1] == MARK else None
            is_module = name is None or name.form == "word"
            if is_module and re.fullmatch(r"(?:[~^v]|>=)?\d+(?:\.[\dx]+)*", version):
                is_floor = re.search(
                    r"(?i)>=|≥|minimum", self._prose[max(found.start() - 20, 0) : found.end()] + version
                )
                is_floor = is_floor or re.match(r"\+| or (?:later|newer|higher|above)", self._prose[found.end() :])
                value = version.removeprefix(">=") + "+" * bool(is_floor)
                citation = Citation("dependency", name.text if name else found[1], value=value)
                start = self._tokens[self._prose[: found.end()].count(MARK) - 1].start if not found[2] else None
                yield Mention((citation,), start or self._sentence.start, True, limit=Confidence.PLAUSIBLE)


def _denied(mention: Mention) -> Mention:
    """Only one reading can be absent: the narrowest that is no wild guess, since a wrong guess is absent too."""
    stated = [reading for reading in mention.readings if reading not in mention.tentative]
    narrow = [r for r in mention.readings if r.value is None and (r.file or (r.kind == "symbol" and "." in r.target))]
    reading = (narrow or stated or mention.readings)[0]
    reading = replace(reading, kind="symbol") if reading.kind == "name" else reading
    return mention._replace(readings=(replace(reading, absent=True, params=None),), tentative=frozenset())
