"""The derived index: one SQLite database for each shelf. It can be deleted at any time."""
