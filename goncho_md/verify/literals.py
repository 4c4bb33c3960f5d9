"""A number or a string that a line of text states, that the code had at the baseline, and that has changed in place.

The code has it in a *setting*: a name, a little punctuation and the value, such as `MAX_KB = 10` or `golang:1.21`.
A setting bears on the text if its line shares words with it. The text is stale when every such setting has lost the
value, and one of them has another.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from goncho_md.project.commit_tree import CommitTree
from goncho_md.project.source import as_text, uncommented
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.languages import ENGLISH, clues, is_sure
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms
from goncho_md.verify.checkers.values import same_value

_STATED = lazy(
    r"""(?<![\w.,#/-])(?<!line )(?<!lines )(?<!\.\w\w:)v?(?P<number>\d+(?:,\d{3})*(?:\.\d+)*)(?![\d/]|[.,]\w|-\d)"""
    r"""|(?<!\w)(?P<quote>["'`])(?P<string>[A-Za-z][\w./:-]{2,60})(?P=quote)"""
)
_NOT_READ = lazy(
    r"(?m)^[\s>*#-]*\d+[.)]\s|https?://(?!localhost|127\.)\S+|\]\([^)\n]*\)|\.\w{1,6}:\d[\d-]*"
    r"|(?i:\b(?:e\.g\.|for example|such as|like|since|starting|as of|until|before|prior to|added in)\W[^)\n]{0,60})"
    r"|\b(?:was|were|used to be) \S+"
)
_KEY = lazy(r"""([A-Za-z_][\w-]*)["'\]]?(?:\s*:\s*[\w\[\]<>|&? ]+?(?=\s*=))?[\s=:(,<>~^!@"']{1,8}v?$""")
_SUM = lazy(r"([^=]*=) *(\(*\d[\d_ *+<()]*?)[;,]?")
_NUMBER = r"\d(?:[\d_.]*\d)?"
_STRING = r"[\w./:-]+"
_MAX_STATED = 12
_MAX_LINE = 240
_MAX_FILES = 80
_MAX_SETTINGS = 20


class Stated(NamedTuple):
    value: str
    start: int


class Setting(NamedTuple):
    """`others` is the file's other lines with the same key, which are no new versions of this one.

    It `is_sure` to be what the text means if its file is cited, or if it shares more than one word with the text.
    """

    path: str
    line: str
    key: str
    others: Sequence[str]
    is_sure: bool


def stated_in(line: str) -> list[Stated]:
    line = _NOT_READ.sub(lambda found: " " * len(found[0]), line[:2000])
    found = (Stated((one["number"] or one["string"]).replace(",", ""), one.start()) for one in _STATED.finditer(line))
    return list({one.value: one for one in found}.values())[:_MAX_STATED]


def settings(stated: Stated, line: str, cited: Sequence[str], then: CommitTree) -> list[Setting]:
    """Those that bear most on the line. `cited` is the files that the text points to."""
    near = line[max(stated.start - 100, 0) : stated.start + 100]
    words = {term for term in content_terms(near) if not term.isdigit()} - set(content_terms(stated.value))
    found = list(_bearing(stated.value, words, cited, then, is_foreign=not is_sure(ENGLISH, clues(near))))
    best = max((shared for shared, _, _ in found), default=0)
    chosen = [(path, code) for shared, path, code in found if shared == best]
    if len(chosen) > _MAX_SETTINGS:
        return []
    keyed = ((path, code, _keys(stated.value, code)[0]) for path, code in chosen)
    return [
        Setting(path, code, key, _lines_of(key, path, then)[:50], path in cited or best > 1)
        for path, code, key in keyed
    ]


def changed(value: str, settings: Sequence[Setting], now: Tree) -> tuple[Setting, str, str] | None:
    """The setting that has changed, what it was, and what it is now."""
    changes = []
    for setting in settings:
        lines = _lines_of(setting.key, setting.path, now)
        if (sums := _as_arithmetic(setting, lines)) is not None:
            if same_value(*sums):
                return None
            changes.append((setting, *sums))
        elif any(setting.key in _keys(value, line) and _alike(setting.line, line, setting.key) for line in lines):
            return None
        else:
            changes += [(setting, value, new) for new in _new_values(setting, value, lines)]
    return changes[0] if changes else None


def _as_arithmetic(setting: Setting, lines: Sequence[str]) -> tuple[str, str] | None:
    """The two sides, where either is a sum: `10 * 1024` is `10240`, and is not `10 * 1024 * 1024`."""
    old = _SUM.fullmatch(setting.line)
    news = [new for new in map(_SUM.fullmatch, lines) if old and new and new[1] == old[1]]
    return (old[2], news[0][2]) if old and len(news) == 1 and re.search(r"[*<+]", old[2] + news[0][2]) else None


def _bearing(
    value: str, words: set[str], cited: Sequence[str], then: CommitTree, *, is_foreign: bool
) -> Iterator[tuple[int, str, str]]:
    """How much each setting with this value shares with the words, its file and its line.

    Words in another language are not the code's, so there it is enough that the cited file has the number just once.
    """
    is_number = value[0].isdigit()
    is_rare = is_number and len(value.rstrip("0")) > 2
    holders = [path for path in then.holding(value) if not is_aside(path)] if is_number and len(value) > 1 else []
    paths = list(
        dict.fromkeys([*(path for path in cited if path in then.ids), *(holders if len(holders) <= _MAX_FILES else ())])
    )
    then.prefetch(paths)
    for path in paths:
        lines = _lines_with(value, then.parsed(path, as_text) or "")
        is_only_one = is_foreign and path in cited and len(lines) == 1 and is_number and value not in ("0", "1", "2")
        for line in lines:
            lowered = line.lower()
            if (is_only_one or any(word[:4] in lowered for word in words)) and _keys(value, line):
                shared = len(words.intersection(content_terms(line))) + (path in cited)
                if (shared + is_rare >= 2 or is_only_one) and line in (then.parsed(path, uncommented) or ""):
                    yield shared, path, line


def _lines_of(key: str, path: str, tree: Tree) -> list[str]:
    with suppress(UndecidableError):
        if key in (tree.parsed(path, as_text) or ""):
            lines = (tree.parsed(path, uncommented) or "").split("\n")
            return [line.strip() for line in lines if key in line and len(line) <= 2 * _MAX_LINE]
    return []


def _occurrences(value: str, text: str) -> Iterator[re.Match[str]]:
    return _pattern(value).finditer(text)


@lru_cache(maxsize=256)
def _pattern(value: str) -> re.Pattern[str]:
    """A version may go on, as 1.21 does in 1.21.3, and a long number may be written as 10_000."""
    if not value[0].isdigit():
        return re.compile(rf"""{re.escape(value)}(?<=["'`]{re.escape(value)})(?=["'`])""")
    rest = "".join(f"_?{digit}" for digit in value[1:]) if value.isdigit() and len(value) > 3 else re.escape(value[1:])
    more = r"(?![\d_])" if "." in value else r"(?![\d_]|\.\d)"
    return re.compile(rf"{value[0]}(?<![^\Wv]{value[0]})(?<!\.{value[0]}){rest}{more}")


def _lines_with(value: str, text: str) -> list[str]:
    """None of a file that is full of the value, as a table is."""
    found = list(islice(_occurrences(value, text), _MAX_SETTINGS + 1))
    spans = ((text.rfind("\n", 0, one.start()) + 1, text.find("\n", one.end()) % (len(text) + 1)) for one in found)
    lines = (text[first:end] for first, end in spans if end - first <= _MAX_LINE and len(found) <= _MAX_SETTINGS)
    return [line.partition(" # ")[0].partition(" // ")[0].strip() for line in lines]


def _keys(value: str, line: str) -> list[str]:
    return [key[1] for found in _occurrences(value, line) if (key := _KEY.search(line[: found.start()]))]


def _alike(old: str, new: str, key: str) -> bool:
    """Only as far as a little past the key: a checksum or a comment may follow."""
    old, new = (line[: line.find(key) + len(key) + 20] for line in (old, new))
    return SequenceMatcher(None, old, new).ratio() >= 0.75


def _new_values(setting: Setting, value: str, lines: Sequence[str]) -> Iterator[str]:
    """From a new line that is the old one but for the value."""
    place = next(_occurrences(value, setting.line))
    lead = setting.line[: place.start()]
    lead = lead[max(lead.rfind(setting.key), 0) :]
    other = re.compile(rf"(?<![\w-]){re.escape(lead)}({_NUMBER if value[0].isdigit() else _STRING})")
    for line in lines:
        found = other.search(line)
        if (
            found
            and line not in setting.others
            and _alike(setting.line.replace(value, found[1]), line, setting.key)
            and found[1] != value
        ):
            yield found[1]
