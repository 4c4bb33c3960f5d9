"""`python -m benchmarks.findable FOLDER...` mounts folders of other people's notes, and looks for each file."""

import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from goncho_md import Memory

_TRIED = 3
_TOP = 10
_WORD = re.compile(r"\w+")
_HIDDEN = re.compile(r"<!--.*?-->|%%.*?%%|\A---\n.*?^---|\A\+\+\+\n.*?^\+\+\+|^[\s-]*[\w.-]+:: [^\n]*", re.S | re.M)


def queries(file: Path, text: str, spread: Counter[str]) -> list[str]:
    """The lines of its body with the rarest words, or its name if it has no body."""
    lines = [line for line in _HIDDEN.sub("", text).split("\n") if len(line) < 400 and re.search(r"[^\W\d]{3}", line)]
    lines.sort(key=lambda line: -sum(1 / max(spread[word], 1) for word in set(_WORD.findall(line.lower()))))
    return [" ".join(_WORD.findall(line)) for line in lines[:_TRIED] or [file.stem]]


def row(folder: Path, vault: Path) -> str:
    with Memory.open(vault, create=True, retrieval="lexical") as memory:
        skipped = {folder / item.where for item in memory.mount(folder).skipped}
        listed = (file for file in sorted(folder.rglob("*.md")) if ".git" not in file.parts and file.is_file())
        texts = {file: file.read_text(encoding="utf-8", errors="replace") for file in listed}
        spread = Counter(word for text in texts.values() for word in set(_WORD.findall(text.lower())))
        reported = [file for file in texts if skipped.intersection([file, *file.parents])]

        def is_found(file: Path) -> bool:
            hits = (hit for query in queries(file, texts[file], spread) for hit in memory.search(query, _TOP))
            return any(hit.path == file.as_posix() for hit in hits)

        missed = [file for file in texts if file not in reported and not is_found(file)]
        problems = len(memory.status().problems)
    print(*missed, sep="\n", file=sys.stderr)
    found = len(texts) - len(reported) - len(missed)
    return f"| {folder.name} | {len(texts):,} | {found:,} | {len(reported):,} | {len(missed)} | {problems} |"


def main() -> None:
    print("| Folder | Markdown files | Found | Reported | Neither | Problems |\n|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as work:
            os.environ["GONCHO_CONFIG_DIR"] = str(Path(work, "config"))
            print(row(Path(name).resolve(), Path(work, "vault")), flush=True)


if __name__ == "__main__":
    main()
