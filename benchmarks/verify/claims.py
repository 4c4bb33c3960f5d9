"""Facts of an old release, drawn without looking at the new one, and whether each still holds there."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from benchmarks.verify.oracle import Definition, Release, UnknownError
from benchmarks.verify.wordings import WORDINGS

_PER_KIND = 110
_NOT_PRODUCT = re.compile(r"(?i)(?:^|/)(?:[^/]*tests?|spec|examples?|docs?|benchmarks?)/|\.min\.|egg-info|/js/")


@dataclass(frozen=True)
class Fact:
    sort: str
    file: str = ""
    name: str = ""
    owner: str = ""
    kind: str = ""
    params: tuple[str, ...] = ()
    value: str = ""


@dataclass(frozen=True)
class Claim:
    """`stale` is None where the oracle cannot tell."""

    fact: Fact
    text: str
    stale: bool | None


def claims(old: Release, new: Release, seed: str) -> list[Claim]:
    """Each fact is said once."""
    chance, by_sort = random.Random(seed), dict[str, list[Fact]]()
    for fact in dict.fromkeys(_facts(old, new)):
        by_sort.setdefault(fact.sort, []).append(fact)
    found = {}
    for sort, facts in by_sort.items():
        for fact in chance.sample(facts, min(len(facts), 10 if sort == "no file" else _PER_KIND)):
            wording = chance.choice(WORDINGS[sort])
            fact = fact if "{file}" in wording else replace(fact, file="")
            # "`f` in `a.py` is `3`" does not say which class's `f`.
            fact = fact if "{owner}" in wording or "{full}" in wording else replace(fact, owner="")
            if _holds(fact, old):
                now, text = _holds(fact, new), _say(fact, wording)
                found[text] = Claim(fact, text, None if now is None else not now)
    return list(found.values())


def _say(fact: Fact, wording: str) -> str:
    full, params = ".".join(filter(None, (fact.owner, fact.name))), ", ".join(fact.params)
    return wording.format_map(asdict(fact) | {"full": full, "params": params, "param": params})


def _facts(old: Release, new: Release) -> Iterator[Fact]:
    files = [file for file in old.files if "/" in file and " " not in file and not _NOT_PRODUCT.search(file)]
    yield from (Fact("file", file) for file in files)
    # The one use of the new release: half of the absent files are ones that come later.
    later = [file for file in new.files if "/" in file and file not in old.files and not _NOT_PRODUCT.search(file)]
    for file in later:
        yield from (Fact("no file", file), Fact("no file", re.sub(r"(?=\.\w+$)", "_compat", file)))
    for definition in old.definitions:
        if not _NOT_PRODUCT.search(definition.file) and re.fullmatch(r"_?[A-Za-z]\w+", definition.name):
            yield from _about(definition)
    for name, version in old.dependencies.items():
        yield Fact("dependency", name=name)
        if old.package and re.fullmatch(r"[~^]?[\d.]+", version):
            yield Fact("version", name=name, value=version)
    yield from (Fact("script", name=name) for name in old.package.get("scripts", ()))
    for key, value in old.package.items():
        if isinstance(value, str) and " " not in value:
            yield Fact("key", name=key, value=json.dumps(value))


def _about(d: Definition) -> Iterator[Fact]:
    if d.kind == "field":
        return
    if d.kind == "method":
        yield Fact("member", d.file, d.name, d.owner)
    else:
        yield from (Fact(sort, d.file, d.name, kind=d.kind) for sort in ("symbol in file", "symbol"))
    names = tuple(name for name, _ in d.params or ())
    if names and all(re.fullmatch(r"[*.]*\w+", name) for name in names):
        yield Fact("signature", d.file, d.name, d.owner, params=names)
        yield from (Fact("parameter", d.file, d.name, d.owner, params=(name,)) for name in names if name.isidentifier())
    if d.kind == "constant" and d.value and re.fullmatch(r"[^`\\]{1,60}", d.value):
        yield Fact("value", d.file, d.name, d.owner, value=d.value)


def _holds(fact: Fact, release: Release) -> bool | None:
    if fact.sort in ("file", "no file"):
        return (fact.file in release.files) == (fact.sort == "file")
    if fact.sort in ("dependency", "version"):
        return fact.name in release.dependencies and fact.value in ("", release.dependencies[fact.name])
    if fact.sort == "script":
        return fact.name in release.package.get("scripts", ())
    if fact.sort == "key":
        return json.dumps(release.package.get(fact.name)) == fact.value
    try:
        answers = [_fits(fact, definition) for definition in release.find(fact.name, fact.owner, fact.file)]
    except UnknownError:
        return None
    return True if True in answers else None if None in answers else False


def _fits(fact: Fact, definition: Definition) -> bool | None:
    if fact.value:
        return None if definition.value is None else json.loads(definition.value) == json.loads(fact.value)
    if not fact.params:
        return True
    if definition.params is None:
        return None
    names = [name for name, _ in definition.params]
    if fact.sort == "parameter":
        return True if fact.params[0] in names else None if any(name.startswith("**") for name in names) else False
    return _same_signature(fact.params, definition.params, definition.keywords)


def _same_signature(stated: Sequence[str], params: Sequence[tuple[str, bool]], keywords: Sequence[str]) -> bool:
    """Every stated parameter is there, in that order unless it goes by name, and any new one is optional."""
    stated, names = [name.lstrip("*.") for name in stated], [name.lstrip("*.") for name, _ in params]
    placed = [name for name in stated if name not in keywords]
    required = [name for name, optional in params if not optional]
    return set(required) <= set(stated) <= set(names) and placed == [name for name in names if name in placed]
