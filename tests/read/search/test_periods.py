from datetime import UTC, datetime

import pytest

from goncho_md.index.view import Rights, View
from goncho_md.model import Actor
from goncho_md.read.query import read_query

VIEW = View(Rights("default", "profiles/default", Actor("person")))
WEDNESDAY = datetime(2026, 6, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("yesterday", "2026-06-16", "2026-06-16"),
        ("last Saturday", "2026-06-13", "2026-06-13"),
        ("last Wednesday", "2026-06-10", "2026-06-10"),
        ("last week", "2026-06-08", "2026-06-14"),
        ("last month", "2026-05-01", "2026-05-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("3 days ago", "2026-06-14", "2026-06-14"),
        ("in the past two weeks", "2026-06-03", "2026-06-17"),
        ("on May 7, 2023", "2023-05-07", "2023-05-07"),
        ("on 2024-02-29", "2024-02-29", "2024-02-29"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("in summer 2022", "2022-06-01", "2022-08-31"),
        ("between May and July 2023", "2023-05-01", "2023-07-31"),
    ],
)
def test_a_period_is_counted_from_now(words, first, last):
    query = read_query(f"what broke {words}", VIEW, WEDNESDAY)
    assert (str(query.period.first), str(query.period.last)) == (first, last)
    assert query.terms[0] == "break"


@pytest.mark.parametrize("text", ["may I deploy", "ask April about it", "port 2024 is open", "on 31 February 2026"])
def test_other_words_are_no_period(text):
    assert read_query(text, VIEW, WEDNESDAY).period is None
