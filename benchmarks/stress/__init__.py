"""Many writers, kills, a full disk and several clones, each followed by the same audit."""
