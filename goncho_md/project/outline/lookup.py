"""Finding a name's definitions across files: through imports, re-exports and base classes."""

from __future__ import annotations

import builtins
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from goncho_md.project.outline import outline
from goncho_md.project.outline.reader import Definition, Import, Outline
from goncho_md.project.source import SOURCE, as_text, whole_word
from goncho_md.project.tree import Tree, is_aside
from goncho_md.text.patterns import lazy

Name = tuple[str, ...]
Place = tuple[str, Definition]

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".d.ts", ".mts", ".cts")
_DEFINING = lazy(
    r"\b(?:def|class|func|fn|fun|function|type|struct|interface|enum|trait|module|record|object|protocol|extension"
    r"|impl|const|let|var|val|define|as)[ *]+(?:\([^()]*\) |\w+(?:\.|::))?$"
)
# A field or a method in a language that has no keyword for one, or a name in a list of exports.
_MAYBE_DEFINING = lazy(
    r"^(?![^=]*\b(?:return|new|await|throw)\b)[\w\s<>\[\]*&?:,]*(?:(?:self|this|exports|prototype)\.)?[$#]?$"
)
_AFTER_A_TYPE = lazy(r"\s*(?:[\w<>\[\]?:,]+[ *&]+)+(?:\w+::)?")
_LOCAL = lazy(r"\s+(?:let|var|const) |\s*(?:#|//|\*)(?!define)")
_PLAIN = lazy(
    r"[ \t]{0,4}(?:(?:export|default|pub|public|private|protected|internal|static|abstract|final|sealed|async) )*"
    r"(?:(?P<function>def|fn|fun|function|func(?: \([^()]*\))?)|class|struct|enum|interface|trait) "
)
_MAX_PARSED = 12
_MAX_READ = 300
_FEW_HOLDERS = 3
_PACKAGE_FILES = ("__init__", "index", "mod", "lib")
_PACKAGE_NAMES = ("__init__.py", "__init__.pyi", "mod.rs", "lib.rs", *(f"index{ending}" for ending in _SCRIPT_ENDINGS))
# Bases that bring no members that anyone would cite as the project's own.
_PLAIN_BASES = frozenset(
    """ABC Generic Protocol Enum IntEnum StrEnum Flag IntFlag NamedTuple TypedDict Error Object Serializable Cloneable
    RuntimeException Comparable Debug Display Clone Copy Default Drop From Send Sync Eq PartialEq""".split()  # noqa: SIM905
)


@dataclass(slots=True)
class Lookup:
    """One search. If it finds nothing, `doubt` says why the name might exist all the same."""

    tree: Tree
    doubt: str | None = None
    external: str | None = None
    _visited: set[tuple[str, Name]] = field(default_factory=set)

    def anywhere(self, name: Name, *, first: bool = False) -> list[Place]:
        """With `first`, one definition in the project's own code is enough."""
        for cut in range(len(name) - 1, 0, -1):
            if modules := self.modules(name[:cut]):
                # A file may be named for its class, so that part is both the module and the owner.
                rests = [(path, name[at:]) for path in modules for at in (cut, cut - 1)]
                found = [place for path, rest in rests for place in self.in_file(path, rest, top=True)]
                if found or (cut > 1 and name[cut - 1].islower()):
                    return found
                break
        found = []
        doubt = self.doubt
        for count, path in enumerate(self._likeliest(name)):
            if first and self.tree.live and count == _FEW_HOLDERS and len(name) == 1:
                break  # the name is in use, which is all that more parsing could show
            if count == _MAX_PARSED:
                self.doubt = f"`{name[0]}` is in too many files to look in all"
                break
            found += (first and len(name) == 1 and self._plainly_in(path, name[0])) or self.in_file(path, name)
            if first and any(not entry.local and not is_aside(home) for home, entry in found):
                break
        self.doubt = doubt if found else self.doubt
        self.external = None  # a file that imports a library's name does not make it the project's
        return found

    def in_file(self, path: str, name: Name, top: bool = False) -> list[Place]:
        """With `top`, the name must be at the file's top level; else a bare name may be any type's member."""
        shape = self._outline(path)
        if shape is None or (path, name) in self._visited:
            return []
        self._visited.add((path, name))
        owner = name[:-1]
        found = [
            (path, entry)
            for entry in shape.definitions.get(name[-1], ())
            if (
                entry.owner == owner and (owner or not entry.local)
                if top
                else entry.owner[len(entry.owner) - len(owner) :] == owner
            )
        ]
        if not found and re.search(rf"\b{re.escape(name[-1])}\b", shape.unparsed):
            self.doubt = f"it is in a part of {path} that cannot be parsed"
        return found or (self._inherited(path, shape, name) if owner else []) or self._imported(path, shape, name)

    def only_imports(self, path: str, name: str) -> bool:
        shape = self._outline(path)
        return shape is not None and name in shape.private and not (name in shape.exported or name in shape.definitions)

    def modules(self, dotted: Name) -> list[str]:
        """The source files that `pkg.mod`, `crate::mod` or a Go package's name could mean."""
        tail = "/" + "/".join(part for part in dotted if part != "crate")
        paths = [path for ending in SOURCE for path in self.tree.named(dotted[-1] + ending)]
        paths += [path for name in _PACKAGE_NAMES for path in self.tree.named(name)]
        found = [path for path in paths if _module_of(path).endswith(tail)]
        if not found and len(dotted) == 1 and dotted[0].islower():
            holders = (path for path in self.tree.holding(dotted[0]) if path.endswith(".go"))
            found = [path for path in holders if f"package {dotted[0]}\n" in (self.tree.parsed(path, as_text) or "")]
        return found

    def _outline(self, path: str) -> Outline | None:
        return self.tree.parsed(path, outline) if path.endswith(SOURCE) else None

    def _plainly_in(self, path: str, name: str) -> list[Place]:
        """A keyword and the name at the start of a line need no parser, unless a string or comment is open."""
        code = self.tree.parsed(path, as_text) or ""
        for at, lead in _leads(code, name):
            if (found := _PLAIN.fullmatch(lead)) and code[at + len(name) : at + len(name) + 1] != "$":
                before = code[:at]
                if before.count('"""') % 2 or before.count("`") % 2 or before.rfind("/*") > before.rfind("*/"):
                    break
                entry = Definition(name, (), before.count("\n") + 1)
                return [(path, entry._replace(params=()) if found["function"] else entry._replace(bases=()))]
        return []

    def _likeliest(self, name: Name) -> Iterator[str]:
        """The files where the name looks to be defined, the likeliest first. Parsing all that hold it is slow."""
        letters = name[0].lower().replace("_", "")
        holders = [path for path in self.tree.holding(name[0]) if path.endswith(SOURCE)]
        holders.sort(
            key=lambda path: (is_aside(path), letters not in posixpath.basename(path).lower().replace("_", ""))
        )
        later: list[tuple[bool, int, str]] = []
        for path in holders[:_MAX_READ]:
            rank = _likelihood(self.tree.parsed(path, as_text) or "", name[0])
            if rank == 0:
                yield path
            elif rank < 3 or (rank == 3 and len(holders) <= _FEW_HOLDERS):
                later.append((rank > 1, len(later), path))
        yield from (path for _, _, path in sorted(later))
        if holders[_MAX_READ:]:
            self.doubt = f"`{name[0]}` is in too many files to look in all"

    def _inherited(self, path: str, shape: Outline, name: Name) -> list[Place]:
        *owner, member = name
        found: list[Place] = []
        for holder in [*shape.definitions.get(owner[-1], ()), *shape.definitions.get(f"impl {owner[-1]}", ())]:
            if holder.bases is None and holder.params is None:
                if holder.value and holder.value.isidentifier():
                    found += self.in_file(path, (holder.value, member))
                else:
                    self.doubt = f"the members of `{holder.name}` are not known without running it"
            for base in holder.bases or ():
                found += self._from_base(path, base, member, same=base == holder.name)
            if (
                not found
                and "__getattr__" in shape.definitions
                and any(entry.owner[-1:] == (holder.name,) for entry in shape.definitions["__getattr__"])
            ):
                self.doubt = f"`{holder.name}` makes up members as they are asked for"
        return found

    def _from_base(self, path: str, base: str, member: str, same: bool) -> list[Place]:
        probe = Lookup(self.tree)
        homes = [] if same else probe.in_file(path, (base,))
        if not homes and not probe.external:
            homes = [
                place for place in Lookup(self.tree).anywhere((base,), first=not same) if not same or place[0] != path
            ]
        if homes:
            folders = {posixpath.dirname(home) for home, _ in homes if home.endswith(".go")}
            beside = (
                [
                    file
                    for file in self.tree.holding(member)
                    if file.endswith(".go") and posixpath.dirname(file) in folders
                ]
                if folders
                else []
            )
            files = [(home, entry.name) for home, entry in homes] + [(file, base) for file in beside]
            return [place for file, owner in files for place in self.in_file(file, (owner, member))]
        builtin = getattr(builtins, base, None) if path.endswith((".py", ".pyi")) else None
        if hasattr(builtin, member) if builtin else base not in _PLAIN_BASES:
            self.doubt = f"it may be inherited from `{base}`, which is not in the project"
        return []

    def _imported(self, path: str, shape: Outline, name: Name) -> list[Place]:
        found: list[Place] = []
        for entry in shape.imports:
            if entry.name == name[0] or (entry.name == "*" and ("*" in shape.exported or not path.endswith(".rs"))):
                found += self._follow(path, entry, name)
        lazy = len(name) == 1 and any(not entry.owner for entry in shape.definitions.get("__getattr__", ()))
        if not found and lazy and name[0].encode() in (self.tree.read(path) or b""):
            self.doubt = f"{path} makes up names as they are asked for"
        return found

    def _follow(self, path: str, entry: Import, name: Name) -> list[Place]:
        sources = imported_files(self.tree, path, entry.module)
        wanted = name if entry.name == "*" else (entry.original, *name[1:]) if entry.original else name[1:]
        holders = self.tree.holding(name[0]) if entry.name == "*" and len(sources) > 1 else sources
        likely = [source for source in sources if source in holders or _is_package(source)]
        found = [place for source in likely for place in self.in_file(source, wanted, top=True)] if wanted else []
        if not found and entry.name != "*" and entry.original and path.endswith((".py", ".pyi")):
            submodule = entry.module + ("" if entry.module.endswith(".") else ".") + entry.original
            if imported_files(self.tree, path, submodule):
                return self._follow(path, Import(entry.name, submodule, None), name)
        if not sources:
            if entry.name == "*":
                self.doubt = f"it may come from `{entry.module}`, which is not in the project"
            elif not entry.module.startswith((".", "crate", "super", "self")):
                self.external = entry.module
            return []
        if not wanted or wanted == ("default",):
            return [(sources[0], Definition(name[0], (), 1))]
        if not found and entry.original is None:  # a default import, which is the class itself
            found = [place for source in sources for place in self.in_file(source, name)]
        return found


def _leads(code: str, word: str) -> list[tuple[int, str]]:
    """The first places of the word, each with what stands before it on its line."""
    starts = (found.start() for found in islice(whole_word(word).finditer(code), 30))
    return [(at, code[max(at - 80, 0) : at].rpartition("\n")[2]) for at in starts]


def looks_defined(line: str, word: str) -> bool:
    return any(_DEFINING.search(lead) for _, lead in _leads(line, word))


@lru_cache(maxsize=8192)
def _likelihood(code: str, word: str) -> int:
    """From 0, where the word follows a keyword that defines, to 3, where it is only used, and 4, where it is not."""
    leads = {lead for _, lead in _leads(code, word)}
    defining = [lead for lead in leads if _DEFINING.search(lead)]
    if not all(map(_LOCAL.match, defining)):
        return 0
    if defining or any(map(_MAYBE_DEFINING.match, leads)):
        return 1 if any(map(_AFTER_A_TYPE.fullmatch, leads)) else 2
    return 3 if leads else 4


def imported_files(tree: Tree, path: str, module: str) -> Sequence[str]:
    """The project's files that an import in `path` names."""
    folder = posixpath.dirname(path)
    if not module:
        return [path]
    if path.endswith((".py", ".pyi")):
        dots = len(module) - len(module.lstrip("."))
        if not dots:
            found = Lookup(tree).modules(tuple(module.split(".")))
            # `import json` does not mean `pkg/json.py`: the top of an absolute import is no package's child.
            tops = {file: _module_of(file)[1 : -len(module) - 1] for file in found if file.endswith((".py", ".pyi"))}
            return [
                file
                for file, top in tops.items()
                if posixpath.join(top, "__init__.py") not in tree.named("__init__.py") or not top
            ]
        stem = posixpath.join(folder, *[".."] * (dots - 1), *module[dots:].split("."))
        options = [stem + ending for ending in (".py", ".pyi", "/__init__.py", "/__init__.pyi")]
    elif path.endswith(".rs"):
        parts = tuple(part for part in module.split("::") if part not in ("crate", "self", "super"))
        found = (
            Lookup(tree).modules(parts)
            if parts
            else [*tree.named("lib.rs"), *tree.named("main.rs"), *tree.named("mod.rs")]
        )
        return [file for file in found if file.endswith(".rs")]
    elif module.startswith("."):
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", posixpath.join(folder, module))
        options = [stem + index + ending for index in ("", "/index") for ending in _SCRIPT_ENDINGS]
    elif module.startswith(("@/", "~/")):
        return Lookup(tree).modules(tuple(module[2:].split("/")))
    else:
        return []
    normal = (posixpath.normpath(option) for option in options)
    return [option for option in normal if option in tree.named(posixpath.basename(option))]


def _is_package(path: str) -> bool:
    return posixpath.basename(path).partition(".")[0] in _PACKAGE_FILES


@lru_cache(maxsize=8192)
def _module_of(path: str) -> str:
    folder, _, name = f"/{path}".rpartition("/")
    stem = name.partition(".")[0]
    return folder if stem in _PACKAGE_FILES else f"{folder}/{stem}"
