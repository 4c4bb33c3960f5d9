"""Many clones write and push at once, and their server is restarted: `python -m benchmarks.speed.clones --work DIR`.

Each clone is a process. One thread writes at random moments, mostly claims and once a line for a slot that all share.
Another pushes whatever is unsent. One more clone only pulls, once a second, and notes when it first reads each write.
"""

import argparse
import logging
import multiprocessing
import os
import queue
import random
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.corpus import git
from benchmarks.speed.git_servers import Server
from benchmarks.speed.measure import Result, require
from goncho_md import Memory
from goncho_md.errors import GitError

_SLOT = "log"
_LONGEST = 1800


class Clone(logging.Handler):
    """It tells what happens as pairs of a name and a value. The product logs each wait after a rejected push."""

    def __init__(self, number: int, options: argparse.Namespace, events, together) -> None:
        super().__init__()
        self._number, self._options, self._events, self._together = number, options, events, together

    def emit(self, record: logging.LogRecord) -> None:
        self._events.put(("rejected", (record.rejections, record.wait)))

    def run(self, folder: Path, url: str) -> None:
        logger = logging.getLogger("goncho_md.sync.remote")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        with Memory.open(folder, clone_from=url, actor=f"agent:clone-{self._number}") as memory:
            self._together.wait()
            with ThreadPoolExecutor(1) as pool:
                unsent = queue.SimpleQueue()
                writing = pool.submit(self._write, memory, unsent)
                while not (writing.done() and unsent.empty()):
                    with suppress(queue.Empty):
                        unsent.get(timeout=0.5)
                        while not unsent.empty():
                            unsent.get()
                        self._push(memory)
                writing.result()
            self._events.put(("finished", None))
            self._together.wait()
            memory.pull()
            self._events.put(("ended", (git(folder, "rev-parse", "HEAD"), _texts(memory), memory.status().problems)))

    def _write(self, memory: Memory, unsent: queue.SimpleQueue) -> None:
        rng, began = random.Random(self._number), time.time()
        for turn, moment in enumerate(
            sorted(rng.uniform(0, self._options.seconds) for _ in range(self._options.writes))
        ):
            time.sleep(max(began + moment - time.time(), 0))
            words = ("".join(rng.choice("bdfgklmnprst") + rng.choice("aeiou") for _ in range(3)) for _ in range(6))
            text, start = " ".join(words), time.time()
            memory.slots.append(_SLOT, text) if turn == 1 else memory.remember(text)
            self._events.put(("written", (text, time.time(), time.time() - start)))
            unsent.put(text)

    def _push(self, memory: Memory) -> None:
        """While the server is away, it tries again later, as a timer or the next conversation would."""
        while True:
            try:
                return self._events.put(("pushed", memory.push().sent))
            except GitError as error:
                self._events.put(("failed", str(error)))
                time.sleep(random.uniform(0, self._options.seconds / 2))


def _texts(memory: Memory) -> list[str]:
    claims = [row.text for row in memory.list(kind="claim", limit=10**6).rows]
    return sorted(claims + memory.slots.get(_SLOT).value.splitlines()[1:])


def measure(top: Path, server: Server, options: argparse.Namespace) -> None:
    with Memory.open(top / "first", create=True) as first:
        first.slots.append(_SLOT, "The log begins.")
        first.forget(first.remember("This loads what a write needs, once for all processes.").id)
        git(first.path, "remote", "add", "origin", server.url)
        first.push()
        require(not _texts(first) and not first.status().problems, "The vault did not begin empty and sound.")
    forking = multiprocessing.get_context("fork")
    events, together = forking.Queue(), forking.Barrier(options.clones + 1)
    processes = [
        forking.Process(target=Clone(number, options, events, together).run, args=(top / f"clone-{number}", server.url))
        for number in range(options.clones)
    ]
    told, seen, away = defaultdict(list), {}, None

    def listen(name: str) -> bool:
        """Whether every clone has told this."""
        time.sleep(min(options.seconds / 4, 1))
        while not events.empty():
            event, value = events.get()
            told[event].append(value)
        require(not any(process.exitcode for process in processes), "A clone failed.")
        require(time.time() < deadline, f"The clones had not finished after {_LONGEST} s.")
        return len(told[name]) == options.clones

    deadline = time.time() + _LONGEST
    with ExitStack() as stack:
        for process in processes:
            process.start()
            stack.callback(process.kill)
        watcher = stack.enter_context(Memory.open(top / "watcher", clone_from=server.url))
        while together.n_waiting < options.clones:
            listen("finished")
        together.wait()
        began, is_finished = time.time(), False
        while not is_finished:
            is_finished = listen("finished")
            if watcher.pull().received:
                seen = dict.fromkeys(_texts(watcher), time.time()) | seen
                print(f"{time.time() - began:4.0f} s: {len(seen)} writes have arrived", file=sys.stderr)
            if away is None and len(seen) >= options.clones * options.writes / 3:
                stopped = time.time()
                server.stop()
                time.sleep(options.seconds / 10)
                server.start()
                away = time.time() - stopped
        together.wait()
        while not listen("ended"):
            pass
    _check(top, server, told)
    print(f"{options.clones} clones through {server.name}, which was away for {away:.1f} s")
    _report(told, seen, max(seen.values()) - began)


def _check(top: Path, server: Server, told: dict[str, list]) -> None:
    written = sorted(text for text, _, _ in told["written"])
    with Memory.open(top / "last", clone_from=server.url) as last:
        require(_texts(last) == written, "The server does not have each acknowledged write once.")
    git(top / "last", "fsck", "--no-progress", "--no-dangling")
    for head, texts, problems in told["ended"]:
        require(head == git(top / "last", "rev-parse", "HEAD"), "The clones did not converge.")
        require(texts == written and not problems, f"A clone reads something else, or has problems: {problems}")


def _report(told: dict[str, list], seen: dict[str, float], took: float) -> None:
    writes, pushes = len(told["written"]), sum(map(bool, told["pushed"]))
    delays = Result("", 0, [seen[text] - at for text, at, _ in told["written"]])
    saves = Result("", 0, [seconds for _, _, seconds in told["written"]])
    print(f"All converged, and each has all {writes} acknowledged writes, once.")
    print(f"Delivered in {took:.0f} s: {writes / took:.2f} writes and {pushes / took:.2f} pushes a second")
    print(f"Pushes: {pushes} accepted, {len(told['rejected'])} rejected, {len(told['failed'])} failed and made again")
    print(f"A write returned after {saves.median:.2f} s (median), {saves.p95:.2f} s (95%)")
    print(f"It was read elsewhere after {delays.median:.1f} s (median), {delays.p95:.1f} s (95%)")
    waits = defaultdict(list)
    for rejections, wait in told["rejected"]:
        waits[rejections].append(wait)
    for rejections, found in sorted(waits.items()):
        print(f"After rejection {rejections}: {len(found)} waits, of {statistics.mean(found):.1f} s on average")
    for failure in sorted({failure.replace("\n", " ")[:160] for failure in told["failed"]})[:10]:
        print(f"Failed: {failure}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--clones", type=int, default=100)
    parser.add_argument("--server", type=Path, help="The program `gitea` or `forgejo`. Default: git's HTTP backend.")
    parser.add_argument("--writes", type=int, default=4, help="How many each clone makes.")
    parser.add_argument("--seconds", type=float, default=20, help="The time over which it makes them.")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=options.work) as name:
        top = Path(name).resolve()
        top.chmod(0o755)  # the server may run as another user
        os.environ |= {"GONCHO_RETRIEVAL": "lexical", "GONCHO_CONFIG_DIR": str(top / "config"), "no_proxy": "127.0.0.1"}
        os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        server = Server(top / "server", options.server and options.server.resolve())
        try:
            measure(top, server, options)
        finally:
            server.stop()
