from concurrent.futures import ThreadPoolExecutor

import pytest
from support import put, texts

from goncho_md import ConflictError, NotFoundError

SLOTS = "profiles/default/slots"


def test_a_slots_life(mem):
    steps = [
        mem.slots.create("editor", "vim"),
        mem.slots.append("editor", "with fzf"),
        mem.slots.replace("editor", ""),
        mem.slots.delete("editor"),
    ]
    assert [(slot.value, slot.revision) for slot in steps] == [("vim", 1), ("vim\nwith fzf", 2), ("", 3), ("", 4)]
    assert "status: forgotten" in (mem.path / steps[0].path).read_text()
    assert mem.slots.list() == []
    again = mem.slots.append("editor", "emacs")
    assert (again.value, again.revision, again.id, again.committed) == ("emacs", 5, steps[0].id, True)


def test_create_replace_and_delete_are_conditional(mem):
    for call in (mem.slots.get, mem.slots.delete, lambda name: mem.slots.replace(name, "vim")):
        with pytest.raises(NotFoundError):
            call("editor")
    mem.slots.create("editor", "vim")
    with pytest.raises(ConflictError):
        mem.slots.create("editor", "emacs")


def test_compare_and_swap_sees_a_hand_edit(mem):
    slot = mem.slots.set("editor", "vim")
    put(mem.path, slot.path, (mem.path / slot.path).read_text().replace("vim", "nano"))
    with pytest.raises(ConflictError):
        mem.slots.set("editor", "emacs", if_hash=slot.hash)
    now = mem.slots.get("editor")
    assert (now.value, now.revision) == ("nano", 1)
    gone = mem.slots.delete("editor", if_hash=now.hash)
    with pytest.raises(ConflictError):
        mem.slots.set("editor", "emacs", if_hash=gone.hash)


@pytest.mark.parametrize("name", ["editor", "My Editor", "c++"])
def test_a_file_made_by_hand_is_a_slot(mem, name):
    file = put(mem.path, f"{SLOTS}/{name}.md", "vim\r\n")
    assert mem.slots.append(name, "with fzf").value == "vim\nwith fzf"
    assert file.read_bytes().endswith(b"---\r\nvim\r\nwith fzf\r\n")
    with pytest.raises(ConflictError):
        mem.new("slot", name)


@pytest.mark.parametrize(
    "keys", ["status: superseded\nsuperseded_by: x\nvalid_until: 2001-01-01", "expires: 2001-01-01", "status: proposed"]
)
def test_a_value_that_was_just_set_can_be_read(mem, keys):
    put(mem.path, f"{SLOTS}/editor.md", f"---\n{keys}\n---\nvim\n")
    assert mem.slots.list() == []
    mem.slots.append("editor", "emacs")
    assert mem.slots.get("editor").value == "emacs"


def test_a_pin_lasts_until_it_is_taken_out(mem):
    mem.slots.set("editor", "vim", pinned=True)
    mem.slots.set("editor", "emacs")
    assert texts(mem.context("otters").items) == ["emacs"]
    mem.slots.set("editor", "emacs", pinned=False)
    assert mem.context("otters").items == ()


def test_a_peers_slot_hides_the_shared_one_from_that_peer_only(mem):
    ana, bo = mem.for_peer("telegram:1"), mem.for_peer("telegram:2")
    mem.slots.set("language", "English", pinned=True)
    ana.slots.set("language", "French")
    for handle, value in ((mem, "English"), (ana, "French"), (bo, "English")):
        assert [handle.slots.get("language").value] == texts(handle.context().items) == [value]
    with pytest.raises(NotFoundError):
        bo.slots.delete("language")
    ana.slots.delete("language")
    assert ana.slots.get("language").value == "English"


def test_threads_lose_no_append(mem):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: mem.slots.append("log", str(number)), range(8)))
    assert sorted(mem.slots.get("log").value.split()) == list("01234567")
