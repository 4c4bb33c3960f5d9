"""Which failures are worth a look, of those that history cannot show to have ever held."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

from goncho_md.model import Citation
from goncho_md.project.languages import CODE
from goncho_md.project.manifests import normal
from goncho_md.project.runners import RUNNERS
from goncho_md.project.source import is_code, split_name
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.extract import Mention

Look = Callable[[Citation], Finding]

_TOOLCHAINS = ("python", "node", "go", "ruby", "php", "dotnet", "java", "rust")
_SPELLED_OUT = ("command", "flag", "route", "key", *RUNNERS)
_TEST = lazy(r"Test[A-Z]|test_")
_MADE_UP = lazy(r"(?i)\b(?:foo|bar|baz|my|your|some|new|example|sample|x+|name|specific|other|case|file ?\d)\b")
_PLACEHOLDER = lazy(r"(?:^|/)[A-Z_]{3,}/")


def is_doubtful(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
    """It looks like the project's own, and not like an example, a library's name or something made at run time."""
    if citation.absent or mention.is_example or _MADE_UP.search(" ".join(split_name(citation.target))):
        return False
    if citation.kind in ("file", "folder"):
        return _is_own_path(mention, citation, finding, look)
    if citation.kind in ("symbol", "word") and finding.verdict == "missing":
        # In camel case, a word that no sentence calls a symbol is most often a library's.
        in_a_code_span = mention.form == "code" and "_" in citation.target if mention.loose else not mention.quiet
        is_a_test = mention.form == "sample" and _TEST.match(citation.target) is not None
        in_no_file = citation.file is not None and look(Citation("file", citation.file)).verdict != "ok"
        written = mention.readings[-1].target if citation in mention.tentative else citation.target  # no guessed owner
        return (in_a_code_span or is_a_test) and not in_no_file and _is_own_name(written, look)
    if finding.confidence < Confidence.PLAUSIBLE or citation in mention.tentative:
        return False
    if citation.kind == "dependency":
        is_toolchain = finding.verdict == "changed" and normal(citation.target) in _TOOLCHAINS
        is_a_package = len(citation.target) > 2 and not citation.target.isupper()  # unlike `x>=1` and `HEAD~3`
        return is_toolchain or citation.target[0] == "[" or bool(is_a_package and citation.value and not mention.quiet)
    if citation.kind == "symbol":
        # One name between the brackets is more likely an argument, and a variable's value is only its first.
        is_firm = len(citation.params) > 1 if citation.params else citation.target.isupper()
        is_firm = is_firm and not mention.quiet and mention.limit > Confidence.GUESS
        return finding.verdict == "changed" and is_firm and len(split_name(citation.target)) > 1
    if (
        citation.kind == "command"
        and finding.verdict == "missing"
        and not _is_nowhere(citation.target.split()[-1], look)
    ):
        return False  # it may be declared in a way that we cannot read
    if citation.kind in _SPELLED_OUT:
        return mention.form in ("code", "shell") or not mention.quiet
    return citation.kind == "heading"


def _is_own_path(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
    path = posixpath.normpath(citation.target)
    folder, _, name = path.rpartition("/")
    if finding.confidence < Confidence.PLAUSIBLE or mention.loose or re.search(r"[\[{<]", name):
        return False
    if _PLACEHOLDER.search(path) and finding.confidence < Confidence.LIKELY:
        return False
    if mention.form == "word" and name[:1].isupper() and name.endswith(".js"):  # as Node.js is
        return False
    if mention.form == "link":
        return "." in name and not path.startswith("/")
    stem, ending = posixpath.splitext(name)
    is_marked = mention.limit > Confidence.GUESS or not mention.quiet or mention.form == "shell"
    is_our_language = name.endswith(CODE) and look(Citation("glob", f"*{ending}")).verdict == "ok"
    if not folder:  # most bare names of settings and documents are of other programs' files
        is_a_title = ending == ".md" and len(split_name(stem)) > 1
        is_own = (is_marked and (is_our_language or is_a_title)) or (mention.form == "shell" and "." in stem)
    elif citation.kind == "folder":
        is_own = finding.confidence >= Confidence.LIKELY or (is_marked and not path.startswith("."))
    elif ending[1:].isalpha() and (is_code(name) or ending == ".md"):
        starts_in_a_folder = look(Citation("folder", path.partition("/")[0])).verdict == "ok"
        is_own = finding.confidence >= Confidence.LIKELY or (is_marked and (is_our_language or starts_in_a_folder))
    else:
        is_own = finding.confidence >= Confidence.LIKELY and mention.form == "code" and not ending
    return is_own and _is_nowhere(path, look)


def _is_own_name(target: str, look: Look) -> bool:
    """A name of several words that is nowhere in the code, or that a type of the project lacks.

    A name in capitals may be a variable that a library reads, or that is made from a prefix and a field.
    """
    *owners, name = re.split(r"[^\w$-]+", target)
    if "-" in name or name.isupper() or not name[:1].isalpha() or len(split_name(name)) < 2:
        return False
    if owners and owners[-1][:1].isupper():
        return look(Citation("symbol", owners[-1])).verdict == "ok"
    return _is_nowhere(name, look)


def _is_nowhere(word: str, look: Look) -> bool:
    return look(Citation("word", word)).verdict == "missing"
