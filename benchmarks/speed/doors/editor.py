"""An editor's requests, by the clock. Each one's floor is a warm search."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from benchmarks.speed.doors.scene import Scene
from benchmarks.speed.measure import GONCHO, Result, require, timed
from goncho_md import Memory

_IN_THE_PATH = {"line": 0, "character": 7}
REQUESTS: dict[str, dict[str, Any]] = {
    "hover": {"position": _IN_THE_PATH},
    "definition": {"position": _IN_THE_PATH},
    "completion": {"position": _IN_THE_PATH},
    "codeAction": {"range": {"start": _IN_THE_PATH, "end": _IN_THE_PATH}, "context": {"diagnostics": []}},
}


class _Editor:
    def __init__(self, scene: Scene, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self._scene, self._to, self._from, self._numbers = scene, server.stdin, server.stdout, count(1)
        self._document = {"uri": (scene.root / "AGENTS.md").as_uri()}
        self._send("initialize", {"capabilities": {}, "rootUri": scene.root.as_uri()}, id=0)
        self._next()
        self._send("initialized", {})

    def open(self) -> float:
        opened = {**self._document, "languageId": "markdown", "version": next(self._numbers), "text": self._text()}
        return self._until_marked("didOpen", {"textDocument": opened})

    def change(self) -> float:
        changed = {**self._document, "version": next(self._numbers)}
        return self._until_marked("didChange", {"textDocument": changed, "contentChanges": [{"text": self._text()}]})

    def ask(self, request: str) -> float:
        number, start = next(self._numbers), time.perf_counter()
        self._send(f"textDocument/{request}", {"textDocument": self._document, **REQUESTS[request]}, id=number)
        while (answer := self._next()).get("id") != number:
            pass
        require("error" not in answer, str(answer))
        return 1000 * (time.perf_counter() - start)

    def _text(self) -> str:
        return "".join(f"See `{self._scene.draw()['file']}` first.\n\n" for _ in range(40))

    def _until_marked(self, event: str, params: dict[str, Any]) -> float:
        start, version = time.perf_counter(), params["textDocument"]["version"]
        self._send(f"textDocument/{event}", params)
        while self._next().get("params", {}).get("version") != version:
            pass
        return 1000 * (time.perf_counter() - start)

    def _send(self, method: str, params: dict[str, Any], **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._to.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._to.flush()

    def _next(self) -> Any:
        headers = dict(line.split(b":", 1) for line in iter(lambda: self._from.readline().strip(), b""))
        require(headers, "The language server stopped.")
        return json.loads(self._from.read(int(headers[b"Content-Length"])))


def requests(scene: Scene) -> Iterator[Result]:
    command, pipe = [*GONCHO, "--vault", str(scene.vault), "lsp"], subprocess.PIPE
    with Memory.open(scene.vault) as memory, subprocess.Popen(command, cwd=scene.root, stdin=pipe, stdout=pipe) as lsp:

        def search() -> float:
            return timed(memory.search, scene.draw()["prompt"])

        search()
        editor = _Editor(scene, lsp)
        work = {"didOpen": editor.open, "didChange": editor.change}
        for name, call in (work | {name: partial(editor.ask, name) for name in REQUESTS}).items():
            yield from scene.in_turns(f"the editor's `{name}`", call, search, 7)
