"""Markdown cut into sentences, with each code span, link and code-like word lifted out as a token."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from goncho_md.text.patterns import lazy
from goncho_md.vault.prose import block_parser

MARK = "\ue000"
"""Stands for a token in a sentence's outline."""

METHOD = "(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
SYMBOL_NOUNS = "function|method|class|type|constant|struct|interface|enum|trait|helper|decorator|macro|hook|component"

_IGNORE = lazy(r"<!--\s*goncho(?:-md)?:\s*(ignore(?:-file|-start|-end)?)\s*-->")
_TOKEN = lazy(
    r"""(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>(?:[^\n]|\n(?!\n)){1,400}?)(?<!`)(?P=ticks)(?!`)
    | \]\((?P<link><[^>\n]{1,300}>|[^()\s]{1,300})(?:\s+"[^"\n]{0,200}")?\)
    | (?P<skip><!--(?:(?!<!--).){0,2000}?-->|\[\[[^\]\n]{1,200}\]\])
    | (?:(?<=\bis\ )|(?<=\bto\ )|(?<=\bas\ )|(?<==\ )|(?<=equals\ )|(?<=currently\ )|(?<=value\ ))
      (?P<quote>"[^"`\n]{0,100}"|'[^'`\s]{0,100}')
    | (?<![\w./\\@$<>{}*~:^-])(?P<word>
        (?:(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\ )?https?://[^\s<>()`"']{1,300}(?<![.,;:!?*\]])
      | (?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)\ /[\w/{}<>:.-]{0,200}(?<![.:])
      | --[a-z][\w-]{1,60}
      | (?:[~^]|[<>=]=)\d(?:[\w.-]{0,30}\w)?
      | /\w[\w/{}:-]{0,200}(?=\ endpoint|\ route) | (?<=\bat\ )/[a-z][\w-]{0,60}(?![\w/-]|\.\w)
      | [A-Za-z][\w-]{0,60}(?:==|>=|@\^?)\d(?:[\d.]{0,20}\d)?
      | \$[A-Z]\w{1,60}
      | (?<=commit\ )[0-9a-f]{7,40}
      | (?:Makefile|Dockerfile)\b(?!\.\w)
      | (?:make(?!\ target)|npm\ run)\ [a-z][\w:-]{1,40}(?<!:)
      | [A-Za-z_][\w.]{0,80}\((?:[\w ,=*.]{0,300})\)(?<!\(s\))
      | (?:[A-Za-z]:(?=\\))?[\w./\\@*-]{0,200}[\w*][./\\_][\w./\\*-]{0,200}[\w/*]
        (?:::?[A-Za-z_]\w*(?:\.\w+)?|:\d+(?:-\d+)?|\#L\d+(?:-L\d+)?)?
      | \w{1,80}/(?=[\s,.;)]|$)
      | [A-Za-z][a-z0-9]{1,40}[A-Z]\w{1,60}
      | \.[a-z]{3,20}\b
    )(?![\w<{]|/[<{])""",
    re.VERBOSE | re.DOTALL,
)
_NOUN = f"{SYMBOL_NOUNS}|library|package|dependency|crate|script|target"
_PLAIN = "the|an?|this|that|it|is|same|new|old|main|first|last|other|which|and|or|base|npm|make"
# A plain word counts only where its neighbours say that it is a name.
_GUESS = lazy(
    rf"""(?<![\w'./-])(?!(?i:{_PLAIN})\ )(?:
        (?:(?<=[Tt]he\ )|(?<=[Oo]ur\ ))[A-Za-z][\w-]{{1,60}}(?=\ (?:{_NOUN})\b)
      | (?i:(?<=function\ )|(?<=method\ )|(?<=class\ )|(?<=type\ )|(?<=constant\ )|(?<=struct\ ))
        (?:[A-Z]\w{{1,60}}\b|\w{{2,60}}(?=\ in\ $))
      | (?:(?<=make\ target\ )|(?<=depends\ on\ )|(?<=depend\ on\ ))[a-z][\w-]{{1,60}}\b
      | \w{{2,60}}(?=\ is\ (?:defined|declared|implemented)\ in\ $)
      | [A-Z][A-Z0-9]{{1,60}}(?=\ (?:is|equals|=|in\ $))
    )""",
    re.VERBOSE,
)
_EMPHASIS = lazy(
    r"`[^`\n]{1,400}`|(?<![\w/*(.])(\*\*?|_(?=[\w.-]+/))(?![\s/*.])([^*\n]{1,400}?)(?<![\s/.])\1(?![\w*/])"
)
# Chinese and Japanese put no space between a word and a path.
_UNSPACED = lazy(r"`[^`\n]{1,400}`|((?<=[A-Za-z0-9])[\u3040-\u9fff]|[\u3040-\u9fff](?=[A-Za-z]))")
_BREAK = lazy(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)[.!?;](?=\s)|\n(?=[ \t]{0,40}(?:[-*+>|#]|\d{1,9}[.)])\s)|\n[ \t]*\n"
)
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session")
_LONGEST_SENTENCE = 60


class Token(NamedTuple):
    """`form` is "code", "link", "quote", "shell" (a line of a shell block), "word" (prose that looks like code) or
    "guess" (a plain word that may be a name). `start` is an offset. So is `end`, which is given where the text is
    not as it was written.
    """

    text: str
    form: str
    start: int
    end: int | None = None


class Block(NamedTuple):
    """A code block's lines, counted from 0, with its fences."""

    first: int
    end: int
    language: str


class Sentence(NamedTuple):
    """`gaps[i]` is the prose before `tokens[i]`; the last gap ends the sentence."""

    tokens: tuple[Token, ...]
    gaps: tuple[str, ...]
    start: int = 0

    def before(self, at: int) -> str:
        return MARK.join(self.gaps[: at + 1])[-200:]

    def after(self, at: int) -> str:
        return MARK.join(self.gaps[at + 1 :])[:200]

    def between(self, one: int, other: int) -> str:
        return MARK.join(self.gaps[min(one, other) + 1 : max(one, other) + 1])[:400]


def sentences(text: str) -> Iterator[Sentence]:
    text, shell_lines = _without_code_blocks(text)
    for command in shell_lines:
        yield Sentence((command,), ("", ""), command.start)
    tokens: list[Token] = []
    gaps = [""]
    start = 0
    for at, prose, token in _pieces(text):
        *ended, rest = _BREAK.split(prose)
        if len(tokens) >= _LONGEST_SENTENCE and not ended:
            ended = [rest]
            rest = ""
        for piece in ended:
            gaps[-1] += piece
            yield Sentence(tuple(tokens), tuple(map(_plain, gaps)), start)
            at = text.find(piece, at) + len(piece)
            tokens = []
            gaps = [""]
            start = at + 1
        gaps[-1] += rest
        if token:
            tokens.append(token)
            gaps.append("")
    yield Sentence(tuple(tokens), tuple(map(_plain, gaps)), start)


def _pieces(text: str) -> Iterator[tuple[int, str, Token | None]]:
    """Each token, after the offset and the text of the prose before it."""
    text = _spaced(text)
    at = 0
    for found in chain(_TOKEN.finditer(text), [None]):
        end = found.start() if found else len(text)
        for guess in _GUESS.finditer(text, at, end):
            yield at, text[at : guess.start()], Token(guess[0], "guess", guess.start())
            at = guess.end()
        token = None
        if found and (form := found.lastgroup or "skip") != "skip":
            written = unquote(found[form].strip("<>")) if form == "link" else found[form]
            token = Token(" ".join(written.split()), form, *found.span(form))
        yield at, text[at:end], token
        at = found.end() if found else at


def _spaced(text: str) -> str:
    """What would stick to a word, such as the marks in `**src/app.py**`, made into spaces so that offsets stay."""
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(lambda found: found[2].center(len(found[0])) if found[1] else found[0], text)
    if max(text, default="") >= "\u3040":
        text = _UNSPACED.sub(lambda found: " " if found[1] else found[0], text)
    return text


def _plain(prose: str) -> str:
    return re.sub(r"\s+", " ", prose.replace("**", "").replace(MARK, "").replace("’", "'"))


def without_ignored(text: str) -> str:
    """A comment hides its own line, or the next one if it stands alone; `-start` and `-end` hide what is between."""
    if not _IGNORE.search(text):
        return text
    lines = text.split("\n")
    hiding = False
    next_too = False
    for number, line in enumerate(lines):
        found = _IGNORE.search(re.sub(r"`[^`]*`", "", line))
        word = found[1] if found else ""
        if word == "ignore-file":
            return ""
        hiding = word == "ignore-start" or (hiding and word != "ignore-end")
        if hiding or word or next_too:
            lines[number] = " " * len(line)
        next_too = (word == "ignore" and not _IGNORE.sub("", line).strip()) or (next_too and not line.strip())
    return "\n".join(lines)


@lru_cache(maxsize=16)
def code_blocks(text: str) -> tuple[Block, ...]:
    if not any(sign in text for sign in ("```", "~~~", "    ", "\t")):
        return ()
    blocks = (block for block in block_parser().parse(text) if block.type in ("fence", "code_block"))
    return tuple(Block(block.map[0], block.map[1], block.info.strip().lower()) for block in blocks if block.map)


def _without_code_blocks(text: str) -> tuple[str, list[Token]]:
    """A code block has no sentences. The commands in a shell block are read as tokens."""
    if not (blocks := code_blocks(text)):
        return text, []
    lines = text.split("\n")
    offsets = [0]
    commands = []
    for line in lines:
        offsets.append(offsets[-1] + len(line) + 1)
    for block in blocks:
        prompted = any(line.lstrip().startswith("$ ") for line in lines[block.first : block.end])
        for number in range(block.first, block.end):
            line = lines[number].strip()
            runs = line.startswith("$ ") if prompted else block.language in _SHELLS and number > block.first
            if runs and line and not line.startswith(("#", "```", "~~~")) and len(line) <= 400:
                command = line.removeprefix("$ ").partition(" #")[0].strip()
                commands.append(Token(command, "shell", offsets[number] + lines[number].index(command)))
            lines[number] = " " * len(lines[number])
    return "\n".join(lines), commands
