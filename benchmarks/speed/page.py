"""The CPU time of each tab of the page, on Linux: `python -m benchmarks.speed.page --data DIR --work DIR`."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from bs4 import BeautifulSoup

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import GONCHO, require

_TOKEN = "the-token-of-the-benchmark"
_TABS = ("/", "/browse", "/browse?verdict=found", "/review", "/instructions", "/search?q=camping+trip", "/history")


def measure(vault: Path, root: Path) -> None:
    env = os.environ | {"GONCHO_TOKEN": _TOKEN, "GONCHO_RETRIEVAL": "lexical", "GONCHO_CONFIG_DIR": f"{vault}.config"}
    subprocess.run([*GONCHO, "--vault", vault, "sync"], env=env, check=True, capture_output=True)
    command = [*GONCHO, "serve", "--vault", str(vault), "--root", str(root), "--port", "0", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url, headers = json.loads(server.stdout.readline())["url"], {"Authorization": f"Bearer {_TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
                _browse(client, server.pid, root)
        finally:
            server.terminate()


def _browse(client: httpx.Client, pid: int, root: Path) -> None:
    def worked() -> float:
        """With the processes that the server has started and waited for."""
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def ask(name: str, address: str, form: dict[str, str] | None = None, times: int = 1) -> httpx.Response:
        spent = []
        for _ in range(times):
            before = worked()
            answer = client.post(address, data=form) if form else client.get(address)
            spent.append(worked() - before)
            require(not answer.is_error, answer.text)
        print(f"{statistics.median(spent):6.2f} s  {name or address}", flush=True)
        return answer

    def commit(subject: str) -> None:
        corpus.git(root, "add", "--all")
        corpus.git(root, "commit", "-qm", subject)
        time.sleep(3)  # nothing is stored about a file that has only just changed

    ask("Overview, the first time", "/")
    for tab in _TABS:
        ask("", tab, times=5)
    (root / "src/new.py").write_text("NEW = 1\n")
    commit("Add a file")
    ask("Overview, after a commit in the project", "/")
    (root / "src/auth.py").rename(root / "src/login.py")
    commit("Move a file")
    ask("Review, after a move", "/review?kind=stale")
    page = BeautifulSoup(ask("Review again", "/review?kind=stale", times=5).text, "html.parser")
    ticks = {str(tick["name"]): str(tick["value"]) for tick in page.select("h2 > input")[:80]}
    decided = ask(
        f"Retiring {len(ticks)} of {len(page.select('form.card'))} cards",
        "/review-many",
        ticks | {"decision": "stale retire"},
    )
    ask("Undoing that", "/undo", {"sha": httpx.URL(decided.headers["location"]).params["undo"], "sure": "1"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--size", type=int, default=10_000)
    options = parser.parse_args()
    work = options.work.resolve()
    material.load(work, options.data)
    with TemporaryDirectory(dir=work) as folder:
        copies = []
        for source in (corpus.sized(work, options.size), corpus.project(work)):
            corpus.git(Path(folder), "clone", "-q", str(source))
            copies.append(Path(folder, source.name))
            corpus.git(copies[-1], "remote", "remove", "origin")
        measure(*copies)
