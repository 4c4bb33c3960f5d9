"""`--fix` on renamed functions and moved lines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli_json, put

from goncho_md import verify_files
from goncho_md.write.fix import fix_files

PAY = "import os\n\n\ndef charge_card(card, cents):\n    fee = cents // 100\n    return card.debit(cents + fee)\n"


@pytest.fixture(autouse=True)
def pay(project):
    project.commit({"pay.py": PAY})


@pytest.mark.parametrize("name", ["take_payment", "_charge_card"])
def test_a_renamed_function_is_followed_in_a_memory(mem, project, name):
    said = [
        "`charge_card(card, cents)` in `pay.py` adds a fee.",
        "Fees come from charge_card.",
        "See pay.py::charge_card.",
    ]
    ids = [mem.remember(text, root=project).id for text in said]
    project.commit({"pay.py": PAY.replace("charge_card", name)})
    project.commit({"pay.py": PAY.replace("charge_card", name).replace("100", "50")})
    checks = [check for report in mem.verify(project) for check in report.checks if check.verdict != "ok"]
    assert [(check.verdict, check.reason, check.now) for check in checks] == [("missing", "renamed", name)] * 3
    assert len(mem.fix(project)) == 3
    assert [mem.get(key).text for key in ids] == [text.replace("charge_card", name) for text in said]
    assert {report.verdict for report in mem.verify(project)} == {"found"}
    assert mem.fix(project) == []


@pytest.mark.parametrize(
    "code",
    [
        "def take_payment(card, cents):\n    raise NotImplementedError(card)\n",
        PAY.replace("charge_card", "take_payment") + PAY.replace("charge_card", "bill"),
    ],
    ids=["another body", "two candidates"],
)
def test_what_may_be_another_function_is_not_followed(mem, project, code):
    mem.remember("`charge_card` adds a fee.", root=project)
    project.commit({"pay.py": code})
    assert ([report.verdict for report in mem.verify(project)], mem.fix(project)) == (["stale"], [])


def test_a_file_follows_a_rename_that_is_not_committed(project):
    project.commit({"NOTES.md": "Call `charge_card`.\n\n```python\ncharge_card(card, 5)\n```\n"})
    put(project, "pay.py", PAY.replace("charge_card", "bill_card"))
    assert cli_json("verify", "NOTES.md", "--fix", cwd=project)["fixed"] == ["NOTES.md"]
    assert (project.path / "NOTES.md").read_text() == "Call `bill_card`.\n\n```python\nbill_card(card, 5)\n```\n"


def test_a_name_that_only_stands_near_a_file_does_not_move_it(mem, project):
    mem.remember("Mind `charge_card` when you touch `pay.py`.", root=project)
    project.commit({"pay.py": "import os\n", "cards.py": PAY})
    assert mem.fix(project) == []


FORMS = ["`pay.py:{0}-{1}`", "[it](pay.py) pay.py#L{0}-L{1}", "lines {0}-{1} of `pay.py`", "`charge_card` (pay.py:{0})"]


@pytest.mark.parametrize("form", FORMS)
def test_moved_lines_are_followed_in_a_memory_again_and_again(mem, project, form):
    claim = mem.remember(f"See {form.format(4, 5)}.", root=project)
    for added in (2, 5):
        project.commit({"pay.py": "# more\n" * added + PAY})
        (report,) = mem.verify(project)
        assert (report.verdict, any(check.doubtful for check in report.checks)) == ("unchecked", True)
        assert len(mem.fix(project)) == 1
        assert mem.get(claim.id).text == f"See {form.format(4 + added, 5 + added)}."
        assert (mem.fix(project), mem.verify(project)[0].verdict) == ([], "found")


@settings(max_examples=10)
@given(st.sampled_from(FORMS), st.integers(1, 30), st.sampled_from(["\n", "\r\n"]))
def test_a_second_fix_of_a_file_changes_nothing(project, form, added, end):
    notes = project.path / "NOTES.md"
    project.commit({"pay.py": PAY, "NOTES.md": None} if notes.exists() else {})
    project.commit({"NOTES.md": f"# Notes{end}{end}See {form.format(4, 5)}.{end}"})
    project.commit({"pay.py": "# more\n" * added + PAY})
    assert len(fix_files([notes], project)) == 1
    assert notes.read_bytes().decode() == f"# Notes{end}{end}See {form.format(4 + added, 5 + added)}.{end}"
    assert fix_files([notes], project) == []
    project.commit({})
    assert fix_files([notes], project) == []


def test_lines_that_are_gone_and_other_doubts_are_left_alone(project):
    text = "- `pay.py:5`\n- `lib/pay_old.py`\n- [Fees](NOTES.md#fees)\n"
    project.commit({"NOTES.md": text})
    project.commit({"pay.py": PAY.replace("    fee = cents // 100\n", "")})
    reports = verify_files([project.path / "NOTES.md"], project)
    assert [check.doubtful for report in reports for check in report.checks].count(True) == 3
    assert fix_files([project.path / "NOTES.md"], project) == []


def fixed(project, text, change):
    project.commit({"NOTES.md": text})
    project.commit(change)
    fix_files([project.path / "NOTES.md"], project)
    return (project.path / "NOTES.md").read_text()


def test_a_plain_word_in_a_sample_is_not_rewritten(project):
    project.commit({"pay.py": PAY.replace("charge_card", "load")})
    text = "```python\nfrom pay import load\nload(card, json.load(file))\n```\n"
    assert fixed(project, text, {"pay.py": PAY}) == text


def test_a_name_and_its_lines_are_repaired_together(project):
    change = {"pay.py": "# more\n" * 5 + PAY.replace("charge_card", "bill_card")}
    assert fixed(project, "`charge_card` is at `pay.py:4-6`.\n", change) == "`bill_card` is at `pay.py:9-11`.\n"


def test_a_repair_does_not_hide_other_trouble_on_its_line(project):
    project.commit({"limits.py": "MAX_FEES = 40\n"})
    text = "`charge_card` takes at most 40 fees, see `limits.py`.\n"
    change = {"pay.py": PAY.replace("charge_card", "bill_card"), "limits.py": "MAX_FEES = 50\n"}
    assert fixed(project, text, change) == text


def test_each_way_of_writing_a_link_or_a_line_is_followed(project):
    project.commit({"docs/my guide.md": "# Guide\nfor all\n", "lib/util.py": "x = 1\ny = 2\n"})
    text = "[a](docs/my%20guide.md) [b](/lib/util.py)\n\n`pay.py:4-5` and `pay.py#L4-L5`\n"
    change = {"docs/my guide.md": None, "help/my guide.md": "# Guide\nfor all\n", "pay.py": f"# more\n{PAY}"}
    change |= {"lib/util.py": None, "src/util.py": "x = 1\ny = 2\n"}
    assert fixed(project, text, change) == (
        "[a](help/my%20guide.md) [b](/src/util.py)\n\n`pay.py:5-6` and `pay.py#L5-L6`\n"
    )
