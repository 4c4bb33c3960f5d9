"""Token counts without a tokenizer. The estimate errs high, since a pack must fit its budget."""

import re
from collections.abc import Callable

TokenCounter = Callable[[str], int]

# Vocabularies hold short words whole, and cut digits, capitals and punctuation much finer.
_ASCII_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|[ \t]{2,4}|[^A-Za-z0-9 \x80-\U0010ffff]")


def count_tokens(text: str) -> int:
    pieces = len(_ASCII_PIECE.findall(text))
    wide_bytes = len(text.encode("utf-8", "replace")) - len(text.encode("ascii", "ignore"))
    return max(pieces + -(-wide_bytes * 3 // 5), -(-len(text) // 4))
