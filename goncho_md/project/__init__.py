"""A snapshot of a code base, now or at a commit. Nothing here runs or imports it."""
