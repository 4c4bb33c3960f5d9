"""Memory that comes and goes by other ways than a call: hand edits, remotes, imports, exports and publishing."""
