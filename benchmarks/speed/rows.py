"""What each row of the benchmark runs. As a module, it runs one step and prints its results."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.speed import bulk, doors, edits, peers, processes, reads, resident, writes
from benchmarks.speed.measure import Job, Result, run

Step = Callable[[Job], Iterator[Result]]


@dataclass(frozen=True)
class Row:
    """A `sized` row runs at each size. One that `writes` has its vault restored afterwards, unless it has its own."""

    steps: tuple[Step, ...]
    sized: bool = True
    writes: bool = False
    own_vault: bool = False
    prepare: Callable[[Job], object] | None = None
    peers: tuple[Step, ...] = ()


ROWS = {
    "cold": Row((processes.cold_floor, processes.cold), peers=(peers.bettermemory_index, peers.basic_memory_index)),
    "search": Row((reads.search, reads.search_floor), peers=(peers.bettermemory_search,)),
    "pack": Row((reads.pack,)),
    "cli": Row((processes.cli, reads.stat_floor), peers=(peers.basic_memory_search,)),
    "peers": Row((), peers=(peers.as_servers,)),
    "doors": Row((doors.in_a_small_project,), own_vault=True),
    "doors-large": Row((doors.in_a_large_project,), own_vault=True),
    "hook": Row((processes.hook,)),
    "resident": Row((resident.beside,)),
    "resident-hybrid": Row((resident.beside_by_meaning,)),
    "mcp": Row((resident.tool_list,)),
    "locked": Row((resident.locked,), writes=True),
    "idle": Row((edits.idle,)),
    "hybrid": Row((reads.hybrid, reads.hybrid_floor)),
    "changed": Row((edits.changed,), writes=True),
    "save": Row((edits.save,), writes=True),
    "remember": Row((writes.remember, writes.remember_floor), writes=True),
    "chats": Row((writes.chats, writes.long_chats), sized=False, prepare=writes.peers_vault),
    "import": Row((bulk.import_claims,), sized=False),
    "roots": Row((bulk.roots,), sized=False),
    "append": Row((writes.append,), sized=False),
    "history": Row((processes.history,), sized=False, prepare=processes.history_vault),
    "profiles": Row((processes.profiles,), sized=False, prepare=processes.profile_vaults),
}


def take(step: Step, job: Job) -> Iterator[Result]:
    """A step that calls the library gets a new process, so that the peak memory is its own."""
    if step.__module__ in (doors.__name__, processes.__name__, peers.__name__, resident.__name__):
        yield from step(job)
        return
    ran = run(sys.executable, "-m", __name__, step.__name__, job.work, job.size, job.scale)
    for fields in json.loads(ran.output):
        yield replace(Result(**fields), peak_mb=fields["peak_mb"] or ran.peak_mb)


if __name__ == "__main__":
    name, work, size, scale = sys.argv[1:]
    chosen = next(step for row in ROWS.values() for step in row.steps if step.__name__ == name)
    print(json.dumps([asdict(result) for result in chosen(Job(Path(work), int(size), float(scale)))]))
