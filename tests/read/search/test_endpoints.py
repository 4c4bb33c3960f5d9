"""OpenAI-compatible endpoints, against loopback servers that answer in the shapes of the real ones."""

import json
import socket
import threading
import time
import traceback
from base64 import b64encode
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from support import put, texts

from goncho_md import Memory, ModelError, OpenAIEmbedder, OpenAIExtractor
from goncho_md.index import remote
from goncho_md.index.remote import Endpoint

TOO_LARGE = {
    "openai": (400, {"error": {"message": "Input too large", "type": "invalid_request_error", "param": None}}),
    "ollama": (400, {"error": "Input too large"}),
    "vllm": (400, {"object": "error", "message": "Input too large", "type": "BadRequestError", "code": 400}),
    "llama.cpp": (500, {"error": {"code": 500, "message": "Input too large", "type": "server_error"}}),
    "tei": (413, {"message": "Input too large", "code": 413, "type": "Validation"}),
    "gemini": (400, [{"error": {"code": 400, "message": "Input too large\n", "status": "INVALID_ARGUMENT"}}]),
    "fastapi": (422, {"detail": [{"loc": ["body", "input"], "msg": "Input too large", "input": "private"}]}),
    "nginx": (413, "<html><head><title>Input too large</title></head><body></body></html>"),
}
LONG = "The zebra " + "grazes and " * 20


def vectors(body):
    return 200, {"data": [{"index": at, "embedding": [len(text), 1]} for at, text in enumerate(body["input"])]}


def refusing(refusal):
    return lambda body: refusal if any(len(text) > 100 for text in body["input"]) else vectors(body)


def saying(content):
    return lambda _: (200, {"choices": [{"message": {"role": "assistant", "content": content}}]})


def in_turn(*first):
    waiting = list(first)
    return lambda body: waiting.pop(0) if waiting else vectors(body)


@pytest.fixture
def server(monkeypatch):
    """`answer` gives a status, a body and perhaps headers. Every host name leads here, so no test can leave."""
    state = SimpleNamespace(asked=[], answer=vectors)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.asked.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, reply, *headers = state.answer(body)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        def log_message(self, *_):
            pass

    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        here = socket.getaddrinfo(*listening.server_address, type=socket.SOCK_STREAM)
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: here)
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        state.host = f"127.0.0.1:{listening.server_port}"
        state.url = f"http://{state.host}/v1"
        state.stop = lambda: (listening.shutdown(), listening.server_close())
        yield state
        listening.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """A clock that only sleeping moves."""
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=lambda pause: pause and slept.append(pause))
    monkeypatch.setattr(remote, "time", clock)
    return slept


def opened(vault, server):
    return Memory.open(vault, create=True, retrieval="hybrid", embedder=OpenAIEmbedder(server.url, "m"))


def failure(url, key=None):
    with pytest.raises(ModelError) as caught:
        OpenAIEmbedder(url, "m", key).embed(["a"])
    return caught.value


def test_the_name_under_which_vectors_are_cached():
    assert OpenAIEmbedder("http://localhost:11434/v1/", "m").name == "http://localhost:11434/v1/embeddings m"
    names = {OpenAIEmbedder(f"http://u:hush@h/v1?key=hush{number}", "m").name for number in (1, 2)}
    assert len(names) == 2 and "hush" not in str(names)


@pytest.mark.parametrize(
    "data",
    [
        [{"embedding": [1]}, {"embedding": [2]}],
        [{"embedding": [1], "index": None}, {"embedding": [2], "index": None}],
        [{"embedding": [2], "index": 1}, {"embedding": [1]}],
    ],
)
def test_an_index_may_be_missing(server, data):
    server.answer = lambda _: (200, {"data": data})
    assert OpenAIEmbedder(server.url, "m").embed(["a", "b"]) == [[1], [2]]


@pytest.mark.parametrize("reply", [{}, {"data": []}, {"data": [1]}, {"data": [{"embedding": "AAAA"}]}, [], "<html>"])
def test_an_answer_without_vectors_is_an_error(server, reply):
    server.answer = lambda _: (200, reply)
    failure(server.url)
    assert len(server.asked) == 1


def test_a_large_batch_is_split_and_the_size_is_remembered(server):
    server.answer = lambda body: TOO_LARGE["tei"] if len(body["input"]) > 16 else vectors(body)
    embedder = OpenAIEmbedder(server.url, "m")
    batch = ["x" * length for length in range(1, 65)]
    assert [vector[0] for vector in embedder.embed(batch)] == list(range(1, 65))
    server.asked.clear()
    embedder.embed(batch)
    assert [len(request.body["input"]) for request in server.asked] == [16] * 4


@pytest.mark.parametrize("refusal", TOO_LARGE.values(), ids=TOO_LARGE)
def test_a_refused_text_is_set_aside_and_reported(vault, server, refusal):
    server.answer = refusing(refusal)
    with opened(vault, server) as memory:
        for number, text in enumerate([LONG, "Crates hold bolts.", "Tea is at four."]):
            put(vault, f"profiles/default/{number}.md", text)
        memory.sync()
    server.asked.clear()
    with opened(vault, server) as memory:
        trace = memory.recall("zebra")
    (warning,) = trace.warnings
    assert (trace.retrieval, texts(trace.hits)[0]) == ("hybrid", LONG.strip())
    assert "refused 1 of" in warning.message and f"answered {refusal[0]}: Input too large. " in warning.message
    assert [request.body["input"] for request in server.asked] == [["zebra"]]


@pytest.mark.parametrize("cure", ["edit", "sync", "another sync"])
def test_a_refusal_ends_with_an_edit_or_a_sync(vault, server, cure):
    server.answer = refusing(TOO_LARGE["llama.cpp"])
    with opened(vault, server) as memory, opened(vault, server) as other:
        put(vault, "profiles/default/long.md", LONG)
        assert memory.recall("zebra").warnings
        server.answer = vectors
        assert memory.recall("zebra").warnings
        if cure == "edit":
            put(vault, "profiles/default/long.md", "The zebra grazes.")
        else:
            (memory if cure == "sync" else other).sync()
        assert not memory.recall("zebra").warnings


def test_a_reason_that_quotes_the_text_is_not_kept(vault, server):
    server.answer = refusing((400, {"error": f"Cannot take {LONG[:40]!r}"}))
    with opened(vault, server) as memory:
        put(vault, "profiles/default/long.md", LONG)
        message = memory.recall("tea").warnings[0].message
    assert "answered 400." in message and "zebra" not in message


@pytest.mark.parametrize(("status", "requests"), [(400, 2), (500, 2), (401, 1), (404, 1)])
def test_a_refusal_of_everything_blames_no_text(vault, server, status, requests):
    server.answer = lambda _: (status, [{"error": {"message": "API key not valid."}}])
    with opened(vault, server) as memory:
        for number in range(20):
            put(vault, f"profiles/default/{number}.md", f"Crate {number} holds bolts.")
        assert "API key not valid. Check" in memory.sync().problems[0].message
        assert len(server.asked) == requests
        server.answer = vectors
        assert not memory.recall("crate").warnings


def test_a_server_that_breaks_during_a_split_blames_no_text(server):
    server.answer = lambda body: vectors(body) if len(server.asked) == 2 else (500, "Out of memory")
    with pytest.raises(ModelError) as caught:
        OpenAIEmbedder(server.url, "m").embed(["a"] * 64)
    assert not isinstance(caught.value, remote.RefusedTextsError) and len(server.asked) == 9


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_when_it_says(server, pauses, status):
    asked = ["7", formatdate(time.time() + 30, usegmt=True), "soon"]
    server.answer = in_turn(*[(status, {}, ("Retry-After", value)) for value in asked])
    assert OpenAIEmbedder(server.url, "m").embed(["a"]) == [[1, 1]]
    assert pauses == [7, pytest.approx(28, abs=2), 4]


@pytest.mark.parametrize(("after", "expected"), [("", [1, 2, 4]), ("60", [60]), ("86400", [])])
def test_retries_are_bounded(server, pauses, after, expected):
    server.answer = lambda _: (429, {"error": {"code": "429", "message": "Slow down."}}, ("Retry-After", after))
    assert "answered 429: Slow down. Try again later." in str(failure(server.url))
    assert (pauses, len(server.asked)) == (expected, len(expected) + 1)


def test_a_search_neither_waits_for_a_busy_server_nor_asks_early(vault, server, pauses):
    server.answer = in_turn((429, {}, ("Retry-After", "30")))
    with opened(vault, server) as memory:
        memory.remember("Tea is at four.")
        assert [memory.recall("tea").retrieval for _ in range(3)] == ["lexical"] * 3
        assert (pauses, len(server.asked)) == ([], 1)
        assert (memory.sync().problems, pauses) == ((), [30])


def test_azures_query_and_key(server):
    OpenAIEmbedder(f"http://{server.host}/openai/deployments/d/?api-version=2024-10-21", "m", "k\n").embed(["a"])
    (request,) = server.asked
    assert request.path == "/openai/deployments/d/embeddings?api-version=2024-10-21"
    assert (request.headers["api-key"], request.headers["Authorization"]) == ("k", "Bearer k")


def test_a_login_in_the_url(server):
    OpenAIEmbedder(f"http://ana:p%40ss@{server.host}/v1", "m").embed(["a"])
    assert server.asked[0].headers["Authorization"] == f"Basic {b64encode(b'ana:p@ss').decode()}"
    server.answer = lambda _: (401, server.asked[-1].headers["Authorization"])
    assert "401: Basic ***." in str(failure(f"http://ana:p%40ss@{server.host}/v1"))


def test_proxies_apply_except_to_loopback_and_no_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://ana:pw@{server.host}")
    monkeypatch.setenv("NO_PROXY", "near.test")
    for url in ("http://far.test/v1", "http://near.test/v1", server.url):
        OpenAIEmbedder(url, "m").embed(["a"])
    assert [(request.path, request.headers["Proxy-Authorization"]) for request in server.asked] == [
        ("http://far.test/v1/embeddings", f"Basic {b64encode(b'ana:pw').decode()}"),
        ("/v1/embeddings", None),
        ("/v1/embeddings", None),
    ]


def test_a_redirect_is_not_followed(server):
    server.answer = lambda _: (307, "", ("Location", f"{server.url}/elsewhere"))
    assert "Redirects are not followed" in str(failure(server.url))
    assert len(server.asked) == 1


def test_errors_are_short_and_printable_and_hold_no_secret(server):
    password, token, key = "hush-pw", "hush%2Bq", "hush-key-1234"
    echo = f"Bad \x1b[2J\n{key} hush****1234 {password} /v1?token={token} hush+q " + "and so on " * 500
    server.answer = lambda _: (401, {"error": {"message": echo}})
    url = f"http://ana:{password}@{server.host}/v1?token={token}"
    errors = [failure(url, key), failure(url, f"{key}\nx"), failure(url.replace("-pw", "/pw")), failure(url[7:])]
    assert "answered 401: Bad" in str(errors[0])
    server.stop()
    for error in [*errors, failure(url, key)]:
        assert str(error).isprintable() and len(str(error)) < 400
        assert "hush" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    "content",
    [
        '{"a": "b"}',
        '<think>Perhaps {"a": "c"}?</think>\n\n{"a": "b"}',
        'Perhaps {"a": "c"}?\n</think>\n```json\n{"a": "b"}\n```',
        'In the form {a: …}:\n```json\n{"a": "b"}\n```\nAnything {else}?',
        'Turn [1] gives {"a": "b"}. Anything {else}?',
        [{"type": "thinking", "thinking": [{"type": "text", "text": "{}"}]}, {"type": "text", "text": '{"a": "b"}'}],
    ],
)
def test_json_is_found_in_an_answer(server, content):
    server.answer = saying(content)
    assert Endpoint(server.url, "m").chat_json("Judge.", ["é"]) == {"a": "b"}
    messages = [{"role": "system", "content": "Judge."}, {"role": "user", "content": '["é"]'}]
    assert server.asked[0].body == {"model": "m", "messages": messages}


@pytest.mark.parametrize("content", [None, "", 1, "No.", '<think>Perhaps {"a": 1}', '{"a": [{"b": 1}, ', '[{"a": 1}]'])
def test_an_answer_without_a_whole_object_is_an_error(server, content):
    server.answer = saying(content)
    with pytest.raises(ModelError):
        Endpoint(server.url, "m").chat_json("Judge.", [])


@pytest.mark.parametrize(
    ("content", "answer"), [("<think>Hm.</think>\nYes.", "Yes."), ('{"a": "</think>"}', '{"a": "</think>"}')]
)
def test_thinking_is_removed_but_not_a_quoted_tag(server, content, answer):
    server.answer = saying(content)
    assert Endpoint(server.url, "m").chat([]) == answer


def test_the_extractor_has_a_name_and_keeps_the_language(server):
    server.answer = saying('{"memories": []}')
    extractor = OpenAIExtractor(server.url, "small")
    assert (extractor.name, extractor.extract([])) == ("small", [])
    assert "in the language in which it was said" in server.asked[0].body["messages"][0]["content"]
