"""Real documentation, fetched with npm, and the model-labelled queries over it."""

import hashlib
import json
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from benchmarks.recall.model import BenchmarkError, Corpus, Dataset, Place, Question, Unit, file_hashes

QUERIES = Path(__file__).with_name("notes_queries.json")
# The notes carry no dates. Any fixed day makes runs repeatable.
_NOW = datetime(2025, 2, 1, tzinfo=UTC)
_DOCS = "package/docs/"


def load_notes(cache: Path, queries: Path = QUERIES) -> Dataset:
    labels = json.loads(queries.read_bytes())
    files = dict(sorted(entry for package in labels["packages"] for entry in _documents(package, cache)))
    digest = hashlib.sha256("".join(f"{path}\0{text}" for path, text in files.items()).encode()).hexdigest()
    if digest != labels["sha256"]:
        raise BenchmarkError(f"The packages in {cache} are not the ones that were labelled. Delete that folder.")
    questions = []
    for item in labels["queries"]:
        places = tuple(Place(gold["path"], gold["start"], gold["end"]) for gold in item["gold"])
        questions.append(Question(item["id"], item["query"], item["half"], item["category"], (places,)))
    units = tuple(unit for path, text in files.items() for unit in _sections(path, text))
    corpus = Corpus("docs", units, tuple(questions), _NOW, files=files)
    return Dataset("notes", (corpus,), {**file_hashes(queries.parent, queries), "documents": digest})


def _documents(package: str, cache: Path) -> Iterator[tuple[str, str]]:
    name, _, version = package.partition("@")
    archive = cache / f"{name}-{version}.tgz"
    if not archive.exists():
        _fetch(package, cache)
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.name.startswith(_DOCS) and member.name.endswith(".md") and (file := tar.extractfile(member)):
                yield f"{name}/{member.name.removeprefix(_DOCS)}", file.read().decode()


def _fetch(package: str, cache: Path) -> None:
    if not (npm := shutil.which("npm")):
        raise BenchmarkError("The notes set is fetched with npm. Install it, or leave `notes` out of --sets.")
    cache.mkdir(parents=True, exist_ok=True)
    done = subprocess.run([npm, "pack", "--ignore-scripts", package], cwd=cache, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"npm could not fetch {package}: {done.stderr.strip()}")


def _sections(path: str, text: str) -> Iterator[Unit]:
    """What the baselines rank: a heading with its text, under the file's name."""
    lines = text.split("\n")
    headings = [token for token in MarkdownIt().parse(text) if token.type == "heading_open"]
    starts = {token.map[0] for token in headings if token.map and token.markup.startswith("#")}
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        if (body := "\n".join(lines[start:end])).strip():
            yield Unit(Place(path, start + 1, end), path, f"{path.removesuffix('.md')}\n{body}")
