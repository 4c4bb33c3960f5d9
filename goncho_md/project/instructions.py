"""The instruction files that each host loads by itself, such as `CLAUDE.md`. Hooks read it, so it imports little."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from goncho_md.files import MAX_FILE
from goncho_md.git.repo import Repo
from goncho_md.model.hosts import HOSTS, Getenv, Loader
from goncho_md.text.patterns import lazy
from goncho_md.vault.folder import NOTES
from goncho_md.vault.textfile import unicode_of

_HEADER = lazy(r"\A---[ \t]*\n(?:.*\n)*?---[ \t]*$", re.MULTILINE)
_CODE = r"^[ \t]*(?P<fence>```+|~~~+)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]*`"
_COMMENT = r"<!--(?s:.*?)(?:-->|\Z)"
_COMMENT_OR_CODE = lazy(rf"(?P<code>{_CODE})|{_COMMENT}", re.MULTILINE)
_IMPORT = lazy(rf"{_CODE}|{_COMMENT}|(?<!\S)@(?P<path>[^\s#]+)", re.MULTILINE)


LOADERS = {name: host.loads for name, host in HOSTS.items()}


def instruction_files(root: Path, hosts: Iterable[str] = LOADERS, ignored: bool = False) -> list[Path]:
    """Every file of the project that one of the hosts loads at some time.

    With `ignored`, also what it loads from the top though git ignores it, such as `CLAUDE.local.md`. Each is given
    once, by its real name. Those nearest to the top come first.
    """
    from goncho_md.project.work_tree import snapshot

    top = root.resolve()
    with snapshot(top) as tree:
        listed = {path for path in tree.files() if path.lower().endswith(NOTES)}
    found: set[Path] = set()
    for loader in (LOADERS[host] for host in hosts):
        named = [top / name for name in listed if _is_named(loader, name)]
        if ignored:
            named += [top / name for name in loader.in_any_folder + loader.top_names]
            named += (top / loader.rules.folder).rglob(f"*{loader.rules.ending}") if loader.rules else []
        found.update(file for file, _ in with_imports(loader, named, top))
    names = {file.relative_to(top).as_posix() for file in found if file.name.lower().endswith(NOTES)}
    names = names if ignored else names & listed
    return [root / name for name in sorted(names, key=lambda name: (name.count("/"), name))]


def own_instruction_files(host: str) -> list[Path]:
    """The user's own, for every project. Nobody else wrote them, so their links and imports may lead anywhere."""
    loader = LOADERS[host]
    home = loader.home.at()
    named = [home / name for name in loader.own if os.path.isfile(home / name)][:1]
    if rules := loader.rules:
        named += sorted((home / Path(rules.folder).name).rglob(f"*{rules.ending}"))
    names = {Path(os.path.realpath(file)): file for file in named}
    found = (names.get(file, file) for file, _ in with_imports(loader, named, Path(home.resolve().anchor)))
    return [file for file in found if file.name.lower().endswith(NOTES)]


def surely_loaded(host: str, start: Path, getenv: Getenv = os.getenv) -> list[str]:
    """The text of each file that a session has from its first prompt on, if it starts in this folder.

    Whatever is in doubt is left out, such as a rule for some paths only, or everything if a setting changes the names.
    """
    loader = LOADERS[host]
    start = start.resolve()
    repo = Repo.around(start)
    top = repo.top if repo else start
    home = loader.home.at(getenv)
    folders = [one for one in (*reversed(start.parents), start) if loader.climbs or one.is_relative_to(top)]
    settings = [file for name in loader.settings for file in (home / Path(name).name, top / name, start / name)]
    switched = b"".join(map(_read, filter(os.path.isfile, settings)))
    if any(getenv(switch) or switch.encode() in switched for switch in loader.switches):
        return []

    def present(places: Iterable[Path], names: Iterable[str], first_only: bool) -> list[Path]:
        found = ([place / name for name in names if os.path.isfile(place / name)] for place in places)
        return [file for files in found for file in (files[:1] if first_only else files)]

    named = present(folders, loader.names, loader.first_only) or present(folders, loader.fallback, True)
    named += present([top], loader.top_names, False)
    if (rules := loader.rules) and rules.defaults_to_all:
        named += [
            file for file in sorted((top / rules.folder).rglob(f"*{rules.ending}")) if _is_for_all(file, rules.key)
        ]
    if loader.max_bytes:
        texts = list(_up_to(loader.max_bytes, named))
    else:
        # A host asks the user before it follows an import out of the session's folder.
        texts = [
            text
            for file in named
            for _, text in with_imports(loader, [file], start if file.is_relative_to(start) else file)
        ]
    texts += [text for _, text in with_imports(loader, present([home], loader.own, True), home.resolve())]
    texts = [_HEADER.sub("", text) for text in texts]
    if loader.strips_comments:
        return [_COMMENT_OR_CODE.sub(lambda found: found["code"] or "", text) for text in texts]
    return texts


def _is_for_all(rule: Path, key: str) -> bool:
    header = _HEADER.match(_as_loaded(_read(rule))) if os.path.isfile(rule) else None
    return not (header and key in header[0])


def _up_to(room: int, files: Iterable[Path]) -> Iterator[str]:
    """Of the file that is cut, only whole paragraphs."""
    for data in map(_read, files):
        yield (
            _as_loaded(data)
            if len(data) <= room
            else _as_loaded(data[:room].rpartition(b"\n")[0]).rpartition("\n\n")[0]
        )
        room = max(room - len(data), 0)


def _is_named(loader: Loader, path: str) -> bool:
    rules = loader.rules
    is_rule = rules is not None and path.endswith(rules.ending) and f"/{rules.folder}/" in f"/{path}"
    names = loader.in_any_folder
    in_any_folder = path.endswith(names) and any(path == name or path.endswith(f"/{name}") for name in names)
    return is_rule or in_any_folder or path in loader.top_names


def with_imports(loader: Loader, files: Iterable[Path], within: Path) -> Iterator[tuple[Path, str]]:
    """Each real file once, with its text. Neither a link nor an import leads out of `within`."""
    seen: set[Path] = set()
    for _ in range(loader.import_depth + 1):
        imported = []
        for file in files:
            real = Path(os.path.realpath(file))
            if real not in seen and real.is_relative_to(within) and os.path.isfile(real):
                seen.add(real)
                text = _as_loaded(_read(real))
                yield real, text
                paths = filter(None, (found["path"] for found in _IMPORT.finditer(text)))
                imported += [real.parent / os.path.expanduser(path) for path in paths]
        files = imported


def _as_loaded(data: bytes) -> str:
    """Hosts take these files for Unicode, so no encoding is guessed, which would add half to a hook's time."""
    return unicode_of(data).replace("\r\n", "\n")


def _read(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(MAX_FILE)
    return b""
