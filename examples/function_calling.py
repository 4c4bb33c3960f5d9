"""The six tools in a function-calling loop. `CALLS` stands in for a model, so this needs no API key."""

import json
import tempfile

from goncho_md import GonchoError, Memory, Toolbox

CALLS = [
    ("goncho_remember", '{"content": "Invoices are sent on the first working day of the month."}'),
    ("goncho_search", '{"query": "invoices", "profile_id": "payroll"}'),
    ("goncho_context", '{"query": "when do we send invoices?"}'),
]


def answer(toolbox: Toolbox, name: str, arguments: str) -> str:
    """What goes back to the model. An error's text tells it what to change."""
    try:
        result = toolbox.call(name, arguments)
    except GonchoError as error:
        return f"Error: {error}"
    return result.get("representation") or json.dumps(result)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as vault, Memory.open(vault, create=True) as mem:
        toolbox = Toolbox(mem)
        tools = toolbox.schemas("anthropic")  # or "openai"; pass it to the model as `tools=`
        print("Tools:", ", ".join(tool["name"] for tool in tools))
        for name, arguments in CALLS:
            print(f"\n> {name} {arguments}\n{answer(toolbox, name, arguments)}")


if __name__ == "__main__":
    main()
