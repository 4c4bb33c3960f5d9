"""Any distinctive word, or environment variable: it holds while the code, outside its comments, still has it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.model import Citation
from goncho_md.project.languages import language_of
from goncho_md.project.source import as_text, split_name, uncommented, whole_word
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import EVERYWHERE, Confidence, Finding

MAIN_ONLY = "@-main"
"""As the `seen` of a word, it leaves tests and samples out."""

_STRING = lazy(r'"[^"\n]*+"' r"|'[^'\n]*+'")
_FILES_NOTED = 20


def check_word(citation: Citation, tree: Tree) -> Finding:
    word = citation.target
    main_only = citation.seen == MAIN_ONLY
    if path := used_in(word, tree, main_only=main_only):
        others = [other for other in tree.holding(word) if is_aside(other) == is_aside(path)]
        stricter = MAIN_ONLY if is_aside(path) else None
        return Finding(
            "ok", f"in {path}", file=path, reason="mentioned", also_in=others[:_FILES_NOTED], stricter=stricter
        )
    for spelling in _spellings(word) if tree.live else ():
        if used_in(spelling, tree, main_only=True):
            raise UndecidableError(f"the code has `{spelling}`")
    where = "only tests and samples have" if main_only else "no code has"
    return Finding("missing", f"{where} `{word}`", Confidence.GUESS, needle=word, paths=EVERYWHERE)


def used_in(word: str, tree: Tree, *, main_only: bool = False) -> str | None:
    """A file whose code or name has the word. Tests and samples come last."""
    holders = tree.holding(word)
    for aside in (False,) if main_only else (False, True):
        for path in holders:
            if is_aside(path) == aside and is_used(word, path, tree):
                return path
    named = (path for path in tree.files(word) if whole_word(word).search(path))
    return next((path for path in named if not (main_only and is_aside(path))), None)


def is_only_in_text(word: str, tree: Tree) -> bool:
    """Whether the project's own source has it only inside longer strings, such as messages, if at all."""
    paths = (path for path in tree.holding(word) if language_of(path) and not is_aside(path))
    return not any(whole_word(word).search(tree.parsed(path, _without_text) or "") for path in paths)


def _without_text(path: str, data: bytes) -> str:
    return _STRING.sub(lambda found: "" if " " in found[0] else found[0], uncommented(path, data))


def is_used(word: str, path: str, tree: Tree) -> bool:
    # Removing comments is slow, so the whole text is tried first.
    return all(whole_word(word).search(tree.parsed(path, read) or "") for read in (as_text, uncommented))


def _spellings(word: str) -> Iterator[str]:
    """Frameworks turn one name into another: a field into a flag, a key into a variable with a prefix."""
    parts = [part.lower() for part in split_name(word)]
    if "." in word or len(parts) < 2:
        return
    for rest in (parts, parts[1:]) if re.fullmatch(r"[A-Z\d_]+", word) and len(parts) > 2 else (parts,):
        pascal = "".join(map(str.capitalize, rest))
        forms = "_".join(rest), "-".join(rest), "_".join(rest).upper(), pascal, pascal[0].lower() + pascal[1:]
        yield from (form for form in forms if form != word)


def check_env(citation: Citation, tree: Tree) -> Finding:
    name = citation.target
    if path := used_in(name, tree, main_only=True):
        return Finding("ok", f"in {path}", file=path, needle=name, paths=(path,), reason="mentioned")
    for path in tree.holding("BaseSettings"):
        if name in (tree.parsed(path, _settings_fields) or ()):
            return Finding("ok", f"in {path}", file=path)
    return Finding("missing", f"nothing in the project reads or sets {name}", needle=name, paths=EVERYWHERE)


def _settings_fields(path: str, data: bytes) -> set[str]:
    """The variables that pydantic's settings classes read, which are spelled out nowhere."""
    code = uncommented(path, data)
    prefixes = re.findall(r"""env_prefix["']?\s*[=:]\s*["'](\w*)""", code) or [""]
    return {f"{prefix}{field}".upper() for prefix in prefixes for field in re.findall(r"(?m)^[ \t]+(\w+) *:", code)}
