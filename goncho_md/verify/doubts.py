"""Which failures are worth a look, of those that history cannot show to have ever held."""

from __future__ import annotations

import posixpath
import re

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers.words import WordChecker, used_in
from goncho_md.verify.extract import Mention
from goncho_md.verify.manifests import normal
from goncho_md.verify.runners import RUNNERS
from goncho_md.verify.source import split_name

_TOOLCHAINS = ("python", "node", "go", "ruby", "php", "dotnet", "java", "rust")
_SPELLED_OUT = ("command", "flag", "route", "key", "heading", *RUNNERS)
_MADE_UP = lazy(r"(?i)(?<![a-z])(?:foo|bar|baz|my|your|some|new|example|sample|xx+|name|specific|other)(?![a-z])")


def is_doubtful(mention: Mention, citation: Citation, finding: Finding, tree: Tree) -> bool:
    """It looks like the project's own, and not like an example, a library's name or something made at run time."""
    if citation.absent or mention.is_example or _MADE_UP.search(" ".join(split_name(citation.target))):
        return False
    form = mention.place.form if mention.place else None
    if citation.kind in ("file", "folder"):
        return finding.confidence >= Confidence.PLAUSIBLE and _is_own_path(mention, citation, finding, tree)
    if citation.kind in ("symbol", "word", "env") and finding.verdict == "missing":
        return (form == "code" if mention.loose else not mention.quiet) and _is_own_name(citation, tree)
    if finding.confidence < Confidence.PLAUSIBLE or citation in mention.tentative:
        return False
    if citation.kind == "dependency":
        is_tool = finding.verdict == "changed" and normal(citation.target) in _TOOLCHAINS
        return is_tool or citation.target.startswith("[") or not mention.quiet
    if citation.kind == "symbol":  # with one name between the brackets, it is more likely a call
        return not mention.quiet and finding.verdict == "changed" and len(citation.params or "  ") > 1
    return citation.kind in _SPELLED_OUT and (
        form in ("code", "shell", "link") or citation.kind == "heading" or not mention.quiet
    )


def _is_own_path(mention: Mention, citation: Citation, finding: Finding, tree: Tree) -> bool:
    path = posixpath.normpath(citation.target)
    name = posixpath.basename(path)
    if name.endswith(".js") and name[0].isupper() and mention.place and mention.place.form == "word":  # as Node.js
        return False
    if re.search(r"[\[{<]", name) or used_in(path, tree, main_only=True):
        return False
    if "/" not in path:
        return "." in name[1:] and (not mention.quiet or mention.limit > Confidence.GUESS or name.count(".") > 1)
    has_ending = "." in name and name.rpartition(".")[2].isalpha()
    if mention.loose:
        return False
    return mention.limit > Confidence.GUESS or (
        finding.confidence >= Confidence.LIKELY and (has_ending or not mention.quiet)
    )


def _is_own_name(citation: Citation, tree: Tree) -> bool:
    """A name of several words, which is nowhere in the code, not even in a test or in another spelling."""
    *owner, name = re.split(r"[^\w$-]+", citation.target)
    if "-" in name or len(split_name(name)) < 2 or name.lower().endswith("case"):
        return False
    if owner and owner[-1][:1].isupper():
        return used_in(owner[-1], tree) is not None
    try:
        return WordChecker().check(Citation("word", name), tree).verdict == "missing"
    except UndecidableError:
        return False
