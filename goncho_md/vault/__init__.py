"""The files: reading them as people save them, editing them minimally, and committing them."""
