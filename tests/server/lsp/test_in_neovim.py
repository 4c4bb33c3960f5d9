"""Real Neovim, with the set-up that the manual gives and its default keys. It runs where `nvim` is installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CHECKOUT, put

GUIDE = "Ünï 日本語 😀 Logins are in `src/tokens.py`.\n\nCall `refresh_token()` first.\n"
CODE = "import os\n\n\ndef refresh_token(user):\n    return user.token\n"


def test_the_documented_set_up_works(project, tmp_path):
    version = shutil.which("nvim") and subprocess.run(["nvim", "--version"], capture_output=True, text=True).stdout
    if not version or re.match(r"NVIM v0\.(?:\d|10)\.", version):
        pytest.skip("Neovim 0.11 or newer is not installed")
    project.commit({"CLAUDE.md": GUIDE, "src/tokens.py": CODE, "src/cart.py": "TAX = 1\n"})
    project.commit({"src/tokens.py": None, "src/auth.py": CODE})
    manual = (CHECKOUT / "docs" / "editor.md").read_text(encoding="utf-8")
    init = put(tmp_path, "init.lua", re.search(r"```lua\n(.*?)```", manual, re.DOTALL)[1])
    env = os.environ | {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    command = ["nvim", "--headless", "-n", "-u", init, "-l", Path(__file__).with_name("in_neovim.lua")]
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen.pop("hover").startswith("Stale: file src/tokens.py: src/tokens.py is now src/auth.py")
    assert seen == {
        "saved": ["src/tokens.py"],
        "unsaved": ["src/tokens.py", "src/tokens.py"],
        "fixed": [*GUIDE.replace("tokens", "auth").split("\n"), "𝒳 né 😀 `src/cart.py` and `src/auth.py`"],
        "after_change": ["src/cart.py"],
        "jump": ["auth.py", 4, "refresh_token"],
    }
    assert (project.path / "CLAUDE.md").read_text(encoding="utf-8") == GUIDE
