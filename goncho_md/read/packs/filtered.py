"""The matches that the filter kept from a pack's search, as far as the reader may know of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from goncho_md.index import listing
from goncho_md.index.visible import Visible
from goncho_md.model.explanations import Explained
from goncho_md.read.packs.ledger import explained, matches
from goncho_md.read.search.models import Models
from goncho_md.read.search.query import read_query
from goncho_md.read.search.search import Search, recall


def filtered_out(spaces: Sequence[Visible], models: Models, search: Search) -> Iterator[Explained]:
    """This is a second search, so that what is hidden has no bearing on the pack. Its scores would not compare."""
    wide = [visible.in_every_state().in_any_project() for visible in spaces]
    found = matches(recall(wide, models, search._replace(weights={"rerank": 0.0})))
    # A question about the past sees what has expired.
    view = read_query(search.text, spaces[0].view, search.now, operators=False).view
    paths = {match.path for match in found.values()}
    reasons = {key: reason for visible in wide for key, reason in listing.hidden_from(view, visible, paths).items()}
    return (explained(match, "out", reasons[key]) for key, match in found.items() if key in reasons)
