"""Reading the vault's history, and taking changes back."""
