"""Opening the files that hold chats: logs, JSON, and the zips that ChatGPT and claude.ai send. Nothing is unpacked."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from goncho_md.errors import InputError, LimitError, StorageError
from goncho_md.files import storage_errors
from goncho_md.sync.transfer import host_logs
from goncho_md.sync.transfer.items import Item, skip
from goncho_md.sync.transfer.json_files import read_json
from goncho_md.vault.textfile import TextFile

MAX_JSON = 2**30
MAX_UNZIPPED = 4 * 2**30
MAX_INNER_ZIP = 16 * 2**30

# A long history is split into conversations-000.json and so on. OpenAI's privacy portal sends a zip of zips.
# claude.ai sends its memory in a zip of its own, as memories/ACCOUNT.json.
_EXPORTED = re.compile(r"(?i)(?:^|/)(conversations[^/]*|memories([-_ ][^/]*|/[^/.][^/]*)?)\.(json|zip)$")
_OLDER_GEMINI_LOG = re.compile(r"session-\d{4}-.*\.json")
_UNREADABLE_ZIP = (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


def holds_chats(file: Path) -> bool:
    """Whether to read it when its folder is imported."""
    if file.is_symlink() or not file.is_file():
        return False
    is_named = _EXPORTED.search(file.absolute().as_posix()) or _OLDER_GEMINI_LOG.fullmatch(file.name)
    return bool(is_named) or (file.suffix == ".jsonl" and host_logs.is_log(file))


def read_in_folder(folder: Path, inside: str) -> Iterator[Item]:
    """One file that cannot be read does not stop the others."""
    try:
        yield from list(_file(folder / inside, f"{inside} "))
    except (InputError, StorageError) as error:
        yield skip(inside, str(error))


def read_file(file: Path) -> Iterator[Item]:
    try:
        yield from _file(file, "")
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


def _file(file: Path, prefix: str) -> Iterator[Item]:
    with storage_errors(f"read {file}"), file.open("rb") as opened:
        size = file.stat().st_size
        start = opened.peek(4)
        if start.startswith((b"PK\3\4", b"PK\5\6")):
            yield from _Zips().read(opened, prefix)
        elif not start.startswith(b"[") and host_logs.is_log(file):
            yield from host_logs.read_log(file)
        else:
            yield from read_json(_text(opened, size), file.stem, prefix)


def _text(opened: IO[bytes], size: int) -> str:
    _require(size, MAX_JSON, "a JSON file", "Split it into several.")
    data = opened.read(size)
    file = TextFile.decode(data)
    # JSON is UTF-8 by its standard, so bytes that fit no encoding are damage, such as an emoji that was cut.
    return data.decode("utf-8-sig", "replace") if file.is_garbled else file.text


def _require(size: int, limit: int, what: str, remedy: str) -> None:
    if size > limit:
        raise LimitError(f"The limit for {what} is {limit >> 20:,} MiB, and this has {size / 2**20:,.1f}. {remedy}")


class _Zips:
    """Reads one zip and the zips in it. The sizes that a zip states are checked first, and no more is read."""

    def __init__(self) -> None:
        self._json_size = 0
        self._zip_size = 0

    def read(self, opened: IO[bytes], prefix: str, is_inner: bool = False) -> Iterator[Item]:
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
        self._json_size += sum(one.file_size for one in wanted if not _is_zip(one))
        self._zip_size += sum(one.file_size for one in wanted if _is_zip(one))
        _require(self._json_size, MAX_UNZIPPED, "the chats in a zip", "Unzip it, and import its files one by one.")
        _require(self._zip_size, MAX_INNER_ZIP, "the zips in a zip", "Unzip it, and import its files one by one.")
        for member in members:
            where = prefix + member.filename
            if member not in wanted:
                yield skip(where, "only an export's conversations and memories files are read")
                continue
            try:
                yield from list(self._member(archive, member, f"{where} ", is_inner))
            except InputError as error:
                yield skip(where, str(error))
            except _UNREADABLE_ZIP:
                yield skip(where, "the zip is damaged there, so download it again")

    def _member(self, archive: ZipFile, member: ZipInfo, prefix: str, is_inner: bool) -> Iterator[Item]:
        if member.flag_bits & 1:
            raise InputError("It is locked with a password. Unzip it first.")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others can unpack past their stated size
            raise InputError("It is packed by a method other than Deflate. Unzip it first.")
        if is_inner and _is_zip(member):
            raise InputError("Zips are opened only two deep. Unzip it first.")
        with archive.open(member) as opened:
            if _is_zip(member):
                yield from self.read(opened, prefix, is_inner=True)
            else:
                yield from read_json(_text(opened, member.file_size), PurePosixPath(member.filename).stem, prefix)


def _is_zip(member: ZipInfo) -> bool:
    return member.filename.lower().endswith(".zip")
