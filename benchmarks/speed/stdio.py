"""A plain MCP client, so that each server is timed through the door that an agent uses."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.speed.measure import require

Ask = Callable[[str, dict[str, Any]], tuple[float, Any]]
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


@contextmanager
def connected(command: Sequence[object], folder: Path, env: Mapping[str, str] | None = None) -> Iterator[Ask]:
    """Yields a function of a method and its parameters, which gives the milliseconds taken and the result."""
    pipe, numbers = subprocess.PIPE, count()
    words = [*map(str, command)]
    with subprocess.Popen(words, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:

        def send(**message: object) -> None:
            assert server.stdin
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, params: dict[str, Any]) -> tuple[float, Any]:
            assert server.stdout
            number, start = next(numbers), time.perf_counter()
            send(id=number, method=method, params=params)
            answer = next((one for one in map(json.loads, server.stdout) if one.get("id") == number), {})
            spent = 1000 * (time.perf_counter() - start)
            require("result" in answer and not answer["result"].get("isError"), f"{method} failed: {answer}")
            return spent, answer["result"]

        try:
            ask("initialize", _HELLO)
            send(method="notifications/initialized")
            yield ask
        finally:
            server.terminate()
