"""Context packs: select, verify, fit the budget, render."""
