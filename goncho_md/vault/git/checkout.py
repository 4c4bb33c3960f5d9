"""A purge's move of the branch."""

from pathlib import Path

from goncho_md.git import checkout
from goncho_md.git.checkout import remove
from goncho_md.git.objects import Difference
from goncho_md.vault.git.commits import Committer

__all__ = ["move_to", "remove"]


def move_to(committer: Committer, state: Path, commit: str, keep_edits: bool = False) -> list[Difference]:
    return checkout.move_to(committer.repo, state, commit, None if keep_edits else committer.merge_into_edited)
