"""What is written is read back the same, whatever it holds."""

import codecs
import re
import unicodedata
from datetime import UTC

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from goncho_md import InputError, LimitError, Message
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import decode_name, encode_name
from goncho_md.vault.prose import split_passages
from goncho_md.vault.textfile import TextFile
from goncho_md.vault.transcript import Turn, read_turns, render_turn

MARKS = [
    "---",
    "\n",
    "\n\n",
    " ",
    "\t",
    "## ",
    "> ",
    ">",
    "- ",
    ": ",
    "#",
    '"',
    "'",
    "\\",
    "%41",
    "+a",
    "·",
    "```",
    ".",
]
MARKS += [
    "<!-- id=x -->",
    "status: forgotten",
    "null",
    "~",
    "1.10",
    "[",
    "{",
    "*",
    "&",
    "\u2028",
    "\x85",
    "\ufeff",
    "é",
]
MARKS += ["a", "B", "tmp", "🐘", "\xa0"]
pieces = st.one_of(st.sampled_from(MARKS), st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=3))
text = st.lists(pieces, max_size=10).map("".join)
label = text.filter(str.strip)
values = st.one_of(label, st.lists(label, min_size=1, max_size=3))

ENTRIES = {
    "plain": "plain:   1.10  # why\n",
    "quoted": "'quoted': \"a: b\"\n",
    "block": "block: |\n  one 🐘\n  two\n",
    "listed": "listed:\n  - a\n  - b: c\n",
    "flow": "flow: [a,\n  b]\n",
    "empty": "empty:\n",
    "upper": "Upper: é\n",
    "": "# a comment\n\n",
}


def read(content):
    parts = frontmatter.split(content)
    assert parts.error is None
    return {name: key.value for name, key in parts.keys.items()}, parts.body


@given(st.dictionaries(st.sampled_from(["a", "b", "tags"]), values), text)
def test_a_new_header_reads_back_here_and_in_other_yaml_readers(keys, body):
    assert read(frontmatter.compose(keys, body)) == (keys, body and body + "\n")
    assert (yaml.safe_load(frontmatter.compose(keys, "")[4:-4]) or {}) == keys


@settings(max_examples=300)
@given(st.permutations(list(ENTRIES)), st.sampled_from([*filter(None, ENTRIES), "new"]), st.none() | values, text)
def test_an_edit_changes_one_key_and_no_other_line(order, name, value, body):
    before = "---\n" + "".join(ENTRIES[key] for key in order) + "---\n" + body
    after = frontmatter.edit(before, {name: value})
    expected = {key: item for key, item in (read(before)[0] | {name: value}).items() if key != name or value}
    assert read(after) == (expected, body)
    assert re.search(".*".join(re.escape(ENTRIES[key]) for key in order if key != name), after, re.DOTALL)


@given(
    st.lists(st.tuples(label.filter(lambda line: "\n" not in line), st.sampled_from(["\n", "\r\n", "\r"])), max_size=4),
    st.sampled_from([(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be"), (b"", "cp1252")]),
    text,
)
def test_a_file_keeps_its_bytes_and_takes_any_addition(lines, form, added):
    data = form[0] + ("x" + "".join(line + end for line, end in lines)).encode(form[1], "replace")
    saved = TextFile.decode(data)
    assert saved.encode(saved.text) == data
    assert saved.encode(saved.text + " more").startswith(data)
    if form[1] != "cp1252":  # random letters are no language, so nothing tells which old encoding they are in
        assert TextFile.decode(saved.encode(saved.text + added)).text == saved.text + added


@settings(max_examples=300)
@given(label)
def test_names_are_reversible_and_safe(name):
    try:
        encoded = encode_name(name)
    except LimitError:
        return
    assert decode_name(encoded) == name
    assert encoded == encoded.casefold() == unicodedata.normalize("NFD", encoded)
    assert not re.search(r'[\\/:*?"<>|\s]|^\.|\.$', encoded)
    assert Folder(None, "shelf").holds(f"shelf/{encoded}/{encoded}.md")


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "\ud800"])
def test_what_is_no_name_is_refused(name):
    with pytest.raises(InputError):
        encode_name(name)


@settings(max_examples=200)
@given(st.lists(st.tuples(label, text, st.datetimes(timezones=st.just(UTC)), label), min_size=1, max_size=3))
def test_turns_read_back(turns):
    body = "".join(render_turn(Turn(who, said, at, {"id": "a", "ref": ref})) for who, said, at, ref in turns)
    assert [(turn.speaker, turn.text, turn.at, turn.marks["ref"]) for turn in read_turns(body, 1)] == turns


@given(st.lists(st.sampled_from(["# Head", "- item", "  - inner", "", "words", "```", "> quote", "    code"])))
def test_a_passage_is_where_its_line_says(lines):
    for passage in split_passages("\n".join(lines), 1):
        assert "\n".join(lines[passage.line - 1 :]).startswith(passage.text)


@settings(max_examples=300)
@given(st.sampled_from(["claims", "notes", "evidence"]), text, text)
def test_any_file_can_be_parsed(folder, header, body):
    document = parse(f"profiles/a/{folder}/a.md", f"---\ntags:{header}\n---\n{body}".encode())
    assert document.record.readable or document.problems


@settings(max_examples=15)
@given(said=text.map("x{}x".format))
def test_remembered_text_comes_back(mem, said):
    with mem.batch():
        claim, (turn,) = mem.remember(said), mem.add_messages("chat", [Message("Ana", said)])
        mem.slots.set("a", said)
    assert mem.get(turn.id).text == mem.slots.get("a").value == said
    assert mem.get(claim.id).text == said or claim.status == "duplicate"
