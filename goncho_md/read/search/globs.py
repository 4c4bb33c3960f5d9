"""Rules that say which files they are for, as Cursor's do."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from goncho_md.git.repo import Repo
from goncho_md.index import graph
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.read.mounted import is_same
from goncho_md.text.patterns import lazy
from goncho_md.vault.projects import Projects

_CHOICE = lazy(r"\{([^{}]*)\}")
_OF_A_HOST = lazy(r"(.*)/\.(?:cursor|claude|github|kiro)/")
_MOST_CHOICES = 100


def rules_for(visible: Visible, projects: Projects, root: Path, path: str, limit: int) -> list[Record]:
    """Their passages. The rule whose pattern says most about the path comes first, and one for all files last."""
    reaches = cache(lambda folder: _reaches(Path(folder), projects, root, path))
    listed = [(rule, glob) for rule, glob in graph.globs(visible) if reaches(_home_of(rule))]
    fitting = {glob for glob in {glob for _, glob in listed} if _matches(glob.removeprefix("!"), path)}
    spared = {rule for rule, glob in listed if glob in fitting and glob.startswith("!")}
    ranked = sorted((-len(_CHOICE.sub("_", glob).strip("*/")), rule) for rule, glob in listed if glob in fitting)
    rules = dict.fromkeys(rule for _, rule in ranked if rule not in spared)
    return list(islice((record for rule in rules for record in visible.records(path=rule, limit=limit)), limit))


def _home_of(rule: str) -> str:
    """A rule that is mounted from a host's folder, such as `shop/.cursor/rules`, is for the files in `shop`."""
    found = _OF_A_HOST.match(rule)
    return found[1] if found else str(Path.home())


def _reaches(folder: Path, projects: Projects, root: Path, path: str) -> bool:
    """In a worktree or a clone, it is for the folder in the same place."""
    if folder == Path.home() or (root / path).is_relative_to(folder):
        return True
    theirs, ours = Repo.around(folder) if folder.is_absolute() else None, Repo.around(root)
    if not (theirs and ours and folder.is_relative_to(theirs.top) and is_same(folder, root, projects)):
        return False
    return (root / path).is_relative_to(ours.top / folder.relative_to(theirs.top))


def _matches(glob: str, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(islice(spelt_out(glob.removeprefix("./")), _MOST_CHOICES)).match_file(path)
    except ValueError:
        return False


def spelt_out(glob: str) -> Iterator[str]:
    """`*.{ts,tsx}` as two patterns."""
    if choice := _CHOICE.search(glob):
        for option in choice[1].split(","):
            yield from spelt_out(glob[: choice.start()] + option.strip() + glob[choice.end() :])
    else:
        yield glob
