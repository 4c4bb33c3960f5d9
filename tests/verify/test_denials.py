import pytest

from goncho_md.verify.extract import mentions


@pytest.mark.parametrize(
    ("sentence", "absent"),
    [
        ("You won't find a `setup.py` here.", True),
        ("The project lacks a `setup.py`.", True),
        ("`setup.py` is absent from this repository.", True),
        ("`src/old.py` never existed.", True),
        ("There is nothing at `src/old.py`.", True),
        ("If `setup.py` is missing, run the generator.", False),
        ("`setup.py` is missing a licence field.", False),
        ("The bug is nowhere in `src/app.py`.", False),
    ],
)
def test_looser_denials_of_a_file(sentence, absent):
    assert any(mention.readings[0].absent for mention in mentions(sentence)) is absent
