"""Checks and context packs."""

from __future__ import annotations

from goncho_md.model import CheckVerdict, PackWarning, Reason, Verdict, frozen


@frozen()
class Check:
    """What live state says about one citation. `reason` is for programs, and `detail` for people.

    A `doubtful` check is unchecked, but worth a look: the thing seems to be the project's own and is not there, or
    the cited lines have moved. `now` is what it has become: a new name, value or line number.

    An `ok` check's reason is `exists`, `as-stated` (its value was compared too), `mentioned` (the code uses the name,
    but no definition was found), `absent` (as the text says) or `proved`. A failed one's is `differs`, `back` (the text
    calls it absent), `moved`, `gone`, `renamed` or `judged` (by an audit).

    An `unchecked` one's is `never-held`, `gone-before` (the text was written), `shallow` (too little history to tell),
    `lines-moved` or `differs` (a doubt), `undecidable`, `out-of-time`, `limit`, `other-branch`, `no-root`,
    `proof-broken`, `reworded` (since its proof was given), `not-audited` or `vouched` (it fails, but a person has
    confirmed it).
    """

    kind: str
    target: str
    verdict: CheckVerdict
    detail: str = ""
    moved_to: str | None = None
    commit: str | None = None
    line: int | None = None
    reason: Reason | None = None
    doubtful: bool = False
    now: str | None = None

    @property
    def unconfirmed(self) -> bool:
        """It does not hold now, but may never have been meant as a citation, so it is no alarm."""
        return self.reason in ("never-held", "gone-before", "shallow")


@frozen()
class Recheck:
    """A change to the code that a claim rests on, in lines that bear on what it says.

    `excerpt` is a few lines of a diff. `since` is the commit at which the claim was written or last confirmed.
    `proof` says how its proof broke. It is empty for a claim that has none, where the lines are a guess.
    """

    path: str
    line: int
    excerpt: str
    since: str
    proof: str = ""

    @property
    def summary(self) -> str:
        if not self.proof:
            return f"{self.path}:{self.line} has changed since"
        return f"its proof is broken: {self.proof}" + (f" ({self.path}:{self.line})" if self.line else "")


@frozen()
class Report:
    """The checks of one claim or passage.

    `elsewhere` marks a fact from a branch that is not merged here. `was_stale` marks one that there was no time to
    check, and that was stale the last time.
    """

    id: str
    path: str
    line: int
    text: str
    verdict: Verdict
    checks: tuple[Check, ...]
    elsewhere: bool = False
    was_stale: bool = False
    recheck: Recheck | None = None


@frozen()
class PackItem:
    id: str
    kind: str
    path: str
    line: int
    text: str
    verdict: Verdict
    checks: tuple[Check, ...] = ()
    recheck: Recheck | None = None


@frozen()
class Omission:
    """A memory that a pack left out, and why."""

    id: str
    path: str
    line: int
    reason: str


@frozen()
class Pack:
    """Prompt-ready Markdown, and what went into it. `abstained` means that nothing matched the query.

    `titles` are the memories that are only listed. The text of each is its line in the list.
    """

    text: str
    tokens: int
    items: tuple[PackItem, ...]
    warnings: tuple[PackWarning, ...]
    omitted: int
    abstained: bool
    omissions: tuple[Omission, ...] = ()
    titles: tuple[PackItem, ...] = ()

    def __str__(self) -> str:
        return self.text
