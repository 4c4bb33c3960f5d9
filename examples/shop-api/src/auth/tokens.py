"""Access tokens."""

TOKEN_TTL_SECONDS = 900


def refresh_token(session, now):
    return {"user": session["user"], "expires": now + TOKEN_TTL_SECONDS}
