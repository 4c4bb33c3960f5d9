"""A denial in other words than the fixed ones is not checked, and must not be read as its opposite."""

import pytest

from goncho_md.verify.mentions import mentions

DENIALS = [
    "You won't find a `setup.py` here.",
    "The project lacks a `setup.py`.",
    "`setup.py` is absent from this repository.",
    "`setup.py` is missing.",
    "`setup.py` is nowhere to be found.",
    "`setup.py` cannot be found.",
    "`setup.py` isn't part of this repository.",
    "`parse_row` is not defined.",
    "`src/old.py` never existed.",
    "There is nothing at `src/old.py`.",
    "There isn't any `setup.py`.",
    "We do not ship `setup.py`.",
    "It doesn't come with a `setup.py`.",
    "We never had a `setup.py`.",
    "We got rid of `setup.py`.",
    "We do without `setup.py`.",
    "Note that no `setup.py` exists yet.",
    "Missing files: `setup.py`",
]


def absences(sentence):
    return [mention.readings[0].absent for mention in mentions(sentence)]


@pytest.mark.parametrize("sentence", DENIALS)
def test_a_looser_denial_cites_nothing(sentence):
    assert absences(sentence) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "`setup.py` is missing a licence field.",
        "The bug is nowhere in `src/app.py`.",
        "Don't edit the `setup.py` file.",
    ],
)
def test_other_negations_take_the_file_for_granted(sentence):
    assert set(absences(sentence)) == {False}
