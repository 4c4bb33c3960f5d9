"""What a token looks like, before its sentence is considered."""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy

NAME = r"[A-Za-z_$][\w$]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*"

_ENDINGS = frozenset(
    """py pyi js jsx mjs cjs ts tsx mts cts go rs java kt kts scala rb php c h cc cpp hpp cs swift sh bash zsh ps1 bat
    md mdx rst txt json jsonc jsonl yaml yml toml ini cfg conf env xml html htm css scss less vue svelte sql proto
    graphql tf lock mod sum gradle properties csv tsv ipynb png jpg jpeg svg gif pdf mk cmake in j2 tmpl ex exs lua
    dart zig nix prisma example db sqlite service plist typed""".split()  # noqa: SIM905
)
_BARE_FILES = lazy(r"(?:Makefile|Dockerfile|Justfile|Gemfile|Procfile|LICENSE|CODEOWNERS|\.[a-z][\w.-]{2,})")
_PATH = lazy(
    r"(?P<path>(?:[A-Za-z]:)?[\w./\\@+~*?\[\]()-]+?)(?:(?::|#L)(?P<lines>\d+(?:[-–]L?\d+)?)(?::\d+)?"
    r"|::?(?P<name>[A-Za-z_][\w.:]*(?:\([^()]*\))?)|#[\w-]+)?"
)
_CALL = lazy(
    rf"(?:(?:export|pub|async|static|public|def|fn|func|function|class|new|await) )*(?P<name>{NAME})!?"
    r"(?:<[^()]*>)?\((?P<args>.*)\)(?: ?(?:->|:) ?.+| [\w*\[(].*|;)?"
)
_GO_METHOD = lazy(r"^(?:func )?\((?:\w+ )?\*?([A-Za-z]\w*)\)[ .]")
_DECLARATION = lazy(
    rf"(?:class|struct|enum|interface|trait|type|def|fn|func|function|const) (?P<name>{NAME})|@?(?P<bare>{NAME})"
    r"(?:<[\w, ]+>|!)?"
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
    r"^(?:\$ |sudo |time |(?:uv|poetry|pipx|pdm|hatch) run |npx |uvx |python[\d.]* (?:-m )?|node |(?:ba)?sh "
    r"|[A-Z_]+=\S* )+"
)
_PACKAGE_MANAGER_VERB = lazy(
    "install|i|ci|add|remove|exec|dlx|x|init|create|publish|update|up|upgrade|link|audit|why|pack|version|info|list"
    "|outdated|config|cache|store|workspaces?|dedupe|prune|global"
)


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
    is_file = bool(stem and ending.lower() in _ENDINGS) or (
        bool(_BARE_FILES.fullmatch(name)) and name[1:] not in _ENDINGS - {"env"}
    )
    if (
        not re.search(r"[A-Za-z]", written)
        or written.count("(") != written.count(")")
        or written.startswith(("@", "~"))
    ):
        return None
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
    """The targets, scripts, subcommands, flags and paths in a command line."""
    for command in re.split(r"&&|\|\|?|;", re.sub(r"""(["']).*?\1""", "''", line)):
        tool, *words = _RUNNERS.sub("", command.strip()).split() or [""]
        plain = [word for word in words if re.fullmatch(r"[A-Za-z][\w:.-]*", word)]
        if tool == "make":
            if not any(word.startswith(("-C", "-f")) for word in words):
                yield from (Citation("make", word) for word in plain)
        elif tool in ("npm", "pnpm", "yarn", "bun"):
            if plain[1:] and plain[0] in ("run", "run-script"):
                yield Citation("script", plain[1])
            elif plain and (
                plain[0] in ("test", "start") if tool == "npm" else not _PACKAGE_MANAGER_VERB.fullmatch(plain[0])
            ):
                yield Citation("script", plain[0])
        elif re.fullmatch(r"[\w./-]+", tool):
            for count, word in enumerate(words[:3], 1):
                if not re.fullmatch(r"[a-z][a-z0-9:_-]*", word):
                    break
                yield Citation("command", " ".join([tool, *words[:count]]))
            yield from (
                Citation("flag", f"{tool} {flag}")
                for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", command)
                if flag not in ("--help", "--version")
            )
        if local := tool == "curl" and re.search(r"(?:localhost|127\.0\.0\.1)(?::\d+)?(/[\w/{}:-]+)", command):
            method = re.search(r"-X ?([A-Z]+ )", command)
            yield Citation("route", (method[1] if method else "") + local[1])
        for word in [tool, *words]:
            if "/" in word and not word.startswith(("/", "-")) and (shape := path(word, in_prose=True)):
                yield shape[0]


def _balanced(text: str) -> bool:
    depth = 0
    for char in text:
        depth += (char == "(") - (char == ")")
        if depth < 0:
            return False
    return depth == 0


def _params(args: str) -> tuple[str, ...] | None:
    """The names in a signature. A call with values in it states only its keywords."""
    flat = re.sub(r"""(["']).*?\1""", "0", args.replace("=>", "").replace("->", ""))
    for _ in range(5):
        flat = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>", "0", flat)
    names, values = [], False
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
            names.append("self" if words.endswith(" self") else words + "=" * ("=" in arg))
    return tuple(name for name in names if not values or name.endswith("=")) or None
