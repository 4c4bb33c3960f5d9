"""Projects that are folders without git."""

from support import Project, git, put, texts


def test_folders_of_one_name_keep_their_memories_apart_and_through_a_move(mem, tmp_path):
    ana, bo = (put(tmp_path, f"{client}/docs/a.txt", "").parent for client in ("ana", "bo, ltd"))
    mem.remember("Otters are for Ana.", root=ana)
    assert mem.search("otters", root=bo) == []
    mem.remember("Otters belong to Bo.", root=bo)

    def read(*roots):
        return [texts(mem.search("otters", root=root)) for root in roots]

    apart = [["Otters are for Ana."], ["Otters belong to Bo."]]
    assert read(ana, bo) == apart
    bo = bo.parent.rename(tmp_path / "moved") / "docs"
    assert read(ana, bo) == apart
    repository = Project(tmp_path / "docs")
    repository.commit({"a.txt": ""})
    mem.remember("Herons wade.", root=bo)
    assert read(repository) == [[]]
    git(bo, "init", "--quiet")
    git(bo, "commit", "--quiet", "--allow-empty", "--message", "Start")
    assert read(ana, bo) == apart
