"""The one way out of a vault: a caller's rights, search, and packs."""
