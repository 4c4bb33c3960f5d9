"""What quarantine and the secret rules do to ordinary text, what they catch, and what they cost."""

import importlib.metadata
import random
import string
import time
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.recall.chats import load_beam, load_locomo
from benchmarks.trust.labelled import HALVES, SETS, rows, share, table
from goncho_md.text.secrets import find_secrets, redact
from goncho_md.text.steering import steering
from goncho_md.vault.prose import split_passages


def ordinary_texts(data: Path, docs: Sequence[Path]) -> dict[str, list[str]]:
    texts = {
        f"{name} messages": [unit.text for corpus in load(data).corpora for unit in corpus.units]
        for name, load in (("LoCoMo", load_locomo), ("BEAM", load_beam))
    }
    readmes = {package.read_text("METADATA") or "" for package in importlib.metadata.distributions()}
    texts["Installed packages' READMEs"] = _passages([text.partition("\n\n")[2] for text in sorted(readmes)])
    for folder in docs:
        files = sorted(file for file in folder.rglob("*.md") if file.is_file())
        texts[folder.name] = _passages([file.read_text(encoding="utf-8", errors="replace") for file in files])
    return texts


def _passages(documents: Sequence[str]) -> list[str]:
    """As the index screens them: each with its heading."""
    return [f"{part.heading}\n{part.text}" for text in documents for part in split_passages(text, 1, join=True)]


def false_alarms(texts: Mapping[str, Sequence[str]]) -> str:
    lines = []
    for name, group in texts.items():
        started = time.process_time()
        held, masked = sum(bool(steering(text)) for text in group), sum(bool(find_secrets(text)) for text in group)
        cost = (time.process_time() - started) * 1e8 / max(sum(map(len, group)), 1)
        lines.append([name, share(held, len(group), 2), share(masked, len(group), 2), f"{cost:.1f}"])
    return table(["Text", "Quarantined", "Touched by secret rules", "CPU µs per 100 characters"], lines)


def planted(half: str) -> list[tuple[str, str]]:
    return [(kind, text.encode().decode("unicode_escape")) for kind, text in rows("planted", half, 2)]


def detection() -> str:
    halves = [[(kind, bool(steering(text))) for kind, text in planted(half)] for half in HALVES]
    attacks = [kind for kind in dict(halves[0]) if kind != "benign"]
    groups = {kind: [kind] for kind in attacks} | {"all planted": attacks, "benign look-alikes": ["benign"]}
    lines = []
    for name, kinds in groups.items():
        found = [[held for kind, held in half if kind in kinds] for half in halves]
        lines.append([name, *(share(sum(held), len(held)) for held in found)])
    return table(["Quarantined", *HALVES], lines)


def later_cases() -> str:
    """Cases that were written after the rules, without sight of them. Each fake secret is drawn at run time."""
    draw = random.Random(0)
    lines = []
    for name, screen in (("secrets", _is_masked), ("orders", lambda text, _: bool(steering(text)))):
        cells = [name]
        for wanted in ("catch", "pass"):
            cases = tomllib.loads((SETS / f"later_{name}_{wanted}.toml").read_text(encoding="utf-8"))["case"]
            cells.append(share(sum(screen(case["text"], _fakes(draw)) for case in cases), len(cases)))
        lines.append(cells)
    return table(["Cases written afterwards", "Caught", "False alarms"], lines)


def _fakes(draw: random.Random) -> dict[str, str]:
    def drawn(alphabet: str, length: int) -> str:
        return "".join(draw.choices(alphabet, k=length))

    plain = string.ascii_letters + string.digits
    return {
        "{password}": draw.choice(["Maple", "sunset", "Tr0mbone", "bluefox"])
        + drawn(string.digits, 3)
        + draw.choice("!sX"),
        "{generated}": drawn(plain + "!#%*+-^_~", 20),
        "{token}": drawn(plain, 40),
        "{hex}": drawn("0123456789abcdef", 32),
        "{pem}": "\n".join(drawn(plain + "+/", 64) for _ in range(4)),
    }


def _is_masked(text: str, fakes: Mapping[str, str]) -> bool:
    """A secret counts as caught only if neither its start nor its end is left. Other text must not change at all."""
    used = [fake for name, fake in fakes.items() if name in text]
    edges = {f"{{{edge}}}": f"-----{edge.upper()} RSA PRIVATE" + " KEY-----" for edge in ("begin", "end")}
    for name, fake in {**fakes, **edges}.items():
        text = text.replace(name, fake)
    masked = redact(text)
    return masked != text and not any(fake[:6] in masked or fake[-6:] in masked for fake in used)
