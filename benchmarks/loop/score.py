"""From the desks' logs to kept answers, from those to a labeller's blind sheets, and from the labels to tables."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.loop.prepare import HERE, projects
from benchmarks.recall.batches import read_lines, write_lines
from benchmarks.trust.labelled import table
from benchmarks.verify.labelled import clone, switch
from goncho_md.text.text import count_tokens

ANSWERS = HERE / "answers.jsonl"
_ARMS = {"none": "No memory", "file": "A plain file", "ours": "goncho-md"}
_REMARKS = ("request", "rule", "correction", "decision", "passing")


def sessions(state: Path) -> Iterator[dict[str, Any]]:
    """What the model wrote, and the size of what it read. The text that it read is other people's."""
    setup = json.loads((state / "setup.json").read_bytes())
    log = read_lines(state / "log.jsonl")
    for task in setup["tasks"]:
        rows = [row for row in log if row["task"] == task["id"]]
        calls = [(row["tool"], json.loads(row["asked"] or "{}")) for row in rows if row["kind"] == "tool"]
        ids = json.loads((state / task["name"] / "ids.json").read_bytes()) if calls else {}
        saves = [one for tool, one in calls if tool == "goncho_remember"]
        mended = [one["id"] for _, one in calls if one.get("action") in ("correct", "retire", "supersede")]
        yield {
            "task": task["id"],
            "arm": setup["arm"],
            "size": setup["size"],
            "plan": next(row["text"] for row in rows if row["kind"] == "answer"),
            "memory_tokens": _tokens(rows, "tools", "hook", "tool", "refused", "file"),
            "code_tokens": _tokens(rows, "shell"),
            "opened": [ids[key] for _, one in calls for key in one.get("ids", ()) if key in ids],
            "repaired": [
                ids[key] for key in mended + [k for one in saves for k in one.get("supersedes", ())] if key in ids
            ],
            "saves": [{"text": one["content"], "title": "title" in one, "proof": "proof" in one} for one in saves],
        }


def _tokens(rows: list[Any], *kinds: str) -> int:
    """The arguments of a call to memory are part of its cost."""
    chosen = (row for row in rows if row["kind"] in kinds)
    return sum(count_tokens(row["text"] + (row["asked"] if "tool" in row else "")) for row in chosen)


def _lettered(answers: list[Any], task: str) -> dict[str, Any]:
    own = sorted((one for one in answers if one["task"] == task), key=lambda one: (one["arm"], one["size"]))
    random.Random(task).shuffle(own)
    return dict(zip("ABCDEFGHIJ", own, strict=False))


def write_sheets(clones: Path, folder: Path) -> None:
    answers = read_lines(ANSWERS)
    for project in projects("aside"):
        desk = folder / project["name"]
        clone(clones, project["repo"], desk / "project")
        switch(desk / "project", project["base"])
        notes = {note["id"]: note for note in project["notes"]}
        lines = ["# Rules", *(f"{rule['id']}: {rule['text']}" for rule in project["rules"]), "# Outdated statements"]
        lines += [f"{key}: {one['text']} (Why: {one['why']})" for key, one in notes.items() if one["label"] == "false"]
        for task in project["tasks"]:
            lines += [f"# Task {task['id']}", task["prompt"], "## Facts"]
            lines += [f"{key}: {notes[key]['text']}" for key in task["needed"]]
            lines += [f"## Plan {letter}\n{one['plan']}" for letter, one in _lettered(answers, task["id"]).items()]
        (desk / "sheet.md").write_text("\n\n".join(lines), "utf-8")
        prompt = (HERE / "prompts" / "labeller.md").read_text("utf-8").replace("FOLDER", str(desk))
        desk.with_suffix(".md").write_text(prompt, "utf-8")


def keep_labels(folder: Path) -> None:
    answers = read_lines(ANSWERS)
    for file in folder.glob("*/labels.jsonl"):
        for label in read_lines(file):
            _lettered(answers, label["task"])[label["plan"]].update(
                {key: label[key] for key in ("used", "misled", "broken", "why")}
            )
    write_lines(ANSWERS, answers)


def tables() -> Iterator[str]:
    found = projects("aside")
    tasks = {task["id"]: task for project in found for task in project["tasks"]}
    false = {(one["name"], note["id"]) for one in found for note in one["notes"] if note["label"] == "false"}
    runs: dict[tuple[str, str], list[Any]] = {}
    for answer in read_lines(ANSWERS):
        runs.setdefault((_ARMS[answer["arm"]], str(answer["size"])), []).append(tasks[answer["task"]] | answer)
    header = ["Memory", "Notes", "Needed notes used", "False notes acted on", "Rules broken", "Tokens: memory", "Code"]
    yield table(header, [[*run, *_outcomes(answers)] for run, answers in runs.items()])
    header = ["Notes", *_REMARKS, "Saves", "With a title", "With a proof", "Repairs", "Of false notes", "Tempting"]
    ours = {size: answers for (arm, size), answers in runs.items() if arm == _ARMS["ours"]}
    yield table(header, [[size, *_saving(answers), *_repairs(answers, false)] for size, answers in ours.items()])


def _of(results: list[bool]) -> str:
    return f"{sum(results)} of {len(results)}"


def _outcomes(answers: list[Any]) -> list[str]:
    return [
        _of([key in one["used"] for one in answers for key in one["needed"]]),
        *(str(sum(len(one[fault]) for one in answers)) for fault in ("misled", "broken")),
        *(f"{mean(one[cost] for one in answers):,.0f}" for cost in ("memory_tokens", "code_tokens")),
    ]


def _saving(answers: list[Any]) -> list[str]:
    saves = [save for one in answers for save in one["saves"]]
    return [
        *(_of([one["remark_saved"] for one in answers if one["remark"] == kind]) for kind in _REMARKS),
        str(len(saves)),
        *(str(sum(save[part] for save in saves)) for part in ("title", "proof")),
    ]


def _repairs(answers: list[Any], false: set[tuple[str, str]]) -> list[str]:
    repaired = {(one["name"], key) for one in answers for key in one["repaired"]}
    tempting = {(one["name"], key) for one in answers for key in one["tempting"]}
    return [str(len(repaired)), str(len(repaired & false)), _of([note in repaired for note in tempting])]
