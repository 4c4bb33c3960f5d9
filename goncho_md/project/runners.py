"""The one table of task runners. To add one, add a record here and its cases to `tests/verify/cases/runners.toml`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from goncho_md.project.settings_files import entries, read_data
from goncho_md.project.source import NamePatterns, uncommented
from goncho_md.project.tree import UndecidableError

Tasks = dict[str, str]
"""Each task's name, with its command where that is known. A name with `*` stands for those that may be computed."""


class Runner(NamedTuple):
    """`call` finds the tasks in a command line, as its first group. `noun` is what a message calls one."""

    call: str
    noun: str
    files: NamePatterns[Callable[[str, bytes], Tasks]]


def _by_pattern(pattern: str) -> Callable[[str, bytes], Tasks]:
    def read(path: str, data: bytes) -> Tasks:
        found = re.finditer(pattern, uncommented(path, data), re.MULTILINE)
        return {name: "" for one in found for name in re.findall(r"[\w:.*-]+", one[one.lastindex or 0])}

    return read


def _under(key: str) -> Callable[[str, bytes], Tasks]:
    def read(path: str, data: bytes) -> Tasks:
        table = read_data(path, data)
        if isinstance(table, UndecidableError):
            return {"*": ""}
        sections = (value for name, value in entries(table) if name == f".{key}" and isinstance(value, dict))
        return {name: " ".join(str(run).split()) for section in sections for name, run in section.items()}

    return read


def _services(path: str, data: bytes) -> Tasks:
    return dict.fromkeys(_under("services")(path, data), "")  # their settings are no command, and may hold passwords


def _makefile(path: str, data: bytes) -> Tasks:
    text = uncommented(path, data).replace("\\\n", " ")
    targets = [name for line in re.findall(r"(?m)^(?!\t)([^:=#\n]+)::?(?![:=])", text) for name in line.split()]
    if "$" in "".join(targets):  # a target may be any word of a variable
        values = re.findall(r"(?m)^[^\t#.\n].*=(.*)", text)
        targets += [f"{word}*" for value in values for word in re.findall(r"[\w-]+", value)]
    if re.search(r"(?m)^[-s]?include .*\$", text):
        targets.append("*")
    return {name.replace("%", "*"): "" for name in targets}


def _tox(path: str, data: bytes) -> Tasks:
    names = _by_pattern(r"^\[(?:testenv:|(?:tool\.tox\.)?env\.)(.*)\]|^env_?list *=(.*(?:\n +.*)*)")(path, data)
    return names | {"py*": "", "*-*": ""} if names else names  # tox makes these up from their parts


def _rakefile(path: str, data: bytes) -> Tasks:
    """A task counts under each namespace that is less indented."""
    tasks: Tasks = {}
    spaces: list[tuple[int, str]] = []
    for indent, word, name in re.findall(
        r"""(?m)^( *)(namespace|task)[ (]+[:"']?([\w:-]*\w)""", uncommented(path, data)
    ):
        spaces = [*(space for space in spaces if space[0] < len(indent)), (len(indent), name)]
        if word == "task":
            tasks[":".join(part for _, part in spaces)] = ""
    return tasks


_OPTIONS = r"(?: +-[\w=-]+)*"
_NAME = r"[A-Za-z][\w:.-]*(?!\S)"
_NOT_A_SCRIPT = (
    "install|i|ci|add|remove|exec|dlx|x|init|create|publish|update|up|upgrade|link|audit|why|pack|version|info|list"
    "|outdated|config|cache|store|workspaces?|dedupe|prune|global|run"
)

_OF_COMPOSER = "install|update|require|remove|dump-?autoload|validate|show|global|create-project|outdated|audit|exec"

RUNNERS = {
    "make": Runner(
        r"make(?!.* -[Cf])((?: +\S+)+)",
        "make target",
        NamePatterns({"Makefile makefile GNUmakefile Makefile.* *.mk": _makefile}),
    ),
    "script": Runner(
        rf"(?:(?:npm|pnpm|yarn|bun){_OPTIONS} run(?:-script)?{_OPTIONS}|npm(?= (?:test|start)\b)"
        rf"|(?:pnpm|yarn|bun)(?! (?:{_NOT_A_SCRIPT})(?!\S))) +({_NAME})",
        "package script",
        NamePatterns({"package.json": _under("scripts")}),
    ),
    "just": Runner(
        rf"just +({_NAME})",
        "just recipe",
        NamePatterns(
            {"justfile Justfile .justfile *.just": _by_pattern(r"^@?([\w-]+)[^:\n]*:(?!=)|^(?:alias|mod) (\S+)")}
        ),
    ),
    "task": Runner(
        rf"task +({_NAME})",
        "Task task",
        NamePatterns({"Taskfile*.yml Taskfile*.yaml taskfile.yml taskfile.yaml": _under("tasks")}),
    ),
    "tox": Runner(
        r"tox\b.* -e *([\w,.-]+)", "tox environment", NamePatterns({"tox.ini tox.toml pyproject.toml": _tox})
    ),
    "nox": Runner(
        r"nox\b.* (?:-s|--sessions?)((?: +[A-Za-z][\w.-]*)+)",
        "nox session",
        NamePatterns({"noxfile.py": _by_pattern(r"""^def (\w+)|\bname=["']([\w-]+)""")}),
    ),
    "rake": Runner(rf"(?:bin/)?rake +({_NAME})", "rake task", NamePatterns({"Rakefile *.rake": _rakefile})),
    "composer": Runner(
        rf"composer (?:run(?:-script)? +|(?!(?:{_OF_COMPOSER})(?!\S)))({_NAME})",
        "Composer script",
        NamePatterns({"composer.json": _under("scripts")}),
    ),
    "compose": Runner(
        rf"docker[ -]compose (?:logs|exec|run|up|start|stop|restart|build)(?: +(?:-[dfT]|--rm|--build))* +({_NAME})",
        "Compose service",
        NamePatterns({"*compose*.yml *compose*.yaml": _services}),
    ),
}


def called_in(command: str) -> list[tuple[str, str]]:
    """The runner and the name of each task that a command line runs."""
    for kind, runner in RUNNERS.items():
        if found := re.match(runner.call, command):
            return [(kind, name) for name in re.split(r"[ ,]+", found[1]) if re.fullmatch(_NAME, name)]
    return []
