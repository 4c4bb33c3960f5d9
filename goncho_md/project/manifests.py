"""The one table of files that name a project's packages and tools, with their versions.

To add one, add a record here and its cases to `tests/verify/cases/manifests.toml`.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from goncho_md.project.settings_files import entries, read_data
from goncho_md.project.source import NamePatterns, as_text, uncommented
from goncho_md.project.tree import Tree, upward
from goncho_md.text.patterns import lazy

Declared = list[tuple[str, str]]
"""Each name with the version that is asked for, if any. An extra is named like `[dev]`."""


class Manifest(NamedTuple):
    """`read` gives None for a file that cannot be parsed. A file that `pins` says what is run, not what is needed."""

    files: str
    read: Callable[[str, bytes], Declared | None]
    pins: bool = False


_REQUIREMENT = lazy(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([^;#)]*)")
_SECTIONS = ("dependencies", "dependency-groups", "build-system.requires", ".engines", ".require", ".require-dev")
_TOOL_KEYS = {".project.requires-python": "python", ".rust-version": "rust", ".sdk.version": "dotnet"}
_SAME_TOOL = {"golang": "go", "nodejs": "node", "node-js": "node", "net": "dotnet", "postgresql": "postgres"}
_SAME_TOOL |= {"jdk": "java", "openjdk": "java"}


def _by_pattern(*patterns: str, read: Callable[[str, bytes], str] = uncommented) -> Callable[[str, bytes], Declared]:
    """Each pattern has a group `name`, and perhaps `version`. One that starts with `NAME=` is for that tool."""

    def find(path: str, data: bytes) -> Declared:
        text = read(path, data)
        declared = []
        for pattern in patterns:
            tool, _, rest = pattern.partition("=") if re.match(r"\w+=", pattern) else ("", "", pattern)
            for found in re.finditer(rest, text, re.MULTILINE):
                versions = (found.groupdict().get("version") or "").strip()
                declared.append((tool or found["name"], versions))
        return declared

    return find


def _structured(path: str, data: bytes) -> Declared | None:
    table = read_data(path, data)
    return [pair for key, value in entries(table) for pair in _section(key, value)] if isinstance(table, dict) else None


def _section(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if key.endswith(("optional-dependencies", "poetry.extras")) and isinstance(value, dict):
        yield from ((f"[{extra}]", "") for extra in value)
    if isinstance(value, str):
        yield from ((tool, value) for ending, tool in _TOOL_KEYS.items() if key.endswith(ending))
        if key == ".packageManager":
            yield value.partition("@")[0], value.partition("@")[2]
    elif not key.lower().endswith((*_SECTIONS, ".tools", ".catalog")):
        return
    elif isinstance(value, list):
        yield from _requirements(value)
    elif isinstance(value, dict):
        for name, spec in value.items():
            if isinstance(spec, list):
                yield from _requirements(spec)
            else:
                yield name, str(spec.get("version", "") if isinstance(spec, dict) else spec)


def _requirements(lines: Sequence[Any]) -> Declared:
    found = (_REQUIREMENT.match(line) for line in lines if isinstance(line, str))
    return [(one[1], one[2]) for one in found if one]


def _setup_py(path: str, data: bytes) -> Declared:
    text = uncommented(path, data)
    lists = re.findall(r"""(?is)require\w*["']?\s*[=:]\s*(\{.*?\}|\[(?:[^\[\]]|\[[^\[\]]*\])*\])""", text)
    quoted = re.findall(r"""(["'])((?:(?!\1).)*)\1(\s*:)?""", "\n".join(lists))
    extras = [(f"[{name}]", "") for _, name, is_key in quoted if is_key]
    python = [("python", spec) for spec in re.findall(r"""python_requires\s*=\s*["']([^"']*)""", text)]
    return _requirements([line for _, line, is_key in quoted if not is_key]) + extras + python


def _setup_cfg(path: str, data: bytes) -> Declared:
    pattern = r"(?m)^(?:install_requires *=|\[options\.extras_require\])(.*(?:\n(?:\s|\w+ =$).*)*)"
    lines = "\n".join(re.findall(pattern, uncommented(path, data))).split("\n")
    extras = [(f"[{line[:-1].strip()}]", "") for line in lines if line.endswith("=")]
    return _requirements([line for line in lines if not line.endswith("=")]) + extras


def _go_mod(path: str, data: bytes) -> Declared:
    text = re.sub(r"(?ms)^(?:exclude|retract|replace) *(?:\(.*?^\)|[^\n]*)", "", uncommented(path, data))
    return re.findall(r"(?m)^\s*(?:require\s+)?([\w.~/-]+)\s+v?(\d[\w.+-]*)\s*(?://.*)?$", text)


def _workflow(path: str, data: bytes) -> Declared:
    """A matrix lists several versions of one tool."""
    tools = _by_pattern(r"(?P<name>\w+)-version: *(?P<version>.*(?:\n +- [\"'\d].*)*)")(path, data)
    versions = [(tool, version) for tool, listed in tools for version in re.findall(r"\d[\d.]*", listed)]
    return versions + _by_pattern(_IMAGE)(path, data)


_QUOTED = r"""["'](?P<name>[\w.-]+)["'](?:\.freeze)?(?:,\s*\[?["'](?P<version>[^"']*)["'])?"""
_TAGGED = r"""["']?(?:[\w.-]+/)*(?P<name>[\w.-]+)(?::v?(?P<version>\d[\d.]*))?"""
_IMAGE = rf"\bimage: *{_TAGGED}"

MANIFESTS = (
    Manifest("pyproject.toml package.json Cargo.toml composer.json pubspec.yaml pnpm-workspace.yaml", _structured),
    Manifest("setup.py", _setup_py),
    Manifest("setup.cfg", _setup_cfg),
    Manifest("requirements*.txt", lambda path, data: _requirements(uncommented(path, data).split("\n"))),
    Manifest("go.mod", _go_mod),
    Manifest(
        "*.gemspec Gemfile",
        _by_pattern(
            rf"(?:^\s*gem|add_\w*dependency)[ (]+{_QUOTED}",
            r"""ruby=(?:^ruby|required_ruby_version *=)[ (]+["'](?P<version>[^"']*)""",
        ),
    ),
    Manifest(
        "pom.xml",
        _by_pattern(
            r"<artifactId>(?P<name>[\w.-]+)</artifactId>(?:\s*<version>(?P<version>[^<]*))?",
            r"java=<(?:java\.version|maven\.compiler\.(?:release|source))>(?P<version>[^<]*)",
        ),
    ),
    Manifest(
        "build.gradle build.gradle.kts libs.versions.toml",
        _by_pattern(
            r"""["'](?P<name>\w+\.[\w.-]+:[\w.-]+)(?::(?P<version>[^"']*))?["']""",
            r"""^(?P<name>[\w-]+) *= *"(?P<version>\d[^"]*)""",
            r"java=(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)(?P<version>\d\d)",
        ),
    ),
    Manifest(
        "*.csproj *.fsproj Directory.*.props",
        _by_pattern(
            r'<Package\w+ Include="(?P<name>[\w.-]+)"(?:\s+Version="(?P<version>[^"]*))?',
            r"dotnet=[>;]net(?P<version>\d+\.\d)",
        ),
    ),
    Manifest(
        "Package.swift",
        _by_pattern(
            r'url: *"[^"]*/(?P<name>[\w-]+)(?:\.git)?"(?:, *\.?\w+[:(] *(?:from: *)?"(?P<version>\d[^"]*))?',
            r"swift=swift-tools-version: *(?P<version>[\d.]+)",
            read=as_text,
        ),
    ),
    Manifest("mix.exs", _by_pattern(r'\{:(?P<name>\w+), *"(?P<version>[^"]*)')),
    Manifest(".pre-commit-config.yaml", _by_pattern(r"- id: *(?P<name>[\w-]+)")),
    Manifest("global.json mise.toml .mise.toml", _structured, pins=True),
    Manifest(".tool-versions", _by_pattern(r"^(?P<name>[\w-]+) +(?P<version>\S+)"), pins=True),
    Manifest(".python-version", _by_pattern(r"python=(?P<version>\d[\d.]*)"), pins=True),
    Manifest(".ruby-version", _by_pattern(r"ruby=(?P<version>\d[\d.]*)"), pins=True),
    Manifest(".nvmrc .node-version", _by_pattern(r"node=(?P<version>\d[\d.]*)"), pins=True),
    Manifest("Dockerfile* *.dockerfile Containerfile", _by_pattern(rf"(?i)^FROM (?:--\S+ )?{_TAGGED}"), pins=True),
    Manifest("*compose*.yml *compose*.yaml .gitlab-ci.yml", _by_pattern(_IMAGE), pins=True),
    Manifest("workflows/*.yml workflows/*.yaml", _workflow, pins=True),
)
FILES = NamePatterns({manifest.files: manifest for manifest in MANIFESTS})


def declared(path: str, data: bytes) -> Declared | None:
    manifest = FILES.lookup(path)
    found = manifest.read(path, data) if manifest else None
    return found and [(normal(name), spec.strip()) for name, spec in found]


def package_of(path: str, tree: Tree) -> str | None:
    """The nearest folder above a file that has a manifest of its own, unless that is the root."""
    packages = {posixpath.dirname(manifest) for manifest in tree.chosen(FILES)}
    return next((folder for folder in upward(posixpath.dirname(path)) if folder in packages), None)


def pins(path: str) -> bool:
    manifest = FILES.lookup(path)
    return manifest is not None and manifest.pins


def normal(name: str) -> str:
    plain = re.sub(r"[-_. ]+", "-", name.lower()).strip("-")
    return _SAME_TOOL.get(plain, plain)


def is_named(wanted: str, name: str) -> bool:
    """A Go module, a Maven artifact or a Composer package also goes by its last part."""
    short = not name.startswith("@") and re.sub(r"/v\d+$", "", name).endswith((f"/{wanted}", f":{wanted}"))
    return name == wanted or short
