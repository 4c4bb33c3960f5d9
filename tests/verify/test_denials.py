import pytest

from goncho_md.verify.mentions import mentions


@pytest.mark.parametrize(
    ("sentence", "is_cited"),
    [
        ("You won't find a `setup.py` here.", False),
        ("The project lacks a `setup.py`.", False),
        ("`setup.py` is absent from this repository.", False),
        ("`src/old.py` never existed.", False),
        ("There is nothing at `src/old.py`.", False),
        ("If `setup.py` is missing, run the generator.", True),
        ("`setup.py` is missing a licence field.", True),
        ("The bug is nowhere in `src/app.py`.", True),
    ],
)
def test_a_looser_denial_does_not_say_that_the_file_is_there(sentence, is_cited):
    assert [mention.readings[0].absent for mention in mentions(sentence) if not mention.loose] == [False] * is_cited
