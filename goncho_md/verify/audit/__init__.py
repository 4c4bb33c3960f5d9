"""The audit: an agent judges each statement once, the answers are kept in a lock file, and no model enforces them."""
