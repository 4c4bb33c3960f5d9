"""The one table of languages. To add one, add a record here and its cases to `tests/verify/cases/languages.toml`."""

from __future__ import annotations

from typing import NamedTuple


class Language(NamedTuple):
    """`comments` names a style in `project.source`. A language with no `grammar` is still searched for names.

    `grammar` is a tree-sitter package and its entry point. `reader` is a module of `project.outline`; the general one
    is told which kinds of node are `types`, `functions` and `values`.
    """

    endings: str
    comments: str
    grammar: str = ""
    reader: str = "general"
    types: str = ""
    functions: str = ""
    values: str = ""


_C_FAMILY = {
    "types": "class_specifier struct_specifier union_specifier enum_specifier namespace_definition",
    "functions": "function_definition preproc_function_def",
    "values": "declaration field_declaration type_definition alias_declaration enumerator preproc_def",
}

LANGUAGES = {
    "Python": Language(".py .pyi", "python", "python.language", "python"),
    "JavaScript": Language(".js .jsx .mjs .cjs", "slashes", "javascript.language", "script"),
    "TypeScript": Language(".ts .mts .cts", "slashes", "typescript.language_typescript", "script"),
    "TSX": Language(".tsx", "slashes", "typescript.language_tsx", "script"),
    "Go": Language(".go", "slashes", "go.language", "go"),
    "Rust": Language(".rs", "slashes", "rust.language", "rust"),
    "Java": Language(".java", "slashes", "java.language", "java"),
    "C": Language(".c", "slashes", "c.language", **_C_FAMILY),
    "C++": Language(".h .cc .cpp .cxx .hh .hpp .ino", "slashes", "cpp.language", **_C_FAMILY),
    "C#": Language(
        ".cs",
        "slashes",
        "c_sharp.language",
        types="class_declaration struct_declaration interface_declaration enum_declaration record_declaration",
        functions="method_declaration constructor_declaration delegate_declaration local_function_statement",
        values="variable_declarator property_declaration event_declaration enum_member_declaration",
    ),
    "Ruby": Language(
        ".rb .rake",
        "hash",
        "ruby.language",
        types="class module",
        functions="method singleton_method",
        values="assignment",
    ),
    "PHP": Language(
        ".php",
        "slashes",
        "php.language_php",
        types="class_declaration interface_declaration trait_declaration enum_declaration",
        functions="function_definition method_declaration",
        values="const_element property_element enum_case",
    ),
    "Kotlin": Language(
        ".kt .kts",
        "slashes",
        "kotlin.language",
        types="class_declaration object_declaration",
        functions="function_declaration",
        values="property_declaration enum_entry type_alias class_parameter",
    ),
    "Swift": Language(
        ".swift",
        "slashes",
        "swift.language",
        types="class_declaration protocol_declaration",
        functions="function_declaration protocol_function_declaration",
        values="property_declaration protocol_property_declaration enum_entry typealias_declaration",
    ),
    "other, like C": Language(".scala .dart .zig .groovy .m .mm .vue .svelte .astro .proto .sol .fs .cu", "slashes"),
    "other, like the shell": Language(".sh .bash .zsh .fish .ps1 .pl .r .jl .ex .exs .nix .tf .cr .nim", "hash"),
    "other, like Lua": Language(".lua .sql .hs .elm", "dashes"),
    "other, like Lisp": Language(".clj .cljs .el .lisp .scm .rkt", "semicolon"),
}

_BY_ENDING = {ending: language for language in LANGUAGES.values() for ending in language.endings.split()}
CODE = tuple(_BY_ENDING)
SOURCE = tuple(ending for ending, language in _BY_ENDING.items() if language.grammar)


def language_of(path: str) -> Language | None:
    return _BY_ENDING.get(path[path.rfind(".") :])
