"""A decision changes only the lines that it is about."""

import pytest
from support import put, texts
from vault_checks import NOTES, read, swap

from goncho_md import ConflictError

RULES = "".join(f"- Rule {name}.\n" for name in "abcdef")


@pytest.fixture
def clash(laptop, desktop):
    """Both change rule c. The laptop also changes its neighbour b, and the desktop the distant f."""
    put(laptop.path, laptop.front_page, RULES)
    laptop.push()
    desktop.pull()
    for memory, own, other in ((laptop, "L", "b"), (desktop, "D", "f")):
        swap(memory, memory.front_page, "Rule c", f"Rule c{own}")
        swap(memory, memory.front_page, f"Rule {other}", f"Rule {other}{own}")
        memory.push()
    (item,) = desktop.review.list()
    return item


def rules(memory):
    return " ".join(read(memory, memory.front_page).replace("- Rule ", "").replace(".", "").split())


@pytest.mark.parametrize(("resolution", "disputed"), [("accepted", "cL"), ("rejected", "cD")])
def test_a_clash_keeps_what_merges_and_all_that_came_since(laptop, desktop, clash, resolution, disputed):
    assert rules(desktop) == "a bL cD d e fD"
    assert [(warning.kind, warning.id) for warning in desktop.context("anything").warnings] == [("conflict", clash.id)]
    laptop.pull()
    swap(laptop, laptop.front_page, "- Rule a.\n", "- Rule new.\n- Rule a.\n")
    laptop.review.resolve(clash.id, resolution)
    assert rules(laptop) == f"new a bL {disputed} d e fD"
    assert laptop.context("anything").warnings == ()


def test_disputed_lines_that_changed_again_are_not_overwritten(desktop, clash):
    swap(desktop, desktop.front_page, "Rule cD", "Rule settled")
    with pytest.raises(ConflictError, match="changed since"):
        desktop.review.resolve(clash.id, "accepted")
    assert "settled" in rules(desktop)


def retire_stale(person, project):
    person.sync()
    project.commit({"src/old.py": None})
    (item,) = person.review.list(root=project)
    person.review.resolve(item.id, "rejected", root=project)
    assert person.review.list(root=project) == []


def test_retiring_the_front_pages_only_rule_leaves_the_page_on(person, project):
    project.commit({"src/old.py": "x = 1\n"})
    put(person.path, person.front_page, "- Always edit `src/old.py` first.\n")
    retire_stale(person, project)
    put(person.path, person.front_page, read(person, person.front_page) + "- Be brief.\n")
    assert texts(person.context(root=project).items) == ["- Be brief."]


@pytest.mark.parametrize(
    "stale", ["Otters live in `src/old.py` --> there.", "- Otters live in `src/old.py`.\n\n  And otters stay there."]
)
def test_retiring_one_passage_leaves_the_rest_of_the_note(person, project, stale):
    project.commit({"src/old.py": "x = 1\n"})
    around = "# Otters\n\nOtters swim.\n\n{}\n\nOtters dive.\n".format
    file = put(person.path, f"{NOTES}/a.md", around(stale).replace("\n", "\r\n"))
    retire_stale(person, project)
    assert sorted(texts(person.search("otters"))) == ["Otters dive.", "Otters swim."]
    start, end = around("\0").replace("\n", "\r\n").encode().split(b"\0")
    assert (
        file.read_bytes().startswith(start) and file.read_bytes().endswith(end) and b"src/old.py" in file.read_bytes()
    )
