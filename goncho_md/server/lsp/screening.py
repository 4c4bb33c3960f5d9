"""What the parser finds in a buffer, with no project: header problems, secrets, and text that tries to steer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from goncho_md.model import RETIRED
from goncho_md.server.lsp.buffer import Buffer, Code, Mark, Span
from goncho_md.server.lsp.homes import Home
from goncho_md.text.sentences import spans_of
from goncho_md.text.steering import steering
from goncho_md.vault.document import HARMLESS, Document, masked, parse
from goncho_md.vault.parts import Part
from goncho_md.verify.sentences import without_ignored

_IGNORING = "If it is harmless, add <!-- goncho: ignore --> to the line."


def parsed(text: str, home: Home | None) -> Document:
    return parse(home.path if home else "document.md", text.encode())


def problems(buffer: Buffer, home: Home | None, document: Document) -> Iterator[Mark]:
    """Outside a vault, a header's keys are some other program's. Only `cites` is read there."""
    if not document.problems:
        return
    cites = buffer.split.keys.get("cites")
    all_count = home is not None or not document.record.readable
    if document.secrets and (all_count or cites):  # each is a problem too, and is marked more exactly by `secrets`
        document = parsed(masked(buffer.text), home)
    code: Code = "unchecked" if document.record.kind == "skipped" else "header"
    for problem in document.problems:
        if all_count or (cites and cites.line == problem.line):
            yield Mark(buffer.line_span(problem.line - 1), code, problem.message)


def secrets(buffer: Buffer, home: Home | None, document: Document) -> Iterator[Mark]:
    for secret in document.secrets:
        kind = "" if secret.kind == "secret" else f" ({secret.kind})"
        in_memory = (
            ", so it is masked in results and kept out of commits. Remove it, or if it is none, "
            f"put `{HARMLESS}: [{secret.fingerprint}]` in the header."
        )
        span = Span(buffer.point_at(secret.start), buffer.point_at(secret.end))
        yield Mark(span, "secret", f"This looks like a secret{kind}{in_memory if home else f'. {_IGNORING}'}")


def unless_ignored(buffer: Buffer, home: Home | None, marks: Iterable[Mark]) -> list[Mark]:
    """The comment that hides a line from `verify` hides its marks too. In a memory they have effects, and stay."""
    marks = list(marks)
    if home or not marks:
        return marks
    lines = without_ignored(buffer.text).split("\n")
    return [mark for mark in marks if "".join(lines[mark.span.start.line : mark.span.end.line + 1]).strip()]


def still_held(home: Home | None, document: Document) -> tuple[Part, ...]:
    """The parts that try to steer, and that no person has released or rejected."""
    if home and any(part.held for part in document.parts):
        home.reader.within(home.space)  # so that a release made a moment ago counts
        document = home.reader.shown(document) or document
    return tuple(
        part for part in document.parts if part.held and (part.status or document.record.status) not in RETIRED
    )


def held(buffer: Buffer, home: Home | None, parts: tuple[Part, ...]) -> Iterator[Mark]:
    """A whole part is held, but the mark is on what caused it, which may be a heading or the header."""

    def mark(span: Span, reason: str) -> Mark:
        if home:
            return Mark(span, "held", f"Held back from agents, as {reason}. Reword it, or release it in `review`.")
        return Mark(span, "held", f"This may steer an agent that reads it: {reason}. {_IGNORING}")

    unexplained = []
    for part in parts:
        causes = list(_causes(part.text))
        yield from (mark(buffer.span_in(part.text, part.line - 1, *span), reason) for span, reason in causes)
        if not causes:
            unexplained.append(part)
    if unexplained:
        own = {line for part in parts for line in range(part.line - 1, part.line + part.text.count("\n"))}
        others = (line for line in range(min(unexplained[-1].line, len(buffer.lines))) if line not in own)
        labels = [mark(buffer.line_span(line), why) for line in others if (why := steering(buffer.lines[line]))]
        reason = "its name, header, heading or speaker tries to steer"
        yield from labels or [mark(buffer.line_span(unexplained[0].line - 1), reason)]


def _causes(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each sentence that steers alone, or else the whole text."""
    if reason := steering(text):
        sentences = []
        for start, end in spans_of(text, typed=True):
            sentence = text[start:end].lstrip(" \t\n>*+-")
            if why := steering(sentence):
                first = end - len(sentence)
                sentences.append(((first, first + len(sentence.rstrip())), why))
        yield from sentences or [((0, len(text)), reason)]
