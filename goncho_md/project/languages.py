"""The one table of languages. To add one, add a record here and its cases to `tests/verify/cases/languages.toml`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import NamedTuple


class Language(NamedTuple):
    """`comments` names a style in `project.source`. A language with no `grammar` is still searched for names.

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
