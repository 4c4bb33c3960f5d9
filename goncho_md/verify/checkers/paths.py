"""Files, folders and globs; line ranges, snippets and headings in a file; and git's branches, tags and commits."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError, fingerprint, is_aside
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.globs import matcher
from goncho_md.text.patterns import lazy
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checkers import Confidence, Finding

_PLACEHOLDER = lazy(
    r"(?i)(?:^|/)(?:path|foo|bar|baz|qux|xxx+|some|name|file(?:name)?|(?:my|your|some)[-_]?\w*|example)(?:[/.]|$)"
    r"|yyyy|\.\.\."
)


def resolve(tree: Tree, path: str, seen_in: str = "") -> list[str]:
    """What a path means: the one at the root, else those that end with it. One seen at the root must stay there.

    So must one that starts with `./`, as a link does once it is placed.
    """
    is_exact = path.startswith("./")
    path = posixpath.normpath(path)
    if tree.kind(path):
        return [path]
    if is_exact or (seen_in == path and "/" in path):
        return []
    if seen_in.endswith(f"/{path}") and tree.kind(seen_in):
        return [seen_in]
    found = [file for file in tree.named(posixpath.basename(path)) if file.endswith(f"/{path}")]
    if not found and tree.files(f"/{path}/"):
        found = sorted(folder for folder in tree.folders() if folder.endswith(f"/{path}"))
    if seen_in and not is_aside(seen_in):
        found = [file for file in found if not is_aside(file)]
    return sorted(found, key=lambda file: (is_aside(file), file.count("/")))


def missing_file(tree: Tree, path: str) -> Finding:
    path = posixpath.normpath(path)
    if tree.ignored(path):
        raise UndecidableError("git ignores it, so it may come and go")
    confidence = Confidence.PLAUSIBLE
    if _PLACEHOLDER.search(path):
        confidence = Confidence.GUESS
    elif "/" in path and tree.kind(posixpath.dirname(path)) == "folder":
        confidence = Confidence.LIKELY
    elif tree.named(""):  # it may be short for a path in an unseen submodule
        confidence = Confidence.GUESS
    return Finding("missing", f"{path} does not exist", confidence, paths=_history_paths(path))


def _history_paths(path: str) -> tuple[str, ...]:
    plain = re.sub(r"([*?[\\])", r"\\\1", path)
    return f"**/{plain}", f"**/{plain}/**"


def check_path(citation: Citation, tree: Tree) -> Finding:
    found = resolve(tree, citation.target, citation.seen_in)
    written, changes = posixpath.normpath(citation.target), _history_paths(citation.target)
    if citation.absent:
        exactly = citation.seen is not None and "/" in citation.target.rstrip("/")
        found = [path for path in found if path == written or not (exactly or is_aside(path))]
    if not found:
        return Finding("missing", paths=changes) if citation.absent else missing_file(tree, citation.target)
    path = found[0]
    if citation.absent and tree.ignored(path):
        raise UndecidableError("git ignores it, so it may come and go")
    if citation.kind == "folder" and tree.kind(path) == "file":
        return Finding("missing", f"{path} is a file, not a folder", paths=_history_paths(path))
    try:
        data = tree.read(path)
    except UndecidableError:
        data = None
    if citation.value and data is not None:
        return _lines(citation, path, data)
    mark = "" if data is None else fingerprint(data)
    if path == written:
        return Finding("ok", "", Confidence.SURE, path, mark, paths=changes)
    return Finding("ok", f"at {path}", Confidence.GUESS, path, mark, paths=changes, stricter=f"{written}@")


def _lines(citation: Citation, path: str, data: bytes) -> Finding:
    """Lines that moved are a doubt. Only lines that are gone from a file that got too short are stale."""
    numbers = [int(number[:9]) for number in re.findall(r"\d+", citation.value or "")] or [1]
    first = max(numbers[0], 1)
    last = max(numbers)
    lines = data.splitlines()
    seen = (citation.seen or "").rpartition("@")[2]
    size = last - first + 1
    here = fingerprint(b"".join(lines[first - 1 : last]))
    if seen and here != seen and size * len(lines) < 2_000_000:
        places = [at for at in range(len(lines) - size + 1) if fingerprint(b"".join(lines[at : at + size])) == seen]
        if len(places) == 1:
            return moved_lines(path, citation.value or "", places[0] + 1, lines[places[0] : places[0] + size])
    if last > len(lines):
        detail = f"{path} has only {len(lines)} lines"
        return Finding("changed", detail, Confidence.LIKELY, path, paths=_history_paths(path))
    return Finding("ok", file=path, fingerprint=here, reason="as-stated" if here == seen else "exists")


def moved_lines(path: str, written: str, first: int, lines: Sequence[bytes]) -> Finding:
    """`lines` are the cited ones, which now start at line `first`."""
    now = f"{first}-{first + len(lines) - 1}" if "-" in written else str(first)
    detail = f"what was at {path}:{written} is now at {now}"
    mark = fingerprint(b"".join(lines))
    return Finding("unchecked", detail, file=path, fingerprint=mark, reason="lines-moved", now=now)


def check_glob(citation: Citation, tree: Tree) -> Finding:
    pattern = citation.target.removeprefix("./").rstrip("/")
    if pattern.count("*") > 8:
        raise UndecidableError("the pattern has more than 8 wildcards")
    if citation.seen_in and tree.kind(citation.seen_in):
        return Finding("ok", file=citation.seen_in)
    loose = matcher("**/" + re.sub(r"\*+", "**", pattern))  # a writer's `src/*.py` may mean any depth
    if path := next(filter(loose, tree.files(re.split(r"[*?\]}]", pattern)[-1])), None):
        return Finding("ok", f"such as {path}", file=path)
    tree.kind(re.split(r"[*?[]", pattern)[0] + "any")  # it raises where the pattern leads into an unseen submodule
    return Finding("missing", f"no file matches {pattern}", paths=(f"**/{pattern}", f"**/{pattern}/**"))


def check_snippet(citation: Citation, tree: Tree) -> Finding:
    if not citation.file:
        raise UndecidableError("it names no file to look in")
    found = resolve(tree, citation.file, citation.seen_in)
    if not found:
        return missing_file(tree, citation.file)
    wanted = _unformatted(citation.target)
    for path in found:
        if wanted in _unformatted(text_of(tree.read(path))):
            return Finding("ok", file=path)
    return Finding("changed", f"{found[0]} does not contain it", Confidence.PLAUSIBLE, found[0], paths=found[:1])


def _unformatted(code: str) -> str:
    """Without what a formatter changes: spacing, the kind of quote, trailing commas and semicolons."""
    return re.sub(r",(?=[\])}])|;", "", "".join(code.split()).replace("'", '"'))


def check_image(citation: Citation, tree: Tree) -> Finding:
    path = citation.target
    if (data := tree.read(path)) is None:  # its very bytes, even if it is text
        return Finding("missing", f"{path} does not exist", Confidence.SURE, paths=(path,))
    if citation.value not in (None, hashlib.sha256(data).hexdigest()):
        return Finding("changed", f"{path} is now another image", Confidence.SURE, paths=(path,))
    return Finding("ok", file=path)


def check_heading(citation: Citation, tree: Tree) -> Finding:
    path = citation.file or ""
    anchors = tree.parsed(path, _anchors) if tree.kind(path) == "file" else None
    if anchors is None or re.fullmatch(r"L\d+(?:-L\d+)?|top|readme", citation.target):
        raise UndecidableError("it names no heading of a file")
    if not anchors.isdisjoint(map(_letters, (citation.target, re.sub(r"-\d+$", "", citation.target)))):
        return Finding("ok", file=path)
    return Finding("missing", f"{path} has no heading #{citation.target}", Confidence.PLAUSIBLE, paths=(path,))


def line_of_heading(text: str, anchor: str) -> int | None:
    """Counted from 1. Each line is read with the next, which may be its underline."""
    pairs = enumerate(pairwise([*text.split("\n"), ""]), 1)
    wanted = _letters(anchor)
    return next((at for at, (line, below) in pairs if wanted in _named(f"{line}\n{below}") - _named(below)), None)


def _anchors(path: str, data: bytes) -> set[str]:
    return _named(text_of(data))


def _named(text: str) -> set[str]:
    text = re.sub(r"\]\([^)]*\)", "", text)
    headings = re.findall(r"(?m)^ *#+ (.*)|^(.+)\n[=-]{3,}$|<h\d[^>]*>(.*)", text)
    named = re.findall(r"""\b(?:id|name)=["']([^"']+)|\{ *#([\w-]+)|^\(([\w-]+)\)=""", text, re.MULTILINE)
    return {_letters(re.sub(r"<[^>]*>", "", "".join(groups))) for groups in (*headings, *named)}


def _letters(text: str) -> str:
    """Each site has its own way with spaces and punctuation, so only letters and digits are compared."""
    return "".join(filter(str.isalnum, text.lower()))


def check_ref(work: WorkTree, citation: Citation, tree: Tree) -> Finding:
    name = citation.target
    if work.repo is None:
        raise UndecidableError("the root is not a git repository")
    if not re.fullmatch(r"\w[\w./+-]{0,200}", name) or ".." in name:
        raise UndecidableError(f"it is not a name that a {citation.kind} can have")
    if tree.store.ask("ref", citation.kind, name):
        return Finding("ok")
    if work.repo.shallow():
        raise UndecidableError("this is a shallow clone, which may not have fetched it")
    return Finding("missing", f"there is no {citation.kind} {name}", Confidence.PLAUSIBLE)
