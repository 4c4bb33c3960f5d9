"""`goncho.lock`: the answers about a project's documents, one line of JSON each.

Lines are sorted by file and id, and set apart by empty ones, so that two branches seldom touch the same place.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.files import MAX_FILE
from goncho_md.model import Record
from goncho_md.model.proofs import read_proofs
from goncho_md.project.tree import LOCK_FILE, Tree, UndecidableError
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.audit.answers import VERDICTS, Answer
from goncho_md.verify.audit.statements import id_of, statements_in

_HEAD = "# Written by `goncho-md audit` and enforced by `goncho-md verify`. Commit it. In a conflict, keep both sides."
_PASSED_OVER = ("#", "<<<<<<<", "=======", ">>>>>>>", "|||||||")

Key = tuple[str, str]


class Lock:
    """`answers` has each file's answers, by their statements' keys."""

    def __init__(self, root: Path, data: bytes | None = None) -> None:
        self._root = root
        self.answers: dict[str, dict[Key, Answer]] = {}
        if data is None:
            data = files.read_bytes(root, LOCK_FILE) or b""
        if len(data) > MAX_FILE:
            raise InputError(f"{LOCK_FILE} is over the limit of {MAX_FILE >> 20} MiB. Audit fewer files.")
        self.saved = TextFile.decode(data)
        for number, line in enumerate(self.saved.text.split("\n"), 1):
            if line.strip() and not line.startswith(_PASSED_OVER):
                file, key, answer = _read(line, number)
                of_file = self.answers.setdefault(file, {})
                # A merge can leave two answers, and an alarm must not be the one that is lost.
                if key not in of_file or of_file[key].verdict != "stale":
                    of_file[key] = answer

    def of(self, file: str, document: Record, tree: Tree) -> dict[Key, Answer]:
        """The answers about statements that it still has. A renamed file finds them under its old name."""
        keys = {one.key for one in statements_in(document, file)}
        if file in self.answers:
            return {key: answer for key, answer in self.answers[file].items() if key in keys}
        renamed = (old for old in self.gone(tree) if 2 * len(keys & self.answers[old].keys()) > len(self.answers[old]))
        return next((self.of(old, document, tree) for old in renamed), {})

    def gone(self, tree: Tree) -> list[str]:
        """A file that has become a link, as `CLAUDE.md` often does to `AGENTS.md`, is no longer a file of its own."""
        gone = []
        for file in self.answers:
            with suppress(UndecidableError):
                gone += [file] if not tree.kind(file) or (self._root / file).is_symlink() else []
        return gone

    def text(self) -> str:
        lines = sorted(
            (file, id_of(file, *key), _written(file, key, answer))
            for file, answers in self.answers.items()
            for key, answer in answers.items()
        )
        return "\n\n".join([_HEAD, *(line for _, _, line in lines)]) + "\n"


@contextmanager
def changing(root: Path) -> Iterator[Lock]:
    """Several agents answer at once, so each reads and writes in turn."""
    from filelock import FileLock

    from goncho_md.index.cache import user_cache

    with files.storage_errors(f"write {LOCK_FILE}"):
        (turns := user_cache()).mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(turns / f"audit-{id_of(str(root))}.turn"):
            lock = Lock(root)
            yield lock
            if (lock.saved.data or any(lock.answers.values())) and (text := lock.text()) != lock.saved.text:
                files.replace(root / LOCK_FILE, lock.saved.encode(text))


def _written(file: str, key: Key, answer: Answer) -> str:
    entry = {"file": file, "text": key[0], "under": key[1], **answer._asdict()}
    kept = {name: value for name, value in entry.items() if value or (name == "fix" and value is not None)}
    return json.dumps(kept, ensure_ascii=False)


def _read(line: str, number: int) -> tuple[str, Key, Answer]:
    try:
        entry = json.loads(line)
        file, text, verdict = entry["file"], entry["text"], entry["verdict"]
        under, reason, fix = entry.get("under", ""), entry.get("reason", ""), entry.get("fix")
        despite = list(entry.get("despite", ()))
        if verdict not in VERDICTS or not all(isinstance(one, str) for one in (file, text, under, reason, fix or "")):
            raise TypeError("a value is of the wrong kind")
        return file, (text, under), Answer(verdict, list(read_proofs(entry.get("proof", []))), reason, fix, despite)
    except (ValueError, TypeError, LookupError, RecursionError, InputError) as error:
        raise InputError(
            f"{LOCK_FILE}:{number} is no answer ({error}). Delete that line, and the next audit asks about it again."
        ) from error
