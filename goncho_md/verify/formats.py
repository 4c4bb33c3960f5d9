"""Reports for CI: SARIF 2.1.0, and the annotations of GitHub Actions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from goncho_md.model import BROKEN, Report

Level = Literal["error", "warning", "note"]

_RULES = {
    "stale": "The text says something about the project that is no longer so.",
    "doubtful": "The text cites something that is not there, or lines that have moved.",
    "recheck": "The code that the text rests on has changed since the text was written.",
}


class Result(NamedTuple):
    rule: str
    level: Level
    file: Path
    line: int
    message: str


def results(reports: Sequence[Report], folder: Path, *, strict: bool) -> Iterator[Result]:
    """`folder` is where the reports' paths start."""
    for report in reports:
        if not (report.recheck or any(check.doubtful or check.verdict in BROKEN for check in report.checks)):
            continue
        file = (folder / report.path).resolve()
        for check in {(check.line, check.detail): check for check in report.checks}.values():
            if check.verdict in BROKEN:
                yield Result("stale", "error", file, check.line or report.line, check.detail)
            elif check.doubtful:
                yield Result(
                    "doubtful", "error" if strict else "warning", file, check.line or report.line, check.detail
                )
        if recheck := report.recheck:
            message = f"{recheck.summary}:\n{recheck.excerpt}"
            level: Level = "note" if not recheck.proof else "error" if strict else "warning"
            yield Result("recheck", level, file, report.line, message)


def sarif(found: Sequence[Result], top: Path) -> dict[str, Any]:
    """Files under `top`, the repository's folder, are named from there."""
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {"tool": {"driver": {"name": "goncho-md", "rules": rules}}, "results": [_in_sarif(one, top) for one in found]}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _in_sarif(result: Result, top: Path) -> dict[str, Any]:
    uri = quote(_name(result.file, top), errors="replace") if result.file.is_relative_to(top) else result.file.as_uri()
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": result.line}}
    # In a SARIF message, square brackets make a link.
    text = result.message.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": result.rule,
        "level": result.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }


def annotation(result: Result, top: Path) -> str:
    file = _escaped(_name(result.file, top)).replace(":", "%3A").replace(",", "%2C")
    command = "notice" if result.level == "note" else result.level
    return f"::{command} file={file},line={result.line},title={result.rule}::{_escaped(result.message)}"


def _name(file: Path, top: Path) -> str:
    return (file.relative_to(top) if file.is_relative_to(top) else file).as_posix()


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
