"""Commands that read memories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from goncho_md.cli.shell import (
    Date,
    command,
    emit,
    number_option,
    open_memory,
    place,
    project_root,
    read_scope,
    root_option,
    state,
    style,
    text_argument,
)
from goncho_md.hosts import caller
from goncho_md.memory import Memory
from goncho_md.model import Trace
from goncho_md.read.excerpts import snippet
from goncho_md.text.text import one_line
from goncho_md.vault import dates

if TYPE_CHECKING:
    from goncho_md.model import Explained

_SHOWN_FOR_A_REASON = 5
_LEAD_WIDTH = 72
_TEXT_WIDTH = 300

_now = click.option("--now", type=Date(), help='What "last week" is counted from.')
_valid_at = click.option("--valid-at", type=Date(), help="What was believed to be true at that time.")
_as_of = click.option("--as-of", metavar="REV|DATE", help="Read the vault as it was at a commit, snapshot or date.")


def _open(as_of: str | None) -> Memory:
    memory = open_memory()
    return click.get_current_context().with_resource(memory.as_of(as_of)) if as_of else memory


@command()
@click.argument("query")
@number_option("--limit", 10, "At most this many hits.")
@read_scope
@click.option("--root", metavar="DIR", help="Leave out other projects' memories.")
@click.option("--session", metavar="NAME", help="Also see what is confined to this session.")
@_now
@_valid_at
@_as_of
@click.option("--retired", is_flag=True, help="Also find what is superseded, expired, rejected or forgotten.")
@click.option("--explain", is_flag=True, help="Show every candidate, and why it was kept or dropped.")
def search(query: str, explain: bool, as_of: str | None, root: str | None, **options: Any) -> None:
    """Find memories. Hits are not checked; `context` does that.

    QUERY may hold tag:NAME, kind:claim, peer:ID, after:DATE, before:DATE, "a phrase" and -word.
    """
    if as_of and caller.client.get():
        raise caller.DeclinedError("the past has an index of its own, which is not warm")
    trace = _open(as_of).recall(text_argument(query), explain=explain, root=root and caller.path(root), **options)
    notes = [style(f"{warning.kind}: {warning.message}", "yellow") for warning in trace.warnings]
    if explain:
        emit(trace, [*_explained(trace), *notes])
    else:
        emit({"hits": trace.hits, "warnings": trace.warnings}, [*_listed(trace), *notes])


def _listed(trace: Trace) -> Iterator[str]:
    for hit in trace.hits:
        facts = [hit.id, hit.project, None if state(hit) == "active" else state(hit)]
        yield f"{place(hit.path, hit.line)}  {style('  '.join(one_line(fact) for fact in facts if fact), 'dim')}"
        lead = hit.speaker or hit.name or hit.heading
        label = f"{_in_context(lead, trace, _LEAD_WIDTH, bold=True)}: " if lead else ""
        yield f"  {label}{_in_context(hit.text, trace, _TEXT_WIDTH)}"
        if hit.stale:
            yield f"  {style(f'Stale: {hit.stale}', 'yellow')}"
    if not trace.hits:
        yield "Nothing was found, but the search was incomplete." if trace.warnings else "No hits."


def _in_context(text: str, trace: Trace, width: int, bold: bool = False) -> str:
    pieces = snippet(text, (*trace.terms, *trace.expansions.get("stems", ())), width)
    return "".join(style(part, "red", bold=True) if is_match else style(part, bold=bold) for part, is_match in pieces)


def _explained(trace: Trace) -> Iterator[str]:
    yield f"{trace.retrieval} search for: {style(' '.join(trace.terms), bold=True)}"
    yield from (f"  {style(name)}: {style(', '.join(found))}" for name, found in trace.expansions.items())
    for candidate in trace.candidates:
        shares = "  ".join(f"{name} {share:+.2f}" for name, share in candidate.signals.items())
        reason = style(candidate.reason, "green" if candidate.kept else "dim")
        yield f"{candidate.score:5.2f}  {place(candidate.path, candidate.line)}  {reason}"
        yield f"       {_in_context(candidate.text, trace, 100)}\n       {style(shares, 'dim')}"


@command()
@click.argument("query", default="")
@number_option("--max-tokens", 2000, "The pack's budget.")
@root_option
@read_scope
@click.option("--session", metavar="NAME", help="Add this session's newest turns.")
@_now
@_valid_at
@_as_of
@click.option("--explain", is_flag=True, help="After the pack, say why each match is in it or is not.")
def context(query: str, root: str | None, as_of: str | None, explain: bool, **options: Any) -> None:
    """Print a checked pack of memories for a prompt."""
    memory = _open(as_of)
    options["root"] = project_root(root, memory)
    if explain:
        explanation = memory.explain(text_argument(query), **options)
        emit(explanation, [*map(_coloured, explanation.pack.text.splitlines()), *_fates(explanation.rows)])
    else:
        pack = memory.context(text_argument(query), **options)
        emit(pack, map(_coloured, pack.text.splitlines()))


def _fates(rows: Sequence[Explained]) -> Iterator[str]:
    """Of the many that are out for one reason, the best few are enough to see."""
    yield style("\n# Why each is in or out", bold=True) if rows else "\nNo memory matches."
    seen: Counter[str] = Counter()
    for row in rows:
        seen[row.reason] += row.fate == "out"
        if seen[row.reason] > _SHOWN_FOR_A_REASON:
            continue
        fate = style(f"{row.fate:7}", {"in": "green", "warning": "yellow", "out": "dim"}[row.fate])
        score = "" if row.score is None else style(f"  score {row.score:.2f}", "dim")
        yield f"{fate}  {place(row.path, row.line)}{score}"
        yield f"         {style(one_line(row.text, 100))}"
        yield f"         {style(one_line(row.why, 600), 'dim')}"
    rest = {reason: number - _SHOWN_FOR_A_REASON for reason, number in seen.items()}
    if more := [f"{number:,} {reason}" for reason, number in rest.items() if number > 0]:
        yield f"More are out: {', '.join(more)}. Add --json to see them all."


def _coloured(line: str) -> str:
    if line.startswith("- "):
        return style(line, "yellow" if line.split(" ")[1].isupper() else "dim")
    return style(line, bold=line.startswith("#"))


@command()
@click.argument("id")
@read_scope
def get(id: str, scope: str | None) -> None:
    """Show one memory, by id or path."""
    record = open_memory().get(id, scope=scope)
    facts = [
        record.id,
        record.kind,
        state(record),
        record.author,
        dates.day(record.created) if record.created else None,
    ]
    emit(record, [f"{style(record.path, 'cyan')}  {style('  '.join(filter(None, facts)), 'dim')}", style(record.text)])
