import os
import re
import socket
import sys

import pytest
from serving import BOT, STEERING, TOKEN, Server, tool
from support import cli, eventually, git, put

MARKUP = "<script>alert(1)</script> `<img src=x onerror=alert(2)>` \"><a href='javascript:alert(3)'>otter</a>"


@pytest.fixture
def browser(server):
    with server.client() as client:
        assert client.post("/sign-in", data={"token": TOKEN}).status_code == 303
        yield client


@pytest.mark.parametrize("path", ["/", "/review", "/v1/status", "/v3/workspaces", "/mcp", "/openapi.json", "/nowhere"])
def test_everything_needs_a_token(server, path):
    for header in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", b"Bearer \xff"):
        for method in ("GET", "POST"):
            answer = server.stranger.request(method, path, headers={"Authorization": header})
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_the_token_is_traded_for_a_cookie_that_opens_only_the_page(server):
    with server.client() as client:
        assert client.get("/review", headers={"Accept": "text/html"}).headers["location"] == "/sign-in"
        assert client.post("/sign-in", data={"token": "wrong"}).status_code == 401
        cookie = client.get("/sign-in", params={"token": TOKEN}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
        assert [client.get(path).status_code for path in ("/review", "/v1/status", "/mcp")] == [200, 401, 401]


def test_a_token_is_good_for_its_profiles_only(server):
    assert server.person.get("/v1/status").json()["profile"] == "default"
    assert server.person.get("/v1/status?profile=work").json()["profile"] == "work"
    assert server.bot.get("/v1/status").json()["profile"] == "work"
    for answer in (
        server.person.get("/v1/status?profile=other"),
        server.person.get("/?profile=other"),
        server.bot.get("/v1/slots?profile=default"),
        server.bot.post("/v1/tools/goncho_search", json={"query": "cents", "profile_id": "default"}),
        server.bot.post("/v1/tools/goncho_context", json={"root": ".."}),
        server.bot.post("/v3/workspaces/default/search", json={"query": "staging"}),
        server.bot.post("/mcp?profile=default", json={}),
    ):
        assert answer.status_code == 403, answer.url
    path = "profiles/default/claims/2026-11/cents-p3d8w5n1rc.md"
    for key in ("p3d8w5n1rc", path):
        assert server.person.get(f"/v1/memories/{key}").status_code == 200
        assert server.bot.get(f"/v1/memories/{key}?scope=all").status_code == 404
    first = git(server.vault, "rev-list", "--max-parents=0", "HEAD")
    assert "staging" not in server.bot.get(f"/v1/history/diff?start={first}").text


def test_an_agent_cannot_do_what_only_a_person_may(server):
    held = tool(server.bot, "remember", content=STEERING)
    assert held["status"] == "quarantined"
    for path in (f"/v1/memories/{held['id']}", f"/v1/memories/{held['id']}/why", "/v1/history/log"):
        assert "deploy keys" not in server.bot.get(path).text
    assert "deploy keys" not in server.bot.get("/v1/history/diff?start=HEAD~1").text
    release = {"action": "resolve", "id": held["id"], "resolution": "accepted"}
    for answer in (
        server.bot.post("/v1/tools/goncho_review", json=release),
        server.bot.post("/review", data=release),
        server.bot.post("/undo", data={"sha": "HEAD"}),
        server.bot.post("/v1/history/revert", json={"rev": "HEAD"}),
        server.bot.post("/v1/history/rollback", json={"rev": "HEAD~1"}),
        server.stranger.post("/sign-in", data={"token": BOT}),
    ):
        assert answer.status_code == 403, answer.url
    assert server.person.post("/review?profile=work", data=release).status_code == 303
    assert tool(server.bot, "search", query="deploy keys")["count"] == 1


def test_host_and_origin(server):
    port = server.url.rpartition(":")[2]
    for host, status in ((f"localhost:{port}", 200), ("localhost:99999", 403), ("localhost.example", 403)):
        for path in ("/v1/slots", "/sign-in"):
            assert server.person.get(path, headers={"Host": host}).status_code == status
    for origin, status in ((server.url, 200), ("http://127.0.0.1:1", 403), ("http://a.example", 403), ("null", 403)):
        assert server.person.get("/v1/slots", headers={"Origin": origin}).status_code == status


def test_a_form_must_carry_the_key_of_its_own_sign_in(server, browser):
    with server.client() as other:
        other.post("/sign-in", data={"token": TOKEN})
        theirs, ours = (re.search(r'name="key" value="(.+?)"', c.get("/review").text)[1] for c in (other, browser))
    form, head = {"id": "r5f8n2d6qa", "resolution": "accepted", "sha": "HEAD"}, git(server.vault, "rev-parse", "HEAD")
    for path in ("/review", "/undo"):
        for key in ("", "é", theirs):
            assert browser.post(path, data=form | {"key": key}).status_code == 403
    assert git(server.vault, "rev-parse", "HEAD") == head
    assert browser.post("/review", data=form | {"key": ours}).status_code == 303


def test_every_answer_has_the_content_policy(server):
    for answer in (server.person.get("/review"), server.stranger.get("/v1/slots"), server.person.get("/nowhere")):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert answer.headers["x-content-type-options"] == "nosniff"


def test_size_is_capped_whether_declared_or_not(server):
    piece = b" " * 2**20
    for body in (piece * 2 + b" ", iter([piece, piece, b" "])):
        assert server.person.put("/v1/slots/big", content=body).status_code == 413


def test_memory_text_is_inert_on_every_page(server, browser):
    [turn] = server.person.post(
        "/v1/sessions/<i>/messages", json={"messages": [{"speaker": "<b>", "text": MARKUP}]}
    ).json()
    put(server.vault, "profiles/default/claims/x.md", f"---\nstatus: proposed\nevidence: [{turn['id']}]\n---\n{MARKUP}")
    claim = tool(server.person, "remember", content=f"{MARKUP} swims", evidence=[turn["id"]])
    eventually(lambda: "alert" in browser.get("/review").text)
    pages = ["/", "/review", "/history", "/browse", f"/browse?author={MARKUP}", f"/search?q={MARKUP}"]
    pages += [f"/memory?id={claim['id']}", f"/edit?id={claim['id']}", f"/memory?id={MARKUP}", f"/undo?sha={MARKUP}"]
    for path in pages:
        text = browser.get(path).text
        assert "&lt;script&gt;" in text, path
        assert not re.search(r"<script|<img|<a href='", text), path


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        ("/memory", 422),
        ("/memory?id=none", 404),
        ("/search?tokens=0", 400),
        ("/?scope=x", 422),
        ("/browse?page=0", 422),
        ("/browse?after=soon", 400),
        ("/browse?kind=x", 400),
        ("/review?kind=x", 400),
        ("/undo?sha=--all", 404),
        ("/edit?id=../goncho.toml", 404),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(browser, path, status):
    answer = browser.get(path)
    assert answer.status_code == status and 'role="alert"' in answer.text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--root", "nowhere"], "nowhere"),
        (["--peer", "ana"], "?peer="),
        (["--agent", "bot=a,,b"], "profile"),
        (["--agent", "a-b=x", "--agent", "a_b=y"], "GONCHO_TOKEN_A_B"),
        ([], "--port"),
    ],
)
def test_bad_options_stop_it_at_once(server, options, said):
    done = cli("serve", "--vault", server.vault, "--port", server.url.rpartition(":")[2], *options)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and said in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_made_tokens_are_printed_and_sigterm_commits_the_last_edit(tmp_path):
    server = Server(tmp_path)
    del server.env["GONCHO_TOKEN"]
    with server.running("--agent", "bot"), server.client(server.printed["tokens"]["GONCHO_TOKEN"]) as client:
        assert list(server.printed["tokens"]) == ["GONCHO_TOKEN"] and server.url.startswith("http://127.0.0.1:")
        assert server.person.get("/v1/status").status_code == 401
        eventually(lambda: client.get("/v1/status").json()["daemon"])
        put(server.vault, "profiles/default/notes/otters.md", "Otters hold hands.\n")
        eventually(lambda: tool(client, "search", query="otters")["count"])
        # Neither a stream nor half a request may hold it up.
        assert client.get("/mcp", headers={"Accept": "text/event-stream"}).status_code == 405
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as idle:
            idle.sendall(b"GET / HTTP/1.1\r\n")
            server.process.terminate()
            assert server.process.wait(60) == 0
    assert server.errors == ""
    assert git(server.vault, "status", "--porcelain") == ""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="It takes a second user on Linux")
def test_the_cookie_opens_nothing_for_another_user_of_the_machine(server, browser):
    [cookie] = (f"{name}={value}" for name, value in browser.cookies.items())
    for user, status in ((0, b"200"), (65534, b"303")):
        os.seteuid(user)  # a socket belongs to whoever made it
        try:
            connection = socket.socket()
        finally:
            os.seteuid(0)
        with connection:
            connection.connect(("127.0.0.1", browser.base_url.port))
            host = f"127.0.0.1:{browser.base_url.port}"
            connection.sendall(f"GET /history HTTP/1.1\r\nHost: {host}\r\nCookie: {cookie}\r\n\r\n".encode())
            assert connection.recv(100).split()[1] == status
