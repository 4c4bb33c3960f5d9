"""The commands that a host runs. Connecting again changes only our program and the options that are given anew."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from goncho_md.handover import VALUE_OPTIONS, command_and_vault

SWITCHES = ("--capture", "--sync", "--reflect")
_WITH_VALUE = (*VALUE_OPTIONS, "--host", "--root")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+""")
_OPERATORS = ("&&", "||", "|", ";")
_OF_THE_SHELL = re.compile(r"\w+=|(?:exec|then|else|time|[{(])$")
# Some hosts deny a tool call if its hook fails, as ours would once its Python has moved.
_NEVER_FAIL = """sh -c '"$@" || true' sh """
_NEVER_FAIL_IN_POWERSHELL = " ; exit 0"


class Command(NamedTuple):
    """The words as they were typed. Our program is at `start`, and its arguments begin at `arguments`."""

    typed: list[str]
    words: list[str]
    start: int
    arguments: int

    @property
    def program(self) -> list[str]:
        return self.words[self.start : self.arguments]

    def options(self) -> dict[str, range]:
        """Where each option is, up to whatever the shell runs next."""
        found = {}
        for at, word in enumerate(self.words[self.arguments :], self.arguments):
            if word in _OPERATORS:
                break
            if word.startswith("--"):
                found[word.partition("=")[0]] = range(at, min(at + 1 + (word in _WITH_VALUE), len(self.words)))
        return found

    def value(self, option: str) -> str:
        place = self.options().get(option)
        return self.words[place[-1]].removeprefix(f"{option}=") if place else ""


def parse(command: str | Sequence[str], name: str) -> Command | None:
    """None unless it runs our command of that name. A string is a line for the shell."""
    if isinstance(command, str):
        typed = _SHELL_WORD.findall(command.replace(_NEVER_FAIL, "").removesuffix(_NEVER_FAIL_IN_POWERSHELL))
        typed = typed[1:] if typed[:1] == ["&"] else typed
        words = ["".join(shlex.split(word)) for word in typed]
    else:
        typed = words = list(command)
    for at, word in enumerate(words):
        if command_and_vault(words[at + 1 :])[0] != name:
            continue
        if at > 1 and words[at - 1 : at + 1] == ["-m", "goncho_md"]:
            python = next((before for before in range(at - 2, 0, -1) if not words[before].startswith("-")), 0)
            return Command(typed, words, python, at + 1)
        if re.search(r"(?:^|[/\\])goncho-md(?:\.exe)?$", word):
            return Command(typed, words, at, at + 1)
    return None


def renewed(old: str | Sequence[str], new: Sequence[str], name: str, chosen: Collection[str]) -> list[str]:
    """The words of `new`, with all that `old` has besides. Where both have an option, a `chosen` one is the new one."""
    earlier = parse(old, name)
    wanted = parse(new, name)
    quote: Callable[[str], str] = _quoted if isinstance(old, str) else str
    if not (earlier and wanted):
        return list(map(quote, new))
    had = earlier.options()
    has = wanted.options()
    replaced = {at for option, place in had.items() if option in has or option in chosen for at in place}
    middle = earlier.words.index(name, earlier.arguments)
    while earlier.words[middle - 1] in VALUE_OPTIONS:  # a profile may have the command's name
        middle = earlier.words.index(name, middle + 1)
    own_middle = has["--actor"].stop  # see `Setup`

    def ours(start: int, end: int) -> list[str]:
        found = []
        for option, place in has.items():
            if start <= place.start < end:
                is_kept = option in had and option not in chosen
                found += [earlier.typed[at] for at in had[option]] if is_kept else [quote(new[at]) for at in place]
        return found

    def theirs(start: int, end: int) -> list[str]:
        return [earlier.typed[at] for at in range(start, end) if at not in replaced]

    lead = earlier.typed[: earlier.start]
    # What stands before it, such as `uvx`, may be how the program is found.
    is_launched = any("=" not in word for word in lead) and not os.path.isabs(earlier.program[0])
    program = earlier.typed[earlier.start : earlier.arguments] if is_launched else map(quote, wanted.program)
    before = [*ours(0, own_middle), *theirs(earlier.arguments, middle)]
    return [*lead, *program, *before, name, *ours(own_middle, len(new)), *theirs(middle + 1, len(earlier.typed))]


def shell_line(typed: Sequence[str], in_bash: bool) -> str:
    """A line that never fails. On Windows, a host runs it in PowerShell unless it does so `in_bash`."""
    line = " ".join(typed)
    if sys.platform == "win32" and not in_bash:
        return ("& " if line.startswith("'") else "") + line.replace("'\"'\"'", "''") + _NEVER_FAIL_IN_POWERSHELL
    if not (found := parse(line, "hook")):
        return line
    # It goes before a launcher such as `uvx` too, but after an earlier command and after variables that are set.
    start = max((at + 1 for at in range(found.start) if typed[at].endswith(_OPERATORS)), default=0)
    while start < found.start and _OF_THE_SHELL.match(typed[start]):
        start += 1
    return " ".join([*typed[:start], _NEVER_FAIL.rstrip(), *typed[start:]])


def can_fail(line: str) -> bool:
    """Whether a hook's line passes on its failure, as those of earlier releases do."""
    return _NEVER_FAIL not in line and not line.endswith(_NEVER_FAIL_IN_POWERSHELL) and bool(parse(line, "hook"))


def _quoted(word: str) -> str:
    """Git's bash and PowerShell both take forward slashes."""
    return shlex.quote(word.replace(os.sep, "/"))
