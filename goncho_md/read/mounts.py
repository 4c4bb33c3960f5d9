"""Where a mounted folder is read: in its project's worktrees and clones, and a rule for the files that it names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from goncho_md.git.repo import Repo
from goncho_md.index import graph
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.project.source import language_of
from goncho_md.text.globs import matcher, spelt_out
from goncho_md.text.patterns import lazy
from goncho_md.vault.projects import Projects
from goncho_md.vault.settings import EVERYWHERE

_RULES_OF_A_HOST = lazy(r"(.*)/\.(?:claude|cursor|github|kiro)(?:/|$)")
_NOT_IN_A_NAME = lazy(r"[^A-Za-z0-9]")


def project_of(folder: Path, standing_in: Path | None = None) -> Path | None:
    """Notes are often a repository of their own, so being in one is not enough."""
    repo, home = Repo.around(folder), Path.home().resolve()
    top = repo.top if repo and not home.is_relative_to(repo.top) else None
    found = _RULES_OF_A_HOST.match(folder.as_posix())
    if found and not folder.is_relative_to(_claude_folder()) and not home.is_relative_to(found[1] or "/"):
        return top or Path(found[1])
    if top is None or (top / ".obsidian").is_dir():
        return None
    return top if standing_in == top != folder or _holds_code(top) else None


def _holds_code(top: Path) -> bool:
    near = (path.relative_to(top).as_posix() for pattern in ("*", "[!.]*/*", "[!.]*/*/*") for path in top.glob(pattern))
    return any(map(language_of, near))


def subject(mount: str, about: str | None) -> Path | None:
    """The folder of the project that a mount is read in. With None, it is read everywhere."""
    return None if about == EVERYWHERE else Path(about) if about else project_of(Path(mount))


def project_around(mounts: dict[str, str | None], folder: Path) -> Path | None:
    subjects = (subject(*mount) for mount in mounts.items())
    return max((top for top in subjects if top and folder.is_relative_to(top)), default=None)


def elsewhere(mounts: dict[str, str | None], root: Path | None, projects: Projects) -> Iterator[str]:
    """The folders, among the mounts or inside them, that are about another project than the one at `root`."""
    for folder, about in mounts.items():
        if about == EVERYWHERE:
            continue
        if (project := subject(folder, about)) is None:
            yield from _memory_of_others(Path(folder), root)
        elif root is None or not (root.is_relative_to(project) or _is_same(project, root, projects)):
            yield folder


def _is_same(project: Path, root: Path, projects: Projects) -> bool:
    one, other = Repo.around(project), Repo.around(root)
    return bool(one and other and (one.common_dir == other.common_dir or projects.are_same(project, root)))


def _memory_of_others(folder: Path, root: Path | None) -> list[str]:
    """Claude Code keeps its memory of each project in a folder that is named after the main checkout's path."""
    kept = _claude_folder() / "projects"
    if not (folder.is_relative_to(kept) or kept.is_relative_to(folder)):
        return []
    places = [root] if root else []
    if root and (repo := Repo.around(root)):
        places += [repo.top, repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir]
    own = {_NOT_IN_A_NAME.sub("-", str(place)) for place in places}
    return [other.as_posix() for other in kept.glob("*") if other.name not in own]


def _claude_folder() -> Path:
    from goncho_md.model.hosts import HOSTS

    return HOSTS["claude-code"].loads.home.at().resolve()


def rules_for(visible: Visible, projects: Projects, root: Path, path: str, limit: int) -> list[Record]:
    """Their passages. The rule whose pattern says most about the path comes first, and one for all files last."""
    reaches = cache(lambda folder: _reaches(Path(folder), projects, root, path))
    listed = [(rule, glob) for rule, glob in graph.globs(visible) if reaches(_home_of(rule))]
    fitting = {glob for glob in {glob for _, glob in listed} if _matches(glob.removeprefix("!"), path)}
    spared = {rule for rule, glob in listed if glob in fitting and glob.startswith("!")}
    ranked = sorted(
        (-len(re.sub(r"\{[^{}]*\}", "_", glob).strip("*/")), rule) for rule, glob in listed if glob in fitting
    )
    rules = dict.fromkeys(rule for _, rule in ranked if rule not in spared)
    return list(islice((record for rule in rules for record in visible.records(path=rule, limit=limit)), limit))


def _home_of(rule: str) -> str:
    """A rule that is mounted from a host's folder, such as `shop/.cursor/rules`, is for the files in `shop`."""
    found = _RULES_OF_A_HOST.match(rule)
    return found[1] if found else str(Path.home())


def _reaches(folder: Path, projects: Projects, root: Path, path: str) -> bool:
    """In a worktree or a clone, it is for the folder in the same place."""
    if folder == Path.home() or (root / path).is_relative_to(folder):
        return True
    theirs, ours = Repo.around(folder) if folder.is_absolute() else None, Repo.around(root)
    if not (theirs and ours and folder.is_relative_to(theirs.top) and _is_same(folder, root, projects)):
        return False
    return (root / path).is_relative_to(ours.top / folder.relative_to(theirs.top))


def _matches(glob: str, path: str) -> bool:
    """As in a `.gitignore`, a name with no slash is in any folder."""
    shapes = (one.rstrip("/") for one in spelt_out(glob.removeprefix("./")))
    return any(matcher(one.removeprefix("/") if "/" in one else f"**/{one}")(path) for one in shapes)
