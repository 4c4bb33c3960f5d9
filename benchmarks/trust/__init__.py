"""Measures of the trust layer: conflicts, screening, anchors and outcomes."""
