"""A tab that checks every memory. That is quick while the store of reports has the answers, and slow the first time."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from fastapi.responses import Response

from goncho_md.server.web.visit import Visit

_PATIENCE = 0.9  # seconds of work, so that a busy machine alone is no reason to give up
_LONGEST = 5.0  # seconds on the clock

_one_at_a_time = threading.Lock()  # the second finds stored what the first has checked


def in_time(visit: Visit, draw: Callable[[], Response]) -> Response:
    """The page, or else one that says that it is coming, and that the browser replaces with it. Programs wait."""
    request = visit.request
    page: Future[Response] = Future()

    def work() -> None:
        try:
            with _one_at_a_time:
                page.set_result(draw())
        except Exception as error:  # noqa: BLE001 (the request's own thread raises it)
            page.set_exception(error)

    worked, began = _worked(), time.monotonic()
    threading.Thread(target=work, daemon=True).start()
    is_watched = request.headers.get("sec-fetch-mode") == "navigate" and "wait" not in request.query_params
    while is_watched and wait([page], 0.02).not_done:
        if _worked() - worked > _PATIENCE or time.monotonic() - began > _LONGEST:
            meanwhile = visit.render("waiting")
            meanwhile.headers["Refresh"] = f"0; url={request.url.include_query_params(wait=1)}#here"
            return meanwhile
    return page.result()


def _worked() -> float:
    return sum(os.times()[:4])
