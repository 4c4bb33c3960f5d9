"""Conflicts, review and the other guards on what is believed."""
