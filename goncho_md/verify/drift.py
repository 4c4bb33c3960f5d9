"""What only a comparison with the baseline shows: moved lines, and a number or a string that has changed in place.

The code has such a value in a *setting*: a name, a little punctuation and the value, such as `MAX_KB = 10` or
`golang:1.21`. A setting bears on a line of text if it shares words with it. The text is stale when every such setting
has lost the value, and one of them has another.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from goncho_md.model import Check, Citation
from goncho_md.project.past import CommitTree
from goncho_md.project.source import as_text, uncommented
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.languages import ENGLISH, clues, is_sure
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms
from goncho_md.verify.checkers import Finding, check_of
from goncho_md.verify.checkers.paths import check_snippet, moved_lines
from goncho_md.verify.checkers.settings import same_value, shown
from goncho_md.verify.history import Baselines, History, Past
from goncho_md.verify.mentions import Mention, Outcome, asserted
from goncho_md.verify.passage import Passage
from goncho_md.verify.sentences import blank

_MAX_LINES = 20_000

_STATED = lazy(
    r"""(?<![\w.,#/~≈-])(?<!line )(?<!lines )(?<!\.\w\w:)v?(?P<number>\d+(?:,\d{3})*(?:\.\d+)*)(?![\d/]|[.,]\w|-\d)"""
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


class _Setting(NamedTuple):
    """`others` is the file's other lines with the same key, which are no new versions of this one.

    It `is_sure` to be what the text means if its file is cited, or if it shares more than one word with the text.
    """

    path: str
    line: str
    key: str
    others: Sequence[str]
    is_sure: bool


def with_lines(outcome: Outcome, passage: Passage, baselines: Baselines, now: Tree) -> Outcome:
    """The outcome of a file's mention, as a doubt if its line numbers no longer lead to the same lines."""
    written, finding = outcome.mention.lines, outcome.finding
    if not (written and finding and finding.file and finding.verdict not in ("missing", "moved")):
        return outcome
    commit = baselines.commit(passage.line_at(outcome.mention.start))
    if commit is None or (outcome.citation.value and outcome.citation.seen):  # it has its own record of the lines
        return outcome
    moved = _followed_lines(finding.file, written, baselines.tree(commit), now)
    if not moved or (finding.verdict != "ok" and not moved.now):
        return outcome
    return outcome._replace(check=check_of(outcome.citation, moved), finding=moved)


def _followed_lines(path: str, written: str, then: Tree, now: Tree) -> Finding | None:
    """None while the same lines are at these numbers, or where the baseline does not have them."""
    numbers = [int(number[:9]) for number in re.findall(r"\d+", written)]
    old, new = ([line.strip() for line in (tree.parsed(path, as_text) or "").split("\n")] for tree in (then, now))
    first = numbers[0] - 1
    last = max(numbers)
    cited = old[first:last]
    if first < 0 or not any(cited) or new[first:last] == cited or max(len(old), len(new)) > _MAX_LINES:
        return None
    places = [at for at, line in enumerate(new) if line == cited[0] and new[at : at + len(cited)] == cited]
    if len(places) == 1:
        start = places[0]
        end = places[0] + len(cited)
    else:
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        kept = {was + step: at + step for was, at, size in blocks for step in range(size)}
        shifts = [kept[at] - at for at in range(first, last) if at in kept and old[at]]
        if len(set(shifts)) == 1 and 2 * len(shifts) >= sum(map(bool, cited)):  # some were edited as they moved
            kept |= {first: first + shifts[0], last - 1: last - 1 + shifts[0]}
        if first not in kept or last - 1 not in kept:
            if SequenceMatcher(None, "".join(cited)[:500], "".join(new[first:last])[:500]).ratio() > 0.6:
                return None  # edited where they are
            return Finding("unchecked", f"what was at {path}:{written} is no longer there", reason="lines-moved")
        start = kept[first]
        end = kept[last - 1] + 1
    lines = (now.read(path) or b"").splitlines()[start:end]
    return None if start == first else moved_lines(path, written, start + 1, lines)


def changed_values(
    outcomes: Sequence[Outcome], passage: Passage, baselines: Baselines, history: History
) -> Iterator[Outcome]:
    """An alarm for each stated value that has changed. `outcomes` show which files the passage points to."""
    text = passage.record.text
    for line in re.finditer(r".+", asserted(text)):
        if not (commit := baselines.commit(passage.line_at(line.start()))):
            continue
        mine = [one for one in outcomes if line.start() <= one.mention.start <= line.end()]
        cited = files_of(mine) or files_of(outcomes if text.count("\n") < 4 else ())
        decided = [one.citation.value or "" for one in mine if one.check.reason in ("as-stated", "differs")]
        for value, (start, end) in _stated_in(line[0]):
            if not (cited or value[0].isdigit()) or any(value in other for other in decided):
                continue
            near = line[0][max(start - 100, 0) : start + 100]
            key = "settings", commit, baselines.edits, value, near, tuple(cited)
            kept = history.work.store.kept(key, partial(_settings, value, near, cited, baselines, commit))
            if change := _changed(value, [_Setting(*setting) for setting in kept], history.work):
                citation = Citation("value", value, change[0].path)
                mention = Mention((citation,), line.start() + start, line.start() + end)
                yield Outcome(mention, citation, _told(citation, *change, commit, history), once_held=True)


def files_of(outcomes: Sequence[Outcome]) -> list[str]:
    """The files in which these mentions were found."""
    found = (one.finding.file for one in outcomes if one.finding and one.finding.verdict == "ok")
    return sorted({path for path in found if path})


def _told(citation: Citation, setting: _Setting, old: str, new: str, commit: str, history: History) -> Check:
    detail = f"`{setting.key}` in {setting.path} was {shown(setting.key, old)} and is now {shown(setting.key, new)}"
    if not setting.is_sure:
        return check_of(citation, Finding("unchecked", detail, reason="differs"), doubtful=True)
    was = Citation("snippet", setting.line, setting.path)
    finding = Finding("changed", detail, needle=setting.line, now=shown(setting.key, new))
    ended = history.ended(was, finding, Past(commit, [setting.path], True), partial(check_snippet, was))
    return check_of(citation, finding, commit=ended)


def _stated_in(line: str) -> list[tuple[str, tuple[int, int]]]:
    found = _STATED.finditer(_NOT_READ.sub(lambda found: blank(found[0]), line[:2000]))
    return list({(one["number"] or one["string"]).replace(",", ""): one.span() for one in found}.items())[:_MAX_STATED]


def _settings(value: str, near: str, cited: Sequence[str], baselines: Baselines, commit: str) -> list[_Setting]:
    """Those that bear most on the words `near` the value. `cited` is the files that the text points to."""
    then = baselines.tree(commit)
    words = {term for term in content_terms(near) if not term.isdigit()} - set(content_terms(value))
    found = list(_bearing(value, words, cited, then, is_foreign=not is_sure(ENGLISH, clues(near))))
    best = max((shared for shared, _, _ in found), default=0)
    chosen = [(path, code) for shared, path, code in found if shared == best]
    if len(chosen) > _MAX_SETTINGS:
        return []
    keyed = ((path, code, _keys(value, code)[0]) for path, code in chosen)
    return [
        _Setting(path, code, key, _lines_of(key, path, then)[:50], path in cited or best > 1)
        for path, code, key in keyed
    ]


def _changed(value: str, settings: Sequence[_Setting], now: Tree) -> tuple[_Setting, str, str] | None:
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


def _as_arithmetic(setting: _Setting, lines: Sequence[str]) -> tuple[str, str] | None:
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
    found = list(islice(_pattern(value).finditer(text), _MAX_SETTINGS + 1))
    spans = ((text.rfind("\n", 0, one.start()) + 1, text.find("\n", one.end()) % (len(text) + 1)) for one in found)
    lines = (text[first:end] for first, end in spans if end - first <= _MAX_LINE and len(found) <= _MAX_SETTINGS)
    return [line.partition(" # ")[0].partition(" // ")[0].strip() for line in lines]


def _keys(value: str, line: str) -> list[str]:
    return [key[1] for found in _pattern(value).finditer(line) if (key := _KEY.search(line[: found.start()]))]


def _alike(old: str, new: str, key: str) -> bool:
    """Only as far as a little past the key: a checksum or a comment may follow."""
    old, new = (line[: line.find(key) + len(key) + 20] for line in (old, new))
    return SequenceMatcher(None, old, new).ratio() >= 0.75


def _new_values(setting: _Setting, value: str, lines: Sequence[str]) -> Iterator[str]:
    """From a new line that is the old one but for the value."""
    place = next(_pattern(value).finditer(setting.line))
    lead = setting.line[: place.start()]
    lead = lead[max(lead.rfind(setting.key), 0) :]
    other = re.compile(rf"(?<![\w-]){re.escape(lead)}({_NUMBER if value[0].isdigit() else _STRING})")
    for line in lines:
        new = found[1] if (found := other.search(line)) and line not in setting.others else value
        if new != value and _alike(setting.line.replace(value, new), line, setting.key):
            yield new
