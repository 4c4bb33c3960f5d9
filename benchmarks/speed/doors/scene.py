"""A vault and its project, the inputs that are drawn from them, and the floors."""

import random
import shutil
import sys
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import GONCHO, Job, MeasureError, Ran, Result, run
from goncho_md import Memory

_LARGE = 40_000
_LOOK = """
import os, sys
folders = sys.argv[1:]
for folder in folders:
    for entry in os.scandir(folder):
        if entry.name not in (".git", ".goncho"):
            folders.append(entry.path) if entry.is_dir() else entry.stat()
"""


class Scene:
    """The vault has been used in its project before, so its index and its reports are there."""

    def __init__(self, job: Job, *, is_large: bool) -> None:
        self.job, self._where = job, ", in a large project" * is_large
        self.vault = corpus.citing(job.work, job.size)
        self.root = _large_project(job) if is_large else corpus.library(job.work)
        self._material, self._rng = material.load(job.work), random.Random()
        corpus.restore(self.vault)
        for remote in corpus.git(self.vault, "remote").split():
            corpus.git(self.vault, "remote", "remove", remote)
        corpus.git(self.root, "reset", "-q", "--hard")
        corpus.git(self.root, "clean", "-qfdx")
        self._ids = [file.stem[-10:] for file in self.vault.glob(f"{corpus.SHELF}/claims/**/*.md")]
        self._files = corpus.git(corpus.library(job.work), "ls-files", "*.py").splitlines()
        time.sleep(3 * job.scale)  # nothing is stored about a file that has only just changed
        self.goncho("verify")

    def draw(self) -> dict[str, str]:
        """What may stand in braces in a door's input."""
        question, file = self._rng.choice(self._material.questions), self._rng.choice(self._files)
        name, text = f"n{uuid.uuid4().hex[:8]}", " ".join(self._material.sentences(self._rng, 2))
        return {
            "question": question,
            "prompt": f"{question} Look in {file}.",
            "file": file,
            "text": text,
            "fact": f"{text} See `{file}`.",
            "id": self._rng.choice(self._ids),
            "name": name,
            "scratch": str(self.job.work / "scratch" / name),
        }

    def goncho(self, *words: object, given: str = "") -> Ran:
        return run(*GONCHO, "--vault", self.vault, *words, cwd=self.root, given=given, may_find=True)

    def proposal(self) -> str:
        """The id of a new claim that waits for a decision."""
        with Memory.open(self.vault) as memory:
            return memory.remember(self.draw()["fact"], root=self.root, proposed=True).id

    def look(self) -> float:
        """The floor of a process: a Python that looks at every file of the vault and the project."""
        return run(sys.executable, "-P", "-c", _LOOK, self.vault, self.root).cpu_ms

    def in_turns(self, name: str, work: Callable[[], float], floor: Callable[[], float], most: int) -> Iterator[Result]:
        """A door that fails is reported, and the others are still timed."""
        name += self._where
        try:
            pairs = [(work(), floor()) for _ in self.job.rounds(most, 1.5, least=1)]
        except MeasureError as error:
            yield Result(name, self.job.size, error=str(error))
            return
        yield Result(name, self.job.size, [ms for ms, _ in pairs])
        yield Result(f"{name}.floor", self.job.size, [ms for _, ms in pairs])


def filled(shape: Any, drawn: dict[str, str]) -> Any:
    if isinstance(shape, dict):
        return {filled(key, drawn): filled(value, drawn) for key, value in shape.items()}
    if isinstance(shape, list):
        return [filled(value, drawn) for value in shape]
    return shape.format_map(drawn) if isinstance(shape, str) else shape


def _large_project(job: Job) -> Path:
    """`corpus.library`, with 40,000 more files of real code: the standard library, as often as it takes."""
    root, installed = job.work / "large", Path(sysconfig.get_path("stdlib"))
    if not (root / ".git" / "ready").exists():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(corpus.library(job.work), root)
        sources = sorted(file for file in installed.rglob("*.py") if "site-packages" not in file.parts)
        for number, source in islice(((n, source) for n in count() for source in sources), job.scaled(_LARGE)):
            copy = root / f"service{number}" / source.relative_to(installed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())
        corpus.git(root, "add", ".")
        corpus.git(root, "-c", "gc.auto=0", "commit", "-qm", "Grow")
        (root / ".git" / "ready").touch()
    return root
