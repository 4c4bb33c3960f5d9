"""Which files are a project's code, in what language, and which parts of them are not comments.

To add a language, add a record to `LANGUAGES`, and its cases to `tests/verify/cases/languages.toml`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import Generic, NamedTuple, TypeVar

from goncho_md.text.globs import translate
from goncho_md.text.patterns import lazy
from goncho_md.vault.textfile import text_of


class Language(NamedTuple):
    """`comments` names a style in `_COMMENTS`. A language with no `grammar` is still searched for names.

    `grammar` is a tree-sitter package and its entry point. `queries` names sections of `outline/queries.scm`.
    """

    endings: str
    comments: str
    grammar: str = ""
    queries: str = ""

    @property
    def package(self) -> str:
        return f"tree_sitter_{self.grammar.partition('.')[0]}"


LANGUAGES = {
    "Python": Language(".py .pyi", "python", "python.language", "python"),
    "JavaScript": Language(".js .jsx .mjs .cjs", "slashes", "javascript.language", "script javascript"),
    "TypeScript": Language(".ts .mts .cts", "slashes", "typescript.language_typescript", "script typescript"),
    "TSX": Language(".tsx", "slashes", "typescript.language_tsx", "script typescript"),
    "Go": Language(".go", "slashes", "go.language", "go"),
    "Rust": Language(".rs", "slashes", "rust.language", "rust"),
    "Java": Language(".java", "slashes", "java.language", "java"),
    "C": Language(".c", "slashes", "c.language", "c"),
    "C++": Language(".h .cc .cpp .cxx .hh .hpp .ino", "slashes", "cpp.language", "c cpp"),
    "C#": Language(".cs", "slashes", "c_sharp.language", "c_sharp"),
    "Ruby": Language(".rb .rake", "hash", "ruby.language", "ruby"),
    "PHP": Language(".php", "slashes", "php.language_php", "php"),
    "Kotlin": Language(".kt .kts", "slashes", "kotlin.language", "kotlin"),
    "Swift": Language(".swift", "slashes", "swift.language", "swift"),
    "other, like C": Language(".scala .dart .zig .groovy .m .mm .vue .svelte .astro .proto .sol .fs .cu", "slashes"),
    "other, like the shell": Language(".sh .bash .zsh .fish .ps1 .pl .r .jl .ex .exs .nix .tf .cr .nim", "hash"),
    "other, like Lua": Language(".lua .sql .hs .elm", "dashes"),
    "other, like Lisp": Language(".clj .cljs .el .lisp .scm .rkt", "semicolon"),
}

_BY_ENDING = {ending: language for language in LANGUAGES.values() for ending in language.endings.split()}
CODE = tuple(_BY_ENDING)
# The rarer grammars are an extra. Without it, their files are read like those of a language that has none.
_INSTALLED = {language for language in LANGUAGES.values() if language.grammar and find_spec(language.package)}
SOURCE = tuple(ending for ending, language in _BY_ENDING.items() if language in _INSTALLED)
GRAMMAR_ABSENT = tuple(ending for ending, language in _BY_ENDING.items() if language.grammar and ending not in SOURCE)


def language_of(path: str) -> Language | None:
    return _BY_ENDING.get(path[path.rfind(".") :])


# These are tried on every path of a project, so each looks at one part of it, in lower case.
_PROSE = lazy(r"change|history|news|licen[cs]e|llms|\.\w+rules$|.*\.(?:md[cx]?|markdown|rst|adoc)$")
_NOT_WRITTEN = lazy(
    r"\.(?:png|jpe?g|gif|ico|icns|webp|svg|bmp|pdf|woff2?|[to]tf|eot|zip|gz|jar|wasm|bin|mp[34]|wav|ogg|webm|db"
    r"|sqlite|lock|sum|map|snap|csv|tsv|jsonl|log|patch|diff|po|ipynb|meta|sarif)$|[.-](?:min|bundle|lock)\.\w+$"
)
_OF_OTHERS = lazy(r"/(?:vendor|third[_-]?party|pods)/")
# An escaped quote opens nothing. Trying each of those in an unclosed string would take quadratic time.
_DOUBLE = r'"(?<!\\")(?:[^"\\\n]|\\.)*+"'
_STRING = rf"{_DOUBLE}|'(?<!\\')(?:[^'\\\n]|\\.)*+'"
_TRIPLE = r'''"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\''''
# Code and strings are matched too, so that a comment's mark in a string is passed over. So is an unclosed comment.
_COMMENTS = {
    "slashes": lazy(rf"(?:[^\"'`/]++|{_STRING}|`[^`]*+`)++|(?P<comment>//(?<!://).*|/\*(?s:.*?)\*/)|/\*(?s:.*)"),
    "hash": lazy(rf"(?:[^\"'#]++|{_STRING})++|(?P<comment>#(?<!\S#)(?!\{{).*)"),
    "python": lazy(rf"(?:\A|:\n)\s*+(?P<doc>r?(?:{_TRIPLE}))|(?:[^\"'#:]++|{_TRIPLE}|{_STRING})++|(?P<comment>#.*)"),
    "dashes": lazy(rf"{_STRING}|(?P<comment>--\[\[(?s:.*?)(?:\]\]|\Z)|--.*)"),
    "semicolon": lazy(rf"{_DOUBLE}|(?P<comment>;.*)"),
}
_NAME_PART = lazy(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_HASH_COMMENTS = lazy(r"(?i)\.(?:ya?ml|toml|cfg|ini|conf|mk|txt)$|file$")


T = TypeVar("T")


class NamePatterns(Generic[T]):
    """A table whose keys are file names, with wildcards, separated by spaces."""

    def __init__(self, records: Mapping[str, T]) -> None:
        self._records = records
        self.lookup = lru_cache(maxsize=1 << 17)(self._lookup)
        self.patterns = " ".join(records)
        self.in_history = tuple(f"**/{name}" for name in self.patterns.split())

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        groups = ("|".join(map(translate, names.split())) for names in self._records)
        return re.compile("|".join(f"({group})" for group in groups))

    def _lookup(self, path: str) -> T | None:
        parts = path.rsplit("/", 2)
        found = self._pattern.fullmatch(parts[-1]) or self._pattern.fullmatch("/".join(parts[-2:]))
        return list(self._records.values())[found.lastindex - 1] if found and found.lastindex else None


@lru_cache(maxsize=1 << 17)
def is_code(path: str) -> bool:
    """Source, settings and scripts. A name that only documents, data or others' code still hold is gone."""
    lower = path.lower()
    is_prose = not language_of(path) and (_PROSE.match(lower.rpartition("/")[2]) or "/issue_template/" in lower)
    return not is_prose and is_written(path)


def is_written(path: str) -> bool:
    """Not data, the output of a tool, or others' code."""
    lower = f"/{path.lower()}"
    return not (_NOT_WRITTEN.search(lower, lower.rfind("/")) or _OF_OTHERS.search(lower))


def as_text(path: str, data: bytes) -> str:
    return text_of(data)


def uncommented(path: str, data: bytes) -> str:
    """The text without its comments and docstrings. Each line keeps its number."""
    language = language_of(path)
    text = text_of(data)
    style = language.comments if language else "hash" if _HASH_COMMENTS.search(path) else None
    return _COMMENTS[style].sub(_blanked, text) if style else text


def _blanked(found: re.Match[str]) -> str:
    if found.lastgroup is None:
        return found[0]
    return found[0][: found.start(found.lastgroup) - found.start()] + "\n" * found[found.lastgroup].count("\n")


@lru_cache(maxsize=4096)
def whole_word(word: str) -> re.Pattern[str]:
    """The word comes first in the pattern, which makes the search many times quicker."""
    escaped = re.escape(word)
    return re.compile(rf"{escaped}(?<!\w{escaped})(?!\w)")


def split_name(name: str) -> list[str]:
    """`maxHTTPRetries`, `MAX_RETRIES` and `max-retries` into their words."""
    return _NAME_PART.findall(name)
