"""A number that stands for the size of a cited file or folder, and is far from it now."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from goncho_md.project.tree import Tree, is_aside
from goncho_md.text.patterns import lazy

_SMALLEST = 5
_WAS_CLOSE = 0.08
_IS_FAR = 0.15
_UNIT = lazy(r"(?i)\d+(?:\+|%| ?(?:[kmg]i?b|ms|s|sec\w*|min\w*|hours?|days?|px|char\w*|bytes|tokens)\b)")
_LIMIT = lazy(r"(?i)(?:\b(?:max\w*|under|over|below|above|than|least|most|up to|limit\w*|port|default)\W*|[<>=≤≥:] ?)$")


def may_be_a_count(line: str, at: int) -> bool:
    """A word follows it, which is no unit, and it is no limit."""
    said = line[at:].replace(",", "")
    return bool(re.match(r"\d+ ?[^\W\d]|\d+ `", said) and not _UNIT.match(said) and not _LIMIT.search(line[:at]))


def sizes(path: str, tree: Tree) -> dict[str, int]:
    if "*" in path:
        return {"files": sum(fnmatchcase(file, f"*{path.replace('**/', '')}") for file in tree.files())}
    if tree.kind(path) == "file":
        return {"lines": (tree.read(path) or b"").count(b"\n")}
    inside = [file[len(path) + 1 :] for file in tree.files() if file.startswith(f"{path}/")]
    own = [name for name in inside if not is_aside(name)]
    folders = {name.partition("/")[0] for name in own if "/" in name}
    return {"files": sum("/" not in name for name in own), "folders": len(folders), "files in all": len(own)}


def miscounted(number: int, after: str, path: str, now: dict[str, int]) -> str | None:
    """What to say, if the word `after` the number says what is counted, and no such count is near it."""
    meant = [what for what in now if re.match(rf" ?{what.split()[0]}\b", after)]
    if not meant or any(abs(now[what] - number) <= _IS_FAR * number + 1 for what in meant):
        return None
    return f"{path} has {now[meant[0]]} {meant[0]}"


def outgrown(number: int, path: str, then: dict[str, int], now: dict[str, int]) -> str | None:
    """What to say, if each way of counting that gave about this number now gives another."""
    meant = [what for what, size in then.items() if number >= _SMALLEST and abs(size - number) <= _WAS_CLOSE * number]
    if not meant or any(abs(now.get(what, number) - number) <= _IS_FAR * number for what in meant):
        return None
    return f"{path} had {then[meant[0]]} {meant[0]} and now has {now[meant[0]]}"
