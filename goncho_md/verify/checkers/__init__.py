"""What a checker is, which one decides each kind of citation, and how its finding is reported.

A host can write its own and pass it to `Memory.open(checkers=...)`. Each of ours is imported when first needed, since
a hook starts cold.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from importlib import import_module
from typing import Protocol

from goncho_md.model import Check, CheckVerdict, Citation, Reason
from goncho_md.project.runners import RUNNERS
from goncho_md.project.tree import Tree, UndecidableError, Within
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.text import printable
from goncho_md.vault.settings import LocalSettings

EVERYWHERE = ("**/*",)
"""The `paths` of a failure that any file may bear on."""

_BUILT_IN = {
    **dict.fromkeys(("file", "folder"), "paths.check_path"),
    **dict.fromkeys(("branch", "tag", "commit"), "paths.check_ref"),
    **dict.fromkeys(("symbol", "name"), "symbols.check_symbol"),
    **dict.fromkeys(("command", "subcommand", "flag"), "commands.check_command"),
    **dict.fromkeys(RUNNERS, "settings.check_task"),
    **{kind: f"paths.check_{kind}" for kind in ("glob", "snippet", "heading", "image")},
    **{kind: f"symbols.check_{kind}" for kind in ("word", "env")},
    **{kind: f"settings.check_{kind}" for kind in ("key", "dependency")},
    **{kind: f"http.check_{kind}" for kind in ("route", "url")},
}
_REASONS: dict[str, Reason] = {"changed": "differs", "moved": "moved", "missing": "gone", "unchecked": "undecidable"}

PATH_KINDS = ("file", "folder")
IN_PACKAGE = "@/"
"""As the `seen` of a citation, with a folder after it: only that package is searched."""


class Confidence(IntEnum):
    """How far a failure can be believed when nothing shows that the citation ever held."""

    GUESS = 0  # not at all
    PLAUSIBLE = 1  # enough to tell the writer
    LIKELY = 2  # enough for an alarm where there is no history to ask
    SURE = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """What a checker found. Only `verdict` is needed.

    On a failure, `paths` (git patterns) says which files' history may show a time when it held, and `needle` is a word
    that they held then. `timeless` is the detail to give if it never did, where `detail` speaks of a change.
    On a success, `also_in` is the files beside `file` that it rests on. If what was found may be something else of the
    same name, `stricter` is the value of `Citation.seen` under which the check would have failed.
    """

    verdict: CheckVerdict
    detail: str = ""
    confidence: Confidence = Confidence.GUESS
    file: str | None = None
    fingerprint: str = ""
    moved_to: str | None = None
    needle: str | None = None
    paths: Sequence[str] = ()
    stricter: str | None = None
    reason: Reason | None = None
    timeless: str = ""
    also_in: Sequence[str] = ()
    now: str | None = None


class Checker(Protocol):
    """Decides citations of its own kinds. Pass one to `Memory.open(checkers=...)`."""

    @property
    def kinds(self) -> Sequence[str]:
        """The kinds of citation that it decides."""

    def check(self, citation: Citation, tree: Tree) -> Finding:
        """Whether the thing is there as stated. The caller deals with `citation.absent`."""


class Present:
    """What the checkers say of the working folder, or of any other tree. A host's `own` come before the built-in."""

    def __init__(self, tree: WorkTree, own: Sequence[Checker], local: LocalSettings) -> None:
        self.tree = tree
        self._own = {kind: checker for checker in own for kind in checker.kinds}
        self._arguments = {"check_ref": (tree,), "check_url": (local,)}

    def look(self, citation: Citation) -> Finding:
        def work() -> Finding:
            try:
                return self.apply(citation, self.tree)
            except UndecidableError as reason:
                return Finding("unchecked", str(reason))

        return self.tree.store.kept(citation, work, saved=False)

    def apply(self, citation: Citation, tree: Tree) -> Finding:
        """The same check, on any tree. It raises `UndecidableError`."""
        if "[REDACTED " in f"{citation.target} {citation.value}":
            raise UndecidableError("it held a secret, which was masked")
        if citation.seen and citation.seen.startswith(IN_PACKAGE):
            tree, citation = Within(tree, citation.seen.removeprefix(IN_PACKAGE)), replace(citation, seen=None)
        self.tree.store.time_left()
        finding = self._check(citation, tree)
        if finding.verdict != "ok" and citation.seen_in and tree.live:
            tree.kind(citation.seen_in)  # it raises if the file that had it is in an unseen submodule
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            if tree.live and is_searched_for(citation) and (unseen := tree.unseen()):
                raise UndecidableError(f"it may be in {unseen[0]}, which cannot be read here")
            return Finding("ok", "absent, as stated", reason="absent")
        where = "" if finding.file in (None, citation.target) else f" ({finding.file})"
        confidence = max(finding.confidence, Confidence.PLAUSIBLE)
        detail = f"{citation.target} exists{where}"
        return replace(finding, verdict="changed", detail=detail, confidence=confidence, reason="back")

    def _check(self, citation: Citation, tree: Tree) -> Finding:
        if citation.kind in self._own:  # what it reads is not known, so nothing tells when its answer ends
            self.tree.store.do_not_keep()
            return self._own[citation.kind].check(citation, tree)
        if citation.kind not in _BUILT_IN:
            raise UndecidableError(f"no checker knows the kind {citation.kind!r}")
        module, name = _BUILT_IN[citation.kind].split(".")
        check: Callable[..., Finding] = getattr(import_module(f"{__name__}.{module}"), name)
        return check(*self._arguments.get(name, ()), citation, tree)


def is_searched_for(citation: Citation) -> bool:
    """Whether it may be in any file of the project."""
    return not citation.file and citation.kind in ("symbol", "name", "word", "env", "route", "flag", "subcommand")


def check_of(citation: Citation, finding: Finding, *, commit: str | None = None, doubtful: bool = False) -> Check:
    """`commit` is the one that broke it."""
    short = commit and commit[:10]
    in_a_file = citation.kind == "symbol" and citation.file
    return Check(
        kind="symbol" if citation.kind == "name" else citation.kind,
        target=printable(f"{citation.file}::{citation.target}" if in_a_file else citation.target),
        verdict=finding.verdict,
        detail=printable(finding.detail + (f" (commit {short})" if short else "")),
        moved_to=writable(finding.moved_to),
        commit=short,
        reason=finding.reason or _reason(citation, finding),
        doubtful=doubtful or finding.reason == "lines-moved",
        now=finding.now,
    )


def _reason(citation: Citation, finding: Finding) -> Reason:
    if finding.verdict != "ok":
        return _REASONS[finding.verdict]
    states_more = (
        citation.value is not None or citation.params is not None or citation.kind in ("snippet", "url", "image")
    )
    return "as-stated" if states_more else "exists"


def writable(path: str | None) -> str | None:
    """None for a name that no text can hold, such as one that is not UTF-8."""
    return path if path and printable(path) == path and "\n" not in path else None
