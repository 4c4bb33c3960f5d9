"""Hybrid search with the real models, with a host's embedder, and with none."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import put, texts

from goncho_md import Memory, OpenAIEmbedder

FACTS = [
    "Our physician recommends a daily walk.",
    "Invoices are sent on the first of the month.",
    "The puppy sleeps in the kitchen.",
    "Berlin has about 3.8 million inhabitants.",
    "Berlin is well known for its museums.",
]


class Animals:
    """Two dimensions: about dogs, or not."""

    name = "animals"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return [[1, 0] if "dog" in text or "puppy" in text else [0, 1] for text in texts]


def write_notes(vault, notes):
    for number, text in enumerate(notes):
        put(vault, f"profiles/default/{number}.md", text)


def test_the_real_models_find_by_meaning_rerank_and_abstain(vault):
    with Memory.open(vault, create=True, retrieval="rerank") as memory:
        write_notes(vault, FACTS)
        assert not memory.sync().problems
        trace = memory.recall("How many people live in Berlin?")
        assert (trace.retrieval, trace.warnings, trace.hits[0].text) == ("rerank", (), FACTS[3])
        assert trace.candidates[0].signals["rerank"] > 0.5
    with Memory.open(vault, retrieval="auto") as memory:
        assert memory.recall("what did the doctor say about exercise").retrieval == "hybrid"
        assert texts(memory.context("what did the doctor say about exercise").items)[0] == FACTS[0]
        pack = memory.context("how do I compile a Haskell monad transformer")
        assert (pack.abstained, pack.items) == (True, ())
        assert not memory.search("how do I compile a Haskell monad transformer")


def test_only_changed_passages_are_embedded(vault):
    embedder = Animals()
    with Memory.open(vault, create=True, retrieval="hybrid", embedder=embedder) as memory:
        write_notes(vault, FACTS)
        memory.sync()
        assert len(embedder.seen) == len(FACTS)
    with Memory.open(vault, retrieval="hybrid", embedder=embedder) as memory:
        embedder.seen.clear()
        put(vault, "profiles/default/0.md", "Another text.")
        assert texts(memory.search("dog")) == [FACTS[2]]
        assert embedder.seen == ["0: Another text.", "dog"]


def test_a_large_first_run_blocks_no_search(vault):
    embedder = Animals()
    with Memory.open(vault, create=True, retrieval="hybrid", embedder=embedder) as memory:
        write_notes(vault, [f"Crate {number} holds bolts." for number in range(100)])
        pack = memory.context("crate 7")
        assert [warning.kind for warning in pack.warnings] == ["degraded"]
        assert (pack.items[0].text, embedder.seen) == ("Crate 7 holds bolts.", ["crate 7"])
        memory.sync()
        assert not memory.context("crate 7").warnings


def test_a_missing_model_is_degraded_and_the_vault_cannot_fetch_it(vault, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("GONCHO_RETRIEVAL")
    put(vault, "goncho.toml", 'format = 1\nretrieval = "hybrid"\n')
    with Memory.open(vault, create=True) as memory:
        memory.remember(FACTS[2])
        assert "not on this machine" in memory.sync().problems[0].message
        pack = memory.context("puppy")
        assert ([warning.kind for warning in pack.warnings], texts(pack.items)) == (["degraded"], [FACTS[2]])
    assert not (tmp_path / "hub").exists()
    with Memory.open(vault, retrieval="auto") as memory:
        assert (memory.recall("puppy").retrieval, memory.recall("puppy").warnings) == ("lexical", ())


def test_an_openai_compatible_endpoint(vault):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = [{"index": at, "embedding": vector} for at, vector in enumerate(Animals().embed(asked["input"]))]
            known = (self.path, self.headers["Authorization"], asked["model"]) == ("/v1/embeddings", "Bearer k", "m")
            self.send_response(200 if known else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        with Memory.open(vault, create=True, retrieval="auto", embedder=OpenAIEmbedder(url, "m", "k")) as memory:
            write_notes(vault, FACTS)
            assert texts(memory.search("dog")) == [FACTS[2]]
        with Memory.open(vault, retrieval="auto", embedder=OpenAIEmbedder(url, "other", "k")) as memory:
            trace = memory.recall("puppy")
            assert (trace.retrieval, texts(trace.hits)) == ("lexical", [FACTS[2]])
            assert "answered 404" in trace.warnings[0].message
        server.shutdown()


@pytest.mark.parametrize("answer", [[], [[float("nan")]], "nonsense"])
def test_a_broken_embedder_only_degrades(vault, answer):
    embedder = Animals()
    embedder.embed = lambda texts: answer
    with Memory.open(vault, create=True, retrieval="hybrid", embedder=embedder) as memory:
        memory.remember(FACTS[2])
        trace = memory.recall("puppy")
    assert (texts(trace.hits), trace.warnings[0].kind) == ([FACTS[2]], "degraded")
