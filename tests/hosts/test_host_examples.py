import runpy

import pytest
from support import CHECKOUT

PRINTS = {
    "function_calling": ["Error: These tools are bound", "> Invoices are sent on the first working day"],
    "chat_bot": [
        "telegram:1: What is my dog called? -> You said: My dog is called Biscuit.\n",
        "telegram:2: What is my dog called? -> You said: My dog is called Pepper.\n",
    ],
    "langgraph_store": ["['I take the train to work.']", "notes/store/users/ana/last-said.md"],
    "anthropic_memory": ["notes/memories/preferences.md: Reports are sent as plain text."],
}


@pytest.mark.parametrize("name", PRINTS)
def test_an_example_runs(name, capsys):
    runpy.run_path(str(CHECKOUT / "examples" / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert [line for line in PRINTS[name] if line not in printed] == []
