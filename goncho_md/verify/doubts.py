"""Which failures are worth a look, of those that history cannot show to have ever held."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.extract import Mention
from goncho_md.verify.manifests import normal
from goncho_md.verify.runners import RUNNERS
from goncho_md.verify.source import split_name

Look = Callable[[Citation], Finding]

_TOOLCHAINS = ("python", "node", "go", "ruby", "php", "dotnet", "java", "rust")
_SPELLED_OUT = ("command", "flag", "route", "key", *RUNNERS)
_TEST = lazy(r"Test[A-Z]|test_")
_MADE_UP = lazy(r"(?i)\b(?:foo|bar|baz|my|your|some|new|example|sample|xx+|name|specific|other|case)\b")


def is_doubtful(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
    """It looks like the project's own, and not like an example, a library's name or something made at run time."""
    if citation.absent or mention.is_example or _MADE_UP.search(" ".join(split_name(citation.target))):
        return False
    if citation.kind in ("file", "folder"):
        is_missed = _looks_like_a_path(mention, citation, finding)
        return is_missed and (mention.form == "link" or _is_nowhere(posixpath.normpath(citation.target), look))
    if citation.kind in ("symbol", "word", "env") and finding.verdict == "missing":
        in_a_code_span = mention.form == "code" if mention.loose else not mention.quiet
        is_a_test = mention.form == "sample" and _TEST.match(citation.target) is not None
        return (in_a_code_span or is_a_test) and _is_own_name(citation.target, look)
    if finding.confidence < Confidence.PLAUSIBLE or citation in mention.tentative:
        return False
    if citation.kind == "dependency":
        is_toolchain = finding.verdict == "changed" and normal(citation.target) in _TOOLCHAINS
        return is_toolchain or citation.target.startswith("[") or not mention.quiet
    if citation.kind == "symbol":
        is_a_call = citation.params is not None and len(citation.params) == 1
        return finding.verdict == "changed" and not (mention.quiet or is_a_call)
    if citation.kind in _SPELLED_OUT:
        return mention.form in ("code", "shell") or not mention.quiet
    return citation.kind == "heading"


def _looks_like_a_path(mention: Mention, citation: Citation, finding: Finding) -> bool:
    folder, _, name = posixpath.normpath(citation.target).rpartition("/")
    is_a_product = mention.form == "word" and name[:1].isupper() and name.endswith(".js")
    if finding.confidence < Confidence.PLAUSIBLE or mention.loose or is_a_product or re.search(r"[\[{<]", name):
        return False
    is_marked = mention.limit > Confidence.GUESS or not mention.quiet or (mention.form == "link" and "." in name)
    if not folder:
        return "." in name[1:] and (is_marked or name.count(".") > 1)
    in_a_real_folder = finding.confidence >= Confidence.LIKELY
    has_an_ending = "." in name and name.rpartition(".")[2].isalpha()
    return is_marked or (in_a_real_folder and (has_an_ending or mention.form == "code"))


def _is_own_name(target: str, look: Look) -> bool:
    """A name of several words that is nowhere in the code, or that a type of the project lacks."""
    *owners, name = re.split(r"[^\w$-]+", target)
    if "-" in name or len(split_name(name)) < 2:
        return False
    if owners and owners[-1][:1].isupper():
        return not _is_nowhere(owners[-1], look)
    return _is_nowhere(name, look)


def _is_nowhere(word: str, look: Look) -> bool:
    return look(Citation("word", word)).verdict == "missing"
