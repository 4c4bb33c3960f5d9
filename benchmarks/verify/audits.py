"""`audit` on labelled instruction files: `python -m benchmarks.verify.audits STEP --clones FOLDER`.

`ask` writes the prompts that an agent would get. A model answers them through `goncho-md audit --answers`. `keep` turns
the locks into data with none of the repositories' text, and lists statements for a second model to label as "true" or
"false", now and at a later commit. `score` and `years` replay that data through the product.
"""

from __future__ import annotations

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.verify.labelled import LABELS, SPLITS, Snapshot, checkout, clone, snapshots, switch
from benchmarks.verify.packages import OUT, run
from goncho_md.errors import InputError
from goncho_md.hosts.auditing import prompt
from goncho_md.model.proofs import Proof, as_asked
from goncho_md.project.tree import LOCK_FILE
from goncho_md.text.text import count_tokens
from goncho_md.verify import proofs
from goncho_md.verify.audit.asking import batches
from goncho_md.verify.audit.lock import Standing
from goncho_md.verify.audited import DocumentAudit
from goncho_md.verify.documents import verifying

ANSWERS = LABELS / "audits"


def _name(snapshot: Snapshot) -> str:
    return f"{snapshot.repo.replace('/', '+')}@{snapshot.commit[:10]}"


def _standings(snapshot: Snapshot, folder: Path) -> list[Standing]:
    with verifying(folder) as verifier:
        found = DocumentAudit(verifier, [str(folder / snapshot.file)]).standings()
    return [one for one in found if snapshot.scored is None or one.statement.line in snapshot.scored]


def ask(snapshot: Snapshot, folder: Path) -> None:
    (folder / LOCK_FILE).unlink(missing_ok=True)
    (prompts := OUT / "audits" / _name(snapshot)).mkdir(parents=True, exist_ok=True)
    standings = _standings(snapshot, folder)
    with verifying(folder) as verifier:
        texts = [prompt(batch) for batch in batches(standings, verifier.tree)]
    for number, text in enumerate(texts, 1):
        (prompts / f"{number}.md").write_text(text, "utf-8")
    print(_name(snapshot), folder, snapshot.file, len(standings), sum(map(count_tokens, texts)) // len(standings))


def keep(snapshot: Snapshot, folder: Path, file: Path) -> None:
    def as_places(proof: Proof) -> Proof:
        if "quote" not in proof:
            return as_asked(proof)
        text = (folder / proof["file"]).read_text("utf-8", "replace")
        found = re.search(r"\s*".join(map(re.escape, proof["quote"].split())), text)
        return {"file": proof["file"], "letters": found and found.span(), "within": proof.get("within")}

    given = [
        {"id": one.statement.id, "verdict": one.answer.verdict, "proof": list(map(as_places, one.answer.proof))}
        for one in _standings(snapshot, folder)
        if one.answer
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(one) + "\n" for one in given), "utf-8")


def _replay(snapshot: Snapshot, folder: Path, file: Path) -> list[Standing]:
    def as_given(proof: dict[str, Any]) -> Proof:
        if "letters" in proof and (span := proof.pop("letters")):
            proof["quote"] = (folder / proof["file"]).read_text("utf-8", "replace")[slice(*span)]
            return proof
        return as_asked(proof)

    given = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    (folder / LOCK_FILE).unlink(missing_ok=True)
    with verifying(folder) as verifier:
        answers = [one | {"proof": list(map(as_given, one["proof"])), "reason": "Replayed."} for one in given]
        if refused := DocumentAudit(verifier, [str(folder / snapshot.file)]).record(answers).refused:
            print(f"{_name(snapshot)}: {len(refused)} answers no longer fit: {next(iter(refused.values()))}")
    return _standings(snapshot, folder)


def score(snapshot: Snapshot, folder: Path, file: Path) -> Counter[str]:
    """An alarm on lines with no label `stale` is right only if a second model, which judged it afterwards, agrees."""
    standings = _replay(snapshot, folder, file)
    judged = _labels(file, "judged")
    spans = {one.statement: range(one.statement.line, one.statement.end_line + 1) for one in standings}
    alarms = [one.statement for one in standings if one.report.verdict == "stale"]
    unlabelled = [one for one in alarms if (snapshot.stale | snapshot.judged).isdisjoint(spans[one])]
    with verifying(folder) as verifier:
        tokens = sum(count_tokens(prompt(batch)) for batch in batches(standings, verifier.tree))
    return Counter(
        statements=len(standings),
        tokens=tokens,
        stale=len(snapshot.stale),
        found=sum(any(line in spans[one] for one in alarms) for line in snapshot.stale),
        alarms=len(alarms),
        right=len(alarms) - sum(judged.get(one.id) != "false" for one in unlabelled),
        unjudged=sum(one.id not in judged for one in unlabelled),
    )


def to_label(snapshot: Snapshot, folder: Path) -> None:
    """For a second model. Alarms with no label are mixed with as many statements that held, so that it is not led."""
    standings = _standings(snapshot, folder)
    known = snapshot.stale | snapshot.judged
    held = [one.statement for one in standings if one.answer and one.answer.proof and one.report.verdict != "stale"]
    alarms = [one.statement for one in standings if one.report.verdict == "stale"]
    alarms = [one for one in alarms if known.isdisjoint(range(one.line, one.end_line + 1))]
    mixed = [*alarms, *random.Random(0).sample(held, min(len(alarms), len(held)))]
    for sort, chosen in (("judged", mixed), ("later", held)):
        listed = [{"id": one.id, "line": one.line, "under": one.under, "text": one.text} for one in chosen]
        text = json.dumps(sorted(listed, key=lambda one: one["line"]), indent=1)
        (OUT / "audits" / _name(snapshot) / f"to-be-{sort}.json").write_text(text, "utf-8")


def _labels(answers: Path, sort: str) -> dict[str, str]:
    file = answers.with_suffix(f".{sort}.json")
    return dict(json.loads(file.read_text("utf-8"))) if file.exists() else {}


def years(snapshot: Snapshot, clones: Path, file: Path) -> Counter[str]:
    """The file stays as it was audited while the code moves on. Each broken proof is accepted again at once.

    A look is needless unless it is the first at a statement that a second model found false at the last commit.
    """
    labels = _labels(file, "later")
    last = labels.pop("commit")
    folder = OUT / "years" / _name(snapshot)
    if not folder.is_dir():
        clone(clones, snapshot.repo, folder)
    switch(folder, snapshot.commit)
    answered = [one for one in _replay(snapshot, folder, file) if one.answer and one.report.verdict != "stale"]
    live = {one.statement.id: list(one.answer.proof) for one in answered if one.answer and one.answer.proof}
    text = (folder / snapshot.file).read_bytes()
    commits = run("git", "rev-list", "--first-parent", "--reverse", f"{snapshot.commit}..{last}", cwd=folder).split()
    looks = Counter[str]()
    with verifying(folder) as verifier:
        for commit in commits:
            run("git", "reset", "--quiet", "--hard", commit, cwd=folder)
            with verifier.run():
                looks.update(list(_second_looks(live, verifier.tree)))
    switch(folder, last)
    (folder / snapshot.file).parent.mkdir(parents=True, exist_ok=True)
    (folder / snapshot.file).unlink(missing_ok=True)
    (folder / snapshot.file).write_bytes(text)
    looks.update(
        {one.statement.id for one in _standings(snapshot, folder) if one.report.verdict == "stale"} - set(looks)
    )
    asked = {one.statement.id for one in answered}
    false = {id for id, label in labels.items() if label == "false" and id in asked}
    flagged = len(false & set(looks))
    on_true = sum(number for id, number in looks.items() if id in asked - false)
    all_looks = sum(number for id, number in looks.items() if id in asked)
    return Counter(
        commits=len(commits), false=len(false), flagged=flagged, needless=all_looks - flagged, on_true=on_true
    )


def _second_looks(live: dict[str, list[Proof]], tree: Any) -> Iterator[str]:
    for id, held in list(live.items()):
        if any(proofs.check(proof, tree).status == "broken" for proof in held):
            yield id
            try:
                live[id] = [proofs.renew(proof, tree) for proof in held]
            except InputError:
                del live[id]  # it waits for the next audit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("ask", "keep", "score", "years"))
    parser.add_argument("names", nargs="*", metavar="OWNER+NAME@COMMIT", help="default: all that have answers")
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--split", choices=SPLITS, default="aside")
    options = parser.parse_args()
    total = Counter[str]()
    for snapshot in snapshots("files", options.split):
        file = ANSWERS / options.split / f"{_name(snapshot)}.jsonl"
        if _name(snapshot) in options.names if options.names else file.exists():
            folder = checkout(options.clones, snapshot.repo, snapshot.commit)
            if options.step == "ask":
                ask(snapshot, folder)
            elif options.step == "keep":
                keep(snapshot, folder, file)
                to_label(snapshot, folder)
            elif options.step == "score" or _labels(file, "later"):
                row = (
                    score(snapshot, folder, file) if options.step == "score" else years(snapshot, options.clones, file)
                )
                print(_name(snapshot), dict(row), flush=True)
                total.update(row)
    print("all", dict(total))


if __name__ == "__main__":
    main()
