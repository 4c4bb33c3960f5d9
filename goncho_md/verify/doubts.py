"""Which failures are worth a look, of those that history cannot show to have ever held.

Only paths, tasks and links are. A name that never held is most often a library's, or an example.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

from goncho_md.model import Citation
from goncho_md.project.languages import CODE
from goncho_md.project.runners import RUNNERS
from goncho_md.project.source import is_code, split_name
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.extract import Mention

Look = Callable[[Citation], Finding]

_MADE_UP = lazy(r"(?i)\b(?:foo|bar|baz|my|your|some|new|example|sample|x+|name|specific|other|case|file ?\d)\b")
_PLACEHOLDER = lazy(r"(?:^|/)[A-Z_]{3,}/")


def is_doubtful(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
    """It looks like the project's own, and not like an example, a library's name or something made at run time."""
    if citation.absent or mention.is_example or _MADE_UP.search(" ".join(split_name(citation.target))):
        return False
    if citation.kind in ("file", "folder"):
        return _is_own_path(mention, citation, finding, look)
    is_sure = finding.confidence >= Confidence.PLAUSIBLE and citation not in mention.tentative
    is_a_task = citation.kind in RUNNERS and (mention.form in ("code", "shell") or not mention.quiet)
    return is_sure and (is_a_task or citation.kind == "heading")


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
    return is_own and look(Citation("word", path)).verdict == "missing"
