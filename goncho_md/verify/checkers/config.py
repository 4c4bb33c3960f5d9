"""Keys and values in JSON, YAML and TOML."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers.paths import missing_file, resolve
from goncho_md.verify.checkers.values import matches, shown

CONFIG = (".json", ".jsonc", ".yaml", ".yml", ".toml")
_GENERATED = lazy(r"[-.]lock\.|shrinkwrap|(?:^|/)(?:tests?|fixtures?|testdata)/")
_JSON_EXTRAS = lazy(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])', re.DOTALL)
_MAX_DEPTH = 60
_MAX_NODES = 500_000


def read_data(path: str, data: bytes) -> Any:
    """A file's data, or an `UndecidableError` as the value, so that the failure is cached too."""
    import yaml

    try:
        text = TextFile.decode(data).text
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if path.endswith((".json", ".jsonc")):
            return json.loads(_JSON_EXTRAS.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))
        loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
        for event in yaml.parse(text, loader):  # the C composer overflows the stack on deep nesting
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise RecursionError
        documents = list(yaml.load_all(text, loader))
        return documents[0] if len(documents) == 1 else documents
    except (ValueError, yaml.YAMLError, RecursionError):
        return UndecidableError(f"{path} cannot be parsed")


def load(tree: Tree, path: str) -> Any:
    data = tree.parsed(path, read_data)
    if isinstance(data, UndecidableError):
        raise UndecidableError(*data.args)
    return data


def entries(data: Any) -> Iterator[tuple[str, Any]]:
    """Every dotted key with its value. Lists and YAML merges add nothing to the key."""
    waiting, seen = [("", data)], 0
    while waiting:
        prefix, node = waiting.pop()
        if (seen := seen + 1) > _MAX_NODES:
            raise UndecidableError(f"the file has over {_MAX_NODES:,} values")
        if isinstance(node, list):
            waiting += [(prefix, item) for item in node]
        elif isinstance(node, dict):
            merged = node.get("<<", [])
            for source in merged if isinstance(merged, list) else [merged]:
                node = source | node if isinstance(source, dict) else node
            for key, value in node.items():
                if key != "<<":
                    yield f"{prefix}.{key}", value
                    waiting.append((f"{prefix}.{key}", value))


class KeyChecker:
    kinds = ("key",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        key = re.sub(r"\[\d+\]", "", citation.target).strip("[]").replace('"', "")
        last = key.rpartition(".")[2]
        if citation.file:
            files = resolve(tree, citation.file, citation.seen_in)[:1]
            if not files:
                return missing_file(tree, citation.file)
        else:
            files = [path for path in tree.mentioning(last, CONFIG) if not _GENERATED.search(path)]
            files = [path for path in files if not isinstance(tree.parsed(path, read_data), UndecidableError)]
        found = [
            (path, full, value)
            for path in files
            for full, value in entries(load(tree, path))
            if full.endswith(f".{key}")
        ]
        found = [entry for entry in found if entry[1] == f".{key}"] or found
        if not found:
            confidence = Confidence.PLAUSIBLE if citation.file else Confidence.GUESS
            where = files if citation.file else [f"**/*{ending}" for ending in CONFIG]
            return Finding(
                "missing",
                f"`{key}` is not in {citation.file or 'any settings file'}",
                confidence,
                needle=last,
                paths=where,
            )
        for path, _, value in found:
            if citation.value is None or _holds(citation.value, value):
                return Finding("ok", "" if citation.file else f"in {path}", file=path, needle=last, paths=(path,))
        path, _, value = found[0]
        now = shown(last, json.dumps(value, default=str, ensure_ascii=False))
        sure = citation.file and len(found) == 1 and not isinstance(value, dict | list)
        return Finding(
            "changed", f"`{key}` is now {now}", Confidence.SURE if sure else Confidence.GUESS, path, paths=(path,)
        )


def _holds(stated: str, value: Any) -> bool:
    spelled = {"yes": "true", "on": "true", "no": "false", "off": "false"}
    if isinstance(value, str) and spelled.get(value.lower()) == stated.lower():
        return True
    if isinstance(value, list) and any(matches(stated, item) for item in value):
        return True
    return matches(stated, value) or (not isinstance(value, dict | list) and stated.strip("\"'") == str(value))
