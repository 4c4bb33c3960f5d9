"""Anthropic's memory tool over a vault. It needs `pip install anthropic`. `COMMANDS` stands in for the model.

With an API key, pass the tool to `client.beta.messages.tool_runner(..., tools=[tool])` instead.
"""

import tempfile

from goncho_md import Memory
from goncho_md.hosts.anthropic import GonchoMemoryTool

PATH = "/memories/preferences"
COMMANDS = [
    {"command": "create", "path": PATH, "file_text": "Reports are sent as PDF.\n"},
    {"command": "str_replace", "path": PATH, "old_str": "PDF", "new_str": "plain text"},
    {"command": "view", "path": PATH},
]


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as vault, Memory.open(vault, create=True) as mem:
        tool = GonchoMemoryTool(mem)
        for command in COMMANDS:
            print(f"{command['command']}: {tool.call(command)}")
        for hit in mem.search("how are reports sent"):
            print(f"Found in {hit.path}: {hit.text}")


if __name__ == "__main__":
    main()
