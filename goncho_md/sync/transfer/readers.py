"""Telling what a source is, and reading it into items: a folder, a note, a log, a zip or JSON."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from goncho_md import files
from goncho_md.errors import InputError, LimitError, NotFoundError, StorageError
from goncho_md.files import storage_errors
from goncho_md.sync.transfer import chat_exports, go_goncho
from goncho_md.sync.transfer.host_logs import host_of, read_entries
from goncho_md.sync.transfer.items import EXPORT_FORMAT, ChatLog, Item, skip, table
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.folder import NOT_A_NOTE, NOTES, survey
from goncho_md.vault.layout import derived_id
from goncho_md.vault.parts import read_blocks
from goncho_md.vault.prose import without_block
from goncho_md.vault.textfile import TextFile, unicode_of

Values = Iterator[tuple[str, Any]]
"""What a JSON file holds, each with its place."""
MAX_JSON = 2**30
MAX_UNZIPPED = 4 * 2**30
MAX_INNER_ZIP = 16 * 2**30
# A long history is split into conversations-000.json and so on. OpenAI's privacy portal sends a zip of zips.
# claude.ai sends its memory in a zip of its own, as memories/ACCOUNT.json.
_EXPORTED = re.compile(r"(?i)(?:^|/)(conversations[^/]*|memories([-_ ][^/]*|/[^/.][^/]*)?)\.(json|zip)$")
_OLDER_GEMINI_LOG = re.compile(r"session-\d{4}-.*\.json")
_UNREADABLE_ZIP = (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_OPENING_LINES = 200  # a log of Claude Code's can open with many lines of bookkeeping
_ARRAY = re.compile(r"\s*\[\s*(?=[{\]]|\Z)")
_BETWEEN = re.compile(r"\s*,?\s*")


class _Broken(NamedTuple):
    reason: str


def read_source(source: Path) -> Iterator[Item]:
    if source.is_dir():
        yield from _folder(source)
    elif not source.is_file():
        raise NotFoundError(f"{source} does not exist. Name a file or a folder to import.")
    elif _start(source) == b"SQLite format 3\0":
        yield from go_goncho.from_database(source)
    elif source.name.lower().endswith(NOTES):
        real = source.resolve()
        yield from _or_skipped(_document(real.parent, real.name, f"{real.parent.name}/{source.name}"), real.name)
    else:
        try:
            yield from _chats(source, "")
        except InputError as error:
            raise type(error)(f"{source}: {error}") from error


def _start(file: Path) -> bytes:
    with storage_errors(f"read {file}"), file.open("rb") as opened:
        return opened.read(16)


def _folder(folder: Path) -> Iterator[Item]:
    name = folder.resolve().name
    for inside, reason in survey(folder):
        if reason in (None, NOT_A_NOTE) and _holds_chats(folder / inside):
            yield from _or_skipped(_chats(folder / inside, f"{inside} "), inside)
        elif reason:
            yield skip(inside, reason)
        else:
            yield from _or_skipped(_document(folder, inside, f"{name}/{inside}"), inside)


def _or_skipped(items: Iterator[Item], where: str) -> list[Item]:
    """One file that cannot be read does not stop the others."""
    try:
        return list(items)
    except (InputError, StorageError) as error:
        return [skip(where, str(error))]


def _document(folder: Path, inside: str, name: str) -> Iterator[Item]:
    data = files.read_bytes(folder, inside) or b""
    document = parse("note.md", data)
    record = document.record
    file = TextFile.decode(data)
    if record.kind == "skipped":
        raise InputError(document.problems[0].message)
    if file.is_garbled:
        raise InputError("no supported encoding fits it well, so save it as UTF-8")
    text = without_block(file.text)  # what was published is in the team's vault already
    split = frontmatter.split(text)
    blocks, prose = read_blocks(split.body, split.body_line)
    if blocks:
        yield from (item._replace(where=f"{inside} {item.where}") for item in go_goncho.from_markdown(blocks))
        text = re.sub(r"\n{3,}", "\n\n", prose).strip("\n") + "\n"
    if split.error:
        yield skip(inside, f"its header cannot be read at line {split.error[0]}: {split.error[1]}")
    elif record.status != "active":
        yield skip(inside, f"its status is {record.status}")
    elif _has_prose(prose) if blocks else document.parts or prose.strip():
        more = {"project": record.project, "source": derived_id(str((folder / inside).resolve()))}
        yield Item("note", inside, text, name, record.peer, more=more)
    elif not blocks:
        yield skip(inside, "it is empty")


def _has_prose(text: str) -> bool:
    return any(line.strip() and not line.startswith("#") for line in text.split("\n"))


def _holds_chats(file: Path) -> bool:
    """Whether to read it when its folder is imported."""
    if file.is_symlink() or not file.is_file():
        return False
    is_named = _EXPORTED.search(file.absolute().as_posix()) or _OLDER_GEMINI_LOG.fullmatch(file.name)
    return bool(is_named or (file.suffix == ".jsonl" and host_of(_opening(file))))


def _chats(file: Path, prefix: str) -> Iterator[Item]:
    start = _start(file)
    with storage_errors(f"read {file}"), file.open("rb") as opened:
        if start.startswith((b"PK\3\4", b"PK\5\6")):
            yield from _zip(opened, prefix, Counter())
        elif not start.startswith(b"[") and host_of(_opening(file)):
            yield from _entries(_log_lines(opened), file.stem, f"{file.name} ")
        else:
            yield from read_json(_text(opened, file.stat().st_size), file.stem, prefix)


def _log_lines(log: IO[bytes]) -> Values:
    """Line by line, as a log can be hundreds of megabytes of tool output."""
    return _lines((line.decode("utf-8-sig", "replace") for line in log), 1)


def _opening(file: Path) -> Iterator[dict[str, Any]]:
    with suppress(OSError), file.open("rb") as opened:
        yield from (entry for _, entry in islice(_log_lines(opened), _OPENING_LINES) if isinstance(entry, dict))


def folder_of(log: Path) -> Path | None:
    """Where a conversation began. None if the file does not say, or is no host's log."""
    for entry in _opening(log):
        if entry.get("type") == "session_meta" and (folder := table(entry, "payload").get("cwd")):
            return Path(str(folder))
        if "parentUuid" in entry and "sessionId" in entry and entry.get("cwd"):
            return Path(str(entry["cwd"]))
    return None


def _text(opened: IO[bytes], size: int) -> str:
    _require(size, MAX_JSON, "a JSON file", "Split it into several.")
    return unicode_of(opened.read(size))


def _require(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise LimitError(f"The limit for {what} is {limit >> 20:,} MiB, and this has {size / 2**20:,.1f}. {remedy}")


def _zip(opened: IO[bytes], prefix: str, sizes: Counter[str], is_inner: bool = False) -> Iterator[Item]:
    """Nothing is unpacked. The `sizes` that it and the zips in it state are checked first, and no more is read."""
    try:
        archive = ZipFile(opened)
    except _UNREADABLE_ZIP as error:
        raise InputError("The zip is damaged or cut short. Download it again, or unzip it first.") from error
    members = [one for one in archive.infolist() if not (one.is_dir() or one.filename.startswith("__MACOSX/"))]
    wanted = {one for one in members if _EXPORTED.search(one.filename.replace("\\", "/"))}
    if not wanted:
        raise InputError(
            "The zip has no conversations or memories, so it is no chat export. Unzip it, and import the folder."
        )
    for member in wanted:
        sizes["zips" if _is_zip(member) else "chats"] += member.file_size
    for what, limit in (("chats", MAX_UNZIPPED), ("zips", MAX_INNER_ZIP)):
        _require(sizes[what], limit, f"the {what} in a zip", "Unzip it, and import its files one by one.")
    for member in members:
        where = prefix + member.filename
        if member in wanted:
            yield from _or_skipped(_member(archive, member, f"{where} ", sizes, is_inner), where)
        else:
            yield skip(where, "only an export's conversations and memories files are read")


def _member(archive: ZipFile, member: ZipInfo, prefix: str, sizes: Counter[str], is_inner: bool) -> Iterator[Item]:
    if member.flag_bits & 1:
        raise InputError("It is locked with a password. Unzip it first.")
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others can unpack past their stated size
        raise InputError("It is packed by a method other than Deflate. Unzip it first.")
    if is_inner and _is_zip(member):
        raise InputError("Zips are opened only two deep. Unzip it first.")
    try:
        with archive.open(member) as opened:
            if _is_zip(member):
                yield from _zip(opened, prefix, sizes, is_inner=True)
            else:
                yield from read_json(_text(opened, member.file_size), PurePosixPath(member.filename).stem, prefix)
    except _UNREADABLE_ZIP as error:
        raise InputError("the zip is damaged there, so download it again") from error


def _is_zip(member: ZipInfo) -> bool:
    return member.filename.lower().endswith(".zip")


def read_json(text: str, name: str, prefix: str = "") -> Iterator[Item]:
    """An array, a value on each line, or one value. `name` is the session of messages that name none."""
    if start := _ARRAY.match(text):
        return _entries(_array(text, start.end()), name, prefix)
    whole = _parsed(text) if "\n" in text.strip() or text.lstrip().startswith("[") else _Broken("it is one line")
    listed = ((f"entry {number}", one) for number, one in enumerate(whole if isinstance(whole, list) else [whole], 1))
    values, ahead = tee(_lines(text.split("\n"), 1) if isinstance(whole, _Broken) else listed)
    if text.strip() and not any(isinstance(entry, dict) for _, entry in ahead):
        raise InputError(
            "It is in no format that can be imported, or is damaged JSON. Use Markdown, text, JSON, a chat export "
            "or a goncho.db."
        )
    return _entries(values, name, prefix)


def _entries(values: Values, name: str, prefix: str) -> Iterator[Item]:
    broken: list[Item] = []

    def objects() -> Iterator[tuple[str, dict[str, Any]]]:
        for place, entry in values:
            if isinstance(entry, dict):
                yield prefix + place, entry
            else:
                broken.append(skip(prefix + place, getattr(entry, "reason", "it is not a JSON object")))

    rest = objects()
    opening = list(islice(rest, _OPENING_LINES))
    if host := host_of(entry for _, entry in opening):
        yield from read_entries(host, chain(opening, rest), name)
    else:
        log = ChatLog(name)
        for where, entry in chain(opening, rest):
            try:
                yield from _entry(entry, where, log)
            except (ValueError, TypeError) as error:
                yield skip(where, str(error))
    yield from broken


def _array(text: str, at: int) -> Values:
    """One entry at a time. Parsed at once, a large export takes many times its size, and one cut short is all lost."""
    decoder = json.JSONDecoder()
    number = 1
    while not text.startswith("]", at):
        try:
            entry, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            yield from _after_damage(text, at, number)
            return
        yield f"entry {number}", entry
        number += 1
        at = between.end() if (between := _BETWEEN.match(text, end)) else end
    if rest := text[at + 1 :].strip():
        yield f"what follows entry {number - 1}", _Broken(f"{len(rest):,} characters stand after the end of the list")


def _after_damage(text: str, at: int, number: int) -> Values:
    """If each entry has a line of its own, the rest can still be read."""
    rest = text[at:].rstrip().removesuffix("]")
    if "\n" in rest and all(line.lstrip().startswith("{") for line in rest.split("\n") if line.strip()):
        yield from _lines(rest.split("\n"), text.count("\n", 0, at) + 1)
    else:
        yield f"entry {number} and any after it", _Broken("the JSON is damaged or cut short there")


def _lines(lines: Iterable[str], first: int) -> Values:
    for number, line in enumerate(lines, first):
        if line.strip():
            yield f"line {number}", _parsed(line)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.rstrip().removesuffix(","))  # as the lines of an array end
    except (ValueError, RecursionError):
        return _Broken("it is not valid JSON")


def _entry(entry: dict[str, Any], where: str, log: ChatLog) -> Iterator[Item]:
    kind = entry.get("type")
    if kind == "manifest":
        if str(entry.get("format")).startswith("goncho-md-") and entry["format"] != EXPORT_FORMAT:
            yield skip(where, f"the export has the newer format {entry['format']}, so parts may be missed")
    elif kind == "file" and isinstance(entry.get("path"), str) and "text" in entry:
        yield Item("file", where, entry["text"], entry["path"], more={"workspace": entry.get("scope") == "workspace"})
    elif kind in go_goncho.TYPES and isinstance(entry.get("data"), dict):
        yield go_goncho.from_record(kind, entry["data"], where)
    elif chat_exports.is_conversation(entry):
        yield from chat_exports.read_conversation(entry, where)
    elif chat_exports.is_memory(entry):
        yield from chat_exports.read_memory(entry, where)
    else:
        yield from log.read(entry, where)
