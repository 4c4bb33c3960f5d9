"""Finding and ranking the memories that bear on a query."""
