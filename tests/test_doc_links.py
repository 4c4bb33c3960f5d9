"""Every relative link in the manual leads to a file, and every #anchor to one of its headings."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from support import CHECKOUT


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    for block in tokens(page):
        for token in block.children or ():
            if target := token.attrs.get("href") or token.attrs.get("src"):
                yield target


def anchors(page):
    """As GitHub makes them: a heading that is repeated gets a number."""
    seen = Counter()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            title = "".join(token.content for token in heading.children if token.type in ("text", "code_inline"))
            anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def resolves(link, page):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or unquote(parts.fragment) in anchors(target.resolve()))


def broken(page):
    return [link for link in links(page) if not resolves(link, page)]


def test_every_link_in_the_manual_resolves():
    pages = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *(CHECKOUT / "docs").rglob("*.md")]
    assert [f"{page.relative_to(CHECKOUT)}: {link}" for page in pages for link in broken(page)] == []


def test_every_page_that_the_package_names_exists():
    source = "\n".join(file.read_text(encoding="utf-8") for file in (CHECKOUT / "goncho_md").rglob("*.py"))
    named = re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", source)
    assert named
    assert [link for link in named if not resolves(link, CHECKOUT / "README.md")] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# In `a.toml`: keys\n\n# Twice\n\n# Twice\n\n"
        "[a](#in-atoml-keys) [b](page.md#twice-1) `[c](quoted.md)` [d](#twice-2) ![e](gone.png)\n",
        encoding="utf-8",
    )
    assert broken(page) == ["#twice-2", "gone.png"]
