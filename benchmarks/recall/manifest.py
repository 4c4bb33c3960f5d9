"""What a run needs to be repeated: the commit, the data, the settings and the machine."""

import os
import platform
import sqlite3
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.recall import baselines, metrics, product
from benchmarks.recall.model import DEPTH, Dataset

_LIBRARIES = {"numpy", "onnxruntime", "pystemmer", "tokenizers"}


def describe(datasets: Sequence[Dataset], options: Mapping[str, Any]) -> dict[str, Any]:
    installed = {package.metadata["Name"].lower(): package.version for package in metadata.distributions()}
    return {
        "commit": _git("rev-parse", "HEAD") or "unknown",
        "dirty": bool(_git("status", "--porcelain")),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "platform": platform.platform(),
        "cpus": os.cpu_count(),
        "versions": {
            "python": platform.python_version(),
            "sqlite": sqlite3.sqlite_version,
            **{name: installed[name] for name in sorted(_LIBRARIES & installed.keys())},
        },
        "settings": {
            **options,
            "weights": product.default_weights(),
            "limit": DEPTH,
            "bm25": {"k1": baselines.K1, "b": baselines.B},
            "resamples": metrics.RESAMPLES,
        },
        "data": {
            data.name: {
                "sha256": data.hashes,
                "vaults": len(data.corpora),
                "units": sum(len(corpus.units) for corpus in data.corpora),
                "answerable": sum(bool(question.gold) for corpus in data.corpora for question in corpus.questions),
            }
            for data in datasets
        },
    }


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip()
