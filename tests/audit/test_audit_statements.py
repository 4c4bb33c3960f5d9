import pytest
from hypothesis import given
from hypothesis import strategies as st

from goncho_md.vault.document import parse
from goncho_md.verify.audit.statements import reworded, statements_in


def cut(text):
    return statements_in(parse("document.md", text.encode()).record, "CLAUDE.md")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One is so. Two is\nso too.", [(1, 1, "One is so."), (1, 2, "Two is\nso too.")]),
        ("Use it, e.g. Redis. Run `a. B` now.", [(1, 1, "Use it, e.g. Redis."), (1, 1, "Run `a. B` now.")]),
        ("一つ目です。二つ目です。", [(1, 1, "一つ目です。"), (1, 1, "二つ目です。")]),
        ("- Outer\n  1. Inner\n> Quoted", [(1, 1, "Outer"), (2, 2, "Inner"), (3, 3, "Quoted")]),
        ("| A | B |\n|---|---|\n| x | y |", [(1, 1, "| A | B |"), (3, 3, "| x | y |")]),
        ("```sh\n# Test\nmake test\n\nmake \\\n  all\n```", [(2, 3, "# Test\nmake test"), (5, 6, "make \\\n  all")]),
        ("```py\na = 1\n\nb = 2\n```", [(2, 4, "a = 1\n\nb = 2")]),
        ("# Plain\n## In `src/`\n", [(2, 2, "In `src/`")]),
        ("---\nglobs: a\n---\n\n<!-- Hidden. -->\n\nShown.", [(7, 7, "Shown.")]),
        ("Skipped. <!-- goncho: ignore -->\n\nKept.", [(3, 3, "Kept.")]),
    ],
)
def test_a_file_is_cut_into_what_can_be_judged_alone(text, expected):
    assert [(one.line, one.end_line, one.text) for one in cut(text)] == expected


def test_the_same_words_under_two_headings_are_two_statements():
    first, second = cut("# Web\n\nRun `make`.\n\n# API\n\nRun `make`.\n")
    assert first.id != second.id


def test_a_secret_is_masked_before_any_model_sees_it():
    (one,) = cut("Log in with ghp_" + "a1B2" * 9 + " first.")
    assert "ghp_" not in one.text


@given(st.lists(st.sampled_from([" ", "\n", "  "]), min_size=7, max_size=7))
def test_wrapping_keeps_the_ids(gaps):
    words = ["Tokens", "are", "renewed", "hourly.", "See", "`auth.py`", "for", "how."]
    wrapped = "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))
    assert [one.id for one in cut(wrapped)] == [one.id for one in cut(" ".join(words))]


@given(
    st.lists(st.sampled_from(["- ", "> ", "1. ", "\n", "\n\n", "```", "Ab cd. ", "`x`", "| ", "  ", "# "]), max_size=14)
)
def test_every_statement_stands_on_its_lines(pieces):
    text = "".join(pieces)
    for one in cut(text):
        there = "\n".join(text.split("\n")[one.line - 1 : one.end_line])
        assert all(word in there for word in one.text.split())


@pytest.mark.parametrize(
    ("text", "wording", "expected"),
    [
        ("Keep. Old one\nhere. Keep too.\n", "New.", "Keep. New. Keep too.\n"),
        ("- Keep\n- Old\n- Keep too\n", "", "- Keep\n- Keep too\n"),
        ("Keep. Old. Keep too.\n", "", "Keep. Keep too.\n"),
        ("- Keep\n  - Old\n", "New\nlines", "- Keep\n  - New\n    lines\n"),
        ("- Keep\n- Old\n", "- New", "- Keep\n- New\n"),
        ("## Old `a.py`\nKeep.\n", "## New", "## New\nKeep.\n"),
        ("## Old `a.py`\nKeep.\n", "", "Keep.\n"),
        ("Keep.\n\nOld <!-- why --> one.\n", "New.", "Keep.\n\nOld <!-- why --> one.\n"),
    ],
)
def test_new_wording_replaces_only_its_statement(text, wording, expected):
    old = next(one for one in cut(text) if "Old" in one.text)
    assert reworded(text, old, wording) == expected


def test_new_wording_leaves_the_same_words_in_another_sentence_alone():
    text = "Never Use pip. Use pip.\n"
    assert reworded(text, cut(text)[1], "Use uv.") == "Never Use pip. Use uv.\n"
