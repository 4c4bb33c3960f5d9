"""The targets, and whether results meet them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.speed.measure import Result

Results = Mapping[tuple[str, int], Result]

SMALL, MEDIUM, LARGE = 1000, 10_000, 100_000
MEMORY_MB = 300
HYBRID_MEMORY_MB = 350
# "Not much more than in proportion": ten times the files may cost eleven times as much.
GROWTH = 1.1
_PEERS = ("basic-memory", "bettermemory")

TITLES = {
    "cold": "cold index, whole process",
    "changed": "50 changed files, paths known",
    "save": "save in an editor until searchable",
    "idle": "idle daemon",
    "search": "warm lexical search",
    "hybrid": "warm hybrid search",
    "pack": "warm verified pack, 2,000 tokens",
    "cli": "`search`, whole process",
    "cli-daemon": "`search` beside a resident process",
    "hook": "`hook` on a prompt, whole process",
    "hook-daemon": "`hook` on a prompt, beside a resident process",
    "hybrid-daemon": "`hook` on a prompt, hybrid, beside a resident process",
    "tool-daemon": "`hook` on a shell command, beside a resident process",
    "read-daemon": "`hook` on reading a file that memories cite, beside a resident process",
    "locked": "`search` while another process holds the index's write lock",
    "mcp": "MCP server, from start to its tool list",
    "import": "`import` of 10,000 claims",
    "roots-memory": "memory of a handle that has seen 100 roots",
    "roots-descriptors": "descriptors of a handle that has seen 100 roots",
    "tool-search": "a search through the MCP server",
    "tool-save": "a save through the MCP server",
    "remember": "`remember`, durable and committed",
    "batch": "claims in a batch of up to 1,000",
    "chats": "messages from 200 chats, 5,000 peers",
    "cold-cpu": "cold index, CPU time of all processes",
    "remember-cpu": "`remember`, CPU time with git's",
    "batch-cpu": "a claim in a batch, CPU time",
    "chats-cpu": "a chat's first message, CPU time",
    "long-chats-cpu": "a chat's 51st message, CPU time",
    "append": "append to a 10,000-turn transcript",
    "log": "`log ID`, 50,000 commits, 10,000 files",
    "status": "`status`, 50,000 commits, 10,000 files",
    "profiles-search": "`search` in one of 1,000 profiles",
    "profiles-remember": "`remember` in one of 1,000 profiles",
}
REFERENCES = {
    "cold.floor": "parse and insert",
    "cold.peer": "basic-memory",
    **{f"{work}.{peer}": peer for work in ("tool-search", "tool-save") for peer in _PEERS},
    "cold.bettermemory": "bettermemory",
    "search.floor": "plain FTS5",
    "search.peer": "bettermemory's ranker",
    "search.prefiltered": "bettermemory with its prefilter",
    "hybrid.floor": "embed and scan",
    "pack.floor": "the search alone",
    "cli.floor": "stat of every file",
    "cli.peer": "basic-memory",
    "cli-daemon.floor": "an empty Python",
    "hook-daemon.floor": "an empty Python",
    "hybrid-daemon.floor": "an empty Python",
    "tool-daemon.floor": "an empty Python",
    "read-daemon.floor": "an empty Python",
    "locked.floor": "with no lock",
    "mcp.floor": "importing the SDK",
    "import.floor": "a cold index",
    "roots-memory.floor": "after 10 roots",
    "roots-descriptors.floor": "after 10 roots",
    "remember.floor": "git plumbing",
    "cold-cpu.floor": "parse and insert",
    "remember-cpu.floor": "git plumbing",
    "append.short": "100 turns",
    "log.floor": "git log",
    "status.floor": "git status",
    "profiles-search.alone": "the profile alone",
    "profiles-remember.alone": "the profile alone",
}


@dataclass(frozen=True)
class Verdict:
    """`met` is None where something that the target compares with was not measured."""

    target: str
    reached: str
    met: bool | None


@dataclass(frozen=True)
class Target:
    """A limit on the median, or on its ratio to `against`: another measure, or the same one at another size."""

    name: str
    limit: float
    sizes: tuple[int, ...] = ()
    against: str | int | None = None
    at_least: bool = False
    p95: bool = False

    def judge(self, result: Result, results: Results) -> Verdict:
        value, sign = result.p95 if self.p95 else result.median, "≥" if self.at_least else "≤"
        if self.against is None:
            target, reached = f"{'p95 ' * self.p95}{sign} {self.limit:,g} {result.unit}", ""
        else:
            if isinstance(self.against, int):
                other, label = results.get((self.name, self.against)), f"its time at {self.against:,}"
            else:
                other, label = results.get((self.against, result.size)), REFERENCES[self.against]
            target = f"{sign} {self.limit:g}× {'as fast as ' * self.at_least}{label}"
            if other is None or other.error:
                return Verdict(target, "", None)
            value = other.median / value if self.at_least else value / other.median
            reached = f"{value:.2f}×"
        return Verdict(target, reached, value >= self.limit if self.at_least else value <= self.limit)


TARGETS = (
    Target("cold", 50, (SMALL,), "cold.peer", at_least=True),
    Target("cold", 2, (MEDIUM, LARGE), "cold.floor"),
    Target("cold", 2, (SMALL,), "cold.bettermemory", at_least=True),
    *(
        Target(work, 2, (SMALL,), f"{work}.{peer}", at_least=True)
        for work in ("tool-search", "tool-save")
        for peer in _PEERS
    ),
    Target("changed", 100),
    Target("changed", 1.5, (LARGE,), SMALL),
    Target("save", 200, p95=True),
    Target("idle", 1),
    Target("search", 10, (SMALL,), "search.peer", at_least=True),
    Target("search", 3, (MEDIUM,), "search.floor"),
    Target("search", 1, (LARGE,), "search.floor"),
    Target("hybrid", 3, (LARGE,), "hybrid.floor"),
    Target("pack", 1.5, (MEDIUM,), "pack.floor"),
    Target("cli-daemon", 6, (MEDIUM,), "cli-daemon.floor"),
    Target("hook-daemon", 3, (MEDIUM,), "hook-daemon.floor"),
    Target("hook-daemon", 4, (LARGE,), "hook-daemon.floor"),
    Target("hybrid-daemon", 3, (MEDIUM,), "hybrid-daemon.floor"),
    Target("hybrid-daemon", 4, (LARGE,), "hybrid-daemon.floor"),
    Target("tool-daemon", 3, (MEDIUM, LARGE), "tool-daemon.floor"),
    Target("read-daemon", 3, (MEDIUM, LARGE), "read-daemon.floor"),
    Target("locked", 1000),
    Target("mcp", 1.3, against="mcp.floor"),
    Target("import", 3, against="import.floor"),
    # "Flat" is read as within a tenth.
    Target("roots-memory", 1.1, against="roots-memory.floor"),
    Target("roots-descriptors", 1, against="roots-descriptors.floor"),
    Target("remember", 1.3, against="remember.floor"),
    Target("batch", 1000, at_least=True),
    Target("chats", 1000, at_least=True),
    Target("append", 2, against="append.short"),
    # "Usable" is read as a second, and "no slower" as within a fifth.
    Target("log", 1000),
    Target("status", 1000),
    Target("profiles-search", 1.2, against="profiles-search.alone"),
    Target("profiles-remember", 1.2, against="profiles-remember.alone"),
)


def verdicts(result: Result, results: Results) -> list[Verdict]:
    found = [
        target.judge(result, results)
        for target in TARGETS
        if target.name == result.name and (not target.sizes or result.size in target.sizes)
    ]
    if result.size == LARGE:
        most = HYBRID_MEMORY_MB if result.name == "hybrid" else MEMORY_MB
        found.append(Verdict(f"≤ {most} MB", "", result.peak_mb <= most if result.peak_mb else None))
    return found


@dataclass(frozen=True)
class Growth:
    name: str
    small: int
    large: int
    time: float
    memory: float | None

    @property
    def met(self) -> bool:
        return max(self.time, self.memory or 0) <= GROWTH * self.large / self.small


def series(name: str, results: Results) -> list[Result]:
    return sorted((r for r in results.values() if r.name == name and not r.error), key=lambda result: result.size)


def growth(results: Results) -> Iterator[Growth]:
    for name in TITLES:
        for small, large in pairwise(series(name, results)):
            if small.unit != "% CPU":
                time = large.median / small.median if small.unit == "ms" else small.median / large.median
                memory = large.peak_mb / small.peak_mb if large.peak_mb and small.peak_mb else None
                yield Growth(name, small.size, large.size, time, memory)
