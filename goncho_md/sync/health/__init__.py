"""What is wrong with a vault, and what can be repaired: `status` and `doctor`."""
