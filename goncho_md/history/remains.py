"""What a purge leaves: the same words in places that it was not asked to touch, and what it failed to erase."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from goncho_md.errors import PermissionDeniedError, StorageError
from goncho_md.git import rewriting
from goncho_md.git.repo import Repo
from goncho_md.history.erasure import Erasure
from goncho_md.history.lives import ON_DISK, Survey, files_in, is_mostly_in, words_of
from goncho_md.read.reader import Reader
from goncho_md.text.patterns import lazy
from goncho_md.text.sentences import sentences_of
from goncho_md.vault.layout import kind_at
from goncho_md.vault.textfile import text_of

_JSON_ESCAPES = lazy(r"(?:\\u[0-9a-f]{4}|\\[nrt])+")
_NAMED = 5
_PRINT_FILES = """
import contextlib, pathlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(FileNotFoundError):
        sys.stdout.buffer.write(pathlib.Path(name).read_bytes())
"""
# Shorter texts, such as "yes" or "vim", are in too many innocent places to be worth a look.
_SHORTEST = 12
_COMPARED = 8  # words

Words = tuple[str, ...]


class Mentions:
    """It looks for whole words, in time that grows with the text and not with the number of phrases."""

    def __init__(self, texts: Iterable[str], name: str | None = None) -> None:
        sentences = {sentence for text in texts for sentence in sentences_of(text)}
        phrases = [sentence for sentence in sentences if len(sentence.strip()) >= _SHORTEST]
        self._phrases = {words[:_COMPARED] for phrase in [*phrases, name or ""] if (words := words_of(phrase))}
        self._lengths = set(map(len, self._phrases))
        self._openings = {phrase[0] for phrase in self._phrases}

    def lines_in(self, text: str) -> Iterator[int]:
        return (number for number, line in enumerate(text.split("\n"), 1) if any(self.phrases_in(line)))

    def phrases_in(self, line: str) -> Iterator[Words]:
        words = words_of(line)
        starts = (at for at, word in enumerate(words) if word in self._openings)
        return filter(self._phrases.__contains__, (words[at : at + size] for at in starts for size in self._lengths))


def mentions(repo: Repo, survey: Survey, erasure: Erasure) -> Iterator[str]:
    """In each memory that stays: the same words, erased evidence, or a note much like it. Then in people's messages."""
    erased = Mentions(erasure.texts, erasure.peer)
    notes = [version.content.body for version in erasure.firsts if kind_at(version.path).body == "passages"]
    for life in sorted(erasure.kept, key=lambda life: life[-1].path):
        last = life[-1]
        # A transcript only grows, and has thousands of versions.
        for version in [last] if kind_at(last.path).body == "turns" else reversed(life):
            text = text_of(erasure.apply(version))
            lines = list(erased.lines_in(text))
            is_gone = version.commit != ON_DISK
            rests_on_it = not erasure.ids.isdisjoint(version.content.header.items("evidence"))
            if text and version is last and (rests_on_it or (is_gone and is_mostly_in(version.content.body, notes))):
                lines = lines or [1]
            yield from (f"{version.path}:{line}" + " (in history)" * is_gone for line in lines)
            if lines:
                break
    # Our own messages only repeat the files of their commit.
    messages = {
        commit.id: commit.message
        for commit in survey.history
        if b"\nGoncho-Operation: " not in commit.message and commit.id not in erasure.commits
    }
    for name, data in (messages | rewriting.tags(repo, list(rewriting.refs(repo).values()))).items():
        if any(erased.lines_in(os.fsdecode(data))):
            yield f"{name[:10]} (the message of a {'commit' if name in messages else 'tag'})"


def require_within_reach(repo: Repo, survey: Survey, erasure: Erasure) -> None:
    erased = Mentions(erasure.texts)
    found = {
        place: held for place, data in _read(rewriting.untouched_files(repo)) if (held := _phrases(erased, [data]))
    }
    rightful = _phrases(erased, {erasure.apply(version) or b"" for version in survey.versions}) if found else set()
    if left := sorted(place for place, phrases in found.items() if phrases - rightful):
        raise PermissionDeniedError(
            f"Nothing was erased, because git would keep the text in {_named(left)}. Delete each, and purge again."
        )


def require_none(reader: Reader, survey: Survey, erasure: Erasure, doomed: Collection[str]) -> None:
    """Look at what is there now, and trust no step to have done its work."""
    store = reader.store
    repo = store.committer.repo
    left = [f"the git object {name}" for name in sorted(rewriting.stored(repo).intersection(doomed))]
    for version in survey.versions:
        is_changed = version.commit == ON_DISK and erasure.apply(version) != version.content.data
        if is_changed and store.read(version.path) == version.content.data:
            left.append(version.path)
    erased = Mentions(erasure.texts)
    found = {place: phrases for place, data in _traces(reader) if (phrases := _phrases(erased, [data]))}
    if found:
        # Words that stay in some memory or message have a right to be in a log or a cache as well.
        staying = chain(
            {erasure.apply(version) or b"" for version in survey.versions},
            (commit.author + b"\n" + commit.message for commit in rewriting.commits(repo)),
            (data for _, data in files_in(store, lambda path: True)),
        )
        rightful = _phrases(erased, staying)
        left += [place for place, phrases in found.items() if phrases - rightful]
    if left:
        raise StorageError(
            f"The purge is not complete. History was rewritten, but the text is still in {_named(left)}. "
            "Delete such a file yourself. For an object, close other programs that use the vault, and run "
            "`git gc --prune=now` and the purge again."
        )


def _named(places: list[str]) -> str:
    return ", ".join(places[:_NAMED]) + (f" and {len(places) - _NAMED} more" if places[_NAMED:] else "")


def _read(files: Iterable[Path]) -> Iterator[tuple[str, bytes]]:
    for file in files:
        with suppress(FileNotFoundError):
            if file.is_file():
                yield str(file), file.read_bytes()


def _traces(reader: Reader) -> Iterator[tuple[str, bytes]]:
    """The journal and the hook's state are in the git directory."""
    repo = reader.store.committer.repo
    yield "git's reflog", rewriting.reflogs(repo)
    yield from _read(rewriting.working_files(repo))
    # Another handle may have begun a new index. To close its file in this process would drop SQLite's locks on it.
    if cached := [file for file in reader.indexes.cache.rglob("*") if file.is_file() and file.name != ".gitignore"]:
        command = [sys.executable, "-I", "-c", _PRINT_FILES, *map(str, cached)]
        yield str(reader.indexes.cache), subprocess.run(command, capture_output=True, check=True).stdout


def _phrases(erased: Mentions, contents: Iterable[bytes]) -> set[Words]:
    lines = {line for data in contents for line in data.decode(errors="replace").split("\n")}
    plain = (_JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), line) for line in lines)
    return {phrase for line in chain(lines, plain) for phrase in erased.phrases_in(line)}
