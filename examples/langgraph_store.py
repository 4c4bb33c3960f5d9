"""A LangGraph graph whose long-term store is a vault. It needs `pip install langgraph`, and no API key."""

import tempfile
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore

from goncho_md import Memory
from goncho_md.hosts.langgraph import GonchoStore


class State(TypedDict, total=False):
    user: str
    said: str
    recalled: list[str]


def listen(state: State, *, store: BaseStore) -> State:
    namespace = ("users", state["user"])
    recalled = [item.value["text"] for item in store.search(namespace, query=state["said"])]
    store.put(namespace, "last-said", {"text": state["said"]})
    return {"recalled": recalled}


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as vault, Memory.open(vault, create=True) as mem:
        graph = StateGraph(State).add_node(listen).add_edge(START, "listen").compile(store=GonchoStore(mem))
        graph.invoke({"user": "ana", "said": "I take the train to work."})
        print("Recalled:", graph.invoke({"user": "ana", "said": "Is my train late?"})["recalled"])
        print("Kept in:", mem.notes.list("store")[0].path)


if __name__ == "__main__":
    main()
