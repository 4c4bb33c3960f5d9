"""Draws docs/stale.png: the page's card for a stale claim in a made-up project. It needs Playwright and Chromium."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from goncho_md import Memory

PICTURE = Path(__file__).with_name("stale.png")
CODE = "def refresh_token(user):\n    return user.issue_token()\n"
CLAIM = "The code for logins is in `src/auth.py`."


def git(project: Path, *args: str) -> None:
    identity = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com"]
    subprocess.run(["git", *identity, *args], cwd=project, check=True, capture_output=True)


def remember_then_move(project: Path, vault: Path) -> None:
    (project / "src").mkdir(parents=True)
    (project / "src/auth.py").write_text(CODE)
    git(project, "init", "--initial-branch", "main")
    git(project, "add", "--all")
    git(project, "commit", "--message", "Start the shop")
    with Memory.open(vault, create=True, actor="agent:coder", retrieval="lexical") as memory:
        memory.remember(CLAIM, root=project)
    git(project, "mv", "src/auth.py", "src/tokens.py")
    git(project, "commit", "--message", "Name the module for what it does")


def photograph(url: str, token: str) -> None:
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 900, "height": 200}, color_scheme="light")
        page.goto(f"{url}/sign-in?token={token}")
        page.goto(f"{url}/review")
        card = page.get_by_role("form", name="stale").bounding_box()
        clip = {"x": 0, "y": 0, "width": 900, "height": card["y"] + card["height"] + 20}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GONCHO_CONFIG_DIR=folder, GONCHO_RETRIEVAL="lexical", GONCHO_TOKEN="")
        project = Path(folder, "shop")
        vault = Path(folder, "vault")
        remember_then_move(project, vault)
        serve = [sys.executable, "-m", "goncho_md", "serve", "--vault", vault, "--port", "0", "--json"]
        with subprocess.Popen(serve, cwd=project, stdout=subprocess.PIPE) as server:
            try:
                printed = json.loads(server.stdout.readline())
                photograph(printed["url"], printed["tokens"]["GONCHO_TOKEN"])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
