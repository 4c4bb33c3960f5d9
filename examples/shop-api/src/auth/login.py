"""Logging in."""

MAX_ATTEMPTS = 5


def is_locked_out(failures):
    return failures >= MAX_ATTEMPTS
