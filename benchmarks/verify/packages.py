"""The releases that the benchmark reads, fetched by name with pip, npm and micromamba."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

OUT = Path(__file__).parent.parent / "out" / "verify"
GO = "1.22.5"
NPM = shutil.which("npm") or "npm"


@dataclass(frozen=True)
class Package:
    """`keep` is the folders to unpack, where a release also ships a compiled copy of itself."""

    name: str
    language: str
    old: str
    new: str
    held_out: bool = False
    keep: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name.lstrip("@").replace("/", "-")


PACKAGES = (
    Package("httpx", "Python", "0.16.1", "0.28.1"),
    Package("mkdocs", "Python", "1.2.4", "1.6.1"),
    Package("uvicorn", "Python", "0.13.4", "0.32.1"),
    Package("fastify", "JavaScript", "3.29.5", "5.2.0"),
    Package("commander", "JavaScript", "7.2.0", "12.1.0"),
    Package("rxjs", "TypeScript", "6.6.7", "7.8.1", keep=("src",)),
    Package("cordova-android", "Java", "7.1.4", "13.0.0"),
    Package("net/http", "Go", "1.16.5", GO),
    Package("starlette", "Python", "0.14.2", "0.41.3", held_out=True),
    Package("markdown", "Python", "3.1.1", "3.7", held_out=True),
    Package("undici", "JavaScript", "4.16.0", "6.21.0", held_out=True),
    Package("mobx", "TypeScript", "6.0.0", "6.13.5", held_out=True, keep=("src",)),
    Package("@capacitor/android", "Java", "2.5.0", "6.2.0", held_out=True),
    Package("go/types", "Go", "1.16.5", GO, held_out=True),
)


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))[:200]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def go_root(version: str) -> Path:
    """A Go distribution, whose standard library is the source of the Go packages."""
    folder = OUT / "tools" / f"go-{version}"
    if not folder.is_dir():
        run("micromamba", "create", "--yes", "--no-deps", "-p", folder, "-c", "conda-forge", f"go={version}")
    return folder / "go"


def release(package: Package, version: str) -> Path:
    """The unpacked source release."""
    folder = OUT / "releases" / f"{package.label}-{version}"
    if folder.is_dir():
        return folder
    if package.language == "Go":
        source = go_root(version) / "src" / package.name
        return Path(shutil.copytree(source, folder, ignore=shutil.ignore_patterns("testdata", "*_test.go")))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        if package.language == "Python":
            options = ["--no-deps", "--no-binary", package.name, f"{package.name}=={version}"]
            run(sys.executable, "-m", "pip", "download", *options, cwd=scratch)
        else:
            run(NPM, "pack", "--ignore-scripts", f"{package.name}@{version}", cwd=scratch)
        with tarfile.open(next(scratch.glob("*gz"))) as archive:
            archive.extractall(scratch / "files", [m for m in archive if _wanted(package, m)], filter="data")
        next((scratch / "files").iterdir()).rename(folder)
    return folder


def _wanted(package: Package, member: tarfile.TarInfo) -> bool:
    folders = member.name.split("/")[1:-1]
    if not member.isfile() or "node_modules" in folders:
        return False
    return not package.keep or (folders[0] in package.keep if folders else not member.name.endswith((".js", ".ts")))


def commit(project: Path, source: Path | None = None) -> None:
    """Commit the project, after replacing its files with those of `source`."""
    run("git", "init", "--quiet", "--initial-branch=main", project)
    if source:
        run("git", "rm", "-rq", "--ignore-unmatch", ".", cwd=project)
        shutil.copytree(source, project, dirs_exist_ok=True, copy_function=shutil.copyfile)
    run("git", "add", "--all", "--force", cwd=project)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false"]
    run("git", *identity, "commit", "--quiet", "--no-verify", "--message", "Release", cwd=project)
