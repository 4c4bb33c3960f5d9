"""The small project that is audited."""

CODE = """\
TIMEOUT = 30


def fetch(url, retries=3):
    return url
"""
GUIDE = """\
# Shop

Be kind. Requests time out after 30 seconds.

- `fetch` in `src/net.py` tries five times.
"""
