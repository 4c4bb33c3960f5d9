"""Seeded vaults, made once: `python -m benchmarks.speed.corpus --data DIR --work DIR --sizes 1000`."""

import argparse
import ast
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.speed import material
from benchmarks.speed.material import Material
from goncho_md import Memory

SHELF = "profiles/default"
SHARES = {"claim": 80, "note": 15, "transcript": 5}
CITING = 0.1
_FOLDER_SIZE = 1000
_START = datetime(2025, 1, 1, tzinfo=UTC)
_MODULES = ("auth", "billing", "cache", "orders", "queue", "reports", "search", "storage")
_VERBS = ("load", "validate", "refresh", "export", "retry")
SYMBOLS = [(f"src/{module}.py", f"{verb}_{module}") for module in _MODULES for verb in _VERBS]
_LIBRARIES = ("git", "markdown_it", "watchdog", "yaml")
_NAMES = ("Ana", "Bo", "Chen", "Dara", "Eli", "Femi")
_TAGS = ("work", "home", "health", "travel", "money", "plans", "code", "family")

File = tuple[str, str]


def git(folder: Path, *arguments: str, given: bytes | None = None) -> str:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *arguments]
    return subprocess.run(command, cwd=folder, input=given, stdout=subprocess.PIPE, check=True).stdout.decode().strip()


def sized(work: Path, size: int) -> Path:
    """A vault of `size` memory files in one profile."""
    return _vault(work, f"vault-{size}", lambda maker: [list(maker.files(size))])


def citing(work: Path, size: int) -> Path:
    """Claims only. A fifth cite one of up to 500 functions of `library`, and a quarter of those have a proof."""
    root = library(work)

    def functions(path: str) -> Iterator[dict[str, Any]]:
        source = (root / path).read_text("utf-8")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and source.count(f"def {node.name}(") == 1 and len(node.name) > 8:
                proof = {"file": path, "quote": f"def {node.name}("} if node.lineno % 4 == 0 else None
                yield {"text": _citation(path, node.name), "root": root, "proof": proof}

    def cited() -> list[dict[str, Any]]:
        found = [function for path in git(root, "ls-files", "*.py").splitlines() for function in functions(path)]
        return random.Random(8).sample(found, min(size // 5, 500))

    return _vault(work, f"claims-{size}", lambda maker: [list(maker.claims(size))], cited)


def long_history(work: Path, size: int, commits: int) -> Path:
    """The files of `sized`, reached through `commits` commits: one adds each file, and the rest reword claims."""

    def history(maker: Maker) -> Iterator[list[File]]:
        files = list(maker.files(size))
        claims = [file for file in files if "/claims/" in file[0]]
        yield from ([file] for file in files)
        rewordings = max(commits - size - len(claims), 0)
        for path, text in maker.rng.choices(claims, k=rewordings):
            yield [(path, f"{text}{maker.material.text(maker.rng, 1)}\n")]
        yield from ([file] for file in claims)

    return _vault(work, f"history-{size}-{commits}", history)


def many_profiles(work: Path, size: int, profiles: int) -> Path:
    """The files of `sized`, beside other profiles of ten files each."""

    def crowd(maker: Maker) -> Iterator[list[File]]:
        yield list(maker.files(size))
        yield [file for number in range(1, profiles) for file in maker.files(10, f"profiles/p{number}")]

    return _vault(work, f"profiles-{size}-{profiles}", crowd)


def many_peers(work: Path, peers: int) -> Path:
    """One earlier conversation with each peer."""

    def crowd(maker: Maker) -> list[list[File]]:
        return [[maker.transcript(SHELF, _START, f"peer-{number}") for number in range(peers)]]

    return _vault(work, f"peers-{peers}", crowd)


def restore(vault: Path) -> None:
    """Undo what a measurement wrote."""
    git(vault, "reset", "-q", "--hard", vault.with_suffix(".ready").read_text())
    git(vault, "clean", "-qfd")


def project(work: Path) -> Path:
    """The code that claims cite."""
    root = work / "shop"
    if not (root / ".git").exists():
        (root / "src").mkdir(parents=True, exist_ok=True)
        for path in dict(SYMBOLS):
            names = [name for home, name in SYMBOLS if home == path]
            body = "(items, limit=10):\n    kept = [item for item in items if item]\n    return kept[:limit]\n"
            (root / path).write_text("\n\n".join(f"def {name}{body}" for name in names))
        git(root, "init", "-q", "-b", "main")
        git(root, "add", ".")
        git(root, "commit", "-qm", "Start")
    return root


def library(work: Path) -> Path:
    """Real code: a repository of some of the packages that are installed with goncho-md."""
    root = work / "library"
    if not (root / ".git").exists():
        for name in _LIBRARIES:
            folder = Path(find_spec(name).origin).parent
            shutil.copytree(folder, root / name, ignore=shutil.ignore_patterns("*.pyc", "*.so"), dirs_exist_ok=True)
        (root / "CLAUDE.md").write_text("".join(f"- The package `{name}/` is vendored.\n" for name in _LIBRARIES))
        git(root, "init", "-q", "-b", "main")
        git(root, "add", ".")
        git(root, "commit", "-qm", "Start")
    return root


class Maker:
    """Files as `remember` and `add_messages` write them, and notes as a person does, spread over a year."""

    def __init__(self, source: Material, grounds: list[tuple[str, str]]) -> None:
        self.material, self.rng, self._grounds = source, random.Random(8), grounds
        self._counts: Counter[str] = Counter()

    def files(self, count: int, shelf: str = SHELF) -> Iterator[File]:
        makers = self.rng.choices([self._claim, self._note, self.transcript], list(SHARES.values()), k=count)
        for number, make in enumerate(makers):
            yield make(shelf, _START + timedelta(days=364 * number / count))

    def claims(self, count: int) -> Iterator[File]:
        return (self._claim(SHELF, _START + timedelta(days=364 * number / count), 0.2) for number in range(count))

    def _id(self) -> str:
        letters = "abcdefghjkmnpqrstvwxyz"
        return self.rng.choice(letters) + "".join(self.rng.choices("0123456789" + letters, k=9))

    def _claim(self, shelf: str, at: datetime, share: float = CITING) -> File:
        rng, identity, text = self.rng, self._id(), self.material.text(self.rng)
        header = f"id: {identity}\ncreated: {at:%Y-%m-%dT%H:%M:%SZ}\nauthor: agent:default\n"
        header += f"tags: [{', '.join(rng.sample(_TAGS, rng.randint(1, 2)))}]\n" if rng.random() < 0.4 else ""
        if rng.random() < share:
            recorded, citation = self._grounds[rng.randrange(len(self._grounds))]
            header, text = header + recorded, f"{text} {citation}"
        folder = f"{shelf}/claims/{at:%Y-%m}"
        self._counts[folder] += 1
        folder += f"/{identity[-1]}" if self._counts[folder] > _FOLDER_SIZE else ""
        return f"{folder}/{_slug(text)}-{identity}.md", f"---\n{header}---\n{text}\n"

    def _note(self, shelf: str, at: datetime) -> File:
        rng, said = self.rng, iter(self.material.sentences(self.rng, 30))
        title, tag = " ".join(next(said).split()[:6]), rng.choice(_TAGS)
        text = f"---\ntags: [{tag}]\ncreated: {at:%Y-%m-%d}\n---\n" if rng.random() < 0.5 else ""
        text += f"# {title}\n\n{next(said)} {next(said)}\n"
        for _ in range(rng.randint(0, 3)):
            text += f"\n## {' '.join(next(said).split()[:4])}\n\n"
            lines = [next(said) for _ in range(rng.randint(2, 4))]
            text += "".join(f"- {line}\n" for line in lines) if rng.random() < 0.5 else " ".join(lines) + "\n"
        return f"{shelf}/notes/{tag}/{at:%Y-%m}/{_slug(title)}-{self._id()[:5]}.md", text

    def transcript(self, shelf: str, at: datetime, peer: str = "") -> File:
        rng, session, turns = self.rng, f"chat-{self._id()}", self.rng.randint(4, 24)
        said, speakers = iter(self.material.sentences(rng, 3 * turns)), rng.sample(_NAMES, 2)
        text = f"---\nsession: {session}\n" + (f"peer: {peer}\n" if peer else "") + "---\n"
        for turn in range(turns):
            marks = f"id={self._id()} role={('user', 'assistant')[turn % 2]} ref=m{turn}"
            text += f"\n## {speakers[turn % 2]} · {at + timedelta(minutes=turn):%Y-%m-%dT%H:%M:%SZ} <!-- {marks} -->\n"
            text += f"> {' '.join(next(said) for _ in range(rng.randint(1, 3)))}\n"
        return f"{shelf}/evidence/{at:%Y-%m}/{peer and f'{peer}/'}{session}.md", text


def _citation(path: str, name: str) -> str:
    return f"See `{name}` in `{path}`."


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:40].strip("-")


def _vault(
    work: Path,
    name: str,
    commits: Callable[[Maker], Iterable[list[File]]],
    cited: Callable[[], list[dict[str, Any]]] | None = None,
) -> Path:
    """`cited` gives the arguments of `remember` for each citation. By default they are of `project`."""
    vault = work / name
    if not vault.with_suffix(".ready").exists():
        shutil.rmtree(vault, ignore_errors=True)
        claims = cited() if cited else [{"text": _citation(*symbol), "root": project(work)} for symbol in SYMBOLS]
        _import(vault, commits(Maker(material.load(work), _grounds(vault, claims))))
        vault.with_suffix(".ready").write_text(git(vault, "rev-parse", "HEAD"))
    return vault


def _grounds(vault: Path, claims: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Make the vault, and let the product itself say what a claim records of each symbol."""
    with Memory.open(vault, create=True, retrieval="lexical") as memory, memory.batch():
        paths = [memory.remember(**claim).path for claim in claims]
    headers = [(vault / path).read_text("utf-8").split("---\n")[1] for path in paths]
    git(vault, "rm", "-rq", "--ignore-unmatch", f"{SHELF}/claims", f"{SHELF}/review")
    git(vault, "commit", "-qm", "Start empty")
    recorded = [re.sub(r"(?m)^(id|created|author|conflicts_with):.*\n", "", header) for header in headers]
    return [(header, claim["text"]) for header, claim in zip(recorded, claims, strict=True)]


def _import(vault: Path, commits: Iterable[list[File]]) -> None:
    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    branch = git(vault, "symbolic-ref", "HEAD")
    stream = [f"reset {branch}\nfrom {git(vault, 'rev-parse', 'HEAD')}\n"]
    for number, files in enumerate(commits):
        message = "Remember\n\nGoncho-Actor: agent:default\nGoncho-Operation: remember\n"
        message += "".join(f"Goncho-Ids: {path[-13:-3]}\n" for path, _ in files[:1] if "/claims/" in path)
        who = f"agent:default <default@agent.goncho.invalid> {int(_START.timestamp()) + 600 * number} +0000"
        stream.append(f"commit {branch}\ncommitter {who}\n{data(message)}")
        stream += [f"M 100644 inline {path}\n{data(text)}" for path, text in files]
    git(vault, "fast-import", "--quiet", given="".join(stream).encode())
    git(vault, "reset", "-q", "--hard")
    # Git and the index both read again a file that is as new as they are.
    for path in git(vault, "ls-files").splitlines():
        os.utime(vault / path, (_START.timestamp(), _START.timestamp()))
    git(vault, "update-index", "-q", "--refresh")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    options = parser.parse_args()
    material.load(options.work, options.data)
    for files in options.sizes:
        print(sized(options.work.resolve(), files), flush=True)
