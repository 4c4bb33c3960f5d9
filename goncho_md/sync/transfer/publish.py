"""`publish`: putting a team's memory into the files that each host loads by itself.

First comes what is published, in what words, and then the changes to each file. The same files give the same text on
every machine.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from goncho_md import files
from goncho_md.errors import ConflictError, InputError
from goncho_md.git import objects, worktree
from goncho_md.model import Report
from goncho_md.model.hosts import Loader, Rules
from goncho_md.project.instructions import LOADERS, with_imports
from goncho_md.read.reader import Reader
from goncho_md.text.globs import spelt_out
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document, parse
from goncho_md.vault.frontmatter import conflict_line
from goncho_md.vault.layout import WORKSPACE, derived_id, title_of
from goncho_md.vault.parts import shown_text
from goncho_md.vault.prose import BEGIN, END, MARK, block_in, block_parser, without_block
from goncho_md.vault.textfile import TextFile, text_of

AGENTS = "AGENTS.md"
_OURS = "goncho-md-"
_IMPORTS = (f"@{AGENTS}", f"@../{AGENTS}")
_CONFLICT = re.compile(r"(?m)^(?:[<|>]{7}(?: .*)?|={7})$")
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


def _entries(reader: Reader, root: Path, folder: str, reports: Sequence[Report]) -> Iterator[Entry]:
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
            yield _entry_of(document, folder)
        elif body := [record.text for record in sound if record.line >= document.record.line]:
            yield _entry_of(document, folder)._replace(full=_inert("\n\n".join(body)), link="")


def _entry_of(document: Document, folder: str) -> Entry:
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


def _digest(found: Sequence[Entry], folder: str, links_to_scoped: bool) -> str:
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
    return "\n\n".join(f"{heading}\n\n{text}" for heading, chunks in sections if (text := _joined(chunks)))


def _own_words(folder: str) -> list[str]:
    return [_RULES, _NOTES, _OPEN, _MORE.format(f"{folder}{WORKSPACE}/")]


def _joined(chunks: Sequence[str]) -> str:
    """Items of one line stand together in a list. What has no heading comes first, to stand under no other's."""
    ordered = sorted(filter(None, chunks), key=lambda chunk: (chunk[0] == "#", "\n#" in chunk))
    runs = groupby(ordered, key=lambda chunk: chunk.startswith("- ") and "\n" not in chunk)
    return "\n\n".join(("\n" if is_list else "\n\n").join(run) for is_list, run in runs)


def _indented(text: str) -> str:
    return re.sub(r"(?m)^(?=.)", "  ", text)


def _left_open(text: str) -> tuple[int, str] | None:
    """The line and the mark of a code block or comment that would swallow whatever follows the text."""
    last = block_parser().parse(f"{text}\n\nmore")[-1]
    return (last.map[0] + 1, last.markup) if last.map else None


def _inert(text: str) -> str:
    """Remembered text can neither end the block, nor turn the rest into code, nor import a file."""
    if ("```" in text or "~~~" in text) and (opened := _left_open(text)):
        text += f"\n{opened[1]}"
    text = re.sub(rf"(?m)^(?={MARK})", " ", text)
    return _CODE_OR_IMPORT.sub(lambda found: found["code"] or f"`{found[0]}`", text)


class Edit(NamedTuple):
    """`data` is the whole new file, or None to remove it. `old` and `new` are its block."""

    path: str
    line: int
    old: str
    new: str
    data: bytes | None


class Publication:
    """`reader` reads the team's vault as it is checked out, and `reports` are its verdicts."""

    def __init__(self, reader: Reader, root: Path, reports: Sequence[Report], hosts: Collection[str] = ()) -> None:
        self._reader = reader
        self._root = root
        self._folder = reader.store.committer.prefix
        self._named = hosts
        self._links = worktree.links(reader.store.committer.repo)
        self._entries = list(_entries(reader, root, self._folder, reports))
        self._hosts = {name: loader for name, loader in LOADERS.items() if name in hosts or self._uses(loader)}

    def _uses(self, loader: Loader) -> bool:
        """Only the project's files count, so that every clone publishes the same."""
        own = {*loader.names, *loader.top_names, *loader.settings[:1]} - {AGENTS}
        has_rules = loader.rules and any((self._root / loader.rules.folder).glob("*"))
        return bool(has_rules or any(os.path.lexists(self._root / name) for name in own))

    @cached_property
    def edits(self) -> list[Edit]:
        blocks = {self._real(name): wanted for name, *wanted in reversed(list(self._blocks()))}
        return [edit for path, wanted in reversed(blocks.items()) if (edit := self._edit(path, *wanted))]

    def _blocks(self) -> Iterator[tuple[str, str, str]]:
        """Each file, its block, and what a new file has above that. Of two names for one file, the first counts."""
        forms = [loader.rules for loader in self._hosts.values() if loader.rules]
        text = _digest(self._entries, self._folder, links_to_scoped=bool(forms))
        # A host that fell back on another file stops doing so once this one exists.
        hidden = {name for loader in LOADERS.values() for name in loader.fallback if (self._root / name).is_file()}
        yield AGENTS, text, "".join(f"Read `{name}` too.\n" for name in sorted(hidden - {AGENTS}))
        for host, loader in self._hosts.items():
            if name := self._bridge(host, loader):
                yield name, _IMPORTS[name.count("/")] if loader.import_depth else text, ""
        for form in forms:
            for globs in dict.fromkeys(entry.globs for entry in self._entries if entry.globs):
                rules = [entry for entry in self._entries if entry.globs == globs]
                # Not every host can spare files, so then the text says it.
                body = _joined([rule.scoped if any(glob[0] == "!" for glob in globs) else rule.full for rule in rules])
                yield f"{form.folder}/{_OURS}{derived_id(*globs)}{form.ending}", body, _header(form, globs)
            for file in sorted((self._root / form.folder).glob(f"{_OURS}*{form.ending}")):
                yield f"{form.folder}/{file.name}", "", ""

    def _bridge(self, host: str, loader: Loader) -> str | None:
        """The file that must lead this host to the block, if it would not get there by itself."""
        names = self._names(loader)
        there = [name for name in names if os.path.lexists(self._root / name)]
        if marked := [name for name in there if block_in(self._read(name).text, name)]:
            return marked[0]
        if AGENTS in names + loader.top_names:
            return there[0] if there and loader.first_only else None
        if not there:
            return None if AGENTS in loader.fallback and host not in self._named else names[0]
        reached = with_imports(loader, [self._root / name for name in there], self._root)
        return None if any(file == self._root / self._real(AGENTS) for file, _ in reached) else there[0]

    def _names(self, loader: Loader) -> tuple[str, ...]:
        """Gemini CLI's can be set in the project."""
        settings = self._read(loader.settings[0]).text if "fileName" in loader.switches else ""
        found = re.search(r'"(?:contextF|f)ileName"\s*:\s*(\[[^\]]*\]|"[^"]*")', settings)
        return (found and tuple(re.findall(r'"([^"/]+)"', found[1]))) or loader.names

    def _real(self, name: str) -> str:
        file = self._root / name
        # Where git may make no links, as on Windows, it writes a file that holds the target's name.
        if name in self._links and file.is_file() and not file.is_symlink():
            target = file.parent / text_of(file.read_bytes())
            file = target if os.path.isfile(target) else file
        real = Path(os.path.realpath(file))
        if not real.is_relative_to(self._root) or ".git" in real.relative_to(self._root).parts:
            raise InputError(f"{name} is a link that leads out of the project's files. Make it a file of its own.")
        return real.relative_to(self._root).as_posix()

    def _read(self, name: str) -> TextFile:
        try:
            return TextFile.decode(files.read_bytes(self._root, self._real(name)) or b"")
        except InputError as error:
            raise InputError(f"{name}: {error}") from error

    def _edit(self, path: str, new: str, above: str) -> Edit | None:
        saved = self._read(path)
        found = block_in(saved.text, path)
        old = found["body"] if found else ""
        limit = min(
            (one.max_bytes for one in LOADERS.values() if one.max_bytes and path in map(self._real, one.names)),
            default=None,
        )
        block = f"{BEGIN}\n\n{new}\n\n{END}" if new else f"{BEGIN}\n{END}"
        if not new and Path(path).name.startswith(_OURS):
            if not found:
                return None
            if not frontmatter.split(without_block(saved.text)).body.strip():
                return Edit(path, 1, old, "", None)
        if found and statements(old) == statements(new) and not _CONFLICT.search(old.replace(new, "")):
            text = saved.text
        elif found:
            text = saved.text[: found.start()] + block + saved.text[found.end() :]
        elif limit and len(saved.data) > limit:
            text = f"{block}\n\n{saved.text}"
        else:
            text = saved.text or above
            text += ("" if not text else "\n" if text.endswith("\n") else "\n\n") + f"{block}\n"
        if new:
            _require_legible(path, text, saved.encoding)
        data = saved.data if text == saved.text else saved.encode(text)
        if limit:
            _require_room(path, text, limit)
        line = text.count("\n", 0, text.find(BEGIN)) + 1
        return None if text == saved.text else Edit(path, line, old, new, data)

    def by_hand(self) -> Iterator[tuple[str, str]]:
        """What the edits would take out, and no version of the team's memory has ever said. Each has its file."""
        for edit in self.edits:
            kept, written = statements(edit.new), self._published()
            for key, text in statements(edit.old).items():
                if key not in kept and key not in written and key not in self._ever_said:
                    yield edit.path, text

    def put_back(self) -> Iterator[tuple[str, str]]:
        """What the edits would add, though the block has had it before. Someone may have deleted it on purpose."""
        for edit in (edit for edit in self.edits if edit.old.strip()):
            past = objects.every_version(self._reader.store.committer.repo, edit.path)
            versions = [f" {' '.join(text_of(data).split())} " for _, data in past]
            there, written = statements(edit.old), self._published()
            for key, text in statements(edit.new).items():
                if key not in there and (key in written or any(f" {text} " in version for version in versions)):
                    yield edit.path, text

    @cached_property
    def _ever_said(self) -> set[str]:
        """With no checksum in the block, two branches that each add to it can merge."""
        folder = self._reader.indexes.folder(WORKSPACE)
        past = objects.every_version(self._reader.store.committer.repo, self._folder + WORKSPACE)
        documents = [parse(path, folder.read(path)) for path in folder.scan()]
        documents += [parse(path.removeprefix(self._folder), data) for path, data in past if path.endswith(".md")]
        found = [_entry_of(document, self._folder) for document in documents]
        texts = [text for entry in found for text in (entry.full, entry.link, entry.scoped, entry.scoped_link)]
        return {key for text in (*texts, *_own_words(self._folder), *_IMPORTS) for key in statements(text)}

    def _published(self) -> list[str]:
        """What this clone has written, which may never have been committed."""
        return text_of(files.read_bytes(self._reader.store.state, "published")).split()

    def write(self, force: bool = False) -> None:
        for path, text in () if force else self.by_hand():
            raise ConflictError(
                f"The block in {path} was edited by hand, so nothing is changed. Move the edit out of the block or "
                f"into the vault, or drop it with --force: {text[:300]}"
            )
        keys = {key for edit in self.edits for key in statements(edit.new)}.union(self._published())
        with files.storage_errors("publish"):
            files.replace(self._reader.store.state / "published", "\n".join(keys).encode())
            for edit in self.edits:
                if edit.data is None:
                    files.remove(self._root / edit.path)
                else:
                    files.replace(self._root / edit.path, edit.data)

    def unreached(self) -> list[str]:
        """The hosts that this machine has, and that would load none of it."""
        others = {name: loader for name, loader in LOADERS.items() if name not in self._hosts}
        return [
            name
            for name, loader in others.items()
            if loader.home.at().is_dir() and self._bridge(name, loader) not in (None, AGENTS)
        ]


def has_block(root: Path) -> bool:
    """Whether the team publishes. It stops by taking the block out."""
    file = root / AGENTS
    return file.is_file() and bool(block_in(text_of(file.read_bytes()), AGENTS))


def statements(block: str) -> dict[str, str]:
    """Its paragraphs, items and headings, each by a key that no formatter and no merge changes."""
    texts = (" ".join(token.content.split()) for token in block_parser().parse(_CONFLICT.sub("", block)))
    return {derived_id(re.sub(r"[\\\s]|-(?=--)", "", text).replace("*", "_")): text for text in texts if text}


def _require_legible(path: str, text: str, encoding: str) -> None:
    """Hosts read UTF-8, and pass over what stands in code or in a comment."""
    found = block_in(text, path)
    above, body = (text[: found.start()], found["body"]) if found else (text, "")
    if encoding.startswith(("utf-16", "utf-32")) or not (encoding == "utf-8" or body.isascii()):
        raise ConflictError(f"{path} is not in UTF-8, so a host would misread the block in it. Save it as UTF-8.")
    if opened := _left_open(above):
        raise ConflictError(f"{path}:{opened[0]} opens code or a comment that would hide the block. Close it.")


def _require_room(path: str, text: str, limit: int) -> None:
    """A host stops reading there without a word. Text that it cut off before is not our doing."""
    ends = len(text[: text.rfind(END)].encode())
    if ends > limit or len(without_block(text).encode()) <= limit < len(text.encode()):
        raise ConflictError(
            f"Codex reads only the first {limit // 1024} KiB of {path}, and would miss part of it. Shorten the file, "
            "pin fewer rules, or move the block up."
        )


def _header(form: Rules, globs: Sequence[str]) -> str:
    """Our patterns are git's, where a bare name matches in any folder. A host's start at the top."""
    spelt = (one for glob in globs if glob[0] != "!" for one in spelt_out(glob.removeprefix("./")))
    rooted = (one.lstrip("/") if "/" in one.rstrip("/") or one == "**" else f"**/{one}" for one in spelt)
    paths = [f"{one}**" if one.endswith("/") else one for one in rooted] or ["**"]
    if not form.joined:
        value = "".join(f"\n  - {json.dumps(one, ensure_ascii=False)}" for one in paths)
    elif form.ending == ".mdc":  # Cursor takes quotes for part of the pattern
        value = f" {','.join(' '.join(one.split()) for one in paths)}\nalwaysApply: false"
    else:
        value = f" {json.dumps(','.join(paths), ensure_ascii=False)}"
    return f"---\n{form.key}:{value}\n---\n"
