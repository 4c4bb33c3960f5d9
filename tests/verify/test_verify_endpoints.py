"""Live endpoints, against servers that the tests start on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import put

from goncho_md import Memory


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        if self.path == "/api/slow":
            self.server.done.wait(30)
            return
        status, location = self.server.answers.get(self.path, (404, ""))
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()

    do_HEAD = do_POST = do_DELETE = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def servers(home):
    """One server whose `/api` is allowed, and one that is not allowed at all."""
    pair = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in pair:
        server.asked, server.answers, server.done = [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    put(home, "config/config.toml", f'[verify]\nallow_urls = ["{pair[0].url}/api"]\ntimeout_ms = 1500\n')
    yield pair
    for server in pair:
        server.done.set()
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("cited", "verdict", "asked"),
    [
        ("{ours}/api/up", "ok", ["HEAD /api/up"]),
        ("GET {ours}/api/gone", "missing", ["HEAD /api/gone", "GET /api/gone"]),
        ("{ours}/api/gone?q=1", "unchecked", ["HEAD /api/gone", "GET /api/gone"]),
        ("DELETE {ours}/api/up", "unchecked", ["HEAD /api/up"]),
        ("{ours}/api/broken", "unchecked", ["HEAD /api/broken"]),
        ("{ours}/api/slow", "unchecked", ["HEAD /api/slow"]),
        ("{ours}/api/moved", "ok", ["HEAD /api/moved", "HEAD /api/up"]),
        ("{ours}/api/away", "unchecked", ["HEAD /api/away"]),
        ("{ours}/api/orders/{{id}}", "unchecked", []),
        ("{ours}/apix", "unchecked", []),
        ("{ours}/api/../admin", "unchecked", []),
        ("{ours}/api/%2e%2e/admin", "unchecked", []),
        ("{other}/api/up", "unchecked", []),
    ],
)
def test_only_allowed_addresses_are_read(servers, check, cited, verdict, asked):
    ours, other = servers
    ours.answers = {
        "/api/up": (200, ""),
        "/api/broken": (503, ""),
        "/api/moved": (302, "/api/up"),
        "/api/away": (302, f"{other.url}/api/up"),
    }
    (found,) = check(f"It is at `{cited.format(ours=ours.url, other=other.url)}`.")
    assert (found.verdict, ours.asked, other.asked) == (verdict, asked, [])


def test_a_vault_cannot_allow_an_address(servers, vault, project):
    other = servers[1]
    Memory.open(vault, create=True).close()
    put(vault, "goncho.toml", f'format = 1\n[verify]\nallow_urls = ["{other.url}"]\n')
    with Memory.open(vault) as mem:
        (found,) = mem.remember(f"Health is at `{other.url}/health`.", root=project).checks
    assert (found.verdict, other.asked) == ("unchecked", [])
