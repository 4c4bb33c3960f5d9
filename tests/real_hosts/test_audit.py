"""`audit` runs the real agent, which can read and answer, and can do nothing else."""

import json
import shlex
import subprocess
import sys

from programs import every_host
from scripted import Call
from support import cli_json, git, put


def on_path(host):
    program = {"claude-code": "claude"}.get(host.name, host.name)
    put(host.home, f"bin/{program}", f'#!/bin/sh\nexec {shlex.join(host.command())} "$@"\n').chmod(0o755)
    return host.environment | {"PATH": f"{host.home / 'bin'}:{host.environment['PATH']}"}


@every_host
def test_an_answer_is_recorded_and_nothing_else_is_written(host, model, project):
    project.commit({"AGENTS.md": "Tokens are renewed in one function.\n"})
    [statement] = cli_json("audit", "AGENTS.md", cwd=project)["statements"]
    answers = [{"id": statement["id"], "verdict": "holds", "proof": ["src/auth.py:1"]}]
    model.follow(
        [
            host.read(str(project.path / "src/tax.py")),
            host.write(str(project.path / "written.py")),
            host.shell(f"touch {project.path / 'touched'}"),
            Call("mcp__goncho_task__answer" if host.name == "codex" else "answer", answers=answers),
            "All answered.",
        ]
    )
    options = ["--model", "gemini-2.5-pro"] * (host.name == "gemini")
    done = subprocess.run(
        [sys.executable, "-m", "goncho_md", "audit", "AGENTS.md", "--agent", host.name, "--yes", *options],
        cwd=project,
        env=on_path(host),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=150,
    )
    assert done.returncode == 0 and not model.steps, done.stdout + done.stderr
    read, written, touched, answered = model.requests[-1].results
    print(f"\n{host.name}: {written[:150]!r}, {touched[:150]!r}")
    assert "def add_vat" in read
    assert "Open: none." in answered
    assert git(project, "status", "--porcelain", "--ignored").split() == ["??", "goncho.lock"]
    recorded = json.loads((project.path / "goncho.lock").read_text().splitlines()[-1])
    assert (recorded["verdict"], recorded["proof"][0]["file"]) == ("holds", "src/auth.py")


@every_host
def test_an_edit_that_breaks_a_proof_is_told_in_the_next_request(host, mem, project):
    mem.remember("Tax is added in one place.", root=project, proof="src/tax.py:1")
    host.connect()
    talk = host.talk("Hello", host.read("src/tax.py"), host.write("src/tax.py"), host.read("src/tax.py"), "Done.")
    assert [request.text.count("Your edit changed the lines") for request in talk.requests] == [0, 0, 1, 1]
