"""JSON, YAML and TOML as data, within limits."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.text.patterns import lazy
from goncho_md.vault.textfile import text_of

CONFIG = (".json", ".jsonc", ".yaml", ".yml", ".toml")
_JSON_EXTRAS = lazy(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}])', re.DOTALL)
_MAX_DEPTH = 60
_MAX_NODES = 500_000


def read_data(path: str, data: bytes) -> Any:
    """A file's data, or an `UndecidableError` as the value, so that the failure is cached too."""
    text = text_of(data)
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if path.endswith((".json", ".jsonc")):
            return json.loads(_JSON_EXTRAS.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))
        return _read_yaml(text)
    except (ValueError, RecursionError):
        return UndecidableError(f"{path} cannot be parsed")


def _read_yaml(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = 0
    try:
        for event in yaml.parse(text, loader):  # the C composer overflows the stack on deep nesting
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise RecursionError
        documents = list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise ValueError from error
    return documents[0] if len(documents) == 1 else documents


def load(tree: Tree, path: str) -> Any:
    data = tree.parsed(path, read_data)
    if isinstance(data, UndecidableError):
        raise UndecidableError(*data.args)
    return data


def entries(data: Any) -> Iterator[tuple[str, Any]]:
    """Every dotted key with its value. Lists and YAML merges add nothing to the key."""
    waiting = [("", data)]
    seen = 0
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
