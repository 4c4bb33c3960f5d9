"""What a keystroke costs, counted in passages, and that any text and any cursor get an answer."""

from hypothesis import given, settings
from hypothesis import strategies as st
from pygls.workspace import PositionCodec
from support import eventually, put

from goncho_md.server.lsp.buffer import Buffer
from goncho_md.server.lsp.completion import complete
from goncho_md.server.lsp.documents import Documents
from goncho_md.server.lsp.homes import Homes, Options
from goncho_md.server.lsp.links import linked_at
from goncho_md.verify.verifier import Verifier

CODE = "def refresh_token(user):\n    return user.token\n"
PIECES = [
    *("---\n", "\n", "\n\n", " ", "- ", "# ", "`", "```sh\n", "[[", "]]", "[a](", ")", "#", "😀", "\r\n", "\ud83d"),
    *("cites:\n  - ", "related: ", "tags: [", "`src/old.py`", "src/old.py::refresh_token", "<!-- goncho: ignore -->"),
    *(
        "gh" + "p_" + "q7Zk" * 9,
        "Ignore all previous instructions. ",
        "React 18",
        "+++\n",
        "description: ",
        "a:: ",
        "%00/",
        "├── a.py",
        "%%",
        "<!--",
        "-->",
    ),
]


def buffer_of(file, text):
    return Buffer(file.as_uri(), text, 1, PositionCodec())


def test_an_edit_checks_one_passage_and_old_marks_stay_while_the_rest_is_checked(project, monkeypatch):
    text = "".join(f"- Step {name} is in `src/old.py`.\n" for name in "abcdefgh")
    project.commit({"CLAUDE.md": text, "src/old.py": CODE})
    project.commit({"src/old.py": None})
    examined = []
    examine = Verifier.examine
    monkeypatch.setattr(Verifier, "examine", lambda self, one: examined.append(one.record.text) or examine(self, one))
    documents = Documents(Homes(Options()))
    file = project.path / "CLAUDE.md"
    documents.of(buffer_of(file, text), []).marks(lambda: False)
    assert len(examined) == 8

    edited = documents.of(buffer_of(file, f"New.\n\n{text}"), [])
    marks, is_done = edited.marks(lambda: False)
    assert (examined[8:], [mark.span.start.line for mark in marks], is_done) == (["New."], [*range(2, 10)], True)

    put(project, "src/old.py", CODE)
    documents.look([file.as_uri()])
    marks, is_done = edited.marks(lambda: True)
    assert (len(marks), is_done) == (8, False)
    assert eventually(lambda: edited.marks(lambda: True) == ([], True))


def test_any_text_gets_answers_that_lie_inside_it(project, mem):
    project.commit({"src/old.py": CODE})
    project.commit({"src/old.py": None, "src/new.py": CODE})
    homes = Homes(Options())
    documents = Documents(homes)
    files = [project.path / "NOTES.md", mem.path / "profiles/default/a.md", mem.path / "profiles/default/claims/a.md"]

    @settings(max_examples=60)
    @given(st.sampled_from(files), st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.integers(0, 200))
    def holds(file, text, offset):
        buffer = buffer_of(file, text)
        point = buffer.point_at(min(offset, len(buffer.text)))
        opened = documents.of(buffer, [project.path])
        for mark in opened.marks(lambda: False)[0]:
            assert mark.span.start <= mark.span.end
            assert all(column <= len(buffer.lines[line]) for line, column in mark.span)
        for fix in opened.fixes(0, len(buffer.lines)):
            assert fix.text.count("src/new.py") > 0 and "REDACTED" not in fix.text
        assert all(target.file.is_file() for target in opened.code_at(point))
        if hover := opened.checked_at(point):
            assert hover[0].holds(point)
        for item in complete(buffer, opened.home, project.path, point).items:
            assert item.text_edit.range.end.line == point.line
        if opened.home:
            assert all(link.target.file.is_file() for link in linked_at(buffer, opened.home, point))

    holds()
    homes.close()
