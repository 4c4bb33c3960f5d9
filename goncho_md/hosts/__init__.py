"""Thin adapters that let agent hosts and frameworks use `Memory`."""
