"""Each kind of memory, and how it is written and read."""
