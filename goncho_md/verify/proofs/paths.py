"""Proofs that a file or a folder exists, and of what a folder holds."""

from __future__ import annotations

import os
import posixpath
from difflib import get_close_matches

from goncho_md.errors import InputError, LimitError
from goncho_md.model.proofs import Proof
from goncho_md.project.tree import Tree, UndecidableError, relative
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.text import one_line, printable
from goncho_md.verify.proofs.checked import Checked

_LONGEST_LISTING = 300


def record(proof: Proof, tree: Tree) -> Proof:
    kind = "file" if "file" in proof else "folder"
    path = shared_path(proof[kind], tree)
    if kind == "folder" or not tree.kind(path):
        existing(path, kind, tree)
    if kind == "file":
        return {"file": path}
    listing = _listing(path, tree)
    if len(listing) > _LONGEST_LISTING:
        raise LimitError(
            f"{path} has {len(listing):,} entries; the limit is {_LONGEST_LISTING}. Give a file or a search instead."
        )
    return {"folder": path, "listing": listing}


def check(proof: Proof, tree: Tree) -> Checked:
    kind = "file" if "file" in proof else "folder"
    path = shared_path(proof[kind], tree)
    if not (tree.kind(path) if kind == "file" else is_there(path, kind, tree)):
        namesakes = tree.named(posixpath.basename(path)) if kind == "file" else ()
        return Checked("broken", path, 0, f"{path} is gone", [path], namesakes if len(namesakes) == 1 else ())
    if "listing" in proof:
        then, now = set(proof["listing"]), set(_listing(path, tree))
        if then != now:
            return Checked("broken", path, 0, f"{path}/ has other entries", sorted(then - now), sorted(now - then))
    return Checked("holds", path)


def shared_path(written: str, tree: Tree) -> str:
    """A file that git ignores differs from clone to clone, and may be private, so no proof reads or shows it."""
    root = tree.root if isinstance(tree, WorkTree) else None
    path = relative(written.strip().removeprefix(f"{root}{os.sep}") if root else written.strip())
    is_listed = path == "." or path in tree.named(posixpath.basename(path)) or path in tree.folders()
    if not is_listed and tree.ignored(path):
        raise UndecidableError(f"git ignores {path}")
    return path


def is_there(path: str, kind: str, tree: Tree) -> bool:
    return (path == "." and kind == "folder") or tree.kind(path) == kind


def existing(written: str, kind: str, tree: Tree) -> str:
    """The path as it is stored, or a refusal that names the nearest real ones."""
    path = shared_path(written, tree)
    if is_there(path, kind, tree):
        return path
    known = tree.files() if kind == "file" else sorted(tree.folders())
    name = posixpath.basename(path)
    near = [other for other in known if posixpath.basename(other) == name][:3] or get_close_matches(path, known)
    remedy = f"The nearest: {one_line(', '.join(near), 300)}" if near else "Give its path from the project's root"
    raise InputError(f"The proof does not match: there is no {kind} {one_line(path, 120)}. {remedy}.")


def _listing(folder: str, tree: Tree) -> list[str]:
    folder = "" if folder == "." else folder
    tree.kind(posixpath.join(folder, "any"))  # it raises in a submodule that is not checked out
    return sorted(set(map(printable, tree.entries(folder))))
