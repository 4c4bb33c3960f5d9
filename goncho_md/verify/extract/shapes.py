"""What a token looks like, before its sentence is considered."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from goncho_md.model import Citation
from goncho_md.project.runners import called_in
from goncho_md.text.patterns import lazy

NAME = r"[A-Za-z_$][\w$]*(?:(?:\.|::|#|\\)[A-Za-z_$][\w$]*)*"

ENDINGS = frozenset(
    """py pyi js jsx mjs cjs ts tsx mts cts go rs java kt kts scala rb php c h cc cpp hpp cs swift sh bash zsh ps1
    bat md mdx rst txt json jsonc jsonl yaml yml toml ini cfg conf env xml html htm css scss less vue svelte sql
    proto graphql tf lock mod sum gradle properties csv tsv ipynb png jpg jpeg svg gif pdf mk cmake in j2 tmpl ex
    exs lua csproj sln gemspec rake erb dart zig nix prisma example db sqlite service plist typed""".split()  # noqa: SIM905
)
_BARE_FILES = lazy(r"(?:Makefile|Dockerfile|Justfile|Gemfile|Procfile|LICENSE|CODEOWNERS|\.[a-z][\w.-]{2,})")
_PATH = lazy(
    r"(?P<path>(?:[A-Za-z]:)?[\w./\\@+~*?\[\]()-]+?)(?:(?::|#L)(?P<lines>\d+(?:[-–]L?\d+)?)(?::\d+)?"
    r"|::?(?P<name>[A-Za-z_][\w.:]*(?:\([^()]*\))?)|#[\w-]+)?"
)
_CALL = lazy(
    rf"(?:(?:export|pub|async|static|public|def|fn|func|function|class|new|await) )*(?P<name>{NAME})[!?]?"
    r"(?:<[^()]*>)?\((?P<args>.*)\)(?: ?(?:->|:) ?.+| [\w*\[(].*|;)?"
)
_GO_METHOD = lazy(r"^(?:func )?\((?:\w+ )?\*?([A-Za-z]\w*)\)[ .]")
_DECLARATION = lazy(
    rf"(?:class|struct|enum|interface|trait|type|def|fn|func|function|const) (?P<name>{NAME})|@?(?P<bare>{NAME})"
    r"(?:<[\w, ]+>|[!?])?"
)
_ASSIGNMENT = lazy(
    r"(?:(?:export|const|let|var|static|final) )*"
    r""""?(?P<name>[A-Za-z_][\w.-]*)"?(?:: ?[\w&\[\]]+(?= =))? ?(?:=|: ) ?(?P<value>[^=].*?)[;,]?"""
)
_REQUIREMENT = lazy(
    r"(?P<name>@?[A-Za-z][\w./-]*?)(?:\[[\w,]+\])?(?: ?(?=[<>~!^]|==)|@"
    r"| (?=v?\d))(?P<version>[<>=~!^]* ?v?\d[\w.*+, <>=!-]*)"
)
_RUNNERS = lazy(
    r"^(?:\$ |sudo |time |bundle exec |(?:uv|poetry|pipx|pdm|hatch) run |npx |uvx |python[\d.]* (?:-m )?|node "
    r"|(?:ba)?sh |[A-Z_]+=\S* )+"
)
_FETCHED_AND_RUN = lazy(r"(?:npx|bunx|pnpm exec) (?:-\S+ )*(@?[A-Za-z][\w./-]*)(?!\S)")
_EXTRAS = lazy(r"""(?:\s["']?\.\[|--extra[ =])([\w,-]+)""")


def path(text: str, in_prose: bool) -> tuple[Citation, str | None] | None:
    """A file, folder or glob, and the symbol that `file.py::name` adds."""
    spaced = not in_prose and re.fullmatch(r"[\w.-]+/[\w./-]+(?: [\w.-]+){1,3}\.\w{1,5}", text)
    found = _PATH.fullmatch(text.replace(" ", "_") if spaced else text)
    if not found or "://" in text:
        return None
    written = text if spaced else found["path"].replace("\\", "/")
    written = re.sub(r"^@(?=[\w./-]+\.\w+$)", "", written)  # as `CLAUDE.md` imports a file
    name = written.rstrip("/").rpartition("/")[2]
    stem, _, ending = name.rpartition(".")
    is_file = bool(stem and ending.lower() in ENDINGS) or (
        bool(_BARE_FILES.fullmatch(name)) and name[1:] not in ENDINGS - {"env"}
    )
    if (
        not re.search(r"[A-Za-z]", written)
        or written.count("(") != written.count(")")
        or written.startswith(("@", "~"))
    ):
        return None
    if re.fullmatch(r"\.[a-z]{2,8}\.[a-z]{2,4}", written) and is_file and not written.startswith(".env"):
        return Citation("glob", f"*{written}"), None  # a kind of file, as `.blade.php` is, or one hidden file
    if re.search(r"[*?]", written):
        return (Citation("glob", written), None) if "/" in written or is_file else None
    if is_file and not written.endswith("/"):
        lines = found["lines"] and re.sub(r"[-–]L?", "-", found["lines"])
        return Citation("file", written.removeprefix("./"), value=lines), found["name"]
    if "/" in written and not re.match(r"[\w-]+\.(?:com|org|io|net|dev|in)/", written) and not found["name"]:
        return Citation("folder" if written.endswith("/") else "file", written.removeprefix("./")), None
    return None


def symbol(text: str) -> Citation | None:
    text = _GO_METHOD.sub(r"\1.", text)
    text = re.sub(r"^<([A-Z][\w.]*) ?/?>$", r"\1", text)  # a component
    if found := _CALL.fullmatch(text):
        return Citation("symbol", found["name"], params=_params(found["args"])) if _balanced(found["args"]) else None
    found = _DECLARATION.fullmatch(text)
    return Citation("symbol", found["name"] or found["bare"]) if found else None


def assignment(text: str) -> tuple[str, str] | None:
    found = _ASSIGNMENT.fullmatch(text)
    return (found["name"], found["value"]) if found else None


def requirement(text: str) -> Citation | None:
    found = None if re.match(r"[A-Z]+ ", text) else _REQUIREMENT.fullmatch(text)
    return Citation("dependency", found["name"], value=found["version"].strip()) if found else None


def commands(line: str) -> Iterator[Citation]:
    """The tasks, packages, extras, subcommands, flags and paths in a command line."""
    yield from (Citation("dependency", f"[{name}]") for names in _EXTRAS.findall(line) for name in names.split(","))
    for command in re.split(r"&&|\|\|?|;", re.sub(r"""(["']).*?\1""", "''", line)):
        yield from (Citation("dependency", name) for name in _FETCHED_AND_RUN.findall(command))
        bare = _RUNNERS.sub("", command.strip())
        tool, *words = bare.split() or [""]
        if tasks := called_in(bare):
            yield from (Citation(runner, name) for runner, name in tasks)
        elif re.fullmatch(r"[\w./-]+", tool):
            for count, word in enumerate(words[:3], 1):
                if not re.fullmatch(r"[a-z][a-z0-9:_-]*", word):
                    break
                yield Citation("command", " ".join([tool, *words[:count]]))
            yield from (
                Citation("flag", f"{tool} {flag}")
                for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", command.partition(" -- ")[0])
                if flag not in ("--help", "--version")
            )
        if local := tool == "curl" and re.search(r"(?:localhost|127\.0\.0\.1)(?::\d+)?(/[\w/{}:-]+)", command):
            method = re.search(r"-X ?([A-Z]+ )", command)
            yield Citation("route", (method[1] if method else "") + local[1])
        made = list(words) if tool in ("touch", "mkdir") else words[-1:] if tool in ("cp", "mv", "tee") else []
        made += [word for before, word in pairwise(words) if before in (">", ">>", "-o", "--output")]
        for word in (word for word in (tool, *words) if word not in made):
            if not word.startswith(("/", "-")) and (shape := path(word, in_prose=True)):
                yield replace(shape[0], value=None)  # a line number here only shows the syntax
                if shape[1]:
                    yield Citation("symbol", shape[1].rpartition("::")[2], shape[0].target)


def _balanced(text: str) -> bool:
    depth = 0
    for char in text:
        depth += (char == "(") - (char == ")")
        if depth < 0:
            return False
    return depth == 0


def _params(args: str) -> tuple[str, ...] | None:
    """The names in a signature. A call with values in it states only its keywords."""
    if re.fullmatch(r"(?:\w+:)+", args):  # Swift's labels are not the parameters' names
        return None
    flat = re.sub(r"""(["']).*?\1""", "0", args.replace("=>", "").replace("->", ""))
    for _ in range(5):
        flat = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>", "0", flat)
    names = []
    values = False
    for arg in filter(None, (arg.strip() for arg in flat.split(","))):
        head = re.split(r"[:=]", arg)[0].strip()
        if arg in ("...", "…"):
            names.append("...")
        elif arg in ("*", "/"):
            continue
        elif not re.fullmatch(r"[*&.]*[A-Za-z_$][\w$]*[?0.]*(?: [\w$*&. ]+)?", head) or head.lower() in (
            "true",
            "false",
            "none",
            "null",
            "nil",
        ):
            values = True
        else:
            words = " ".join(re.findall(r"[A-Za-z_$][\w$]*", re.sub(r"(?<=\w)0(?= )", "", head)))
            words = words.replace("$", "")
            names.append("self" if words.endswith(" self") else words + "=" * ("=" in arg))
    return tuple(name for name in names if not values or name.endswith("=")) or None
