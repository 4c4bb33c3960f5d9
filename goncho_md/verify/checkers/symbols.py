"""Names in the code: definitions, with the parameters and values that a claim states, and mere words.

A word or an environment variable holds while the code, outside its comments, still has it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from goncho_md.model import Citation
from goncho_md.project.outline import declared
from goncho_md.project.outline.lookup import Lookup, Name, Place
from goncho_md.project.outline.reader import Definition, Param
from goncho_md.project.source import SOURCE, as_text, language_of, split_name, uncommented, whole_word
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.text.text import one_line
from goncho_md.verify.checkers import EVERYWHERE, Confidence, Finding
from goncho_md.verify.checkers.paths import missing_file, resolve
from goncho_md.verify.checkers.settings import changed, same_value, shown

_RECEIVERS = ("self", "cls", "this", "&self", "&mut self", "mut self")
_CLOSED_TYPES = (".py", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java")
_LOCAL = "-local"
_CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize", "__construct")

Trouble = tuple[str, str]
"""What differs, and what it is now."""

_MAIN_ONLY = "@-main"
"""As the `seen` of a word, it leaves tests and samples out."""

_STRING = lazy(r'"[^"\n]*+"' r"|'[^'\n]*+'")
_FILES_NOTED = 20


def check_symbol(citation: Citation, tree: Tree) -> Finding:
    """A `name` is a plain word that the sentence does not call a symbol, so only a function or type counts."""
    name = name_of(citation.target)
    if not name:
        raise UndecidableError("it is not a name")
    return _in_file(citation, name, tree) if citation.file else _anywhere(citation, name, tree)


def name_of(target: str) -> Name:
    parts = re.split(r"::|->|[.#\\]", target)
    return tuple(part for part in parts if part not in ("", "prototype", "self", "this"))


def _counted(citation: Citation, places: Sequence[Place]) -> list[Place]:
    """What was a real definition when it was cited is not kept alive by a local variable of the same name."""
    if citation.kind == "name":
        own = ((path, entry) for path, entry in places if not (entry.local or entry.owner or is_aside(path)))
        return [(path, entry) for path, entry in own if entry.params is not None or entry.bases is not None]
    strict = citation.seen and not citation.seen.endswith(_LOCAL) and not citation.absent and "." not in citation.target
    return [place for place in places if not (strict and place[1].local)]


def _anywhere(citation: Citation, name: Name, tree: Tree) -> Finding:
    if citation.seen_in and (places := _counted(citation, Lookup(tree).in_file(citation.seen_in, name))):
        finding = _as_stated(citation, places, tree)
        if finding.verdict == "ok" or len(name) == 1:  # a member may have an overload in another file
            return finding
    lookup = Lookup(tree)
    only_named = citation.params is None and citation.value is None and citation.kind == "symbol"
    only_named = only_named and not citation.absent
    if places := _counted(citation, lookup.anywhere(name, first=only_named)):
        return _as_stated(citation, places, tree)
    if len(name) > 1 and citation.params is None and (modules := lookup.modules(name)):
        return Finding("ok", f"the module {modules[0]}", file=modules[0])
    if lookup.doubt:
        raise UndecidableError(lookup.doubt)
    holders = Lookup(tree).anywhere(name[:-1], first=True) if name[1:] else []
    owners = [(path, entry) for path, entry in holders if entry.bases is not None]
    # Where the project has the type, only that type's members count, unless its language can add them from outside.
    closed = any(path.endswith(_CLOSED_TYPES) for path, _ in owners)
    if not (closed or citation.absent) and (user := user_of(name, tree)):
        if language_of(user) and not user.endswith(SOURCE):
            return _in_unparsed(citation, user)
        detail = f"{user} has `{name[-1]}`, but it is not defined in the project"
        history = EVERYWHERE if len(name) == 1 and _is_only_in_text(name[0], tree) else ()
        return Finding("missing", detail, file=user, needle=name[-1], paths=history, reason="mentioned")
    confidence = Confidence.PLAUSIBLE if owners else Confidence.GUESS
    detail = f"`{citation.target}` is not defined in the project"
    return Finding("missing", detail, confidence, needle=name[-1], paths=EVERYWHERE)


def user_of(name: Name, tree: Tree) -> str | None:
    """A name that is still a parameter, an attribute, a column or a string is not gone."""
    if len(name) == 1:
        return used_in(name[0], tree, main_only=True)
    owners = set(tree.holding(name[-2]))
    users = (path for path in tree.holding(name[-1]) if path in owners and not is_aside(path))
    return next((path for path in users if is_used(name[-1], path, tree)), None)


def _in_unparsed(citation: Citation, path: str) -> Finding:
    if citation.params is not None:
        raise UndecidableError(f"{path} has the name, but there is no grammar to read more")
    return Finding("ok", f"in {path}", file=path, reason="mentioned")


def _in_file(citation: Citation, name: Name, tree: Tree) -> Finding:
    written = citation.file or ""
    files = [path for path in resolve(tree, written, citation.seen_in) if tree.kind(path) == "file"]
    if not files:
        return _or_moved(missing_file(tree, written), citation, name, tree)
    named_there = is_used(name[-1], files[0], tree)
    if not files[0].endswith(SOURCE):
        if named_there:
            return _in_unparsed(citation, files[0])
        detail = f"`{citation.target}` is not in {files[0]}"
        return Finding("missing", detail, Confidence.LIKELY, needle=name[-1], paths=files)
    lookup = Lookup(tree)
    for path in (path for path in files if not lookup.only_imports(path, name[0])):
        # The name may begin with the file's own module, as in `tokens.refresh` in `tokens.py`.
        own = next((cut for cut in range(len(name) - 1, 0, -1) if name[cut - 1] in re.split(r"[/.]", path)), 0)
        if places := _counted(citation, lookup.in_file(path, name) or lookup.in_file(path, name[own:])):
            return replace(_as_stated(citation, places, tree), file=path)
    if named_there and len(name) == 1 and citation.params is None and not citation.absent:
        inner = [(files[0], entry) for entry in tree.parsed(files[0], declared) or () if entry.name == name[0]]
        if places := _counted(citation, inner):
            return replace(_as_stated(citation, places, tree), file=files[0])
    if lookup.external and citation.params is None and citation.value is None:
        return Finding("ok", f"imported from {lookup.external}", file=files[0])
    if lookup.doubt or lookup.external:
        raise UndecidableError(lookup.doubt or f"it comes from {lookup.external}, which is not in the project")
    confidence = Confidence.PLAUSIBLE if named_there or is_aside(files[0]) or files[1:] else Confidence.LIKELY
    detail = f"`{citation.target}` is not defined in {files[0]}"
    return _or_moved(Finding("missing", detail, confidence, needle=name[-1], paths=files), citation, name, tree)


def _or_moved(missing: Finding, citation: Citation, name: Name, tree: Tree) -> Finding:
    if not tree.live:
        return missing
    try:
        homes = {path for path, entry in Lookup(tree).anywhere(name) if not entry.local}
    except TimeoutError:
        return missing
    homes = {path for path in homes if not (is_aside(path) or path.endswith((".d.ts", ".pyi")))} or homes
    if len(homes) != 1 or citation.absent:
        return missing
    home = homes.pop()
    detail, timeless = f"`{citation.target}` is now in {home}", f"`{citation.target}` is in {home}"
    return replace(missing, verdict="moved", detail=detail, moved_to=home, timeless=timeless)


def _as_stated(citation: Citation, places: Sequence[Place], tree: Tree) -> Finding:
    """Any one definition that fits is enough: overloads and platform branches give a name several."""
    places = sorted(places, key=lambda place: (place[1].local, len(place[1].owner), is_aside(place[0])))
    if citation.params is not None:  # a property or a type of the same name says nothing about parameters
        places = [place for place in places if _signature(*place, tree) is not None] or places
    doubt = None
    troubles = []
    for path, entry in places:
        try:
            trouble = _wrong_params(citation, path, entry, tree) or _wrong_value(citation, path, entry, tree)
        except UndecidableError as error:
            doubt = error
            continue
        if not trouble:
            detail = "" if citation.file else f"in {path}"
            mark = entry.fingerprint + _LOCAL * entry.local
            found = Finding("ok", detail, file=path, fingerprint=mark, needle=entry.name, paths=(path,))
            return replace(found, stricter="@") if entry.local else found
        troubles.append(trouble)
    if doubt:
        raise doubt
    path, entry = places[0]
    constant = citation.value is not None and len(places) == 1 and (entry.name.isupper() or bool(citation.file))
    confidence = Confidence.SURE if constant else Confidence.LIKELY if citation.file else Confidence.PLAUSIBLE
    paths = sorted({path, citation.seen_in or citation.file or path})  # the change may have come with a move
    subject, state = troubles[0]
    return changed(subject, f"is {state}", confidence, path, paths, state)


def _wrong_params(citation: Citation, path: str, entry: Definition, tree: Tree) -> Trouble | None:
    if citation.params is None:
        return None
    signature = _signature(path, entry, tree)
    if signature is None:
        raise UndecidableError("its parameters are not declared in the project")
    if _fits(citation.params, signature):
        return None
    return "it", f"`{entry.name}({one_line(', '.join(param.rest + param.name for param in _own(signature)), 200)})`"


def _wrong_value(citation: Citation, path: str, entry: Definition, tree: Tree) -> Trouble | None:
    """Beside a parameter, the value is that parameter's default."""
    if citation.value is None:
        return None
    name, value, subject = entry.name, entry.value, f"`{entry.name}`"
    if citation.params:
        name = citation.params[-1].removesuffix("=")
        value, subject = _default(name, path, entry, tree), f"the default of `{name}`"
    same = None if value is None else same_value(citation.value, value)
    if same is None:
        raise UndecidableError("its value is computed")
    return None if same else (subject, shown(name, value or ""))


def _default(parameter: str, path: str, entry: Definition, tree: Tree) -> str | None:
    if not any(param.name == parameter and param.optional for param in entry.params or ()):
        return None
    code = "\n".join((tree.parsed(path, uncommented) or "").split("\n")[entry.line - 1 : entry.end])
    written = r"""("[^"]*"|'[^']*'|[^,()\[{]+?)"""
    found = re.search(rf"[(,][^(,=]*?\b{re.escape(parameter)}\b[^=()]*=\s*(?:{written}\s*[,)])?", code[:4000])
    return found and found[1]


def _signature(path: str, entry: Definition, tree: Tree) -> tuple[Param, ...] | None:
    """Its own parameters, or those of its constructor, or of the function that it is another name for."""
    if entry.params is not None:
        return entry.params
    names: list[Name] = [(entry.name, maker) for maker in _CONSTRUCTORS]
    if entry.value and entry.value.isidentifier():
        names = [(entry.value,)]
    found = (other.params for name in names for _, other in Lookup(tree).in_file(path, name))
    return next((params for params in found if params is not None), None)


def _own(params: Sequence[Param]) -> list[Param]:
    return [param for at, param in enumerate(params) if at or param.name not in _RECEIVERS]


def _fits(stated: Sequence[str], signature: Sequence[Param]) -> bool:
    """The stated names are there in that order, and whatever else is there is optional.

    `name=` asserts only that the parameter exists, and `...` leaves the rest open.
    """
    params = _own(signature)
    stated = [word for at, word in enumerate(stated) if at or word not in _RECEIVERS]
    named = [word[:-1] for word in stated if word.endswith("=")]
    placed = [word for word in stated if word != "..." and not word.endswith("=")]
    known = {word for param in params for word in re.findall(r"[\w$]+", param.name)}
    if any(word not in known for word in named):
        if any(param.rest == "**" for param in params):
            raise UndecidableError("it takes any keyword")
        return False
    left = list(params)
    for word in placed:
        # "String addr" in Java and "addr string" in Go both name `addr`.
        at = next((at for at, param in enumerate(left) if param.name in word.lstrip("*").split()), None)
        if at is None:
            return False
        skipped = [] if left[at].by_name else [param for param in left[:at] if not param.by_name]
        if any(not param.optional and param.name not in named for param in skipped):
            return False
        left = [param for param in left if param is not left[at] and param not in skipped]
    return "..." in stated or not placed or all(param.optional or param.name in named for param in left)


def check_word(citation: Citation, tree: Tree) -> Finding:
    word = citation.target
    main_only = citation.seen == _MAIN_ONLY
    if path := used_in(word, tree, main_only=main_only):
        others = [other for other in tree.holding(word) if is_aside(other) == is_aside(path)][:_FILES_NOTED]
        stricter = _MAIN_ONLY if is_aside(path) else None
        return Finding("ok", f"in {path}", file=path, reason="mentioned", also_in=others, stricter=stricter)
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


def _is_only_in_text(word: str, tree: Tree) -> bool:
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
