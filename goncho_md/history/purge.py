"""`purge`: erasing memories from the files, the index and all of history."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from goncho_md.errors import GitError, NotFoundError, PermissionDeniedError
from goncho_md.history.erasure import Erasure
from goncho_md.history.log import life_of
from goncho_md.index.access import Access
from goncho_md.model import Purge
from goncho_md.vault import checkout, files, objects
from goncho_md.vault.commits import Committer, Draft, message
from goncho_md.vault.git import Repo
from goncho_md.vault.layout import ERASED, PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, shelf_of
from goncho_md.vault.names import derived_id

_OF_THE_VAULT = (".", f"{PROFILES}/", f"{WORKSPACE}/", f"{PROJECTS}/", SETTINGS_FILE, "README", "LICENSE")
_ERASED_NOTE = "# Commits that `goncho-md purge` replaced. A pull refuses any history that holds one.\n"


def purge(access: Access, keys: Sequence[str], peer: str | None, shelves: Sequence[str], dry_run: bool) -> Purge:
    """The caller holds the vault's lock, and has committed what could be."""
    store, repo = access.store, access.store.committer.repo
    versions = _every_version(repo, store.vault)
    own = {(path, blob) for path, blob in versions if shelf_of(path) in shelves}
    data = dict(objects.contents(repo, (blob for _, blob in own)))
    folders = [files.Folder(store.vault, shelf) for shelf in shelves]
    on_disk = {
        path: content for folder in folders for path in folder.scan() if isinstance(content := folder.read(path), bytes)
    }
    erasure = Erasure(set(keys), peer, {key for key in keys if shelf_of(key) in shelves})
    seen = [*((path, data[blob.id]) for path, blob in own), *on_disk.items()]
    for turn in range(3):  # one version gives a path, and that path's other versions give other ids
        for path, content in seen:
            erasure.learn(path, content)
        if turn == 0 and keys:
            erasure.paths |= {
                old for path in erasure.paths for commit in life_of(access, path, shelves) for old in commit.paths
            }
    for key in keys:
        if not any(key == path or key.encode() in content or key == derived_id(path) for path, content in seen):
            raise NotFoundError(
                f"No memory {key!r} is here or in history. Nothing was erased. Check the id and the scope."
            )
    edits = {(path, blob): new for path, blob in own if (new := erasure.apply(path, data[blob.id])) != data[blob.id]}
    rewritten = {path for path, _ in edits} - erasure.paths
    remotes = tuple(repo.text("remote").split())
    if dry_run or not (edits or erasure.paths):
        return Purge(tuple(sorted(erasure.paths)), tuple(sorted(rewritten)), 0, remotes, done=not dry_run)
    with files.storage_errors("erase"):
        replaced = _rewrite(access, erasure, edits, on_disk) if edits else 0
        for path, content in on_disk.items():
            if store.read(path) == content and (new := erasure.apply(path, content)) != content:  # never committed
                (store.vault / path).unlink() if new is None else files.replace(store.vault / path, new)
        _forget_the_rest(access, repo)
    return Purge(tuple(sorted(erasure.paths)), tuple(sorted(rewritten)), replaced, remotes, done=True)


def _every_version(repo: Repo, vault: Path) -> set[tuple[str, objects.Blob]]:
    listed = repo.run("log", "--all", "-m", "--root", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames")
    versions = {(path, new) for path, _, new in objects.raw_entries(listed) if new and new.regular}
    foreign = next(
        (path for path, _ in versions if not path.startswith(_OF_THE_VAULT) and not path.lower().endswith(".md")), None
    )
    if repo.top != vault or foreign:
        raise PermissionDeniedError(
            f"{repo.top} holds more than the vault, so its history is not ours to rewrite. Use `forget`, or run "
            "git-filter-repo yourself."
        )
    if repo.commit("refs/stash") or repo.shallow() or (repo.common_dir / "worktrees").exists():
        raise PermissionDeniedError(
            "The vault has a stash, other worktrees or a shallow history, where data would survive. Remove those first."
        )
    return versions


def _rewrite(
    access: Access, erasure: Erasure, edits: dict[tuple[str, objects.Blob], bytes | None], on_disk: dict[str, bytes]
) -> int:
    """History is rewritten in a copy. The vault then moves to it as it would on a pull."""
    store, repo = access.store, access.store.committer.repo
    for leftover in store.state.glob("purge-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="purge-", dir=store.state, ignore_cleanup_errors=True) as aside:
        folder = Path(aside, "copy.git")
        copy = Repo(folder, folder, folder)
        repo.run("clone", "--quiet", "--mirror", "--", str(repo.top), str(folder))
        blobs = {
            f"{blob.id} {path}": new is not None
            and copy.run("hash-object", "-w", "--stdin", stdin=new).decode().strip()
            for (path, blob), new in edits.items()
        }
        Path(aside, "plan").write_text(
            json.dumps({"blobs": blobs, **_messages(repo, erasure, {path for path, _ in edits})})
        )
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
        }
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("rewrite.py")), str(Path(aside, "plan"))],
            cwd=folder,
            env=env,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise GitError(
                f"git-filter-repo failed, and nothing was changed: {done.stderr.decode(errors='replace')[-300:]}"
            )
        pairs = (line.split() for line in (folder / "filter-repo" / "commit-map").read_text().splitlines()[1:])
        replaced = sorted(old for old, new in pairs if old != new)
        repo.run(
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--refmap=",
            "--",
            str(folder),
            "refs/heads/*:refs/goncho/purged/*",
            "+refs/tags/*:refs/tags/*",
        )
        refs = dict(
            line.split()[::-1]
            for line in copy.text(
                "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"
            ).splitlines()
        )
    for path, content in on_disk.items():
        if path in erasure.paths and store.read(path) == content:
            (store.vault / path).unlink()
    branch = f"refs/heads/{repo.branch()}"
    checkout.move_to(
        store.committer, store.state, _record(store.committer, access, refs[branch], replaced, store.read(ERASED))
    )
    others = [ref for ref in repo.text("for-each-ref", "--format=%(refname)").split() if ref != branch]
    repo.run(
        "update-ref",
        "--no-deref",
        "--stdin",
        stdin="".join(f"update {ref} {refs[ref]}\n" if ref in refs else f"delete {ref}\n" for ref in others).encode(),
    )
    return len(replaced)


def _messages(repo: Repo, erasure: Erasure, paths: set[str]) -> dict[str, Any]:
    """A subject is cut short and a file name is a slug, so a commit that touched the memory loses its whole message."""
    messages, anonymous = {}, []
    fields = repo.text("log", "--all", "--name-only", "--no-renames", "--format=%x00%H%x00%an%x00%B%x00").split("\0")
    for sha, author, body, names in zip(*(fields[start::4] for start in range(1, 5)), strict=True):
        touched = set(names.split("\n"))
        by_peer = erasure.peer is not None and erasure.peer in (author, author.removeprefix("agent:"))
        anonymous += [sha] if by_peer else []
        mentioned = not erasure.ids.isdisjoint(body.split()) or any(path in body for path in erasure.paths)
        if (
            by_peer
            or mentioned
            or not touched.isdisjoint(erasure.paths)
            or (touched & paths and body.startswith(("Remember", "Update", "Write")))
        ):
            trailers = [
                line
                for line in body.split("\n")
                if line.startswith(("Goncho-Actor:", "Goncho-Operation:")) and not by_peer
            ]
            messages[sha] = "\n".join(["Change memories (message erased)", "", *trailers, ""])
        elif (clean := erasure.scrub(body)) != body:
            messages[sha] = clean
    return {"messages": messages, "anonymous": anonymous}


def _record(committer: Committer, access: Access, tip: str, replaced: Sequence[str], before: bytes | None) -> str:
    actor = access.store.named(access.actor)
    listed = (before or _ERASED_NOTE.encode()) + "".join(f"{sha}\n" for sha in replaced).encode()
    draft = Draft(actor, message("Purge memories from history", actor, "purge"), int(time.time()), {ERASED: listed})
    return committer.write_objects([draft], [tip])[0]


def _forget_the_rest(access: Access, repo: Repo) -> None:
    for name in ("ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG"):
        (repo.git_dir / name).unlink(missing_ok=True)
    shutil.rmtree(repo.common_dir / "objects" / "info" / "commit-graphs", ignore_errors=True)
    shutil.rmtree(repo.common_dir / "logs", ignore_errors=True)
    repo.run("gc", "--quiet", "--prune=now")
    access.shelves.wipe()
