"""What each release stored: 0.1 is commit 13c7906, and 0.2 is a4747c0. No record is made again to let a test pass."""

import json
from pathlib import Path

RELEASES = sorted(Path(__file__).parent.glob("release-*"))


def load(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


def each(name):
    """A release and a key, for every entry of its record of that name."""
    return [(release, key) for release in RELEASES for key in load(release, name)]


def label(value):
    return getattr(value, "name", None)


def as_json(record):
    """Sorted, with one entry on each line."""
    lines = [f"{json.dumps(key)}: {json.dumps(record[key], ensure_ascii=False)}" for key in sorted(record)]
    return "{\n" + ",\n".join(lines) + "\n}\n"
