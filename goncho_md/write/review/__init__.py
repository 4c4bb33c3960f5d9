"""Looking after what is believed: the review queue, consolidation, tidying."""
