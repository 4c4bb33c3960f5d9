"""Write the Claude Code plugin from what `connect` installs, so that the two cannot drift apart."""

import json
from importlib.metadata import version
from pathlib import Path

from goncho_md.hosts.connect import entries
from goncho_md.hosts.connect.entries import MARK, SKILL, SKILL_FILE
from goncho_md.hosts.connect.plan import Setup
from goncho_md.model.hosts import HOSTS

CHECKOUT = Path(__file__).parent.parent
ABOUT = "Memory in Markdown and git, checked against live code. Needs the goncho-md command, with its mcp extra."


def plugin_files():
    host = HOSTS["claude-code"]
    setup = Setup(["goncho-md"])
    servers = {}
    entries.set_server(servers, host, setup.server(host))
    hooks = {}
    entries.set_hooks(hooks, host, setup.hook(host), capture=False)
    makers = {"name": "The goncho-md authors"}
    plugin = {"name": "goncho-md", "description": ABOUT}
    settings = {
        ".claude-plugin/marketplace.json": plugin
        | {"owner": makers, "plugins": [plugin | {"source": "./plugins/claude-code"}]},
        "plugins/claude-code/.claude-plugin/plugin.json": plugin
        | {"version": version("goncho-md"), "author": makers, "license": "MIT"},
        "plugins/claude-code/.mcp.json": servers,
        "plugins/claude-code/hooks/hooks.json": hooks,
    }
    texts = {name: json.dumps(data, indent=2) + "\n" for name, data in settings.items()}
    return texts | {f"plugins/claude-code/skills/{SKILL_FILE}": SKILL.replace(f"<!-- {MARK} -->\n\n", "")}


if __name__ == "__main__":
    for name, text in plugin_files().items():
        (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
        (CHECKOUT / name).write_bytes(text.encode())
