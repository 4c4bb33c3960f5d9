"""Git's clean and smudge filters, such as git-crypt's. Plumbing passes them over, so they are applied here."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo


class Filters:
    """For some paths in a repository, as its attributes stand now. `drivers` has each filtered one's filter."""

    def __init__(self, repo: Repo, paths: Collection[str]) -> None:
        self._repo = repo
        self.drivers: dict[str, str] = {}
        if paths and _may_filter(repo, paths):
            asked = os.fsencode("".join(f"{path}\0" for path in paths))
            fields = os.fsdecode(repo.run("check-attr", "-z", "--stdin", "filter", stdin=asked)).split("\0")
            named = zip(fields[::3], fields[2::3], strict=False)
            self.drivers = {path: name for path, name in named if name not in ("unspecified", "unset", "set")}

    def blob_id(self, path: str, data: bytes, length: int, store: bool = False) -> str:
        """The id that git would give this content at this path. With `store`, a filtered blob is written too."""
        if path not in self.drivers:
            return raw_id(data, length)
        # Git commits clear text if a filter that is not required is missing or fails.
        required = f"filter.{self.drivers[path]}.required=true"
        options = ["-w"] if store else []
        try:
            found = self._repo.run("-c", required, "hash-object", *options, "--stdin", f"--path={path}", stdin=data)
        except GitError as error:
            raise GitError(
                f"The filter `{self.drivers[path]}` of .gitattributes failed or is not set up here, and {path} "
                "needs it. Set it up, as with `git-crypt unlock`, and try again."
            ) from error
        return found.decode().strip()

    def is_blob(self, path: str, data: bytes | None, blob: str | None) -> bool:
        """Whether the blob holds this content, with its filter or from before there was one."""
        if data is None or blob is None:
            return data is None and blob is None
        return blob == raw_id(data, len(blob)) or blob == self.blob_id(path, data, len(blob))

    def smudged(self, path: str, blob: str) -> bytes:
        return self._repo.run("cat-file", "--filters", f"--path={path}", blob)


def raw_id(data: bytes, length: int) -> str:
    return hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0%s" % (len(data), data)).hexdigest()


def _may_filter(repo: Repo, paths: Collection[str]) -> bool:
    """Few vaults have a filter, and reading the files that could name one spares each write a process."""
    folders = {
        above for folder in {path.rpartition("/")[0] for path in paths} for above in PurePosixPath(folder, "_").parents
    }
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    personal = Path(repo.personal_setting("core.attributesfile") or settings / "git" / "attributes").expanduser()
    for file in [
        personal,
        repo.common_dir / "info/attributes",
        *(repo.top / folder / ".gitattributes" for folder in folders),
    ]:
        with suppress(OSError):
            if b"filter=" in file.read_bytes():
                return True
    return False
