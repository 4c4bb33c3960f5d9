"""What feedback says of each candidate."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.index import candidates
from goncho_md.read.search.pool import Entry, Pool

_JUDGED = 50
# One report moves a memory only a little, and harm counts double.
_PRIOR = 2


def outcomes(pool: Pool, ranked: Sequence[Entry]) -> dict[Entry, float]:
    """From -1 to 1. Feedback is kept in the profile, so a search of the workspace alone has none."""
    ids = {entry: name[0] for entry, name in pool.ask(ranked[:_JUDGED], candidates.names).items()}
    tallies = candidates.feedback(pool.spaces[0], list(ids.values()))
    balance = {key: (good - 2 * bad) / (good + 2 * bad + _PRIOR) for key, (good, bad) in tallies.items()}
    return {entry: balance[key] for entry, key in ids.items() if key in balance}
