"""A Markdown file cut into statements, each of which can be true or false by itself."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from goncho_md.model import Record
from goncho_md.text.patterns import lazy
from goncho_md.text.text import same_text_key
from goncho_md.vault.prose import block_parser, is_comment, read_prose
from goncho_md.verify.sentences import without_ignored

_LONGEST_BLOCK = 25  # lines of code
_LISTINGS = {"", "text", "txt", "plain", "plaintext", "tree", "sh", "bash", "zsh", "shell", "console", "fish", "env"}
_LISTINGS |= {"powershell", "pwsh", "ps1", "bat", "cmd"}
# A code span is matched too, so that a full stop inside one is passed over.
_SENTENCE_END = lazy(r"`[^`]*`|(?P<gap>(?<=[^\d\s][.!?])(?<!\.[a-z]\.)\s+(?=[A-Z*`\[А-Я])|(?<=[。！？])\s*)")
_TABLE = lazy(r".*\|.*\n[ \t>]*\|? *:?-+:? *\|")
_LEAD = lazy(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)*")
_MARKS = lazy(rf"{_LEAD.pattern}(?:#+ +)?")
_NAMES_SOMETHING = lazy(r"`|\w[/.]\w")


@dataclass(frozen=True)
class Statement:
    """`under` is the headings above it. `twin` says that its file has the same words under other headings too."""

    file: str
    line: int
    end_line: int
    text: str
    under: str = ""
    twin: bool = False
    memory: str = ""  # its id, if it is a memory and not part of a file

    @cached_property
    def key(self) -> tuple[str, str]:
        """What an answer is kept under, so that it survives wrapping and a move within the file."""
        return same_text_key(self.text), self.under if self.twin else ""

    @cached_property
    def id(self) -> str:
        return self.memory or id_of(self.file, *self.key)


def id_of(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=4).hexdigest()


def statements_in(document: Record, file: str) -> list[Statement]:
    """Sentences, rows of tables, lines of listings and commands, and blocks of other code."""
    body = read_prose(without_ignored(document.text)).text
    lines = body.split("\n")
    tokens = block_parser().parse(body)
    trail: list[tuple[str, str]] = []
    found = []
    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        pieces: Iterator[tuple[int, str]] = iter(())
        if token.type == "heading_open":
            title = tokens[at + 1].content
            trail = [*(one for one in trail if one[0] < token.tag), (token.tag, title[:100])]
            pieces = iter([(0, title)] if _NAMES_SOMETHING.search(title) else [])
        elif token.type in ("fence", "code_block"):
            start += token.type == "fence"
            pieces = _of_code(token.content, token.info.strip().partition(" ")[0].lower())
        elif token.type in ("paragraph_open", "html_block") and not is_comment(token.content):
            pieces = _of_prose("\n".join(line[len(_lead(line)) :] for line in lines[start:end]))
        under = " > ".join(title for _, title in trail[-3:])
        for offset, text in pieces:
            if re.search(r"\w", text):
                first = document.line + start + offset
                found.append(Statement(file, first, first + text.count("\n"), text, under))
    places = Counter(text for text, _ in {(one.key[0], one.under) for one in found})
    return [replace(one, twin=True) if places[one.key[0]] > 1 else one for one in found]


def _lead(line: str) -> str:
    found = _LEAD.match(line)
    return found[0] if found else ""


def _of_prose(text: str) -> Iterator[tuple[int, str]]:
    """Each piece with the number of lines above it."""
    if _TABLE.match(text):
        yield from ((at, row.strip()) for at, row in enumerate(text.split("\n")) if at != 1)
        return
    start = above = 0
    for end, after in [*(gap.span() for gap in _SENTENCE_END.finditer(text) if gap.lastgroup), (len(text), 0)]:
        yield above, text[start:end].strip()
        above += text.count("\n", start, after)
        start = after


def _of_code(code: str, language: str) -> Iterator[tuple[int, str]]:
    """In a listing, a comment goes with the line below it, and a line that ends in a backslash goes on."""
    lines = code.rstrip("\n").split("\n")
    first = 0
    for at, line in enumerate(lines):
        is_last = at + 1 == len(lines)
        if language in _LISTINGS:
            ends = not (line.lstrip().startswith("#") or line.endswith("\\"))
        else:
            ends = not line.strip() and at - first >= _LONGEST_BLOCK
        if not line.strip() and first == at:
            first += 1
        elif ends or is_last:
            yield first, "\n".join(lines[first : at + 1]).strip()
            first = at + 1


def reworded(text: str, statement: Statement, wording: str) -> str:
    """A file's text with the statement replaced. It stays as it is where a comment or a secret is in the way."""
    lines = text.split("\n")
    span = slice(statement.line - 1, statement.end_line)
    old = "\n".join(lines[span])
    places = list(re.finditer(r"[\s>]+".join(map(re.escape, statement.text.split())), old))
    if not places:
        return text
    # The same words may also end the sentence before it.
    found = next((one for one in places if not re.search(r"\w[ ,]*\Z", old[: one.start()])), places[0])
    before, after = old[: found.start()], old[found.end() :]
    mark = before.strip() if _MARKS.fullmatch(before) else ""
    wording = wording.removeprefix(f"{mark} ")  # an agent that has read the file may send the whole line
    indent = re.sub(r"[^\t>]", " ", _lead(old))
    if wording:
        lines[span] = [before + wording.replace("\n", f"\n{indent}") + after]
    else:
        rest = (before + after.lstrip(" ")).rstrip()
        lines[span] = [rest] if not _MARKS.fullmatch(f"{rest} ") else []
    return "\n".join(lines)
