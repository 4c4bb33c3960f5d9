"""The one matcher of globs."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goncho_md.text.globs import matcher, spelt_out, translate


@pytest.mark.parametrize(
    ("glob", "named", "others"),
    [
        ("src/*.py", "src/a.py src/.py", "src/a/b.py a/src/b.py src/a.pyi"),
        ("src", "src src/a/b.py", "srcs/a.py a/src"),
        ("**/*.{ts, tsx}", "a.ts a/b/c.tsx", "a.js"),
        ("src/**.go", "src/a.go src/a/b.go", "a.go"),
        ("a/**/b/*.md", "a/b/c.md a/x/b/y/b/c.md", "a/xb/c.md"),
        ("app/[id]/*", "app/[id]/page.ts app/i/page.ts", "app/id/page.ts"),
        ("[!a-c]?.txt", "dx.txt", "ax.txt d/.txt"),
        ("[z-a].(", "z.(", "a.("),
        (r"a\*", "a*", "ab"),
        ("{{name}}/*", "{{name}}/a", "other/a"),
    ],
)
def test_what_a_glob_names(glob, named, others):
    assert [path for path in f"{named} {others}".split() if matcher(glob)(path)] == named.split()


@given(
    st.lists(st.sampled_from(["a", "b", "/", "*", "?", "/**/"]), max_size=7)
    .map("".join)
    .filter(lambda g: "**" not in g.replace("/**/", "")),
    st.text("ab/", max_size=9),
)
def test_it_agrees_with_a_matcher_that_tries_every_way(glob, path):
    wild = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    plain = re.sub(r"\*\*/|\*|\?", lambda found: wild[found[0]], glob)
    assert bool(re.fullmatch(translate(glob), path)) == bool(re.fullmatch(plain, path))


def test_no_glob_takes_long():
    assert not matcher("*a" * 200 + "b")("a" * 400)
    assert not matcher("**/a/" * 100 + "b")("a/" * 300)
    assert len(spelt_out("{a,b}" * 60)) == 100
