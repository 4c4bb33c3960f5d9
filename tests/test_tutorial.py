"""Runs the tutorial in one shell, from an empty home folder, and compares each output with the page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import CHECKOUT

BLOCKS = re.findall(r"```console\n(.*?)```", (CHECKOUT / "docs" / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
STEPS = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", "".join(BLOCKS))[1:]]
BETWEEN = "==== next step ===="
# What differs from run to run.
VARIES = r"(k7m2x9q4tb|p3d8w5n1rc|4be01c77aa|2026-12(?:-10 12:04)?|person:Ana|just now|~/\.local/share|~|\.\.\.)"


def pattern(shown):
    pieces = re.split(VARIES, shown.replace("\n...\n", "\n..."))
    return "".join(
        (r"[\s\S]*" if piece == "..." else ".+") if at % 2 else re.escape(piece) for at, piece in enumerate(pieces)
    )


@pytest.mark.skipif(os.name == "nt", reason="The tutorial is for a POSIX shell.")
def test_every_command_prints_what_the_page_shows(home):
    # Installing downloads every dependency, so outside CI the copy under test stands in.
    steps = STEPS if os.environ.get("CI") else STEPS[1:]
    path = os.pathsep.join([str(home / ".local" / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GONCHO_RETRIEVAL", "PYTHON"))}
    script = "".join(f"{command}\necho '{BETWEEN}'\n" for command, _ in steps)
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=CHECKOUT,
        env=env | {"PATH": path, "UV_PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (home / ".local" / "bin" / "goncho-md").exists() == (steps is STEPS)
    for (command, shown), printed in zip(steps, done.stdout.split(f"{BETWEEN}\n")[:-1], strict=True):
        assert re.fullmatch(pattern(shown), printed), f"$ {command}\n{printed}"
