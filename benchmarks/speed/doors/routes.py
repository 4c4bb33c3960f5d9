"""Tools, the routes of the HTTP server and the pages. Each one's floor is a warm search through the same door."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from benchmarks.speed import corpus
from benchmarks.speed.doors.scene import Scene, filled
from benchmarks.speed.measure import GONCHO, Result, require
from goncho_md import Memory, Toolbox

TOOLS = {
    "goncho_search": {"query": "{prompt}"},
    "goncho_recall": {"query": "{prompt}"},
    "goncho_context": {"query": "{prompt}"},
    "goncho_context ids": {"ids": ["{id}"]},
    "goncho_review": {"action": "list"},
    "goncho_handoff": {"action": "load"},
    "goncho_remember": {"content": "{fact}"},
}
_HONCHO = "/v3/workspaces/default"
# A body of a page's address is sent as a form. `{made}` is a new claim, `{proposal}` one that waits, and `{head}` the
# vault's last commit.
ROUTES: dict[str, Any] = {
    **{f"POST /v1/tools/{name}": body for name, body in TOOLS.items() if " " not in name},
    "GET /v1/status": None,
    "PUT /v1/slots/editor": {"value": "{text}"},
    "POST /v1/slots/editor/lines": {"text": "{text}"},
    "GET /v1/slots": None,
    "GET /v1/slots/editor": None,
    "DELETE /v1/slots/{slot}": None,
    "POST /v1/sessions/talk/messages": {"messages": [{"speaker": "Ana", "text": "{text}"}]},
    "GET /v1/sessions/talk/messages": None,
    "GET /v1/memories/{id}": None,
    "GET /v1/memories/{id}/why": None,
    "GET /v1/history/log": None,
    "GET /v1/history/diff?start=HEAD~1": None,
    "POST /v1/history/revert": {"rev": "HEAD"},
    "POST /v1/history/rollback": {"rev": "HEAD~1"},
    "POST /v3/workspaces": {"id": "default"},
    f"POST {_HONCHO}/peers": {"id": "{name}"},
    f"POST {_HONCHO}/peers/list": {},
    f"PUT {_HONCHO}/peers/ana/card": {"peer_card": ["{text}"]},
    f"GET {_HONCHO}/peers/ana/card": None,
    f"POST {_HONCHO}/sessions": {"id": "{name}"},
    f"POST {_HONCHO}/sessions/list": {},
    f"POST {_HONCHO}/sessions/chat/peers": {"{name}": {}},
    f"GET {_HONCHO}/sessions/chat/peers": None,
    f"POST {_HONCHO}/sessions/chat/messages": {"messages": [{"peer_id": "ana", "content": "{text}"}]},
    f"POST {_HONCHO}/sessions/chat/messages/list": {},
    f"GET {_HONCHO}/sessions/chat/context": None,
    f"POST {_HONCHO}/peers/ana/sessions": {},
    f"POST {_HONCHO}/chat": {"query": "{question}"},
    f"POST {_HONCHO}/peers/ana/chat": {"query": "{question}"},
    f"POST {_HONCHO}/peers/ana/representation": {},
    f"GET {_HONCHO}/peers/ana/context": None,
    f"POST {_HONCHO}/search": {"query": "{question}"},
    f"POST {_HONCHO}/conclusions": {"conclusions": [{"observer_id": "ana", "observed_id": "ana", "content": "{text}"}]},
    f"POST {_HONCHO}/conclusions/list": {},
    f"POST {_HONCHO}/conclusions/query": {"query": "{question}"},
    f"GET {_HONCHO}/conclusions/{{id}}": None,
    f"DELETE {_HONCHO}/conclusions/{{made}}": None,
    "GET /": None,
    "GET /browse": None,
    "GET /browse?verdict=found": None,
    "GET /review": None,
    "GET /instructions": None,
    "GET /search?q={question}": None,
    "GET /history": None,
    "GET /memory?id={id}": None,
    "GET /edit?id={id}": None,
    "GET /add": None,
    "GET /undo?sha={head}": None,
    "POST /add": {"text": "{fact}", "here": "1"},
    "POST /describe": {"about": "{made}", "title": "{name}"},
    "POST /correct": {"about": "{made}", "quote": "{fact}", "text": "{question}"},
    "POST /confirm": {"about": "{made}"},
    "POST /forget": {"about": "{made}"},
    "POST /review": {"id": "{proposal}", "resolution": "accepted"},
    "POST /undo": {"sha": "{head}", "sure": "1"},
}
_TOKEN = "the-token-of-the-benchmark"


def tools(scene: Scene) -> Iterator[Result]:
    """In this process's CPU time."""
    with Memory.open(scene.vault) as memory:
        toolbox = Toolbox(memory, root=scene.root)

        def call(name: str) -> float:
            arguments, start = filled(TOOLS[name], scene.draw()), time.process_time()
            toolbox.call(name.split()[0], arguments)
            return 1000 * (time.process_time() - start)

        for name in TOOLS:
            call(name)
            yield from scene.in_turns(f"the tool `{name}`", partial(call, name), partial(call, "goncho_search"), 30)


def served(scene: Scene) -> Iterator[Result]:
    """By the clock."""
    command = [*GONCHO, "serve", "--vault", str(scene.vault), "--root", str(scene.root), "--port", "0", "--json"]
    with subprocess.Popen(command, env=os.environ | {"GONCHO_TOKEN": _TOKEN}, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url, headers = json.loads(server.stdout.readline())["url"], {"Authorization": f"Bearer {_TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, timeout=900, trust_env=False) as client:
                search = partial(_ask, scene, client, "POST /v1/tools/goncho_search")
                search()
                for route in ROUTES:
                    yield from scene.in_turns(f"`{route}`", partial(_ask, scene, client, route), search, 7)
        finally:
            server.terminate()


def _ask(scene: Scene, client: httpx.Client, route: str) -> float:
    drawn, wanted = scene.draw(), f"{route} {ROUTES[route]}"
    if "{made}" in wanted or "{head}" in wanted or "HEAD" in wanted:
        drawn["made"] = client.post("/v1/tools/goncho_remember", json={"content": drawn["fact"]}).json()["id"]
        drawn["head"] = corpus.git(scene.vault, "rev-parse", "HEAD")
    if "{proposal}" in wanted:
        drawn["proposal"] = scene.proposal()
    if "{slot}" in wanted:
        drawn["slot"] = client.put(f"/v1/slots/{drawn['name']}", json={"value": "vim"}).json()["name"]
    method, address = filled(route.split(), drawn)
    body = {"json" if address.startswith("/v") else "data": filled(ROUTES[route], drawn)}
    start = time.perf_counter()
    answer = client.request(method, address, **body)
    spent = 1000 * (time.perf_counter() - start)
    require(not answer.is_error, f"{answer.status_code}: {answer.text[-500:]}".replace("\n", " "))
    return spent
