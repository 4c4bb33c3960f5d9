"""Running git on one repository, whatever the caller's environment and the user's hooks say.

None, False or an empty answer always means that git said no. Where git could not tell, `GitError` says why.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from goncho_md.errors import GitError
from goncho_md.files import signature
from goncho_md.model import Actor

if TYPE_CHECKING:
    from subprocess import Popen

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
_UNDER_WAY = {"rebase-merge": "a rebase", "rebase-apply": "a rebase", "MERGE_HEAD": "a merge"}
_PICKS = {"CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"}


class GitKilledError(GitError):
    """Git was ended by a signal, so it could not remove its locks."""


class Position(NamedTuple):
    """Where HEAD is. A new repository has no commit, and a detached HEAD no branch."""

    commit: str | None
    branch: str | None
    shallow: bool


class Repo(NamedTuple):
    """With `may_fetch`, a partial clone gets the objects that it lacks from its remote."""

    top: Path
    git_dir: Path
    common_dir: Path
    may_fetch: bool = False

    @classmethod
    def around(cls, folder: Path) -> Repo | None:
        """The repository that holds a folder. No process is started, so reads stay quick."""
        top = os.fspath(folder)  # a hook asks often, and a `Path` costs more than the look at the disk
        while True:
            git_dir = os.path.join(top, ".git")
            if os.path.isfile(git_dir):
                git_dir = os.path.realpath(os.path.join(top, content(git_dir).removeprefix("gitdir:").strip()))
            if os.path.isfile(f"{git_dir}/HEAD"):
                common_dir = os.path.realpath(os.path.join(git_dir, content(f"{git_dir}/commondir")))
                return cls(Path(top), Path(git_dir), Path(common_dir))
            if top == (top := os.path.dirname(top)):
                return None

    @classmethod
    def bare(cls, folder: Path) -> Repo:
        """One with no working folder. Git does not look for another above it."""
        return cls(folder, folder, folder)

    @property
    def home(self) -> Path:
        """The main working folder, which is the same for all worktrees."""
        return self.common_dir.parent if self.common_dir.name == ".git" else self.top

    def prefix(self, folder: Path) -> str:
        """A folder's place in the repository, ready to go before a path."""
        return "".join(f"{part}/" for part in folder.parts[len(self.top.parts) :])

    def exists(self) -> bool:
        return os.path.isfile(f"{self.git_dir}/HEAD")

    def offline(self) -> Repo:
        return self._replace(may_fetch=False)

    def run(self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None) -> bytes:
        """The output of a command that must succeed."""
        return self._checked(args, *self.call(*args, stdin=stdin, env=env, direct=False))

    def output(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> bytes:
        """The same, for a question or a step of a commit, which should not wait for GitPython to be imported."""
        return self._checked(args, *self.call(*args, stdin=stdin, env=env, timeout=timeout))

    def fields(self, command: str, *options: str, under: Sequence[str] = ()) -> list[str]:
        """The entries of a command that lists the files at or under some paths."""
        return os.fsdecode(self.output(command, "-z", *options, "--", *map(literal, under))).split("\0")[:-1]

    def text(self, *args: str) -> str:
        return self.output(*args).decode("utf-8", "replace").strip()

    def ask(self, *args: str, timeout: float | None = None) -> str | None:
        """The answer to a question to which git says no by its status 1, and then None."""
        status, output, errors = self.call(*args, timeout=timeout)
        return None if status == 1 else self._checked(args, status, output, errors).decode("utf-8", "replace").strip()

    def _checked(self, args: Sequence[str], status: int, output: bytes, errors: str) -> bytes:
        name = next(word for word in args if word[0] != "-" and "=" not in word)
        if status < 0:
            raise GitKilledError(f"git {name} was ended by signal {-status} in {self.top}. Try again.")
        if status == 0:
            return output
        if "safe.directory" in errors:
            import shlex

            raise GitError(
                f"Git refuses {self.top}, because another user owns it. If you trust it, run "
                f"`git config --global --add safe.directory {shlex.quote(self.top.as_posix())}`."
            )
        self.require_version()
        lines = [line for line in errors.splitlines() if line.strip() and not line.startswith("hint:")]
        raise GitError(f"git {name} failed in {self.top}: {' '.join(lines[:3]).rstrip('.')}. Mend that and try again.")

    def require_version(self) -> None:
        found = re.search(r"(\d+)\.(\d+)", self.call("version")[1].decode(errors="replace"))
        if found and (int(found[1]), int(found[2])) < OLDEST_GIT:
            raise GitError(
                "This is git {}, and goncho-md needs {}.{} or newer. Upgrade git.".format(found[0], *OLDEST_GIT)
            )

    def call(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        direct: bool = True,
    ) -> tuple[int, bytes, str]:
        """Status, output and errors. A time-out raises `TimeoutError`."""
        from subprocess import DEVNULL, TimeoutExpired

        words = [*(word for item in _CONFIG for word in ("-c", item)), *args]
        with ExitStack() as stack:
            source = DEVNULL if stdin is None else stack.enter_context(_in_a_file(stdin))
            process, _owner = _start(self.top, words, source, self._environment() | dict(env or {}), direct)
            try:
                output, errors = process.communicate(timeout=timeout)
            except BaseException as error:
                process.terminate()
                process.wait()
                if isinstance(error, TimeoutExpired):
                    raise TimeoutError(f"git {args[0]} took too long") from error
                raise
            return process.returncode, output, errors.decode("utf-8", "replace")

    def read(self, names: Sequence[str], timeout: float | None = None) -> list[bytes | None]:
        """The bytes of each blob, named by its id or as `commit:path`, from one process. None for what is not there."""
        asked = os.fsencode("".join(f"{name}\n" for name in names))
        output = io.BytesIO(self.output("cat-file", "--batch", stdin=asked, timeout=timeout) if names else b"")
        found: list[bytes | None] = []
        for _ in names:
            size = output.readline().rpartition(b" ")[2].strip()
            found.append(output.read(int(size) + 1)[:-1] if size.isdigit() else None)
        return found

    def _environment(self) -> dict[str, str]:
        env = {"LC_ALL": "C", "LANGUAGE": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        if not self.may_fetch:
            env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file"}  # an older git knows only the second
        own = {
            "GIT_DIR": self.git_dir,
            "GIT_WORK_TREE": self.top,
            "GIT_COMMON_DIR": self.common_dir,
            "GIT_INDEX_FILE": self.git_dir / "index",
            "GIT_OBJECT_DIRECTORY": self.common_dir / "objects",
        }
        # A calling hook points these at its own repository.
        if any(name in os.environ for name in own):
            env |= {name: str(path) for name, path in own.items()}
        elif self.git_dir == self.top:
            env["GIT_DIR"] = str(self.git_dir)  # `safe.bareRepository` may forbid git to find it
        return env

    def position(self) -> Position:
        """One process. Whoever needs it more than once for one task keeps it."""
        question = "--is-shallow-repository", "--revs-only", "HEAD", "--symbolic-full-name", "HEAD"
        shallow, *head = self.text("rev-parse", *question).split("\n")
        commit = head[0] if head else None
        # There is no name yet before the first commit, or if a tag is called HEAD too.
        ref = head[1] if len(head) > 1 else self.ask("symbolic-ref", "--quiet", "HEAD")
        return Position(commit, ref.removeprefix("refs/heads/") if ref and ref != "HEAD" else None, shallow == "true")

    def head(self) -> str | None:
        return self._branch_and_tip()[1] or self.position().commit

    def branch(self) -> str | None:
        return self._branch_and_tip()[0] or self.position().branch

    def _branch_and_tip(self) -> tuple[str | None, str | None]:
        """Two small files spare a process. They say nothing of a detached HEAD, a packed ref or a reftable."""
        named = re.fullmatch(r"ref: (refs/heads/([^.].*))", content(f"{self.git_dir}/HEAD"))
        tip = content(f"{self.common_dir}/{named[1]}") if named else ""
        return (named[2], tip) if named and len(tip) in (40, 64) and tip.isalnum() else (None, None)

    def shallow(self) -> bool:
        return self.position().shallow

    def default_branch(self) -> str | None:
        """The one that `origin` names, else the first of the usual names that exists, else the current one."""
        if remote := self.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"):
            return remote.removeprefix("origin/")
        usual = (name for name in ("main", "master", "trunk") if self.commit(f"refs/heads/{name}"))
        return next(usual, None) or self.branch()

    def remotes(self) -> list[str]:
        return self.text("remote").split()

    def followed_remote(self) -> str:
        """That of the current branch, or nothing."""
        return self.setting(f"branch.{self.branch()}.remote")

    def remote_urls(self) -> dict[str, str]:
        named = ((re.fullmatch(r"remote\.(.+)\.url", key), url) for key, url in self.settings().items())
        return {found[1]: url for found, url in named if found}

    def upstream(self, remote: str) -> str:
        """The ref on that remote which the current branch goes to."""
        branch = self.branch()
        follows = self.setting(f"branch.{branch}.remote") == remote
        return (follows and self.setting(f"branch.{branch}.merge")) or f"refs/heads/{branch}"

    def tracking_ref(self, remote: str) -> str:
        """The ref that says where the upstream on that remote was last seen."""
        return f"refs/remotes/{remote}/{self.upstream(remote).removeprefix('refs/heads/')}"

    def commit(self, name: str) -> str | None:
        """The full id of the commit that has this name."""
        # Git dies on a name such as `@{u}` that it cannot resolve, as it does when it cannot read the repository.
        try:
            return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        except GitError:
            if "@{" in name and self.position():
                return None
            raise

    def contains(self, commit: str, tip: str = "HEAD") -> bool:
        return self._compare("--is-ancestor", one=commit, other=tip) is not None

    def merge_base(self, one: str, other: str) -> str | None:
        return self._compare(one=one, other=other)

    def _compare(self, *options: str, one: str, other: str) -> str | None:
        """A commit that this repository does not have is related to none."""
        try:
            return self.ask("merge-base", *options, "--end-of-options", one, other)
        except GitError:
            if self.commit(one) and self.commit(other):
                raise
            return None

    def busy(self) -> str | None:
        """Why a commit now would get in a person's way."""
        return self.under_way() or (None if self.branch() else "HEAD is not on a branch")

    def under_way(self) -> str | None:
        """No command tells of a rebase or a merge. Git's own shell prompt looks for these files too."""
        found = next((what for name, what in _UNDER_WAY.items() if os.path.exists(f"{self.git_dir}/{name}")), None)
        if not found and os.path.exists(f"{self.git_dir}/MERGE_MSG"):  # a pick that has stopped leaves one
            found = next((what for name, what in _PICKS.items() if self.commit(name)), None)
        return found and f"{found} is under way"

    def settings(self) -> Mapping[str, str]:
        """Git's own settings. A name is in lower case, but for its middle part."""
        return _settings(self, self.settings_version())

    def settings_version(self) -> str:
        """It changes with the repository's own settings. No process is started."""
        config = self.common_dir / "config"
        return signature(config.stat()) if config.exists() else ""

    def setting(self, name: str) -> str:
        return self.settings().get(name, "")

    def personal_setting(self, name: str) -> str:
        """Where git refuses the repository, it is the user's own value. So a write is saved, and its commit waits."""
        try:
            return self.setting(name)
        except GitError:
            return self.ask("config", name) or ""

    def flag(self, name: str) -> bool:
        return self.setting(name).lower() not in ("", "false", "no", "off", "0")

    def user(self) -> tuple[str, str]:
        """The name and address that git is configured with, or the login name."""
        name, email = (re.sub(r"[<>\x00-\x1f]", "", self.personal_setting(f"user.{key}")) for key in ("name", "email"))
        name = name or login_name()
        return name, email or address(Actor("person", name))


@lru_cache(maxsize=16)
def _settings(repo: Repo, version: str) -> dict[str, str]:
    """They are read again when the repository's own file has another `version`."""
    fields = repo.text("config", "--list", "--show-scope", "-z").split("\0")
    if "local" not in fields[::2]:
        repo.position()  # `config` passes over a repository that git refuses, and this raises the reason
    entries = (entry.partition("\n") for entry in fields[1::2])
    return {name: value if has_value else "true" for name, has_value, value in entries}


def _start(
    folder: Path, words: list[str], source: BinaryIO | int, env: dict[str, str], direct: bool
) -> tuple[Popen[bytes], object]:
    """The process, and an object to hold for as long as it runs.

    Importing GitPython costs as much as twenty questions, so those and commits go `direct`. On Windows it is
    always needed, as it keeps a `git.exe` in the current folder from being run.
    """
    from subprocess import PIPE, Popen

    missing = f"git cannot be started in {folder}. Install git and put it on PATH, and check that the folder exists."
    if direct and os.name != "nt":
        command = [os.environ.get("GIT_PYTHON_GIT_EXECUTABLE") or "git", *words]
        try:
            return Popen(command, cwd=folder, env=os.environ | env, stdin=source, stdout=PIPE, stderr=PIPE), None
        except OSError as error:
            raise GitError(missing) from error
    try:
        from git.cmd import Git
        from git.exc import GitCommandNotFound
    except ImportError as error:  # it looks for git as it is imported
        raise GitError(missing) from error
    try:
        command = [Git.GIT_PYTHON_GIT_EXECUTABLE or "git", *words]
        owner: Any = Git(folder).execute(command, istream=source, as_process=True, env=env)
    except GitCommandNotFound as error:
        raise GitError(missing) from error
    return owner.proc, owner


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


def content(file: str | Path) -> str:
    """That of one of git's small files, or nothing."""
    try:
        with open(file, "rb", buffering=0) as opened:
            return os.fsdecode(opened.read()).strip()
    except (OSError, ValueError):
        return ""
