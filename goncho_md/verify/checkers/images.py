"""Images, by checksum."""

from __future__ import annotations

import hashlib

from goncho_md.model import Citation
from goncho_md.project.tree import Tree
from goncho_md.verify.checker import Confidence, Finding


class ImageChecker:
    kinds = ("image",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        checksum = tree.parsed(citation.target, _sha256)
        if checksum is None:
            return Finding("missing", f"{citation.target} does not exist", Confidence.SURE, paths=(citation.target,))
        if citation.value not in (None, checksum):
            return Finding(
                "changed", f"{citation.target} is now another image", Confidence.SURE, paths=(citation.target,)
            )
        return Finding("ok", file=citation.target)


def _sha256(path: str, data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
