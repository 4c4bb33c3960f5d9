import random
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goncho_md.vault import frontmatter
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.reviews import enclosed, join
from goncho_md.vault.transcript import Turn, read_turns, render_turn

LINES = st.lists(st.sampled_from(["a", "b", "c", "", "- item", "---", "key: value", "## Heading", "é"]), max_size=6)
VALUES = st.sampled_from(["one", "two", "1.10", "A: B", ["x"], ["x", "y"]])
HEADERS = st.dictionaries(st.sampled_from(["title", "owner", "tags", "on", "status"]), VALUES)


def file(keys, lines):
    return frontmatter.compose({"id": "k7m2x9q4tb", **keys}, "\n".join(["Start", *lines, "End"])).encode()


def parts(data):
    split = frontmatter.split(data.decode())
    assert split.error is None
    return {name: key.value for name, key in split.keys.items()}, split.body.split("\n")


FILES = st.builds(file, HEADERS, LINES)


@given(st.none() | FILES, st.none() | FILES)
def test_a_change_on_one_side_is_taken_whole(base, changed):
    assert merge(base, changed, base) == merge(base, base, changed) == merge(base, changed, changed) == changed


@given(FILES, FILES, FILES)
def test_a_merge_is_a_clash_or_a_readable_file_that_loses_and_invents_no_line(base, ours, theirs):
    try:
        merged = merge(base, ours, theirs)
    except ClashError:
        with pytest.raises(ClashError):
            merge(base, theirs, ours)
        return
    (_, old), (_, mine), (_, other), (_, lines) = map(parts, (base, ours, theirs, merged))
    assert {*mine, *other} - set(old) <= set(lines) <= {*mine, *other}


@given(HEADERS, HEADERS, st.sets(st.sampled_from(["title", "owner", "tags", "on", "status"])))
def test_edits_to_different_keys_always_merge(old, new, our_keys):
    ours = {name: (new if name in our_keys else old).get(name) for name in old | new}
    theirs = {name: (old if name in our_keys else new).get(name) for name in old | new}
    assert parts(merge(file(old, []), file(ours, []), file(theirs, []))) == parts(file(new, []))


@given(FILES, LINES, LINES, st.sampled_from([b"\n", b"\r\n"]))
def test_appends_always_merge_and_keep_their_order(base, mine, other, end):
    ours, theirs = ("".join(f"{line}\n" for line in side).encode() for side in (["1", *mine], ["2", *other]))
    sides = [data.replace(b"\n", end) for data in (base, base + ours, base + theirs, base + ours + theirs)]
    assert merge(*sides[:3]) == sides[3]


@given(st.lists(st.tuples(st.sampled_from(["base", "ours", "theirs"]), LINES), max_size=8))
def test_every_turn_survives_once_even_if_its_words_repeat(said):
    turns = [
        (side, Turn("Ana", "\n".join(["yes", *text, "."]), None, {"id": f"t{n}"}))
        for n, (side, text) in enumerate(said)
    ]

    def added(side):
        return "".join(render_turn(turn) for who, turn in turns if who == side).encode()

    base = b"---\nsession: chat\n---\n" + added("base")
    merged = merge(base, base + added("ours"), base + added("theirs"))
    assert merged == base + added("ours") + added("theirs")
    assert len(read_turns(merged.decode(), 1)) == len(turns)


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        (b"One\n", b"Two\n", b"Three\n"),
        (b"---\ntitle: A\n---\n", b"---\ntitle: B\n---\n", b"---\ntitle: C\n---\n"),
        (b"One\n", None, b"Two\n"),
        (None, b"One\n", b"Two\n"),
    ],
)
def test_clashes(base, ours, theirs):
    with pytest.raises(ClashError):
        merge(base, ours, theirs)


def sentence(chance):
    return " ".join("".join(chance.choices(ascii_lowercase, k=chance.randint(3, 8))) for _ in range(6))


def edited(chance, rules):
    """What became of each rule, and all the lines. A rule is reworded or removed, or has new ones around it."""
    fates, lines = [], []
    for rule in rules:
        fate = chance.choice([rule, rule, f"{rule[:-8]} {sentence(chance)[:9]}.", None])
        # One line in the place of another is a rewording, for all that anyone can tell.
        if fate and not (fates and fates[-1] is None):
            lines += [sentence(chance) for _ in range(chance.choice([0, 0, 1, 2]))]
        fates.append(fate)
        lines += [fate] if fate else []
    return fates, lines + [sentence(chance)] * bool(fates[-1] and chance.random() < 0.5)


@pytest.mark.parametrize("form", ["- {}\n", "{}\n\n"])
def test_every_undisputed_line_survives_the_merge_and_each_decision(form):
    def text(lines):
        return "".join(map(form.format, lines)).encode()

    def said(data):
        return sorted(filter(None, (line.removeprefix("- ") for line in data.decode().split("\n"))))

    clashes = 0
    for seed in range(120):
        chance = random.Random(seed)
        rules = [sentence(chance) for _ in range(chance.randint(1, 6))]
        (our_fates, ours), (their_fates, theirs) = edited(chance, rules), edited(chance, rules)
        added = [line for line in ours + theirs if line not in our_fates + their_fates]
        fates = list(zip(rules, our_fates, their_fates, strict=True))
        kept = sorted(filter(None, added + [two if one == was else one for was, one, two in fates]))
        other = sorted(filter(None, added + [one if two == was else two for was, one, two in fates]))

        data, question = join("profiles/default/notes/a.md", text(rules), text(ours), text(theirs), appends=False)
        assert (said(data), question is not None) == (kept, kept != other), seed
        if question:
            clashes += 1
            offered = enclosed(frontmatter.split(question.after.decode()).body.strip("\n")).encode()
            lines = data.splitlines(keepends=True)
            lines.insert(chance.choice([0, len(lines)]), text(["Written since"]))
            assert said(merge(data, b"".join(lines), offered)) == sorted([*other, "Written since"]), seed
    assert clashes > 30


def test_where_the_rewording_cannot_be_told_from_the_new_rule_both_stay():
    versions = b"Deploy on Tuesdays.\n", b"Deploy on Mondays.\n", b"Never edit built files.\nShip at will.\n"
    assert merge(*versions, side="ours") == versions[2] + versions[1]
    assert merge(*versions, side="theirs") == versions[2]


def test_two_values_that_share_nothing_are_disputed_whole():
    versions = b"vim\ned\n", b"nano\n", b"helix\nkate\nzed\n"
    assert [merge(*versions, side=side) for side in ("ours", "theirs")] == list(versions[1:])


def test_a_line_beside_one_that_both_replaced_alike_is_not_disputed():
    assert merge(b"vim\n", b"nano\n", b"kate\nnano\n") == b"kate\nnano\n"


def test_letters_that_our_old_encoding_cannot_hold_do_not_stop_a_merge():
    base = "The café opens.\n\nTwo.\n\nThree.\n"
    path, ours = "profiles/default/notes/a.md", base.replace("opens", "closes").encode("cp1252")
    theirs = base.replace("Three", "東京")
    data, question = join(path, base.encode("cp1252"), ours, theirs.encode(), appends=False)
    assert (data, question) == (theirs.replace("opens", "closes").encode(), None)
    russian = "The cafe opens.\n\nTwo.\n\nМы выкатываем новую версию по пятницам.\n"
    ours = "The café opens.\n\nTwo.\n\nThree.\n".encode("cp1252")
    data, question = join(path, b"The cafe opens.\n\nTwo.\n\nThree.\n", ours, russian.encode("cp1251"), appends=False)
    assert data == ours and "по пятницам" in question.after.decode()
