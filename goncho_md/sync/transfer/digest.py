"""What is published of a team's memory, in what words. The same files give the same text on every machine."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import ConflictError
from goncho_md.model import Report
from goncho_md.read.reader import Reader
from goncho_md.vault.document import Document, parse
from goncho_md.vault.frontmatter import conflict_line
from goncho_md.vault.layout import WORKSPACE
from goncho_md.vault.parts import shown_text
from goncho_md.vault.prose import MARK, block_parser
from goncho_md.vault.titles import title_of

# In bytes. Every request of every agent pays for them.
NOTES_IN_FULL = 4000
TITLES = 12000

_RULES = "## Team rules"
_NOTES = "## Team notes"
_OPEN = "Open a note's file when its subject comes up."
_MORE = "More notes are in `{}`. Search there, and pass over a file that has a `status`."
# A host would load the file that follows an `@`, wherever it is.
_CODE_OR_IMPORT = re.compile(r"(?ms)(?P<code>^ *```.*?^ *```|`[^`\n]*`)|(?<![^\s*_(\[>])@[^\s`]*[\w/]")
_CODE_OR_HEADING = re.compile(r"(?ms)(?P<code>^```.*?^```)|^#{1,4}(?= )")


class Entry(NamedTuple):
    """One file of the vault, in `full` and as a `link`. A file that must not be opened whole has no link."""

    full: str
    link: str
    is_rule: bool
    globs: tuple[str, ...]

    @property
    def scoped(self) -> str:
        """For a host that cannot tie a rule to paths."""
        return f"{self._lead}\n{_indented(self.full)}"

    @property
    def scoped_link(self) -> str:
        return f"{self._lead} {self.link[2:]}" if self.link else self.scoped

    @property
    def _lead(self) -> str:
        names = (f"not `{glob[1:]}`" if glob.startswith("!") else f"`{glob}`" for glob in self.globs)
        return _inert(f"- For {', '.join(names)}:")


def entries(reader: Reader, root: Path, folder: str, reports: Sequence[Report]) -> Iterator[Entry]:
    """Of what a new agent would be given, all that is for everyone and is not stale."""
    stale = {(report.path, report.line) for report in reports if report.verdict == "stale"}
    visible = reader.within(WORKSPACE, root).only("front", "claim", "note", "slot", "anchor")
    for path, records in groupby(visible.records(peer=None, own_id=False), key=lambda record: record.path):
        document = parse(path, visible.index.folder.read(path))
        if not document.record.readable or conflict_line(document.record.text):
            raise ConflictError(f"{folder}{path} has conflict markers or a broken header. Mend it before you publish.")
        # A misspelt `status` or end date was meant to keep it out. Notes use such keys for their own ends.
        header = set(range(document.record.line)) - {secret.line for secret in document.secrets}
        for problem in document.problems:
            if problem.line in header and document.record.kind != "note":
                raise ConflictError(f"{folder}{problem} Mend it before you publish.")
        sound = [record for record in records if (path, record.line) not in stale]
        if len(sound) == len(document.parts):
            yield entry_of(document, folder)
        elif body := [record.text for record in sound if record.line >= document.record.line]:
            yield entry_of(document, folder)._replace(full=_inert("\n\n".join(body)), link="")


def entry_of(document: Document, folder: str) -> Entry:
    record = document.record
    text = re.sub(r"\n{3,}", "\n\n", shown_text(record)).strip("\n").rstrip()
    lead = f"{record.name}: " if record.name else "Dead end: " if record.kind == "anchor" else ""
    text = lead + text + (f" Instead: {record.fields['instead']}" if "instead" in record.fields else "")
    if record.kind == "note" and text.startswith("#"):
        record = replace(record, heading=next((part.heading for part in document.parts if part.heading), ""))
    elif record.kind == "note":
        text = f"# {title_of(record)}\n\n{text}"
    elif record.kind not in ("front", "note") and "\n" not in text:
        text = f"- {text}"
    text = _CODE_OR_HEADING.sub(lambda found: found["code"] or f"##{found[0]}", text)
    when = f" ({' '.join(record.when.split())})" if record.when else ""
    link = f"- {'Dead end: ' * (record.kind == 'anchor')}{title_of(record)}{when}: `{folder}{record.path}`"
    return Entry(_inert(text), _inert(link), record.pinned or record.kind == "front", document.globs)


def digest(found: Sequence[Entry], folder: str, links_to_scoped: bool) -> str:
    """The rules in full. Then the notes, in full while they are few, else by title."""
    rules = [entry.full for entry in found if entry.is_rule and not entry.globs]
    scoped = [entry for entry in found if entry.globs]
    notes = [entry for entry in found if not (entry.is_rule or entry.globs)]
    are_few = sum(len(entry.full.encode()) for entry in notes + scoped) <= NOTES_IN_FULL
    rules += [entry.scoped if are_few and not links_to_scoped else entry.scoped_link for entry in scoped]
    shown = [entry.full for entry in notes]
    if notes and not are_few:
        links = [entry.link for entry in notes if entry.link]
        fitting = sum(size <= TITLES for size in accumulate(len(link.encode()) for link in reversed(links)))
        more = [_MORE.format(f"{folder}{WORKSPACE}/")] if fitting < len(links) else []
        shown = [_OPEN, *links[len(links) - fitting :], *more]
    sections = ((_RULES, rules), (_NOTES, shown))
    return "\n\n".join(f"{heading}\n\n{text}" for heading, chunks in sections if (text := joined(chunks)))


def own_words(folder: str) -> list[str]:
    return [_RULES, _NOTES, _OPEN, _MORE.format(f"{folder}{WORKSPACE}/")]


def joined(chunks: Sequence[str]) -> str:
    """Items of one line stand together in a list. What has no heading comes first, to stand under no other's."""
    ordered = sorted(filter(None, chunks), key=lambda chunk: (chunk[0] == "#", "\n#" in chunk))
    runs = groupby(ordered, key=lambda chunk: chunk.startswith("- ") and "\n" not in chunk)
    return "\n\n".join(("\n" if is_list else "\n\n").join(run) for is_list, run in runs)


def _indented(text: str) -> str:
    return re.sub(r"(?m)^(?=.)", "  ", text)


def left_open(text: str) -> tuple[int, str] | None:
    """The line and the mark of a code block or comment that would swallow whatever follows the text."""
    last = block_parser().parse(f"{text}\n\nmore")[-1]
    return (last.map[0] + 1, last.markup) if last.map else None


def _inert(text: str) -> str:
    """Remembered text can neither end the block, nor turn the rest into code, nor import a file."""
    if ("```" in text or "~~~" in text) and (opened := left_open(text)):
        text += f"\n{opened[1]}"
    text = re.sub(rf"(?m)^(?={MARK})", " ", text)
    return _CODE_OR_IMPORT.sub(lambda found: found["code"] or f"`{found[0]}`", text)
