"""What a memory's proofs add to its report."""

from __future__ import annotations

from goncho_md.errors import GitError
from goncho_md.model import Check, Reason, Recheck, Record
from goncho_md.model.proofs import Proof, target_of
from goncho_md.project.tree import Tree
from goncho_md.text.text import one_line
from goncho_md.verify import proofs
from goncho_md.verify.passage import OUT_OF_TIME, packed, unpacked
from goncho_md.verify.proofs.checked import screened

_REWORDED = "it holds, but the text has been changed since; confirm that it still proves it"


def examined(record: Record, tree: Tree) -> tuple[list[Check], Recheck | None]:
    """A check for each proof, and one recheck for all that are broken."""
    key = "proofs", repr(record.proof), record.reworded, record.commit
    checks, recheck = unpacked(tree.store.kept(key, lambda: packed(*_examined(record, tree), record.line)), record.line)
    return list(checks), recheck


def _examined(record: Record, tree: Tree) -> tuple[list[Check], Recheck | None]:
    results = [_result(proof, record, tree) for proof in record.proof]
    checks = [check for check, _ in results]
    broken = [found for _, found in results if found and found.status == "broken"]
    if not broken:
        return checks, None
    excerpt = "\n".join(found.excerpt for found in broken)
    detail = screened("; ".join(dict.fromkeys(found.detail for found in broken)))
    return checks, Recheck(screened(broken[0].path), broken[0].line, excerpt, record.commit or "", detail)


def _result(proof: Proof, record: Record, tree: Tree) -> tuple[Check, proofs.Checked | None]:
    target = one_line(target_of(proof), 200)
    try:
        found = proofs.check(proof, tree)
    except TimeoutError:
        return Check("proof", target, "unchecked", OUT_OF_TIME, reason="out-of-time"), None
    except GitError as error:
        return Check("proof", target, "unchecked", screened(str(error)), reason="undecidable"), None
    if found.status != "holds":
        reason: Reason = "proof-broken" if found.status == "broken" else "undecidable"
        return Check("proof", target, "unchecked", screened(found.detail), line=record.line, reason=reason), found
    if record.reworded:
        return Check("proof", target, "unchecked", _REWORDED, line=record.line, reason="reworded"), found
    detail = screened(f"it holds at {found.path}:{found.line}" if found.line else "it holds")
    return Check("proof", target, "ok", detail, line=record.line, reason="proved"), found


def judged_stale(reason: str, line: int, fix: str | None = None) -> Check:
    return Check(
        "audit", "the statement", "changed", screened(reason), line=line, reason="judged", now=fix and screened(fix)
    )
