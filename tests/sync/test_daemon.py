import errno
import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from rebuilt import both_indexes
from support import COMMAND, cli, eventually, git, put, texts
from vault_checks import NOTES, assert_sound, head
from watchdog.observers import Observer

from goncho_md import Memory
from goncho_md.index import watcher
from goncho_md.index.space import Index


@contextmanager
def watching(memory, **options):
    """The daemon, on a handle of its own. Yields what it has reported."""
    stop, reports = threading.Event(), []
    with Memory.open(memory.path) as own:
        options = {"quiet": 0.05, "report": reports.append} | options
        thread = threading.Thread(target=own.watch, args=(stop,), kwargs=options)
        thread.start()
        try:
            eventually(lambda: reports)
            yield reports
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()


def indexed(memory):
    """What is in the index, without the refresh that any read makes."""
    return {row[0] for row in memory._reader.indexes.index("profiles/default").sql("SELECT path FROM files")}


def committed(memory, path):
    return path in git(memory.path, "ls-tree", "-r", "--name-only", "HEAD").split("\n")


@pytest.mark.parametrize("poll", [False, True])
def test_saves_and_renames_are_indexed_and_committed(mem, poll):
    with watching(mem, poll=poll):
        note = put(mem.path, f"{NOTES}/deep/a.md", "Otters swim.\n")
        eventually(lambda: committed(mem, f"{NOTES}/deep/a.md"))
        note.rename(note.with_name("a.md~"))  # as vim saves
        put(mem.path, f"{NOTES}/deep/a.md", "Otters dive.\n")
        note.with_name("a.md~").unlink()
        note.parent.rename(note.parent.with_name("moved"))
        eventually(lambda: indexed(mem) == {mem.front_page, f"{NOTES}/moved/a.md"})
        assert mem.status().daemon["mode"] == ("polling" if poll else "events")
    assert (texts(mem.search("otters")), mem.status().daemon) == (["Otters dive."], None)
    assert mem.history.log(limit=1)[0].actor == "person:Pat"
    assert_sound(mem)


def test_a_checkout_of_20_000_files(mem):
    def commit(files):
        lines = "".join(f"M 100644 :1 {NOTES}/{number % 50}/{number}.md\n" for number in range(files))
        return f"commit refs/heads/n{files}\ncommitter P <p@example.com> 0 +0000\ndata 0\nfrom main^0\n{lines}\n"

    stream = "blob\nmark :1\ndata 6\nOtter\n" + commit(20_000) + commit(3)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=mem.path, input=stream.encode(), check=True)
    with watching(mem, quiet=600):
        for files in (20_000, 3):
            git(mem.path, "switch", "--quiet", f"n{files}")
            eventually(lambda files=files: time.sleep(0.3) or len(indexed(mem)) == files + 1, seconds=200)
    kept, rebuilt = both_indexes(mem)
    assert kept == rebuilt


def test_an_idle_daemon_and_a_reader_cause_no_work(mem, monkeypatch):
    note = put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
    mem.sync()
    work = []
    with watching(mem, quiet=0) as reports, monkeypatch.context() as patch:
        patch.setattr(Index, "update", lambda *args: work.append(args) or {})
        patch.setattr("goncho_md.sync.edits.commit_edits", work.append)
        for _ in range(8):
            note.read_bytes()
            time.sleep(0.1)
        assert (work, len(reports)) == ([], 1)


def test_a_readers_cookie_is_answered_after_earlier_saves(mem, monkeypatch):
    monkeypatch.setattr(watcher, "_PATIENCE", 30)
    with watching(mem):
        put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
        assert watcher.caught_up(mem.path, mem.path / ".git/goncho/vault", "fts5")
        assert f"{NOTES}/a.md" in indexed(mem)


def test_busy_writers_do_not_hold_back_a_hand_edit(mem):
    with watching(mem, quiet=0.2):
        put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
        eventually(lambda: put(mem.path, f"{NOTES}/busy.md", str(time.time())) and committed(mem, f"{NOTES}/a.md"), 15)


def test_a_dead_observer_means_polling(mem):
    others = set(threading.enumerate())
    with watching(mem):
        next(thread for thread in set(threading.enumerate()) - others if isinstance(thread, Observer)).stop()
        eventually(lambda: mem.status().daemon["mode"] == "polling")
        put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
        eventually(lambda: f"{NOTES}/a.md" in indexed(mem))
        assert "polling, the watching thread died" in cli("status", "--vault", mem.path).stdout


def test_the_inotify_limit_means_polling(mem, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "start", refuse)
    with watching(mem):
        put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
        eventually(lambda: f"{NOTES}/a.md" in indexed(mem))
        assert "inotify watch limit" in mem.status().daemon["reason"]


def test_the_safety_scan_finds_what_no_event_told(mem, monkeypatch):
    monkeypatch.setattr("goncho_md.index.watcher.Watcher.dispatch", lambda *_: None)
    monkeypatch.setattr("goncho_md.index.watcher._SAFETY_SCAN_EVERY", 0.3)
    with watching(mem):
        put(mem.path, f"{NOTES}/a.md", "Otters swim.\n")
        assert eventually(lambda: committed(mem, f"{NOTES}/a.md"))


def test_there_is_one_daemon_and_a_killed_one_is_not_in_the_way(mem):
    with subprocess.Popen([*COMMAND, "watch", "--json"], cwd=mem.path, stdout=subprocess.PIPE) as daemon:
        try:
            assert json.loads(daemon.stdout.readline())["problems"] == []
            second = cli("watch", cwd=mem.path)
            assert second.returncode == 2 and str(mem.status().daemon["pid"]) in second.stderr
        finally:
            daemon.kill()
    assert mem.status().daemon is None
    with watching(mem):
        assert mem.status().daemon["pid"] == os.getpid()


def test_a_mounted_folder_is_watched(mem, tmp_path):
    (folder := tmp_path.resolve() / "notes").mkdir()
    with watching(mem):
        mem.mount(folder)
        note = put(folder, "a.md", "Otters swim.\n")
        assert eventually(lambda: note.as_posix() in indexed(mem))


def test_auto_sync_outlasts_a_remote_that_is_away(laptop, desktop, remote, home):
    put(home, "config/config.toml", "[sync]\nauto_seconds = 1\n")
    desktop.remember("Herons wade.")
    desktop.push()
    away = remote.rename(remote.with_name("away"))
    with watching(laptop) as reports:
        put(laptop.path, f"{NOTES}/a.md", "Otters swim.\n")
        eventually(lambda: "Cannot sync" in repr(reports))
        away.rename(remote)
        eventually(lambda: laptop.search("herons") and git(remote, "rev-parse", "main") == head(laptop))
    desktop.pull()
    assert texts(desktop.search("otters")) == ["Otters swim."]
