"""What is known of each open document. All of it runs on the one thread that checks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from goncho_md.server.lsp import checks as cited
from goncho_md.server.lsp import screening
from goncho_md.server.lsp.buffer import Buffer, Mark, Point, Span, Target
from goncho_md.server.lsp.checks import Checks, Cited, Results, Said, checked_parts, decided
from goncho_md.server.lsp.fixes import Fix, Fixer
from goncho_md.server.lsp.homes import Home, Homes, Project
from goncho_md.server.lsp.links import lines_of
from goncho_md.server.lsp.places import code_place
from goncho_md.vault.parts import Part
from goncho_md.verify.mentions import mentions
from goncho_md.verify.verifier import Verifier
from goncho_md.write.fix import is_on_side_branch


class OpenDocument:
    """One version of a buffer, parsed. `checks` is None where there is no project to check it against."""

    def __init__(self, buffer: Buffer, home: Home | None) -> None:
        self.buffer = buffer
        self.home = home
        self.document = screening.parsed(buffer.text, home)
        self.checks: Checks | None = None
        self._screened = [
            *screening.problems(buffer, home, self.document),
            *screening.unless_ignored(buffer, home, screening.secrets(buffer, home, self.document)),
        ]
        self._held: tuple[tuple[Part, ...], list[Mark]] = (), []
        self._decided: tuple[object, tuple[list[Said], Results]] = None, ([], [])

    @contextmanager
    def _running(self) -> Iterator[tuple[Checks, Verifier] | None]:
        if self.checks is None:
            yield None
            return
        with self.checks.running(self.buffer, self.document) as verifier:
            yield (self.checks, verifier) if verifier else None

    def marks(self, must_pause: Callable[[], bool]) -> tuple[list[Mark], bool]:
        """All that is known after checking until `must_pause`, and whether that is all."""
        if (parts := screening.still_held(self.home, self.document)) != self._held[0]:
            held = screening.held(self.buffer, self.home, parts)
            self._held = parts, screening.unless_ignored(self.buffer, self.home, held)
        marks = [*self._screened, *self._held[1]]
        with self._running() as running:
            if running is None:
                return [*marks, *self._without_project], True
            checks, verifier = running
            is_done = checks.advance(verifier, must_pause)
            said, results = self._known(checks, verifier)
        marks += (mark for passage, result in results for mark in cited.marks(self.buffer, passage, result))
        marks += (mark for one in said for mark in one.marks(verifier))
        return sorted(dict.fromkeys(marks), key=lambda mark: mark.span), is_done

    @cached_property
    def _without_project(self) -> list[Mark]:
        """A memory that is about code says so, as no underline would look like no trouble."""
        record = self.document.record
        parts = checked_parts(self.document) if self.home and (record.project or record.kind == "claim") else []
        if not any(part.cites or any(not one.quiet for one in mentions(part.text)) for part in parts):
            return []
        message = "Not checked, as its project is not open. Start the editor there, or pass --root to the server."
        return [Mark(self.buffer.line_span(lines_of(self.buffer, "project").start), "unchecked", message)]

    def _known(self, checks: Checks, verifier: Verifier) -> tuple[list[Said], Results]:
        results, lock = cited.vouched_for(self.home, checks.known()), checks.project.lock
        if (source := (results, lock)) != self._decided[0]:
            self._decided = source, decided(self.buffer, self.document.record, results, lock, verifier)
        return self._decided[1]

    def _cited(self, checks: Checks, verifier: Verifier, first: int, last: int) -> tuple[list[Said], list[Cited]]:
        """All that is known once these lines have been checked."""
        checks.between(verifier, first, last, self.buffer.header)
        said, results = self._known(checks, verifier)
        return said, [one for passage, result in results for one in cited.placed(self.buffer, passage, result)]

    def _under(self, checks: Checks, verifier: Verifier, point: Point) -> tuple[list[Said], list[Cited]]:
        said, names = self._cited(checks, verifier, point.line, point.line)
        return [one for one in said if one.span.holds(point)], [one for one in names if one.span.holds(point)]

    def checked_at(self, point: Point) -> tuple[Span, str] | None:
        """What was checked of the citation and the statement under the cursor, and how it came out."""
        with self._running() as running:
            if running is None:
                return None
            said, names = self._under(*running, point)
            verifier = running[1]
            lines = [*dict.fromkeys(cited.told(one.outcome) for one in names)]
            lines += (line for one in said for line in one.told(verifier.tree))
        against = f"Checked against the files in {verifier.root}."
        return ((names or said)[0].span, "\n".join([*lines, "", against])) if lines else None

    def code_at(self, point: Point) -> list[Target]:
        """The thing that is named there, or else the statement's proof."""
        with self._running() as running:
            if running is None:
                return []
            said, names = self._under(*running, point)
            verifier = running[1]
            places = filter(None, (code_place(one.outcome, verifier.tree) for one in names))
            # `app.py::main` cites the file too, but only the more exact place is worth a jump.
            exact = {place.path: place for place in sorted(places)}
            named = [Target(verifier.root / path, line, before) for path, line, before in exact.values()]
            return named or [target for one in said for target in one.targets(verifier)]

    def fixes(self, first: int, last: int) -> list[Fix]:
        with self._running() as running:
            if running is None:
                return []
            said, names = self._cited(*running, first, last)
            verifier = running[1]
        here = (one for one in said if one.span.start.line <= last and first <= one.span.end.line)
        fixes = [fix for one in here for fix in one.fixes(self.buffer)]
        fixes += Fixer(self.buffer, self.document, self.home is not None, names).between(first, last)
        repo = verifier.repo
        if fixes and self.home and repo and is_on_side_branch(repo):
            default = repo.default_branch()
            return [fix._replace(title=f"{fix.title} (the project is not on {default})") for fix in fixes]
        return fixes


class Documents:
    def __init__(self, homes: Homes) -> None:
        self._homes = homes
        self._open: dict[str, OpenDocument] = {}
        self._projects: dict[tuple[Path, Path | None], Project] = {}

    def of(self, buffer: Buffer, folders: Sequence[Path]) -> OpenDocument:
        """`folders` are those that the editor is at work in, where a memory's project may be."""
        before = self._open.get(buffer.uri)
        opened = before if before and before.buffer is buffer else OpenDocument(buffer, self._homes.of(buffer.file))
        project = self._project(opened, folders)
        if before and before.checks and (before.checks.project, before.home) == (project, opened.home):
            opened.checks = before.checks
        else:
            opened.checks = Checks(project, opened.home) if project else None
        self._open[buffer.uri] = opened
        return opened

    def _project(self, opened: OpenDocument, folders: Sequence[Path]) -> Project | None:
        home = opened.home
        if home:
            root = self._homes.root_of_memory(home, opened.document.record.project, folders)
        else:
            root = self._homes.root_of_document(opened.buffer.file)
        if root is None:
            return None
        key = root, home.reader.store.vault if home else None
        if key not in self._projects:
            self._projects[key] = Project(*key)
        return self._projects[key]

    def look(self, uris: Sequence[str]) -> None:
        """Forget all but these documents, and see whether their projects have changed."""
        self._open = {uri: opened for uri, opened in self._open.items() if uri in uris}
        used = [opened.checks.project for opened in self._open.values() if opened.checks]
        self._projects = {key: project for key, project in self._projects.items() if project in used}
        for project in self._projects.values():
            project.look()
