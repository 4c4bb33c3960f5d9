"""Gathers notes with proofs for the replay. One model writes them through the real tool, and another labels them.

    python -m benchmarks.verify.trial write FOLDER --clones CLONES   then give writer.md and each FOLDER/write/NAME to a model
    python -m benchmarks.verify.trial label FOLDER --clones CLONES   then give labeller.md and each FOLDER/label/NAME to another
    python -m benchmarks.verify.trial keep FOLDER --clones CLONES    saves the answers under labels/proved, and scores them

The repositories and commits are those of labels/proved/aside. The later commit
is not checked out until the notes are written, and the labeller sees neither proofs nor verdicts.
"""  # noqa: E501

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.verify import replay
from benchmarks.verify.labelled import LABELS, clone, entries, switch
from benchmarks.verify.packages import run
from goncho_md import Memory

_TOOL = """\
#!{python}
import json, sys
from pathlib import Path

sys.path.insert(0, {product!r})
from goncho_md import GonchoError, Memory, Toolbox
from goncho_md.hosts.advice import INSTRUCTIONS

here = Path(__file__).resolve().parent
with Memory.open(here / "vault", retrieval="lexical") as memory:
    tools = Toolbox(memory, root=here / "project", audit_log=here / "calls.log")
    try:
        if sys.argv[1:]:
            print(json.dumps(tools.call(sys.argv[1], sys.stdin.read())))
        else:
            print(INSTRUCTIONS, *map(json.dumps, tools.schemas()), sep="\\n\\n")
    except GonchoError as error:
        sys.exit(str(error))
"""


def write(entry: dict[str, Any], folder: Path, clones: Path) -> None:
    desk = _desk(folder, "write", entry)
    _check_out(clones, entry["repo"], entry["then"], desk / "project")
    Memory.open(desk / "vault", create=True, retrieval="lexical").close()
    tool = desk / "memory"
    tool.write_text(_TOOL.format(python=sys.executable, product=str(Path(__file__).parents[2])), "utf-8")
    tool.chmod(0o755)


def label(entry: dict[str, Any], folder: Path, clones: Path) -> None:
    desk = _desk(folder, "label", entry)
    notes = [{"id": note["id"], "text": note["text"]} for note in _notes(_desk(folder, "write", entry))]
    _check_out(clones, entry["repo"], entry["now"], desk / "project")
    _save(desk / "notes.json", notes)


def keep(entry: dict[str, Any], folder: Path, clones: Path) -> None:
    labels = {one["id"]: one for one in json.loads((_desk(folder, "label", entry) / "labels.json").read_bytes())}
    notes = _notes(_desk(folder, "write", entry))
    if left := [one["id"] for one in notes if labels.get(one["id"], {}).get("label") not in replay.LABELS]:
        raise SystemExit(f"{entry['repo']}: these notes have no label: {', '.join(left)}")
    labelled = [note | {key: labels[note["id"]][key] for key in ("label", "why")} for note in notes]
    _save(LABELS / "proved" / "aside" / f"{entry['repo'].replace('/', '+')}.json", entry | {"notes": labelled})


def _desk(folder: Path, step: str, entry: dict[str, Any]) -> Path:
    return folder / step / str(entry["repo"]).partition("/")[2]


def _check_out(clones: Path, repo: str, commit: str, folder: Path) -> None:
    """With no other commit, earlier or later."""
    if folder.exists():
        raise SystemExit(f"{folder} is there already. Remove it to start again.")
    clone(clones, repo, folder)
    switch(folder, commit)
    shutil.rmtree(folder / ".git")
    for command in ("init -q", "add -Af", "-c user.name=Pat -c user.email=pat@example.com commit -qm Start"):
        run("git", *command.split(), cwd=folder)


def _notes(desk: Path) -> list[dict[str, Any]]:
    with Memory.open(desk / "vault", retrieval="lexical") as memory:
        claims = [memory.get(row.id) for row in memory.list(kind="claim", status="active", limit=1000).rows]
    if not claims:
        raise SystemExit(f"Nothing is saved in {desk} yet.")
    return [
        {
            "id": f"{number:02}",
            "text": claim.text,
            "cites": ["::".join(filter(None, [cite.file, cite.target])) for cite in claim.cites if cite.seen is None],
            "proof": [replay.without_text(proof, desk / "project") for proof in claim.proof],
        }
        for number, claim in enumerate(sorted(claims, key=lambda claim: (claim.created, claim.id)), 1)
    ]


def _save(file: Path, value: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def main() -> None:
    steps = {"write": write, "label": label, "keep": keep}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clones", type=Path, required=True, help="a folder of whole clones, each named OWNER+NAME")
    options = parser.parse_args()
    for entry in entries("proved", "aside"):
        steps[options.step](entry, options.folder.resolve(), options.clones)
    shutil.copytree(Path(__file__).with_name("prompts"), options.folder, dirs_exist_ok=True)
    if options.step == "keep":
        print(*replay.proved(["aside"], options.clones), sep="\n")


if __name__ == "__main__":
    main()
