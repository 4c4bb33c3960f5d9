"""What settings files and manifests say: keys, packages and tasks. And how a stated value compares with any other."""

from __future__ import annotations

import ast
import json
import operator
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from goncho_md.model import Citation
from goncho_md.project.manifests import FILES, declared, is_named, normal, pins
from goncho_md.project.runners import RUNNERS
from goncho_md.project.settings_files import CONFIG, entries, load, read_data
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.text.text import one_line
from goncho_md.verify.checkers import Confidence, Finding
from goncho_md.verify.checkers.paths import missing_file, resolve

_GENERATED = lazy(r"[-.]lock\.|shrinkwrap|(?:^|/)(?:tests?|fixtures?|testdata)/")

_CLAUSE = lazy(r"([<>=!~^]*)\s*v?([0-9]{1,18}(?:\.[0-9]{1,18})*)[\w.+*-]*")
# How many leading parts of a version each sign holds fixed.
_PARTS_KEPT = {"^": 1, "~": 2, "~=": 1, "~>": 1, ">=": 0}

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.LShift: operator.lshift,
    ast.Pow: operator.pow,
}
_SECRET = lazy(r"(?i)secret|passw|token$|api_?key|credential|private")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "nil": None}
_NUMBER_SUFFIX = lazy(r"(?<![\w\"'])(\d[\d_.]*?)_?(?:[iuf](?:8|16|32|64|128|size)|[LlFfDdn])\b(?![\"'])")


def check_key(citation: Citation, tree: Tree) -> Finding:
    key = re.sub(r"\[\d+\]", "", citation.target).strip("[]").replace('"', "")
    last = key.rpartition(".")[2]
    if citation.file:
        files = resolve(tree, citation.file, citation.seen_in)[:1]
        if not files:
            return missing_file(tree, citation.file)
    else:
        files = [path for path in tree.holding(last) if path.endswith(CONFIG) and not _GENERATED.search(path)]
        files = [path for path in files if not isinstance(tree.parsed(path, read_data), UndecidableError)]
    found = [
        (path, full, value) for path in files for full, value in entries(load(tree, path)) if full.endswith(f".{key}")
    ]
    found = [entry for entry in found if entry[1] == f".{key}"] or found
    if not found:
        confidence = Confidence.PLAUSIBLE if citation.file else Confidence.GUESS
        where = files if citation.file else [f"**/*{ending}" for ending in CONFIG]
        detail = f"`{key}` is not in {citation.file or 'any settings file'}"
        return Finding("missing", detail, confidence, needle=last, paths=where)
    for path, _, value in found:
        if citation.value is None or _holds(citation.value, value):
            return Finding("ok", "" if citation.file else f"in {path}", file=path, needle=last, paths=(path,))
    path, _, value = found[0]
    now = shown(last, json.dumps(value, default=str, ensure_ascii=False))
    sure = citation.file and len(found) == 1 and not isinstance(value, dict | list)
    confidence = Confidence.SURE if sure else Confidence.GUESS
    return changed(f"`{key}`", f"is {now}", confidence, path, [path], now)


def _holds(stated: str, value: Any) -> bool:
    spelled = {"yes": "true", "on": "true", "no": "false", "off": "false"}
    if isinstance(value, str) and spelled.get(value.lower()) == stated.lower():
        return True
    if isinstance(value, list) and any(_matches(stated, item) for item in value):
        return True
    return _matches(stated, value) or (not isinstance(value, dict | list) and stated.strip("\"'") == str(value))


def check_dependency(citation: Citation, tree: Tree) -> Finding:
    files = _manifests(citation, tree)
    wanted = normal(citation.target)
    found = [
        (path, spec) for path in files for name, spec in tree.parsed(path, declared) or () if is_named(wanted, name)
    ]
    if not found:
        return _missing(citation, files, tree)
    if citation.value is None:
        return Finding("ok", file=found[0][0], needle=citation.target, paths=FILES.in_history)
    # What a project needs counts before what it happens to run on, which says nothing about "or newer".
    needed = [(path, spec) for path, spec in found if not pins(path)]
    found = needed if citation.value.endswith("+") else [*needed, *found]
    found = [(path, spec) for path, spec in found if _clauses(spec)] or found
    verdicts = [_agrees(citation.value, spec) for _, spec in found]
    if True in verdicts:
        return Finding("ok", file=found[verdicts.index(True)][0], needle=citation.target, paths=FILES.in_history)
    if not found:
        raise UndecidableError(f"no manifest gives the oldest {citation.target} that works")
    path, spec = found[0]
    if None in verdicts:
        raise UndecidableError(f"{path} allows {spec or 'any version'}, and does not say which is installed")
    confidence = Confidence.LIKELY if needed else Confidence.GUESS
    return changed(path, f"asks for {citation.target} {spec}", confidence, path, FILES.in_history, spec)


def _manifests(citation: Citation, tree: Tree) -> list[str]:
    files = tree.chosen(FILES)
    named = [path for path in files if citation.file and f"/{path}".endswith(f"/{citation.file}")]
    exact = [path for path in named if path == citation.file]
    return exact or [path for path in named or files if path == citation.seen_in or not is_aside(path)]


def _missing(citation: Citation, files: list[str], tree: Tree) -> Finding:
    if any(tree.parsed(path, declared) is None for path in files if "/" not in path):
        raise UndecidableError("a manifest cannot be parsed")
    # "Postgres 15" is a thing that the project uses, but no package of it.
    bare = re.match(r"v?\d", citation.value or "") and not citation.file
    confidence = Confidence.PLAUSIBLE if files and not bare else Confidence.GUESS
    what = "an extra of the project" if citation.target.startswith("[") else "a dependency"
    return Finding("missing", f"{citation.target} is not {what}", confidence, paths=FILES.in_history)


def _agrees(stated: str, declared: str) -> bool | None:
    """None where the declared range allows the stated version without naming it."""
    mine = _clauses(stated)
    theirs = [(sign, _padded(version)) for sign, version in _clauses(declared)]
    if not theirs or not mine:
        return None
    sign, written = mine[0]
    version = _padded(written)
    if sign not in ("", "=", "=="):
        is_their_floor = sign == ">=" and theirs in ([(other, version)] for other in ("", "^", "~", "~="))
        return is_their_floor or all((other, _padded(bound)) in theirs for other, bound in mine)
    floors = [(other, floor) for other, floor in theirs if other not in ("<", "<=", "!=", ">")]
    if any(floor[: len(written)] == written for _, floor in floors):
        return True
    if sign or any(version >= ceiling for other, ceiling in theirs if other == "<"):
        return False
    for other, floor in floors:
        kept = _PARTS_KEPT.get(other)
        if kept is not None and version > floor and version[:kept] == floor[:kept]:
            return None
    return False if floors else None


def _clauses(spec: str) -> list[tuple[str, tuple[int, ...]]]:
    if re.search(r"[:/@]", spec):  # a link or a path, not a version
        return []
    return [(sign, tuple(map(int, number.split(".")))) for sign, number in _CLAUSE.findall(spec)]


def _padded(version: tuple[int, ...]) -> tuple[int, ...]:
    """So that 1.2 is 1.2.0."""
    return version + (0,) * (6 - len(version))


def check_task(citation: Citation, tree: Tree) -> Finding:
    runner = RUNNERS[citation.kind]
    name = citation.target
    files = tree.chosen(runner.files)
    computed = None
    if citation.seen_in in files and "/" not in citation.seen_in:  # another folder's task is only a namesake
        files = [path for path in files if "/" not in path or path.endswith((".mk", ".just", ".rake"))]
    for path in files:
        read = runner.files.lookup(path)
        tasks = (tree.parsed(path, read) if read else None) or {}
        # A task in an included file goes by the name of that file, then its own.
        own = name.rpartition(":")[2] if citation.kind in ("just", "task") and path != files[0] else name
        if (command := tasks.get(name, tasks.get(own))) is not None:
            if citation.value is None or citation.value in command:
                return Finding("ok", file=path, needle=name, paths=(path,))
            return changed("it", f"runs `{command[:80]}`", Confidence.PLAUSIBLE, path, [path])
        if any(fnmatchcase(name, task) for task in tasks if "*" in task):
            computed = path
    if computed:
        raise UndecidableError(f"{computed} may compute it")
    at_root = files and "/" not in files[0] and citation.kind != "rake"  # gems bring tasks of their own
    confidence = Confidence.LIKELY if at_root else Confidence.GUESS
    return Finding("missing", f"there is no {runner.noun} `{name}`", confidence, paths=runner.files.in_history)


def changed(
    subject: str, state: str, confidence: Confidence, file: str, paths: Sequence[str], now: str | None = None
) -> Finding:
    """It says "now" only where the citation once held."""
    told = f"is now {state.removeprefix('is ')}" if state.startswith("is ") else f"now {state}"
    return Finding(
        "changed", f"{subject} {told}", confidence, file, paths=paths, timeless=f"{subject} {state}", now=now
    )


class _ComputedError(Exception):
    pass


def shown(name: str, value: str) -> str:
    """A value for a message, which may end up in a prompt."""
    return "another value" if _SECRET.search(name) else f"`{one_line(value, 80)}`"


def same_value(stated: str, source: str) -> bool | None:
    """None when the source computes its value, so that only running it would tell."""
    if _squeezed(stated) == _squeezed(source):
        return True
    try:
        return _matches(stated, _literal(source))
    except _ComputedError:
        return None


def _matches(stated: str, actual: object) -> bool:
    if isinstance(actual, str) and actual in (stated, stated.strip("\"'`")):
        return True
    try:
        value = _literal(re.sub(r"(?<=\d),(?=\d{3}\b)", "", stated) if stated[:1].isdigit() else stated)
    except _ComputedError:
        return isinstance(actual, list) and [str(item) for item in actual] == re.findall(r"[^\s,\[\]\"']+", stated)
    if isinstance(actual, str) and not isinstance(value, str):
        return actual.lower() == stated.lower()
    return bool(value == actual) and isinstance(value, bool) == isinstance(actual, bool)


def _squeezed(source: str) -> str:
    return re.sub(r",(?=[\])}])", "", re.sub(r"\s", "", source.replace("'", '"')))


def _literal(source: str) -> Any:
    source = source.strip()
    if len(source) > 500 or source.count("(") + source.count("[") > 20:
        raise _ComputedError
    if re.fullmatch(r"`[^`$]*`", source):
        return source[1:-1]
    if "\\" in source and (quoted := re.fullmatch(r"""r?(["'])(.*)\1""", source)):
        return quoted[2]  # the parser would warn about another language's escapes
    if "\\" in source:
        raise _ComputedError
    source = re.sub(r"^0(?=[0-7]+$)", "0o", _NUMBER_SUFFIX.sub(r"\1", source))
    if re.search(r"(?<![\w.])\d+[g-np-wyz]", source) and source[0] not in "\"'":
        raise _ComputedError
    try:
        return _evaluate(ast.parse(f"({source})", mode="eval").body)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
        raise _ComputedError from error


def _evaluate(node: ast.expr) -> Any:
    """Literals and small arithmetic only. Nothing is run."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name) and node.id.lower() in _WORDS:
        return _WORDS[node.id.lower()]
    if isinstance(node, ast.List | ast.Tuple):
        return [_evaluate(item) for item in node.elts]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_evaluate(node.operand)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left = _evaluate(node.left)
        right = _evaluate(node.right)
        if isinstance(left, str) and isinstance(right, str) and isinstance(node.op, ast.Add):
            return left + right
        numbers = all(isinstance(side, int | float) and abs(side) < 2**70 for side in (left, right))
        if numbers and (abs(right) <= 128 or not isinstance(node.op, ast.Pow | ast.LShift)):
            return _OPERATORS[type(node.op)](left, right)
    raise _ComputedError
