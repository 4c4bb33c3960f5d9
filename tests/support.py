"""Helpers that tests share. Everything is real: git, files and processes."""

import json
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "goncho_md"]


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def put(folder, path, content):
    """Save a file as an editor would, and return its path."""
    file = Path(folder, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def cli(*args, **options):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, encoding="utf-8", timeout=120, **options)


def cli_json(*args, status=0, **options):
    done = cli(*args, "--json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return result


def texts(found):
    return [item.text for item in found]


class Project:
    """A code repository."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        git(path, "init", "--quiet")
        self.commit({"README.md": f"# {path.name}\n"})

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def commit(self, files):
        """Write the files, remove those given as None, and commit everything."""
        for name, content in files.items():
            if content is None:
                (self.path / name).unlink()
            else:
                put(self.path, name, content)
        git(self.path, "add", "--all")
        git(self.path, "commit", "--quiet", "--allow-empty", "--message", "Change")
        return git(self.path, "rev-parse", "HEAD")
