"""Making a history without the erased memories, in a copy of the repository."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goncho_md.errors import GitError
from goncho_md.git.filters import Filters
from goncho_md.git.repo import Repo
from goncho_md.history.erasure import Erasure
from goncho_md.vault.git import shredding

Replacements = Mapping[str, Mapping[str, bytes | None]]
"""By commit and path, what a version becomes. None removes it."""


def rewrite(repo: Repo, state: Path, erasure: Erasure, replacements: Replacements) -> tuple[dict[str, str], list[str]]:
    """Where each branch and tag should point, and the commits that were replaced. Those refs are not moved."""
    with tempfile.TemporaryDirectory(prefix="purge-", dir=state, ignore_cleanup_errors=True) as aside:
        folder = Path(aside, "copy.git")
        plan = Path(aside, "plan")
        plan.write_text(json.dumps({"blobs": _stored(repo, replacements), **_messages(repo, erasure, replacements)}))
        repo.run("clone", "--quiet", "--mirror", "--shared", "--", str(repo.top), str(folder))
        _filter(folder, plan)
        pairs = (line.split() for line in (folder / "filter-repo" / "commit-map").read_text().splitlines()[1:])
        wanted = [f"+refs/{kind}/*:refs/goncho/purged/{kind}/*" for kind in ("heads", "tags")]
        repo.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", str(folder), *wanted)
        refs = shredding.refs(Repo(folder, folder, folder))
        kept = {ref: sha for ref, sha in refs.items() if ref.startswith(("refs/heads/", "refs/tags/"))}
        return kept, [old for old, new in pairs if old != new]


def _stored(repo: Repo, replacements: Replacements) -> dict[str, dict[str, str | None]]:
    """Write the new versions as blobs, and give their ids."""
    filters = Filters(repo, {path for files in replacements.values() for path in files})
    # fast-import stores each blob as its difference from the one before, so a file's versions go together.
    new = [(path, data) for files in replacements.values() for path, data in files.items() if data is not None]
    plain = (data for path, data in sorted(dict.fromkeys(new), key=lambda one: one[0]) if path not in filters.drivers)
    repo.run("fast-import", "--quiet", stdin=b"".join(b"blob\ndata %d\n%s\n" % (len(data), data) for data in plain))
    return {
        commit: {
            path: None if data is None else filters.blob_id(path, data, len(commit), store=True)
            for path, data in files.items()
        }
        for commit, files in replacements.items()
    }


def _filter(folder: Path, plan: Path) -> None:
    env = {
        key: value for key, value in os.environ.items() if not key.startswith("GIT_") or key.startswith("GIT_CONFIG")
    }
    command = [sys.executable, "-P", str(Path(__file__).with_name("filter_script.py")), str(plan)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    if done.returncode:
        raise GitError(
            f"git-filter-repo failed, and nothing was changed: {done.stderr.decode(errors='replace')[-300:]}"
        )


def _messages(repo: Repo, erasure: Erasure, replacements: Replacements) -> dict[str, Any]:
    """A subject repeats a memory's words or its file's name, so a commit that touched one keeps only trailers."""
    messages = {}
    anonymous = []
    fields = repo.text("log", "--all", "--name-only", "--no-renames", "--format=%x00%H%x00%an%x00%B%x00").split("\0")
    for commit, author, body, names in zip(*(fields[start::4] for start in range(1, 5)), strict=True):
        trailers = dict(line.split(": ", 1) for line in body.split("\n") if line.startswith("Goncho-") and ": " in line)
        named = [*trailers.get("Goncho-Ids", "").split(), *names.split("\n")]
        if erasure.peer is not None and erasure.peer in (author, author.removeprefix("agent:")):
            anonymous.append(commit)
            messages[commit] = _blank({key: value for key, value in trailers.items() if key != "Goncho-Actor"}, erasure)
        elif None in replacements.get(commit, {}).values() or not erasure.ids.isdisjoint(named):
            messages[commit] = _blank(trailers, erasure)
    return {"messages": messages, "anonymous": anonymous}


def _blank(trailers: Mapping[str, str], erasure: Erasure) -> str:
    kept = {key: trailers.get(key, "") for key in ("Goncho-Actor", "Goncho-Operation")}
    kept["Goncho-Ids"] = " ".join(key for key in trailers.get("Goncho-Ids", "").split() if key not in erasure.ids)
    return "Change memories (message erased)\n\n" + "".join(f"{key}: {value}\n" for key, value in kept.items() if value)
