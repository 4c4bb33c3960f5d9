"""Keys and values in JSON, YAML and TOML."""

from __future__ import annotations

import json
import re
from typing import Any

from goncho_md.model import Citation
from goncho_md.project.settings_files import CONFIG, entries, load, read_data
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.checkers.paths import missing_file, resolve
from goncho_md.verify.checkers.values import matches, shown

_GENERATED = lazy(r"[-.]lock\.|shrinkwrap|(?:^|/)(?:tests?|fixtures?|testdata)/")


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
    confidence = Confidence.SURE if sure else Confidence.GUESS
    return Finding(
        "changed", f"`{key}` is now {now}", confidence, path, paths=(path,), timeless=f"`{key}` is {now}", now=now
    )


def _holds(stated: str, value: Any) -> bool:
    spelled = {"yes": "true", "on": "true", "no": "false", "off": "false"}
    if isinstance(value, str) and spelled.get(value.lower()) == stated.lower():
        return True
    if isinstance(value, list) and any(matches(stated, item) for item in value):
        return True
    return matches(stated, value) or (not isinstance(value, dict | list) and stated.strip("\"'") == str(value))
