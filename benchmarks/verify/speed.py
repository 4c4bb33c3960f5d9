"""The time to check a pack of 20 claims against a project of 5,000 files."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.verify.packages import commit
from goncho_md import Memory

_RUNS = 200
_PAUSES = 5
_HOLDING = (
    "`handle_12` is defined in `src/part0/module12.py`.",
    "`Service400.run_400(request, retries)` in `src/part8/module400.py` retries.",
    "`LIMIT_900` is `900`.",
    "The `Service1500` class is thread-safe.",
    "`render_3001(props)` in `src/part60/module3001.ts` draws it.",
    "See src/part20/module1000.py for details.",
    "The layout is in `module2001.ts`.",
    "Run `make test` before a release.",
    "We depend on `httpx` 0.27.",
    "`tool.ruff.line-length` in `pyproject.toml` is `120`.",
    "`POST /v1/orders` creates an order.",
    "`SHOP_TOKEN` must be in the environment.",
)
_STALE = (
    "`handle_30` is defined in `src/part0/module30.py`.",
    "The `Service32` class caches results.",
    "`LIMIT_34` in `src/part0/module34.py` is `34`.",
    "Start at `src/part0/module36.py`.",
)
_NEVER_RESOLVED = (
    "The library's own `query_rows()` is slow.",
    "Put new code in `src/path/foo.py`.",
    "Pass `--frobnicate` to the vendor's tool.",
    "`SomeVendorClient` times out at night.",
)
_API = """import os
from fastapi import FastAPI
app = FastAPI(debug=os.environ["SHOP_TOKEN"])
@app.post("/v1/orders")
def create(): ...
"""


def _module(n: int) -> tuple[str, str]:
    if n % 2:
        helpers = "".join(f"function step_{n}_{k}(value: number) {{\n  return value + {k};\n}}\n" for k in range(60))
        return f"src/part{n // 50}/module{n}.ts", f"export function render_{n}(props: object) {{}}\n{helpers}"
    helpers = "".join(f"def step_{n}_{k}(value):\n    return value + {k}\n" for k in range(80))
    head = f"LIMIT_{n} = {n}\ndef handle_{n}(): ...\nclass Service{n}:\n    def run_{n}(self, request, retries): ...\n"
    return f"src/part{n // 50}/module{n}.py", head + helpers


def _write(project: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def _timed(action: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU milliseconds. CPU includes child processes and other threads."""
    wall, own, children = time.perf_counter(), time.process_time(), sum(os.times()[2:4])
    action()
    cpu = time.process_time() - own + sum(os.times()[2:4]) - children
    return (time.perf_counter() - wall) * 1000, cpu * 1000


def _row(label: str, times: list[tuple[float, float]]) -> str:
    walls, cpus = (sorted(column) for column in zip(*times, strict=True))
    figures = [f(column) for column in (walls, cpus) for f in (statistics.median, lambda c: c[len(c) * 95 // 100])]
    return f"| {label} | {len(times)} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |"


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "shop")
        settings = '[project]\ndependencies = ["httpx>=0.27"]\n[tool.ruff]\nline-length = 120\n'
        _write(project, dict(map(_module, range(4997))))
        _write(project, {"Makefile": "test:\n\tpytest\n", "pyproject.toml": settings, "src/api.py": _API})
        commit(project)
        with Memory.open(Path(scratch, "vault"), create=True, retrieval="lexical") as memory:
            for text in (*_HOLDING, *_STALE, *_NEVER_RESOLVED):
                memory.remember(f"Checkout: {text}", root=project)
            _write(project, {_module(30)[0]: "", _module(32)[0]: "", _module(34)[0]: "LIMIT_34 = 1\n"})
            (project / _module(36)[0]).rename(project / "src/start.py")
            commit(project)
        with Memory.open(Path(scratch, "vault"), retrieval="lexical") as memory:
            yield from _rows(memory, project)


def _rows(memory: Memory, project: Path) -> Iterator[str]:
    def pack() -> Counter[str]:
        made = memory.context("checkout", 8000, root=project)
        return Counter([item.verdict for item in made.items if item.kind == "claim"] + [w.kind for w in made.warnings])

    def first() -> None:
        with Memory.open(memory.path, retrieval="lexical") as fresh:
            fresh.context("checkout", 8000, root=project)

    def after(pause: float, edit: str | None = None) -> tuple[float, float]:
        if edit:
            _write(project, {"src/part1/module50.py": edit})
        time.sleep(pause)
        return _timed(pack)

    yield "| Pack | Runs | Wall median, ms | Wall p95 | CPU median | CPU p95 |\n|---|--:|--:|--:|--:|--:|"
    yield _row("Cold `verify` of the same claims", [_timed(lambda: memory.verify(project))])
    pack()
    pack()
    yield _row("First of a new handle", [_timed(first) for _ in range(_PAUSES)])
    yield _row("Warm", [_timed(pack) for _ in range(_RUNS)])
    yield _row("Warm, after 6 s idle", [after(6) for _ in range(_PAUSES)])
    yield _row("Warm, after an edit to a source file", [after(0.2, f"edit = {n}\n") for n in range(20)])
    yield f"\nThe pack: {dict(pack())}"
