"""The files that are wholly ours: the skill, and the plugin that stands in for hooks in opencode."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from goncho_md.hosts import advice

MARK = "Written by goncho-md, which replaces or removes this file unless you delete this line."
SKILL_FILE = "goncho-memory/SKILL.md"
SKILL = f"""\
---
name: goncho-memory
description: What is worth saving in goncho-md memory, and how to repair it. Use when the user asks to remember \
something, to review, tidy or repair memory, or to audit instruction files, and when memory is marked STALE or \
RECHECK.
---

<!-- {MARK} -->

# Keeping memory

{advice.INSTRUCTIONS}

# Repairing memory

{advice.WORK_THROUGH}
# Auditing instruction files

{advice.AUDIT}"""


def opencode_plugin(command: Sequence[str]) -> str:
    script = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return f"// {MARK}\nconst COMMAND = {json.dumps(list(command))}\n\n{script}"


def plugin_command(script: str) -> list[str]:
    found = re.search(r"^const COMMAND = (\[.*\])$", script, re.MULTILINE)
    return [str(word) for word in json.loads(found[1])] if found else []
