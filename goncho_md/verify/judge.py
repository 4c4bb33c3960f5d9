"""Deciding one mention: a citation that fails is an alarm only if it was meant, or once held."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Citation, Reason
from goncho_md.project.manifests import FILES as MANIFESTS
from goncho_md.project.manifests import package_of, pins
from goncho_md.project.outline import outline
from goncho_md.project.runners import RUNNERS
from goncho_md.project.source import CODE, LANGUAGES, SOURCE, is_code, language_of, split_name, uncommented
from goncho_md.project.tree import Tree, UndecidableError, Within, is_aside
from goncho_md.project.words import is_searched
from goncho_md.text.patterns import lazy
from goncho_md.verify.checkers import IN_PACKAGE, PATH_KINDS, Confidence, Finding, Present, check_of, is_searched_for
from goncho_md.verify.checkers.symbols import is_used, used_in
from goncho_md.verify.history import History, Past
from goncho_md.verify.mentions import Mention, Outcome
from goncho_md.verify.passage import OUT_OF_TIME, Passage
from goncho_md.verify.repairs import followed

Role = Literal["function or type", "value", "name"]
_FILES_READ = 6

Look = Callable[[Citation], Finding]

_MADE_UP = lazy(r"(?i)\b(?:foo|bar|baz|my|your|some|new|example|sample|x+|name|specific|other|case|file ?\d)\b")
_PLACEHOLDER = lazy(r"(?:^|/)[A-Z_]{3,}/")


class Judge:
    """For one mention. `readings` maps each as written to the same with its path made relative to the root.

    A `meant` citation was declared, or held when it was recorded. `bar` is the confidence at which any other failure
    with no past is an alarm.
    """

    def __init__(
        self,
        present: Present,
        history: History | None,
        passage: Passage,
        mention: Mention,
        readings: Mapping[Citation, Citation],
        *,
        meant: bool,
        bar: Confidence,
    ) -> None:
        self._present = present
        self._history = history
        self._document = passage.document
        self._baselines = partial(passage.baselines_of, mention)
        self._mention = mention
        self._readings = readings
        self._meant = meant
        self._bar = bar

    def decide(self) -> Outcome | None:
        """None where the mention turns out to be no citation at all."""
        store = self._present.tree.store
        first = next(iter(self._readings))
        deadline = store.deadline
        if first.kind in PATH_KINDS and not self._mention.loose:
            store.deadline = None  # path checks always run
        try:
            return self._weigh()
        except TimeoutError:
            store.do_not_keep()
            return unchecked(self._mention, first, "out-of-time", OUT_OF_TIME)
        except (GitError, UndecidableError) as error:
            if isinstance(error, GitError):
                store.do_not_keep()
            return unchecked(self._mention, first, "undecidable", str(error))
        finally:
            store.deadline = store.deadline or deadline

    def _weigh(self) -> Outcome | None:
        mention = self._mention
        failures: dict[Citation, Finding] = {}
        undecided = None
        for citation, placed in self._readings.items():
            finding = self._present.look(placed)
            if mention.is_pointer and finding.verdict == "changed":
                finding = replace(finding, verdict="unchecked", reason="lines-moved")
            if finding.verdict == "ok":
                return self._held(citation, finding, failures)
            if finding.verdict != "unchecked":
                failures[citation] = finding
                continue
            undecided = Outcome(mention, citation, check_of(citation, finding), finding)
            if citation not in mention.tentative:
                break
        if alarm := self._alarm(failures):
            return alarm
        outcome = undecided or self._never_held(*max(failures.items(), key=lambda pair: self._confidence(*pair)))
        believable = self._meant or outcome.check.doubtful or any(map(self._confidence, failures, failures.values()))
        return outcome if believable or not mention.quiet else None

    def _confidence(self, citation: Citation, finding: Finding) -> Confidence:
        return Confidence.GUESS if citation in self._mention.tentative else min(finding.confidence, self._mention.limit)

    def _believes(self, citation: Citation, finding: Finding) -> bool:
        """Whether this failure is an alarm whatever history says. A name that is still in use has not failed so."""
        if finding.reason == "mentioned":
            return self._mention.is_declared
        return self._meant or self._confidence(citation, finding) >= self._bar

    def _held(self, citation: Citation, finding: Finding, failures: Mapping[Citation, Finding]) -> Outcome:
        """A weaker reading that holds must not hide that the stated file, owner or value does not."""
        stronger = {c: f for c, f in failures.items() if c.kind == citation.kind or c.file or f.verdict == "changed"}
        alarm = self._alarm(stronger)
        if not (alarm or citation.seen or citation.absent):
            alarm = self._displaced(citation, finding) or self._left_its_package(citation, finding)
        if alarm and alarm.check.verdict in BROKEN:
            return alarm
        for failed, failure in stronger.items():
            if failed not in self._mention.tentative and (failed.kind == citation.kind or failure.verdict == "changed"):
                return self._never_held(failed, failure)
        return Outcome(self._mention, citation, check_of(citation, finding), finding)

    def _displaced(self, citation: Citation, finding: Finding) -> Outcome | None:
        """`src/a.py` may be short for `pkg/src/a.py`, but not if it was at the root when the text was written."""
        if finding.stricter is None or (citation.kind == "word" and is_aside(self._document)):
            return None
        exact = replace(self._readings[citation], seen=finding.stricter)
        failure = self._present.look(exact)
        past = self._past(citation, exact, failure, is_guess=True) if failure.verdict in BROKEN else None
        return past and self._with_past(citation, exact, failure, past)

    def _left_its_package(self, citation: Citation, finding: Finding) -> Outcome | None:
        """A package's own document means that package's task or function, if it had one. A namesake is no stand-in."""
        if not (self._history and "/" in self._document and finding.file) or citation.kind in PATH_KINDS:
            return None
        package = package_of(self._document, self._present.tree)
        if not package or finding.file.startswith(f"{package}/"):
            return None
        placed = self._readings[citation]
        own = replace(placed, seen=IN_PACKAGE + package)
        failure = self._present.look(own)
        is_shared = citation.kind in ("dependency", "word", "env") and failure.verdict != "changed"
        if failure.verdict not in BROKEN or failure.reason == "mentioned" or is_shared:
            return None
        if not (past := self._past(citation, own, failure, is_guess=True)):
            return None
        others = Within(self._history.tree(past.held), package, inside=False)
        if failure.verdict != "changed" and self._present.apply(placed, others).verdict != "ok":
            return None  # it has only moved to another package
        return self._with_past(citation, own, replace(failure, detail=f"{failure.detail} ({package})"), past)

    def _alarm(self, failures: Mapping[Citation, Finding]) -> Outcome | None:
        mention = self._mention
        for citation, finding in failures.items():
            placed = self._readings[citation]
            is_believed = self._believes(citation, finding)
            is_marked_word = citation.kind == "word" and mention.form != "word"
            is_guess = citation in mention.tentative and not (is_marked_word or self._meant)
            try:
                past = self._past(citation, placed, finding, is_guess=is_guess)
                if (past or is_believed) and (place := self._hidden_in(placed, finding, past)):
                    detail = f"{finding.detail}, but it may be in {place}, which cannot be read here"
                    return unchecked(mention, citation, "undecidable", detail)
                if past:
                    return self._with_past(citation, placed, finding, past)
                if is_believed:
                    failure = followed(placed, finding, None, ended=None, now=self._present, history=self._history)
                    return Outcome(mention, citation, check_of(citation, failure), failure, once_held=False)
            except (GitError, TimeoutError):
                self._present.tree.store.do_not_keep()
                if not is_believed or self._hidden_in(placed, finding, None):
                    raise
                return Outcome(mention, citation, check_of(citation, finding), finding)
        return None

    def _hidden_in(self, placed: Citation, failure: Finding, past: Past | None) -> str | None:
        """Something unseen that may have it. What is just as it was when it held elsewhere cannot have got it since."""
        work = self._present.tree
        if failure.verdict != "missing" or not is_searched_for(placed) or not (unseen := work.unseen()):
            return None
        then = self._history.tree(past.held).ids if past and self._history else {}
        pairs = zip(unseen, work.store.ask("ids", *unseen), strict=True)
        return next((path for path, now in pairs if not past or path in past.files or then.get(path, "") != now), None)

    def _past(self, citation: Citation, placed: Citation, failure: Finding, *, is_guess: bool) -> Past | None:
        """A guess counts only if it held when it was written: what held at some other time may be a namesake."""
        if self._history is None or not failure.paths:
            return None
        baselines = self._baselines(citation.target)
        if not baselines and self._mention.loose and self._mention.form not in ("code", "bold"):
            return None
        failure = replace(failure, paths=()) if is_guess and baselines else failure
        return self._history.last_held(placed, failure, partial(self._present.apply, placed), baselines)

    def _with_past(self, citation: Citation, placed: Citation, finding: Finding, past: Past) -> Outcome:
        """It held once and does not now. That is an alarm, unless there is a reason to think otherwise."""
        history = self._history
        assert history
        if why := _excuse(self._mention, placed, finding, past, history):
            return unchecked(self._mention, citation, "undecidable", why)
        is_short_path = placed.kind in PATH_KINDS and posixpath.normpath(placed.target) not in past.files[:1]
        is_faint = is_short_path and not (placed.absent or past.when_written or self._believes(citation, finding))
        if is_faint and self._baselines(citation.target):
            detail = f"{finding.detail}, and did not when this was written"
            return self._unsure(citation, finding, "gone-before", detail)
        ended = history.ended(placed, finding, past, partial(self._present.apply, placed))
        failure = followed(placed, finding, past, ended=ended, now=self._present, history=history)
        return Outcome(self._mention, citation, check_of(citation, failure, commit=ended), failure, once_held=True)

    def _never_held(self, citation: Citation, finding: Finding) -> Outcome:
        detail = finding.timeless or finding.detail
        if finding.reason == "mentioned":
            if self._meant or citation.value or citation.params:
                return unchecked(self._mention, citation, "undecidable", detail)
            used = Finding("ok", f"used in {finding.file}", reason="mentioned")
            return Outcome(self._mention, citation, check_of(citation, used))
        if self._history and not self._history.is_whole:
            detail += ", and a partial or shallow clone cannot show whether it ever held"
            return self._unsure(citation, finding, "shallow", detail)
        return self._unsure(citation, finding, "never-held", f"{detail}, and nothing shows that it ever held")

    def _unsure(self, citation: Citation, finding: Finding, reason: Reason, detail: str) -> Outcome:
        doubtful = _is_doubtful(self._mention, citation, finding, self._present.look)
        return unchecked(self._mention, citation, reason, detail, doubtful=doubtful)


def unchecked(mention: Mention, citation: Citation, reason: Reason, detail: str, *, doubtful: bool = False) -> Outcome:
    finding = Finding("unchecked", detail, reason=reason)
    return Outcome(mention, citation, check_of(citation, finding, doubtful=doubtful))


def _excuse(mention: Mention, citation: Citation, failure: Finding, past: Past, history: History) -> str | None:
    """Why the text may be right all the same, though the citation once held and now fails."""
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
        return None
    role = _role(citation.target, past, history)
    if failure.reason == "mentioned":  # a column outlives the field of its name, but a message keeps no function alive
        return None if role == "function or type" else failure.detail
    word = citation.target
    if "." in word and not _has_a_successor(word, past, history):
        return f"{failure.detail}, but it may be another program's file"
    is_marked = mention.form in ("code", "bold") or word.isupper() or word.isdigit() or "." in word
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


def _is_doubtful(mention: Mention, citation: Citation, finding: Finding, look: Look) -> bool:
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
