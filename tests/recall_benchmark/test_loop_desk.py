"""The command that stands in for a host."""

import json

from benchmarks.loop import score
from benchmarks.loop.desk import PLAIN_FILE, Desk


def test_a_desk_gives_one_task_at_a_time_and_counts_what_was_read(tmp_path):
    project = tmp_path / "shop" / "shop"
    project.mkdir(parents=True)
    (project / PLAIN_FILE).write_text("- Herons wade.\n")
    tasks = [{"id": word, "name": "shop", "prompt": f"Mend the {word}"} for word in ("cart", "till")]
    (tmp_path / "setup.json").write_text(json.dumps({"arm": "file", "size": 1, "tasks": tasks}))
    (tmp_path / "log.jsonl").touch()
    first = Desk(tmp_path).do("start", "")
    assert "Herons wade." in first and "cart" in first and "till" not in first
    assert Desk(tmp_path).do("start", "") == first
    assert "Mend the till" in Desk(tmp_path).do("answer", "Oil it.")
    assert "no more tasks" in Desk(tmp_path).do("answer", "Dust it.")
    cart, till = score.sessions(tmp_path)
    assert (cart["plan"], till["plan"]) == ("Oil it.", "Dust it.")
    assert cart["memory_tokens"] == till["memory_tokens"] > 0
