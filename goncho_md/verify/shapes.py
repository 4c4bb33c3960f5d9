"""What a piece of text cites by its shape alone: a path, a symbol, a command line, a distinctive word or a diagram."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from goncho_md.model import Citation
from goncho_md.project.runners import called_in
from goncho_md.text.patterns import lazy
from goncho_md.verify.sentences import Token, blank, code_blocks

_NAME = r"[A-Za-z_$][\w$]*(?:(?:\.|::|#|\\)[A-Za-z_$][\w$]*)*"

_ENDINGS = frozenset(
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
    rf"(?:(?:export|pub|async|static|public|def|fn|func|function|class|new|await) )*(?P<name>{_NAME})[!?]?"
    r"(?:<[^()]*>)?\((?P<args>.*)\)(?: ?(?:->|:) ?.+| [\w*\[(].*|;)?"
)
_GO_METHOD = lazy(r"^(?:func )?\((?:\w+ )?\*?([A-Za-z]\w*)\)[ .]")
_DECLARATION = lazy(
    rf"(?:class|struct|enum|interface|trait|type|def|fn|func|function|const) (?P<name>{_NAME})|@?(?P<bare>{_NAME})"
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
_NOT_READ = lazy(
    r"""https?://(?!localhost)\S+ | \]\([^)\n]*\)
    | (?<=\.\w\w):\d[\d-]* | (?<=\.\w\w\w):\d[\d-]* | (?i:lines?\ ~?[\d-]+)  # line numbers
    | (?<!\S)\S*(?:<\w[\w-]*>|\{\w+\}|\.\.\.)\S*  # a placeholder
    """,
    re.VERBOSE,
)
_MARKED = lazy(r"`[^`\n]+`|\*\*[^*\s]+\*\*")
_CHAIN = lazy(r"(?<![\w*])/?\w+(?:(?:[-.]|/\.?)\w+)*(?![\w*])", re.ASCII)
_DISTINCT = lazy(r"[A-Za-z]\d*_[A-Za-z\d]|[a-z]{2}[A-Z]|[A-Z]{2}[a-z]{2}|^(?!19|20|\d000)\d{4,5}$")
_BRANCH = lazy(r"([│|\s]*)(?:[├└][─━-]+|[|`+\\]--+) ?(\S+)")
_ENTRY = lazy(r"[\w.@\[\]()+-]+(?:/[\w.@\[\]()+-]+)*/?")
_LONGEST_WORD = 80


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
    if not re.match(r"(?![@~]).*[A-Za-z]", written) or written.count("(") != written.count(")"):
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
        depths = [0, *accumulate((char == "(") - (char == ")") for char in found["args"])]
        is_one_call = min(depths) == depths[-1] == 0
        return Citation("symbol", found["name"], params=_params(found["args"])) if is_one_call else None
    found = _DECLARATION.fullmatch(text)
    return Citation("symbol", found["name"] or found["bare"]) if found else None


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
        elif not re.fullmatch(r"(?!(?i:true|false|none|null|nil)$)[*&.]*[A-Za-z_$][\w$]*[?0.]*(?: [\w$*&. ]+)?", head):
            values = True
        else:
            words = " ".join(re.findall(r"[A-Za-z_$][\w$]*", re.sub(r"(?<=\w)0(?= )", "", head)))
            words = words.replace("$", "")
            names.append("self" if words.endswith(" self") else words + "=" * ("=" in arg))
    return tuple(name for name in names if not values or name.endswith("=")) or None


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
        tool, *arguments = bare.split() or [""]
        if tasks := called_in(bare):
            yield from (Citation(runner, name) for runner, name in tasks)
        elif re.fullmatch(r"[\w./-]+", tool):
            for count, word in enumerate(arguments[:3], 1):
                if not re.fullmatch(r"[a-z][a-z0-9:_-]*", word):
                    break
                yield Citation("command", " ".join([tool, *arguments[:count]]))
            yield from (
                Citation("flag", f"{tool} {flag}")
                for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", command.partition(" -- ")[0])
                if flag not in ("--help", "--version")
            )
        made = arguments[:] if tool in ("touch", "mkdir") else arguments[-1:] if tool in ("cp", "mv", "tee") else []
        made += [word for before, word in pairwise(arguments) if before in (">", ">>", "-o", "--output")]
        for word in (word for word in (tool, *arguments) if word not in made):
            if not word.startswith(("/", "-")) and (shape := path(word, in_prose=True)):
                yield replace(shape[0], value=None)  # a line number here only shows the syntax
                if shape[1]:
                    yield Citation("symbol", shape[1].rpartition("::")[2], shape[0].target)


def words(text: str) -> Iterator[tuple[Citation, Token]]:
    """Each word that no prose would have, whatever stands around it. Its form is "code", "bold", "sample" or "word"."""
    in_blocks = {number for block in code_blocks(text) for number in block.lines}
    start = 0
    for number, line in enumerate(text.split("\n")):
        if not line.lstrip().startswith(("```", "~~~")):
            yield from _words_of(line[:2000], start, in_block=number in in_blocks)
        start += len(line) + 1


def _words_of(line: str, start: int, *, in_block: bool) -> Iterator[tuple[Citation, Token]]:
    line = _NOT_READ.sub(lambda found: blank(found[0]), line)
    if in_block:  # a sample, up to its comment
        comment = re.search(r"(?:^|\s)(?:#|//|--)\s", line)
        marked = [(0, comment.start() if comment else len(line), "sample")]
    else:
        marked = [(*found.span(), "code" if found[0][0] == "`" else "bold") for found in _MARKED.finditer(line)]
    seen = set()
    for found in _CHAIN.finditer(line.replace("**", "  ")):
        chain = found[0]
        if chain.isalpha() and (chain.islower() or chain.istitle()):  # as most words are
            continue
        form = next((form for first, end, form in marked if first <= found.start() < end), "word")
        is_code = form in ("code", "sample") or (form == "bold" and chain.islower())
        for citation in _distinctive(chain, is_code=is_code, in_block=in_block):
            word = citation.target
            if word not in seen and len(word) <= _LONGEST_WORD:
                seen.add(word)
                first = start + found.start() + chain.find(word)
                yield citation, Token(word, form, first, first + len(word))


def _distinctive(chain: str, *, is_code: bool, in_block: bool) -> Iterator[Citation]:
    """In prose, hyphens join ordinary words, so there they make no name."""
    *folders, last = chain.split("/")
    if "." in last and last.rpartition(".")[2] in _ENDINGS:
        if in_block and folders and folders[0]:
            yield Citation("file", chain)
        yield from [Citation("word", last)] if is_code or last[0].islower() else ()
        return
    if folders == [""] and is_code and last.isalpha():  # a route
        yield Citation("word", last)
    for part in re.split(r"[./]", chain):
        found = [part] if "-" in part and is_code else filter(_DISTINCT.search, part.split("-"))
        yield from (Citation("word", word) for word in found if len(word) > 3)


def diagrams(text: str) -> Iterator[tuple[tuple[Citation, ...], int, int]]:
    """The paths that each entry of a tree may mean, with its start and its end."""
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for block in code_blocks(text):
        above: list[tuple[int, str]] = []
        for number in block.lines:
            branch = _BRANCH.match(lines[number])
            if not (found := branch or re.match(r"(\s*)(\S+/)(?!\S)", lines[number])):
                continue
            depth, name = found.end(1) + bool(branch), found[2]
            above = [*(entry for entry in above if entry[0] < depth), (depth, name.rstrip("/"))]
            names = [part for _, part in above if part != "."]
            kind, slash = ("folder", "/") if name.endswith("/") else ("file", "")
            is_path = slash or name.rpartition(".")[2] in _ENDINGS
            if branch and is_path and all(_ENTRY.fullmatch(part) and ".." not in part for part in names):
                ways = [names, names[1:]] if names[1:] else [names]  # the first may be the project's own folder
                readings = tuple(Citation(kind, "/".join(way) + slash) for way in ways)
                yield readings, starts[number] + found.start(2), starts[number] + found.end(2)
