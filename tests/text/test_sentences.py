import pytest
from hypothesis import given
from hypothesis import strategies as st

from goncho_md.text.sentences import sentences_of, units_of


@pytest.mark.parametrize(
    "marked",
    [
        "It runs. ¦It stops, e.g. At night.\n\n¦Cats vs. Dogs are\nwrapped etc. and go on.",
        "Run `echo Done. Next` first. ¦`make` follows.",
        "Steps:\n¦1. Build it.\n¦2. Ship it\n¦## Later\n¦| a | b |",
        "先构建。¦`make` 即可。¦再发布",
    ],
)
def test_written_prose(marked):
    assert units_of(marked.replace("¦", "")) == marked.split("¦")


def test_what_is_typed_needs_no_capitals_and_is_not_wrapped():
    assert sentences_of("ok. use pnpm, i.e. not npm\nthanks!\n\n") == ["ok.", "use pnpm, i.e. not npm", "thanks!"]


@given(st.text("aB1.?。`#|- \n"), st.booleans())
def test_nothing_is_lost(text, typed):
    units = units_of(text, typed=typed)
    assert "".join(units) == text and all(units)
