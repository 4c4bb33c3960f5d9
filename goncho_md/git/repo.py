"""Running git on one repository, whatever the caller's environment and the user's hooks say."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from goncho_md.errors import GitError
from goncho_md.files import signature
from goncho_md.model import Actor

OLDEST_GIT = (2, 32)
_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.fsync=objects,reference,index",
    "core.quotePath=false",
    "color.ui=false",
    "log.showSignature=false",
    "log.follow=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_UNDER_WAY = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


class GitKilledError(GitError):
    """Git was ended by a signal, so it could not remove its locks."""


class Repo(NamedTuple):
    top: Path
    git_dir: Path
    common_dir: Path

    @classmethod
    def around(cls, folder: Path) -> Repo | None:
        """The repository that holds a folder. No process is started, so reads stay quick."""
        for top in (folder, *folder.parents):
            git_dir = top / ".git"
            if git_dir.is_file():
                git_dir = (top / _line(git_dir).removeprefix("gitdir:").strip()).resolve()
            if (git_dir / "HEAD").is_file():
                return cls(top, git_dir, (git_dir / _line(git_dir / "commondir")).resolve())
        return None

    def run(self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None) -> bytes:
        status, output, errors = self.call(*args, stdin=stdin, env=env)
        if status < 0:
            raise GitKilledError(f"git {args[0]} was ended by signal {-status} in {self.top}. Try again.")
        if status:
            self.require_version()
            lines = [line for line in errors.splitlines() if line.strip() and not line.startswith("hint:")]
            raise GitError(
                f"git {args[0]} failed in {self.top}: {' '.join(lines[:3]).rstrip('.')}. Mend that and try again."
            )
        return output

    def require_version(self) -> None:
        found = re.search(r"(\d+)\.(\d+)", self.call("version")[1].decode(errors="replace"))
        if found and (int(found[1]), int(found[2])) < OLDEST_GIT:
            raise GitError(
                "This is git {}, and goncho-md needs {}.{} or newer. Upgrade git.".format(found[0], *OLDEST_GIT)
            )

    def text(self, *args: str) -> str:
        return self.run(*args).decode("utf-8", "replace").strip()

    def ask(self, *args: str, timeout: float | None = None) -> str | None:
        """The output, or None where git says no."""
        status, output, _ = self.call(*args, timeout=timeout)
        return None if status else output.decode("utf-8", "replace").strip()

    def call(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> tuple[int, bytes, str]:
        """Status, output and errors. A time-out raises `TimeoutError`."""
        from subprocess import DEVNULL, TimeoutExpired

        try:
            from git.cmd import Git
            from git.exc import GitCommandNotFound
        except ImportError as error:
            raise GitError("git was not found. Install it and put it on PATH.") from error
        command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *(word for item in _CONFIG for word in ("-c", item)), *args]
        with ExitStack() as stack:
            source = None if stdin is None else stack.enter_context(_in_a_file(stdin))
            try:
                wrapper: Any = Git(self.top).execute(
                    command, istream=source or DEVNULL, as_process=True, env=self._environment() | dict(env or {})
                )
            except GitCommandNotFound as error:
                raise GitError(f"git cannot be started in {self.top}. Check that both exist.") from error
            try:
                output, errors = wrapper.proc.communicate(timeout=timeout)
            except TimeoutExpired as error:
                wrapper.proc.terminate()
                wrapper.proc.wait()
                raise TimeoutError(f"git {args[0]} took too long") from error
            return wrapper.proc.returncode, output, errors.decode("utf-8", "replace")

    def read(self, names: Sequence[str], timeout: float | None = None) -> list[bytes | None]:
        """The bytes of each blob, named by its id or as `commit:path`, from one process. None for what is not there."""
        asked = os.fsencode("".join(f"{name}\n" for name in names))
        output = io.BytesIO(self.call("cat-file", "--batch", stdin=asked, timeout=timeout)[1] if names else b"")
        found: list[bytes | None] = []
        for _ in names:
            size = output.readline().rpartition(b" ")[2].strip()
            found.append(output.read(int(size) + 1)[:-1] if size.isdigit() else None)
        return found

    def _environment(self) -> dict[str, str]:
        # A calling hook points these at its own repository.
        own = {
            "GIT_DIR": self.git_dir,
            "GIT_WORK_TREE": self.top,
            "GIT_COMMON_DIR": self.common_dir,
            "GIT_INDEX_FILE": self.git_dir / "index",
            "GIT_OBJECT_DIRECTORY": self.common_dir / "objects",
        }
        inherited = any(name in os.environ for name in own)
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
        return quiet | ({name: str(path) for name, path in own.items()} if inherited else {})

    def branch(self) -> str | None:
        head = _line(self.git_dir / "HEAD")
        if head == "ref: refs/heads/.invalid":  # the reftable format keeps HEAD elsewhere
            return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def upstream(self, remote: str) -> str:
        """The ref on that remote which the current branch goes to."""
        branch = self.branch()
        followed = (
            self.ask("config", f"branch.{branch}.merge")
            if self.ask("config", f"branch.{branch}.remote") == remote
            else None
        )
        return followed or f"refs/heads/{branch}"

    def head(self) -> str | None:
        """The current commit, read from the ref's file where it has one."""
        head = _line(self.git_dir / "HEAD")
        value = _line(self.common_dir / head[5:]) if head.startswith("ref: refs/heads/") else head
        return value if re.fullmatch(r"[0-9a-f]{40,64}", value) else self.commit("HEAD")

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def contains(self, commit: str, tip: str = "HEAD") -> bool:
        return self.ask("merge-base", "--is-ancestor", "--end-of-options", commit, tip) is not None

    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def busy(self) -> str | None:
        """Why a commit now would get in a person's way."""
        for name, what in _UNDER_WAY.items():
            if (self.git_dir / name).exists():
                return f"{what} is under way"
        return None if self.branch() else "HEAD is not on a branch"

    def setting(self, name: str) -> str:
        """A value of git's own settings, by its name in lower case."""
        config = self.common_dir / "config"
        return _settings(self, signature(config.stat()) if config.exists() else "").get(name, "")

    def user(self) -> tuple[str, str]:
        """The name and address that git is configured with, or the login name."""
        name, email = (re.sub(r"[<>\x00-\x1f]", "", self.setting(key)) for key in ("user.name", "user.email"))
        name = name or login_name()
        return name, email or address(Actor("person", name))


@lru_cache(maxsize=16)
def _settings(repo: Repo, version: str) -> dict[str, str]:
    """They are read again when the repository's own file has another `version`."""
    entries = (entry.partition("\n") for entry in (repo.ask("config", "--list", "-z") or "").split("\0"))
    return {name: value if has_value else "true" for name, has_value, value in entries}


def _in_a_file(data: bytes) -> BinaryIO:
    """From a file, git gets all of its input even if we are killed."""
    import tempfile

    try:
        with ExitStack() as stack:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(data)
            file.seek(0)
            stack.pop_all()
            return file
    except OSError as error:
        raise GitError(
            f"Cannot write a temporary file for git: {error.strerror or error}. Check free space."
        ) from error


def login_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # a container's user may have no name
        return "unknown"


def address(actor: Actor) -> str:
    return f"{re.sub(r'[^a-z0-9]+', '-', actor.name.lower()).strip('-') or actor.kind}@{actor.kind}.goncho.invalid"


def literal(path: str) -> str:
    """A pathspec that matches only this path, and what is under it."""
    return f":(literal){path}" if path else "."


def trailer(key: str, separator: str = "%x20") -> str:
    """The part of a log's format that prints a trailer's values."""
    return f"%(trailers:key={key},valueonly,separator={separator})"


def _line(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""
