"""What bears on what an agent is about to do: memories that name its file or command, and dead ends like its plan."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GonchoError
from goncho_md.index import candidates, graph
from goncho_md.index.cache import Memo
from goncho_md.index.candidates import audience
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.read.mounts import rules_for
from goncho_md.read.reader import Reader
from goncho_md.text.patterns import lazy
from goncho_md.text.text import printable
from goncho_md.text.words import content_terms, terms
from goncho_md.vault.textfile import Composed, content_hash, unicode_of

_KINDS = ("claim", "note", "front", "slot")
_CANDIDATES = 100
_ENOUGH = 20  # more than a small pack has room for
_MOST_ASKED = 8
_SPAN = lazy(r"`+([^`]+)`+")
_PATH = lazy(r"[\w@.-]+(?:[/\\][\w@.\[\]-]+)*")
# Such a name is no ordinary word, so it needs no backticks.
_DISTINCTIVE = lazy(r"\w*(?:[^\W_]_[^\W_]|[a-z][A-Z])\w*")
_WRAPPERS = ("sudo", "time", "env", "nohup", "exec", "xargs", "npx", "uvx", "bunx", "timeout", "do", "then")
# Programs whose names are everyday words, or that an agent runs all the time. One of these alone says nothing.
_ORDINARY = """bash cat cd cp cut date diff echo export false file find for git go grep head if just less ls make mkdir
    mv node open printf pwd python python3 read rg sed set sh sleep sort source tail task tee test touch tree true wc
    which"""


def bearing_on(
    spaces: Sequence[Visible],
    reader: Reader,
    root: Path | None,
    paths: Sequence[str | os.PathLike[str]],
    command: str,
) -> list[Record]:
    spaces = [visible.only(*_KINDS) for visible in spaces]
    found = []
    for call in list(dict.fromkeys(_calls(command)))[:_MOST_ASKED]:
        found += _matching(spaces, content_terms(" ".join(call[:2])), partial(_names_call, call))
    for path in ([paths] if isinstance(paths, str) else paths)[:_MOST_ASKED]:
        file = Path(os.path.realpath((root or Path()) / printable(os.fspath(path))))
        if root and file.is_relative_to(root):
            found += _about_file(spaces, reader, root, file.relative_to(root).as_posix())
    return found


def _about_file(spaces: Sequence[Visible], reader: Reader, root: Path, path: str) -> list[Record]:
    """Those that cite the file, those that name it or what it defines, then its rules. `path` is relative to `root`."""
    cited = [record for visible in spaces for record in graph.citing(visible, path, _ENOUGH)]
    if len(cited) >= _ENOUGH:
        return cited
    name = posixpath.basename(path)
    named = _matching(spaces, terms(name)[:1], lambda text: name in text and _names_file(text, path))
    symbols = _defined_in(root, path, reader.indexes.memo)
    words = [whole for symbol in symbols for whole in terms(symbol)[:1]]
    rules = [record for visible in spaces for record in rules_for(visible, reader.projects, root, path, _ENOUGH)]
    return [*cited, *named, *_matching(spaces, words, lambda text: _names_symbol(text, symbols, path)), *rules]


def _matching(spaces: Sequence[Visible], words: Sequence[str], fits: Callable[[str], bool]) -> list[Record]:
    found = []
    for visible in spaces:
        known = [word for word, count in audience(visible).frequencies(words).items() if count]
        rows = candidates.matching(visible, known, _CANDIDATES) if known else []
        numbers = list(islice((row["id"] for row in rows if fits(row["text"])), _ENOUGH))
        found += [Record(**fields) for fields in candidates.fields(visible, numbers).values()]
    return found


def _paths_in(text: str) -> list[str]:
    return [word.replace("\\", "/").rstrip(".").removeprefix("./") for word in _PATH.findall(text)]


def _names_file(text: str, path: str) -> bool:
    """By its path or the end of it. A name without a dot, such as `build`, could be a word."""
    quoted = _SPAN.findall(text)
    return any(
        f"/{path}".endswith(f"/{word}") and (not word.islower() or not word.isalpha() or word in quoted)
        for word in _paths_in(text)
    )


def _defined_in(root: Path, path: str, memo: Memo) -> set[str]:
    """An agent reads and edits the same files again and again, and an outline is much of a hook's time."""
    from goncho_md.project.store import Store, UndecidableError

    def names() -> list[str]:
        from goncho_md.project.outline import outline

        # Only names are wanted, and the decoder for old encodings takes as long to load as the rest of a hook.
        definitions = outline(path, Composed.of(unicode_of(data))).definitions
        return [name for name, places in definitions.items() if len(name) > 3 and not all(one.local for one in places)]

    with suppress(UndecidableError, GonchoError, OSError):
        data = files.read_bytes(root, path) or b""
        store = Store(root, memo)
        found = store.kept(("defined", path, content_hash(data)), names)
        store.finish()
        return set(found)
    return set()


def _names_symbol(text: str, symbols: set[str], path: str) -> bool:
    """A plain name such as `main` is in many files, so it counts only as a class, and not beside another file."""
    quoted = {word for span in _SPAN.findall(text) for word in re.findall(r"\w+", span) if not word.islower()}
    named = symbols.intersection([*quoted, *_DISTINCTIVE.findall(text)])
    suffix = posixpath.splitext(path)[1]
    return bool(named) and not any(word.endswith(suffix) for word in _paths_in(text))


def _calls(command: str) -> Iterator[tuple[str, ...]]:
    """Each program in a command line, with its arguments. A here-document and quoted text are only data."""
    line = re.sub(r"""'[^']*'|"[^"]*\"""", " ", command[:4000].partition("<<")[0])
    for piece in re.split(r"[;&|\n()]+", line):
        words = piece.split()
        while words and (words[0] in _WRAPPERS or re.match(r"\w+=|[-\d]", words[0])):
            del words[0]
        if words:
            yield posixpath.basename(words[0]), *words[1:12]
        # As in `python -m pip install` and `uv run pytest`.
        if len(words) > 2 and words[1] in ("-m", "run", "exec"):
            yield posixpath.basename(words[2]), *words[3:12]


def _names_call(call: Sequence[str], text: str) -> bool:
    program, *arguments = call
    action = next((word for word in arguments if word[0] != "-"), "")
    said = set(terms(text))
    flags = [word.strip("-") for word in arguments if word.startswith("--")]
    if (
        action.isalpha()
        and said.issuperset(terms(action))
        and any(said.issuperset(terms(flag) or [""]) for flag in flags)
    ):
        return True  # "never force push"
    name = re.escape(program.rstrip("0123456789.") or program)
    for found in re.finditer(
        rf"(?i)(`?)(?<![\w./-])(?:[\w.]*/)*{name}[\d.]*(?![\w/-]|\.\w)(`?)(?: +([\w:./-]+))?", text
    ):
        opens, closes, following = found.groups()
        if following and following.rstrip(".:") in (action, *arguments[:1]):
            return True
        is_ordinary = program in _ORDINARY.split()
        if (opens and closes) if is_ordinary else (closes or not opens or not following or not following.isalpha()):
            return True
    return False


# How an anchor says that it is one. These words tell nothing of what was tried.
_FRAMING = frozenset(
    content_terms("try tried never avoid dead end work fail failed help fix use using let plan want need get make")
)
_VERDICT = lazy(
    r"(?i)[;.](?:\s|$)|:\s| [-–—] |,? (?:because|since|instead|but|(?:did|does|do)(?: not|n't) (?:work|help|fix)"
    r"|fail(?:s|ed)?|breaks|broke|causes|caused|made|makes|gave|led to|leads to|was|is)\b"
)
_WINDOW = 20
_SHORT_PLAN = 10


def resembled(spaces: Sequence[Visible], plan: str) -> list[Record]:
    anchors = [record for visible in spaces for record in visible.unfiltered().only("anchor").records()]
    words = _own_words(plan) if anchors else []
    # In a long plan, words that are far apart are about different things.
    stretches = [set(words[at : at + _WINDOW]) for at in range(0, max(len(words) - _WINDOW // 2, 1), _WINDOW // 2)]
    return [anchor for anchor in anchors if _resembles(anchor, stretches) or _repeats_command(anchor, plan)]


def _repeats_command(anchor: Record, plan: str) -> bool:
    commands = re.findall(r"`([^`]+)`", _VERDICT.split(anchor.text, 1)[0])
    return any(" " in command and re.search(rf"(?<![\w-]){re.escape(command)}(?![\w-])", plan) for command in commands)


def _own_words(text: str) -> list[str]:
    return [term for term in content_terms(text) if term not in _FRAMING]


def _resembles(anchor: Record, stretches: Sequence[set[str]]) -> bool:
    """The plan must have most of what was tried, or be mostly about this anchor. One shared word is never enough."""
    whole = set(_own_words(anchor.text))
    tried = next((found for part in _VERDICT.split(anchor.text) if len(found := set(_own_words(part))) > 1), whole)
    advice = set(_own_words(anchor.fields.get("instead", ""))) - whole
    for plan in stretches:
        shared = len(tried & plan)
        if shared < 2 or (advice and advice <= plan and not tried <= plan):
            continue
        if shared >= (0.5 if len(plan) <= _SHORT_PLAN else 0.75) * len(tried):
            return True
        if len(whole & plan) >= max(3, 0.5 * len(plan)):
            return True
    return False
