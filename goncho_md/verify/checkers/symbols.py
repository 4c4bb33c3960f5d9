"""Functions, classes, methods, types and constants, with the parameters and values that a claim states."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from goncho_md.model import Citation
from goncho_md.screen.text import one_line
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers.paths import missing_file, resolve
from goncho_md.verify.checkers.values import same_value
from goncho_md.verify.outline import SOURCE
from goncho_md.verify.outline.lookup import Lookup, Name, Place
from goncho_md.verify.outline.model import Param

SOURCE_PATTERNS = tuple(f"**/*{ending}" for ending in SOURCE)
_RECEIVERS = ("self", "cls", "this", "&self", "&mut self", "mut self")
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


class SymbolChecker:
    kinds = ("symbol",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        name = tuple(
            part for part in re.split(r"::|[.#]", citation.target) if part not in ("", "prototype", "self", "this")
        )
        if not name:
            raise UndecidableError("it is not a name")
        if citation.file:
            return _in_file(citation, name, tree)
        if citation.seen_in and (places := Lookup(tree).in_file(citation.seen_in, name)):
            return _as_stated(citation, places, tree)
        lookup = Lookup(tree)
        if places := lookup.anywhere(name):
            return _as_stated(citation, places, tree)
        if len(name) > 1 and citation.params is None and (modules := lookup.modules(name)):
            return Finding("ok", f"the module {modules[0]}", file=modules[0])
        if lookup.doubt:
            raise UndecidableError(lookup.doubt)
        return Finding(
            "missing", f"`{citation.target}` is not defined in the project", needle=name[-1], paths=SOURCE_PATTERNS
        )


def _in_file(citation: Citation, name: Name, tree: Tree) -> Finding:
    files = [path for path in resolve(tree, citation.file or "", citation.seen_in) if tree.kind(path) == "file"]
    if files and not files[0].endswith(SOURCE):
        if name[-1].encode() in (tree.read(files[0]) or b""):
            raise UndecidableError(f"there is no grammar for {files[0]}")
        return Finding("missing", f"`{citation.target}` is not in {files[0]}", Confidence.LIKELY)
    lookup = Lookup(tree)
    for path in files:
        # The name may begin with the file's own module, as in `tokens.refresh` in `tokens.py`.
        own = next((cut for cut in range(len(name) - 1, 0, -1) if name[cut - 1] in re.split(r"[/.]", path)), 0)
        if places := lookup.in_file(path, name) or (lookup.in_file(path, name[own:]) if own else []):
            finding = _as_stated(citation, places, tree)
            return replace(finding, file=path)
    if lookup.external and citation.params is None and citation.value is None:
        return Finding("ok", f"imported from {lookup.external}", file=files[0])
    if lookup.doubt or lookup.external:
        raise UndecidableError(lookup.doubt or f"it comes from {lookup.external}, which is not in the project")
    if files:
        used = name[-1].encode() in (tree.read(files[0]) or b"")
        detail = f"`{citation.target}` is not defined in {files[0]}"
        finding = Finding(
            "missing", detail, Confidence.PLAUSIBLE if used else Confidence.LIKELY, needle=name[-1], paths=files
        )
    else:
        finding = missing_file(tree, citation.file or "")
    try:
        homes = {path for path, entry in Lookup(tree).anywhere(name) if not entry.local}
    except TimeoutError:
        return finding
    if len(homes) == 1 and not citation.absent:
        return replace(
            finding, verdict="moved", detail=f"`{citation.target}` is now in {min(homes)}", moved_to=min(homes)
        )
    return finding


def _as_stated(citation: Citation, places: Sequence[Place], tree: Tree) -> Finding:
    """Any one definition that fits is enough: overloads and platform branches give a name several."""
    places = sorted(places, key=lambda place: (place[1].local, len(place[1].owner), "test" in place[0]))
    undecided, failed = None, None
    for path, entry in places:
        trouble = None
        if citation.params is not None:
            signatures = _signatures(path, entry.name, entry.params, tree)
            if not signatures:
                if entry.bases is None or not any(other.params is not None for _, other in places):
                    undecided = "its parameters are not declared in the project"
                continue
            if not any(_fits(citation.params, signature) for signature in signatures):
                trouble = f"it is now `{entry.name}({', '.join(p.rest + p.name for p in _own(signatures[-1]))})`"
        if citation.value is not None:
            same = None if entry.value is None else same_value(citation.value, entry.value)
            if same is None:
                undecided = "its value is computed" if entry.value or not failed else undecided
                continue
            trouble = trouble if same else f"`{entry.name}` is now `{one_line(entry.value or '', 80)}`"
        if trouble is None:
            return Finding(
                "ok",
                "" if citation.file else f"in {path}",
                file=path,
                fingerprint=entry.fingerprint,
                needle=entry.name,
                paths=(path,),
            )
        constant = citation.value is not None and len(places) == 1 and (entry.name.isupper() or bool(citation.file))
        confidence = Confidence.SURE if constant else Confidence.LIKELY if citation.file else Confidence.PLAUSIBLE
        failed = failed or Finding(
            "changed", trouble, confidence, path, needle=entry.name if constant else None, paths=(path,)
        )
    if failed is None or undecided:
        raise UndecidableError(undecided)
    return failed


def _signatures(path: str, name: str, params: tuple[Param, ...] | None, tree: Tree) -> list[tuple[Param, ...]]:
    if params is not None:
        return [params]
    made = (place for maker in _CONSTRUCTORS for place in Lookup(tree).in_file(path, (name, maker)))
    first = next(made, None)
    return [first[1].params] if first and first[1].params is not None else []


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
        # "string addr" in Java and "addr string" in Go both name `addr`.
        at = next((at for at, param in enumerate(left) if param.name in word.lstrip("*").split()), None)
        if at is None or any(not param.optional for param in left[:at]):
            return False
        del left[: at + 1]
    return "..." in stated or not placed or all(param.optional or param.name in named for param in left)
