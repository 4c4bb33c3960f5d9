"""The one way in to a vault: the gate, each kind of memory, and review."""
