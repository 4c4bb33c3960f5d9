"""Runs in bettermemory's environment: store the texts on standard input, then time the questions."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from bettermemory import index
from bettermemory.handlers.search import resolve_search_pool
from bettermemory.search import search
from bettermemory.store import Store

given = json.load(sys.stdin)
store = Store.open(Path("store").resolve())
for text in given["texts"]:
    store.write(content=text, scopes=["bench"])
index.rebuild(store.root, store.iter_active())
memories = store.load_all()
if len(memories) != len(given["texts"]):
    sys.exit("bettermemory did not store every text.")


def ranker(question: str) -> Any:
    """Its default mode, which fuses two lexical scores, on memories that are already loaded."""
    return search(memories, question, max_results=10)


def prefiltered(question: str) -> Any:
    """What its server does from 500 memories up: FTS5 picks 50, which are read and ranked."""
    pool = resolve_search_pool(store, question, min_survivors=10)
    return search(pool.memories, question, max_results=10, corpus_stats_provider=pool.corpus_stats_provider)


results = {}
for name, ask in (("peer", ranker), ("prefiltered", prefiltered)):
    for question in given["warm"]:
        ask(question)
    samples, answered = [], 0
    for question in given["questions"]:
        start = time.perf_counter()
        answered += bool(ask(question))
        samples.append(1000 * (time.perf_counter() - start))
    results[name] = samples, answered
print(json.dumps(results))
