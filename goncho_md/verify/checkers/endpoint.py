"""A live endpoint. Only base URLs in the machine-local settings are ever contacted."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from urllib.parse import unquote, urljoin, urlsplit

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checker import Confidence, Finding

_REDIRECTS = 3


def check_endpoint(local: LocalSettings, citation: Citation, tree: Tree) -> Finding:
    method, _, url = citation.target.rpartition(" ")
    if not _allows(local.verify_allow_urls, url):
        raise UndecidableError("the address is not under `verify.allow_urls` in the machine-local settings")
    if re.search(r"[{<]|/:\w", url):
        raise UndecidableError("the address has a placeholder")
    timeout = local.verify_timeout_ms / 1000
    for _ in range(_REDIRECTS + 1):
        status, location = _ask("HEAD", url, timeout, tree)
        if status in (404, 405, 501):  # many servers answer HEAD badly
            status, location = _ask("GET", url, timeout, tree)
        if status not in (301, 302, 303, 307, 308):
            break
        url = urljoin(url, location)
        if not _allows(local.verify_allow_urls, url):
            raise UndecidableError("it redirects to an address that is not allowed")
    reads = method in ("", "GET", "HEAD")
    if status in (404, 410) and reads and "?" not in url:  # the query was not sent
        return Finding("missing", f"it answers {status}", Confidence.SURE)
    if (200 <= status < 300 and reads) or (status == 405 and method != "GET"):
        return Finding("ok", f"it answers {status}")
    raise UndecidableError(f"it answers {status} to a read")


def _allows(bases: Sequence[str], url: str) -> bool:
    try:
        asked = urlsplit(url)
        path = unquote(unquote(asked.path))
        if "@" in asked.netloc or re.search(r"[\\\s\x00-\x1f]", url + path) or re.search(r"/\.\.(?:[/;]|$)", path):
            return False
        return asked.scheme in ("http", "https") and any(
            (asked.scheme, asked.hostname, asked.port) == (base.scheme, base.hostname, base.port)
            and f"{path}/".startswith(base.path.rstrip("/") + "/")
            for base in map(urlsplit, bases)
        )
    except ValueError:
        return False


def _ask(method: str, url: str, timeout: float, tree: Tree) -> tuple[int, str]:
    """No query, no body, no proxy and no credentials are sent."""
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    tree.store.do_not_keep()
    parts = urlsplit(url)
    timeout = min(timeout, tree.store.time_left() or timeout)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc, timeout=timeout)
    answers: list[tuple[int, str]] = []

    def request() -> None:
        try:
            connection.request(method, parts.path or "/")
            response = connection.getresponse()
            answers.append((response.status, response.getheader("Location", "")))
        except (OSError, HTTPException, ValueError):
            return
        finally:
            connection.close()

    # A socket's time-out starts again with each byte, so a slow server needs a deadline from outside.
    worker = threading.Thread(target=request, daemon=True)
    worker.start()
    worker.join(timeout)
    if not answers:
        raise UndecidableError("it cannot be reached")
    return answers[0]
