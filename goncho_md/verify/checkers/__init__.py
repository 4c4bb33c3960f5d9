"""One small checker for each kind of citation."""
