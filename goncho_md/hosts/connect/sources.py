"""What a host already remembers, for importing."""

from __future__ import annotations

import re
from pathlib import Path

from goncho_md.git.repo import Repo
from goncho_md.model.hosts import Host
from goncho_md.project.instructions import instruction_files, own_instruction_files
from goncho_md.sync.transfer.readers import folder_of


def memory_files(host: Host, root: Path | None) -> list[tuple[Path, Path | None]]:
    """Each with the project that it is about."""
    found: list[tuple[Path, Path | None]] = [(file, None) for file in own_instruction_files(host.name)]
    if root:
        found += [(file, root) for file in instruction_files(root, [host.name], ignored=True)]
        if host.name == "claude-code":
            names = dict.fromkeys(re.sub(r"[^A-Za-z0-9]", "-", str(top)) for top in (root, _main_checkout(root)))
            found += [(host.loads.home.at() / "projects" / name / "memory", root) for name in names]
    return [(path, project) for path, project in found if path.exists()]


def transcripts(host: Host, root: Path) -> list[Path]:
    """Of conversations that began in this repository or a worktree of it. A log says where, as its name may not."""
    logs = sorted(host.loads.home.at().glob(host.logs)) if host.logs else []
    main = _main_checkout(root)
    return [log for log in logs if (folder := folder_of(log)) and _main_checkout(folder.resolve()) == main]


def _main_checkout(folder: Path) -> Path | None:
    """Claude Code keeps one automatic memory for all worktrees, under the name of this one."""
    repo = Repo.around(folder)
    if repo is None or repo.git_dir == repo.common_dir:
        return repo.top if repo else None
    return repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir
