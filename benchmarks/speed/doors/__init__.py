"""Every way in, each in turn with its floor, on inputs that are drawn anew for each run."""

from collections.abc import Iterator

from benchmarks.speed.doors import editor, routes, terminal
from benchmarks.speed.doors.scene import Scene
from benchmarks.speed.measure import Job, Result


def in_a_small_project(job: Job) -> Iterator[Result]:
    return _all(Scene(job, is_large=False))


def in_a_large_project(job: Job) -> Iterator[Result]:
    return _all(Scene(job, is_large=True))


def _all(scene: Scene) -> Iterator[Result]:
    for doors in (terminal.hooks, terminal.beside_a_resident, routes.tools, editor.requests, routes.served):
        yield from doors(scene)
    yield from terminal.commands(scene)  # last, as some add a remote or a team's vault
