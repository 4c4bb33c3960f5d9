"""The report on claims that are generated from pairs of releases. It needs npm, a JDK and micromamba."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from benchmarks.verify import accuracy
from benchmarks.verify.accuracy import Cited, Result
from benchmarks.verify.packages import OUT, PACKAGES
from benchmarks.verify.tables import share
from goncho_md.model import BROKEN

_METHODS = ("remembered", "hand-written", "path exists")


def _scores(results: Sequence[Result], method: str) -> str:
    alarms = [bool(result.claim.stale) for result in results if result.verdicts[method] == "stale"]
    stale = sum(bool(result.claim.stale) for result in results)
    return f"{share(sum(alarms), len(alarms))} / {share(sum(alarms), stale)}"


def _claims_table(everything: Sequence[Result]) -> Iterator[str]:
    results = [result for result in everything if result.claim.stale is not None]
    groups = {"All": results}
    for result in sorted(results, key=lambda result: result.package.held_out):
        groups.setdefault(f"{'held-out' if result.package.held_out else 'development'} packages", []).append(result)
    for result in results:
        groups.setdefault(result.package.language, []).append(result)
    for result in results:
        groups.setdefault(result.claim.fact.sort, []).append(result)
    yield "Precision / recall for stale. An unchecked stale claim is a miss.\n"
    yield f"| Claims | Count | Stale | {' | '.join(_METHODS)} |\n|---|--:|--:|--:|--:|--:|"
    for name, group in groups.items():
        stale = sum(bool(result.claim.stale) for result in group)
        yield f"| {name} | {len(group)} | {stale} | {' | '.join(_scores(group, method) for method in _METHODS)} |"
    yield f"\nLeft out, since the oracle cannot judge them: {len(everything) - len(results)}."
    for method in _METHODS[:2]:
        true, false = ([r.verdicts[method] for r in results if r.claim.stale == stale] for stale in (False, True))
        shares = (share(said.count("verified") + said.count("found"), len(said)) for said in (true, false))
        yield "Shown as found or verified, {}: {} of true claims, {} of stale ones.".format(method, *shares)


def _docs_table(cited: Sequence[Cited]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for one in cited:
        name = f"{'held-out' if one.package.held_out else 'development'} packages, {one.baseline}"
        groups.setdefault(name, []).append(one.check.verdict)
    yield "\nEach release's own docs. Every alarm counts as false.\n"
    yield "| Docs | Citations | Ok | Alarms | Of all | Of those decided |\n|---|--:|--:|--:|--:|--:|"
    for name, verdicts in groups.items():
        alarms, ok, total = sum(verdict in BROKEN for verdict in verdicts), verdicts.count("ok"), len(verdicts)
        yield f"| {name} | {total} | {ok} | {alarms} | {share(alarms, total)} | {share(alarms, alarms + ok)} |"


def _mistakes(results: Sequence[Result], cited: Sequence[Cited]) -> Iterator[str]:
    """Of the development half only, so that the rest stays unseen."""
    for r in results:
        for method, detail in r.details.items():
            wrong = r.claim.stale is not None and r.claim.stale != (r.verdicts[method] == "stale")
            if wrong and not r.package.held_out:
                yield f"{'miss' if r.claim.stale else 'alarm'} {method} {r.package.name}: {r.claim.text} => {detail}\n"
    for one in cited:
        if one.check.verdict in BROKEN and not one.package.held_out:
            yield f"docs {one.baseline} {one.package.name}/{one.path}:{one.check.line}: {one.check.detail}\n"


def report(development_only: bool) -> Iterator[str]:
    results, cited = list[Result](), list[Cited]()
    for package in PACKAGES:
        if not (package.held_out and development_only):
            claims, docs = accuracy.measure(package)
            results += claims
            cited += docs
    (OUT / "mistakes.txt").write_text("".join(_mistakes(results, cited)), "utf-8")
    yield from _claims_table(results)
    yield from _docs_table(cited)
