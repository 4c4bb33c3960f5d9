"""What is known of each open document, and the answer to each request. All of it runs on the one thread that checks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from goncho_md.errors import InputError, LimitError
from goncho_md.server.lsp import screening
from goncho_md.server.lsp.buffer import Buffer, Fix, Mark, Point, Span, Target
from goncho_md.server.lsp.checks import Checks, Known, checked_parts
from goncho_md.server.lsp.homes import Home, Homes, Project
from goncho_md.server.lsp.links import lines_of
from goncho_md.server.lsp.places import Cited
from goncho_md.text.text import one_line
from goncho_md.vault import frontmatter
from goncho_md.vault.header import cite_entry
from goncho_md.vault.parts import Part
from goncho_md.verify.mentions import mentions
from goncho_md.verify.repairs import is_repairable
from goncho_md.verify.verifier import Verifier
from goncho_md.write.fix import is_on_side_branch, with_moves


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

    def _running(self) -> AbstractContextManager[Verifier | None]:
        return self.checks.running(self.buffer, self.document) if self.checks else nullcontext()

    def marks(self, must_pause: Callable[[], bool]) -> tuple[list[Mark], bool]:
        """All that is known after checking until `must_pause`, and whether that is all."""
        if (parts := screening.still_held(self.home, self.document)) != self._held[0]:
            held = screening.held(self.buffer, self.home, parts)
            self._held = parts, screening.unless_ignored(self.buffer, self.home, held)
        marks = [*self._screened, *self._held[1]]
        with self._running() as verifier:
            if not (self.checks and verifier):
                return [*marks, *self._without_project], True
            is_done = self.checks.advance(verifier, must_pause)
            said, cited = self.checks.known(self.buffer, self.document.record, verifier)
        marks += (mark for one in cited for mark in one.marks())
        marks += (mark for one in said for mark in one.marks(self.buffer, verifier.root))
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

    def _known(self, verifier: Verifier, first: int, last: int) -> Known:
        """All that is known once these lines have been checked."""
        assert self.checks
        self.checks.between(verifier, first, last, self.buffer.header)
        return self.checks.known(self.buffer, self.document.record, verifier)

    def _under(self, verifier: Verifier, point: Point) -> Known:
        said, cited = self._known(verifier, point.line, point.line)
        return Known([one for one in said if one.span.holds(point)], [one for one in cited if one.span.holds(point)])

    def checked_at(self, point: Point) -> tuple[Span, str] | None:
        """What was checked of the citation and the statement under the cursor, and how it came out."""
        with self._running() as verifier:
            if verifier is None:
                return None
            said, cited = self._under(verifier, point)
            lines = [*dict.fromkeys(one.told() for one in cited)]
            lines += (line for one in said for line in one.told(verifier.tree))
        against = f"Checked against the files in {verifier.root}."
        return ((cited or said)[0].span, "\n".join([*lines, "", against])) if lines else None

    def code_at(self, point: Point) -> list[Target]:
        """The thing that is named there, or else the statement's proof."""
        with self._running() as verifier:
            if verifier is None:
                return []
            said, cited = self._under(verifier, point)
            # `app.py::main` cites the file too, but only the more exact place is worth a jump.
            exact = {place.file: place for place in sorted(filter(None, (one.target(verifier.tree) for one in cited)))}
            places = [*exact.values()] or [place for one in said for place in one.targets(verifier.tree)]
        return [place._replace(file=verifier.root / place.file) for place in places]

    def fixes(self, first: int, last: int) -> list[Fix]:
        """It is the editor that applies and saves them."""
        with self._running() as verifier:
            if verifier is None:
                return []
            said, cited = self._known(verifier, first, last)
        here = (one for one in said if one.span.start.line <= last and first <= one.span.end.line)
        fixes = [*(fix for one in here for fix in one.fixes(self.buffer)), *self._moves(cited, first, last)]
        repo = verifier.repo
        if fixes and self.home and repo and is_on_side_branch(repo):
            default = repo.default_branch()
            return [fix._replace(title=f"{fix.title} (the project is not on {default})") for fix in fixes]
        return fixes

    def _moves(self, cited: Sequence[Cited], first: int, last: int) -> Iterator[Fix]:
        """The repairs of `verify --fix`: one for each of these lines that can be mended, and one for the whole file.

        A line is mended as a whole, since an edit gives it a new baseline, and its other moves would no longer show.
        """
        broken = [one for one in cited if is_repairable(one.outcome.check)]
        texts = set()
        for line in sorted({one.span.start.line for one in broken if first <= one.span.start.line <= last}):
            mends = [one for one in broken if one.span.start.line == line]
            if (text := self._mended(mends, cited)) and text not in texts:
                texts.add(text)
                moved = (one.outcome for one in mends)
                details = dict.fromkeys(
                    f"{one.citation.target} → {one.check.moved_to or one.check.now}" for one in moved
                )
                yield Fix(f"Follow the move: {one_line('; '.join(details), 160)}", text, [one.span for one in mends])
        if texts and (text := self._mended(broken, cited)) and text not in texts:
            yield Fix("Follow every move in this file", text, [one.span for one in broken])

    def _mended(self, mends: Sequence[Cited], cited: Sequence[Cited]) -> str | None:
        """None if nothing can be changed safely."""
        # Whatever is on the same lines, or goes with the same written path, has a say in a repair.
        lines = {one.span.start.line for one in mends}
        paths = {(id(one.passage), one.outcome.mention.place) for one in mends if one.outcome.mention.place}
        neighbours = [
            one
            for one in cited
            if one.span.start.line in lines or (id(one.passage), one.outcome.mention.place) in paths
        ]
        passages = {id(one.passage): one.passage for one in mends}.values()
        checked = [(passage, [one.outcome for one in neighbours if one.passage is passage]) for passage in passages]
        text, cites = with_moves(self.buffer.text, self.document.record.cites, checked, is_memory=bool(self.home))
        if cites != self.document.record.cites:
            if self.document.secrets:  # the entries may have a mask in place of a value
                return None
            try:
                text = frontmatter.edit(text, {"cites": [cite_entry(cite) for cite in cites]})
            except (InputError, LimitError):
                return None
        return text if text != self.buffer.text else None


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
