"""Each arm's desk: the same checkouts and tasks, with no notes, with the notes in a plain file, or with ours."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.loop.desk import PLAIN_FILE
from benchmarks.packs.coding import general, with_titles
from benchmarks.packs.hooks import fill, filling
from benchmarks.verify.labelled import SPLITS, clone, entries, switch
from benchmarks.verify.packages import run
from benchmarks.verify.replay import _with_text
from goncho_md import Memory

HERE = Path(__file__).parent
_NOTES = 42  # and eight rules
_COMMAND = """\
#!{python}
import sys
from pathlib import Path

sys.path.insert(0, {product!r})
from benchmarks.loop.desk import Desk

verb = "".join(sys.argv[1:2])
print(Desk(Path({state!r})).do(verb, "" if verb in ("", "start") else sys.stdin.read()))
"""


def projects(split: str) -> list[Any]:
    """Those that were saved with proofs come first among a project's notes."""
    found = []
    for file in sorted((HERE / "tasks" / split).glob("*.json")):
        project = json.loads(file.read_bytes())
        repo = project["repo"]
        plain = next(entry for entry in entries("notes", split) if entry["repo"] == repo)
        proved = [
            note for half in SPLITS for one in entries("proved", half) if one["repo"] == repo for note in one["notes"]
        ]
        notes = [note | {"id": f"p{note['id']}"} for note in proved] + plain["notes"]
        notes = with_titles(repo, [note for note in notes if note["label"] != "unclear"][:_NOTES])
        named = {key for task in project["tasks"] for key in task["needed"] + task["tempting"]}
        if missing := named - {note["id"] for note in notes}:
            raise SystemExit(f"The tasks of {repo} name notes that it lacks: {', '.join(sorted(missing))}")
        name = repo.partition("/")[2]
        tasks = [task | {"id": f"{name}-{at}", "name": name} for at, task in enumerate(project["tasks"], 1)]
        more = {"name": name, "then": plain["then"], "notes": notes, "rules": general(repo, split), "tasks": tasks}
        found.append(project | more)
    return found


def prepare(split: str, arm: str, size: int, clones: Path, state: Path, desk: Path) -> None:
    """The model is given `desk`. It has only the command, and `state` has all that the command needs."""
    state.mkdir(parents=True)
    tasks = []
    for project in projects(split):
        _furnish(project, arm, size, clones, state / project["name"] / project["name"])
        tasks += [{key: task[key] for key in ("id", "name", "prompt")} for task in project["tasks"]]
    (state / "setup.json").write_text(json.dumps({"arm": arm, "size": size, "tasks": tasks}), "utf-8")
    (state / "log.jsonl").touch()
    desk.mkdir(parents=True)
    command = _COMMAND.format(python=sys.executable, product=str(HERE.parents[1]), state=str(state))
    (desk / "desk").write_text(command, "utf-8")
    (desk / "desk").chmod(0o755)
    prompt = (HERE / "prompts" / "agent.md").read_text("utf-8").replace("FOLDER", str(desk))
    desk.with_suffix(".md").write_text(prompt, "utf-8")


def _furnish(project: Any, arm: str, size: int, clones: Path, root: Path) -> None:
    clone(clones, project["repo"], root)
    added = filling([note["text"] for note in project["notes"] + project["rules"]], size, titled=True)
    vault = root.with_name("vault")
    if arm == "ours":
        switch(root, project["then"])
        _remember(project, vault, root, added)
    switch(root, project["base"])
    # The tasks' own commits may not be found.
    for ref in run("git", "for-each-ref", "--format=%(refname)", "refs/remotes", "refs/tags", cwd=root).split():
        run("git", "update-ref", "--no-deref", "-d", ref, cwd=root)
    run("git", "reflog", "expire", "--expire=all", "--all", cwd=root)
    if arm == "ours":
        with Memory.open(vault, retrieval="hybrid") as memory:
            memory.sync()
            memory.verify(root)  # so that no pack runs out of time on a cold repository
    elif arm == "file":
        rules, notes = (
            "".join(f"- {note['text']}\n" for note in part) for part in (project["rules"], project["notes"] + added)
        )
        (root / PLAIN_FILE).write_text(f"# Rules\n{rules}\n# Notes\n{notes}", "utf-8")


def _remember(project: Any, vault: Path, root: Path, added: list[Any]) -> None:
    labels = {}
    with Memory.open(vault, create=True, retrieval="lexical") as memory:
        with memory.batch():
            for rule in project["rules"]:
                memory.remember(rule["text"], title=rule["title"], when=rule["when"], pinned=True)
            for note in project["notes"]:
                proof = [_with_text(one, root) for one in note.get("proof", ())]
                given = {"title": note["title"], "when": note["when"], "cites": note.get("cites", ())}
                last = memory.remember(note["text"], root=root, proof=proof, **given)
                labels[last.id] = note["id"]
        fill(vault, added, str(memory.get(last.id).project))
    vault.with_name("ids.json").write_text(json.dumps(labels), "utf-8")
