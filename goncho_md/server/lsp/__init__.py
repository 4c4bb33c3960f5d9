"""The language server: what `verify` and the screening say, shown in an editor."""
