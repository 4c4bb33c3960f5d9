"""Checking what a memory says about a project against the project. Nothing here runs or imports it."""
