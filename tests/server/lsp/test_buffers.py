"""Positions and edits, in each encoding, against the protocol's own definition."""

import re

from editing import applied, offset_of
from hypothesis import given
from hypothesis import strategies as st
from pygls.workspace import PositionCodec

from goncho_md.server.lsp.buffer import Buffer, Span

ENCODINGS = st.sampled_from(["utf-8", "utf-16", "utf-32"])
TEXTS = st.text("ab é日😀\u2028\x0c\x85\n\n", max_size=20)


@given(TEXTS, st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"]), ENCODINGS, st.data())
def test_a_range_covers_its_text_and_leads_back(text, line_end, bom, encoding, data):
    source = bom + text.replace("\n", line_end)
    buffer = Buffer("untitled:1", source, 1, PositionCodec(encoding))
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    span = Span(buffer.point_at(start), buffer.point_at(end))
    sent = buffer.range(span)
    covered = source[offset_of(source, sent.start, encoding) : offset_of(source, sent.end, encoding)]
    assert covered == text[start:end].replace("\n", line_end)
    assert Span(buffer.point(sent.start), buffer.point(sent.end)) == span


@given(TEXTS, TEXTS, st.sampled_from(["\n", "\r\n"]), ENCODINGS)
def test_edits_give_the_new_text_and_keep_the_line_ends(old, new, line_end, encoding):
    source = old.replace("\n", line_end)
    edits = list(Buffer("untitled:1", source, 1, PositionCodec(encoding)).edits_to(new))
    assert applied(source, edits, encoding) == re.sub("\n", line_end if "\n" in old else "\n", new)
