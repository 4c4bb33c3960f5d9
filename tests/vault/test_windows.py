"""What Python's documentation says of Windows, simulated."""

import os
import threading
from types import SimpleNamespace

import pytest
from support import git, put, texts

from goncho_md import Memory, StorageError, files
from goncho_md.index import update


@pytest.fixture
def open_elsewhere(monkeypatch):
    """The names of files that cannot be replaced or deleted."""
    names = set()

    def refusing(call, position):
        def attempt(*args, **options):
            if os.path.basename(args[position]) in names:
                raise PermissionError(13, "The file is being used by another process", str(args[position]))
            return call(*args, **options)

        return attempt

    monkeypatch.setattr(os, "replace", refusing(os.replace, 1))
    monkeypatch.setattr(os, "unlink", refusing(os.unlink, 0))
    monkeypatch.setattr(files, "_PATIENCE", 0.1)
    return names


def test_a_listing_without_inodes_makes_no_file_look_changed(mem, monkeypatch):
    def without_inode(entry):
        info = entry.stat(follow_symlinks=False)
        listed = SimpleNamespace(
            st_ino=0, **{name: getattr(info, name) for name in ("st_mtime_ns", "st_ctime_ns", "st_size")}
        )
        return SimpleNamespace(name=entry.name, path=entry.path, is_dir=entry.is_dir, stat=lambda **_: listed)

    scandir = os.scandir
    mem.remember("Otters swim.")
    monkeypatch.setattr(update, "settled", lambda _: True)
    mem.search("otters")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda folder: list(map(without_inode, scandir(folder))))
        patch.setattr(update, "apply", None)
        with Memory.open(mem.path) as again:
            assert again.search("otters")


def test_a_write_waits_for_a_file_that_is_open_for_a_moment(mem, open_elsewhere, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE", 60)
    mem.slots.set("plan", "v1")
    open_elsewhere.add("plan.md")
    threading.Timer(0.2, open_elsewhere.clear).start()
    assert mem.slots.set("plan", "v2").committed


def test_a_write_that_one_open_file_refuses_changes_none_and_blocks_no_other(mem, open_elsewhere):
    put(mem.path, "profiles/default/claims/old.md", "---\nid: old\n---\nOtters swim.\n")
    mem.sync()
    open_elsewhere.add("old.md")
    with pytest.raises(StorageError, match="no other program has the file open"):
        mem.remember("Otters dive.", supersedes="old")
    assert mem.remember("Herons wade.").committed
    open_elsewhere.clear()
    mem.sync()
    assert (texts(mem.search("otters")), git(mem.path, "status", "--porcelain", "--ignored", "profiles")) == (
        ["Otters swim."],
        "",
    )


def test_a_purge_that_cannot_delete_an_open_index_does_not_claim_success(mem, open_elsewhere):
    claim = mem.remember("The zorblax is ready.")
    open_elsewhere.update(file.name for file in mem.path.glob(".goncho/cache/*/*.db"))
    with pytest.raises(StorageError):
        mem.history.purge(claim.id)
    assert "purge" in mem.status().problems[0].message
    open_elsewhere.clear()
    assert [remedy for remedy in mem.doctor(fix=True) if not remedy.fixed] == []
