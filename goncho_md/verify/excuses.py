"""How much a failure weighs: why a text may be right all the same, and what is worth a look though it never held."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from typing import Literal, get_args

from goncho_md.model import Citation
from goncho_md.project.languages import CODE, LANGUAGES, SOURCE, language_of
from goncho_md.project.manifests import FILES as MANIFESTS
from goncho_md.project.manifests import pins
from goncho_md.project.outline import outline
from goncho_md.project.runners import RUNNERS
from goncho_md.project.source import is_code, split_name, uncommented
from goncho_md.project.tree import Tree, is_aside
from goncho_md.project.words import is_searched
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.checkers.words import is_used, used_in
from goncho_md.verify.extract import Mention
from goncho_md.verify.history import History, Past

Role = Literal["function or type", "value", "name"]
_FILES_READ = 6

Look = Callable[[Citation], Finding]

_MADE_UP = lazy(r"(?i)\b(?:foo|bar|baz|my|your|some|new|example|sample|x+|name|specific|other|case|file ?\d)\b")
_PLACEHOLDER = lazy(r"(?:^|/)[A-Z_]{3,}/")


def excuse(mention: Mention, citation: Citation, failure: Finding, past: Past, history: History) -> str | None:
    if citation.absent or not past.files:
        return None
    if citation.kind in ("file", "folder"):
        return _for_a_file(citation, past.files[0], history)
    if citation.kind == "dependency" and failure.verdict == "missing":
        return _for_a_package(citation.target, past, history)
    if citation.kind not in ("word", "symbol", "name", "env") or citation.file:
        return None
    if path := _unsearched_home(citation.target, past, history):
        return f"{path} still has it"
    if citation.kind != "word" and failure.reason != "mentioned":
        is_a_plain_word = mention.form != "code" and citation.target.istitle() and citation.target.isalpha()
        is_unparsed = not past.files[0].endswith(SOURCE)
        return f"{failure.detail}, but it may be an ordinary word" if is_a_plain_word and is_unparsed else None
    role = _role(citation.target, past, history)
    if failure.reason == "mentioned":  # a column outlives the field of its name, but a message keeps no function alive
        return None if role == "function or type" else failure.detail
    word = citation.target
    if "." in word and not _has_a_successor(word, past, history):
        return f"{failure.detail}, but it may be another program's file"
    is_marked = mention.form in (None, "code", "bold") or word.isupper() or word.isdigit() or "." in word
    # What was gone before the text was written needs a stronger sign that the text means it.
    is_recent = past.when_written or word.isupper() or "-" in word or "." in word
    is_a_value = role == "value" and (word[0].islower() or "_" in word)  # unlike a brand, such as TypeScript
    if role == "function or type" or (role and is_recent and (is_a_value or is_marked)):
        return None
    return f"{failure.detail}, but it may not have been the project's own"


def _unsearched_home(word: str, past: Past, history: History) -> str | None:
    """A file that had the word and still does, but has become one that searches leave out."""
    work = history.work
    unsearched = (path for path in past.files[:3] if not is_searched(work.read(path) or b""))
    return next((path for path in unsearched if is_used(word, path, work)), None)


def _has_a_successor(name: str, past: Past, history: History) -> bool:
    """Whether the source that built this file name now builds another of its kind."""
    quoted = re.compile(rf"""[\w-]+{re.escape(posixpath.splitext(name)[1])}(?=["'`])""")

    def names(tree: Tree, path: str) -> set[str]:
        return set(quoted.findall(tree.parsed(path, uncommented) or ""))

    sources = filter(language_of, past.files[:_FILES_READ])
    return any(names(history.work, path) - names(history.tree(past.held), path) for path in sources)


def _for_a_package(name: str, past: Past, history: History) -> str | None:
    if all(map(pins, past.files)):
        return f"{past.files[0]} no longer installs {name}, but it may be installed in another way"
    if name in LANGUAGES and any(language_of(path) is LANGUAGES[name] for path in history.work.files()):
        return f"{name} is no longer a dependency, but the project is still written in it"
    return None


def _for_a_file(citation: Citation, was: str, history: History) -> str | None:
    work = history.work
    name = citation.target.rstrip("/")
    if work.kind(was):
        return None
    if work.ignored(was):
        return "git ignores it, so it may come and go"
    if "/" not in name and "." in name and used_in(name, work, main_only=True):
        return "the code names it, so it may be made at run time, or be a file of the project's users"
    return None


def _role(word: str, past: Past, history: History) -> Role | None:
    """What the word was when it held. None if the project only used it, as it does a library's names."""
    then = history.tree(past.held)
    found = set[Role]()
    for path in past.files[:_FILES_READ]:
        shape = then.parsed(path, outline) if path.endswith(SOURCE) else None
        entries = [entry for entry in (shape.definitions.get(word, ()) if shape else ()) if not entry.local]
        if is_aside(path):
            if entries and word.lower().startswith("test"):
                found.add("function or type")
        elif entries:
            is_callable = any(entry.params is not None or entry.bases is not None for entry in entries)
            found.add("function or type" if is_callable else "value")
        elif shape is None and language_of(path):
            found.add("value")  # with no grammar, a use cannot be told from a definition
        elif _is_named_in(word, path, then):
            found.add("name")
    return min(found, key=get_args(Role).index, default=None)


def _is_named_in(word: str, path: str, then: Tree) -> bool:
    """In a string of the source, as columns, keys and file names are, or in a file of settings."""
    if not language_of(path):
        return "workflows/" not in path and (MANIFESTS.lookup(path) is not None or not path.endswith(".json"))
    quoted = rf"""["'`](?:[^"'`\s]*[/=-])?{re.escape(word)}["'`=]|env\.{re.escape(word)}"""
    return re.search(quoted, then.parsed(path, uncommented) or "") is not None


def is_doubtful(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
    """It never held, but looks like the project's own: not an example, a library's name or made at run time.

    Only paths, tasks and links can. A name that never held is most often a library's, or an example.
    """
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
