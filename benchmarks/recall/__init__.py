"""Recall on LoCoMo, BEAM, LongMemEval and real documentation, measured through the public API."""
