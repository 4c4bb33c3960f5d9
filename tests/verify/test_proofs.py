"""Proofs against a real folder, with no vault."""

import json
import random
import re
import sys
from types import SimpleNamespace

import pytest

from goncho_md.errors import InputError
from goncho_md.model.proofs import KINDS, Kind, proving_lines
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify import proofs
from goncho_md.verify.proofs import Checked, searches
from goncho_md.verify.verifier import Verifier

RETRY = '''\
LIMIT = 5


def fetch(url):
    """Tries again after a failure, and then gives up."""
    # Each wait is twice as long
    # as the one before it.
    tries = 3
    return get(url, timeout=30, verify=True)


def send(url):
    tries = 3
'''
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


class Folder:
    def __init__(self, root):
        self.root = root
        self.verifier = Verifier(root, LocalSettings(), None)

    def write(self, files):
        for path, text in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text, "utf-8")

    def do(self, function, proof):
        with self.verifier.run():
            return function(proof, self.verifier.tree)

    def record(self, proof):
        return json.loads(json.dumps(self.do(proofs.record, proof)))[0]

    def check(self, proof, files=None):
        self.write(files or {})
        return self.do(proofs.check, proof)


@pytest.fixture
def folder(tmp_path):
    made = Folder(tmp_path / "shop")
    made.write({"retry.py": RETRY})
    return made


def quote(text, file="retry.py"):
    return {"file": file, "quote": text}


@pytest.mark.parametrize(
    ("quoted", "old", "new", "status"),
    [
        ("LIMIT = 5", "LIMIT = 5", "\n\nLIMIT=5  # tries", "holds"),
        ("LIMIT = 5", "LIMIT = 5", "LIMIT = (\n    5\n)", "holds"),
        ("LIMIT = 5  # tries", "", "", "holds"),
        *(("LIMIT = 5", "= 5", f"= {now}", "broken") for now in ("50", "5.5", "-5", "5 * 60", "5_000", "(\n5\n* 2\n)")),
        ("LIMIT = 5", "LIMIT", "MAX_LIMIT", "broken"),
        ("LIMIT = 5", "LIMIT", "# LIMIT", "broken"),
        (
            "get(url, timeout=30, verify=True)",
            "url, timeout=30, verify=True",
            "\nurl, # a\ntimeout=30,\nverify=True,\n",
            "holds",
        ),
        ("timeout=30", "timeout=30", "timeout=300", "broken"),
        ("tries = 3", "tries = 3\n    return", "tries = 4\n    return", "broken"),
        ("tries = 3", "def send(url):\n    tries = 3", "", "holds"),
        ("tries = 3\nreturn get(url", "    tries = 3\n    return", "    # tries = 3\n    return", "broken"),
        ("# Each wait is twice as long\n# as the one", "long\n    # as the", "long as\n    # the", "holds"),
        ("twice as long as the one before", "twice", "thrice", "broken"),
        ("Tries again after a failure", "after a", "after\n    a", "holds"),
        ('def fetch(url):\n    """Tries again', "", "", "holds"),
    ],
)
def test_a_quote_outlives_its_form_but_not_its_meaning(folder, quoted, old, new, status):
    assert folder.check(folder.record(quote(quoted)), {"retry.py": RETRY.replace(old, new)}).status == status


def test_code_that_reads_as_prose_is_gone_once_commented_out(folder):
    folder.write({"a.py": "from os import path\n"})
    proof = folder.record(quote("from os import path", "a.py"))
    assert folder.check(proof, {"a.py": "from os import (\n    path,\n)\n"}).status == "holds"
    assert folder.check(proof, {"a.py": "# from os import path\n"}).status == "broken"


def test_a_broken_quote_shows_its_own_definition_and_is_renewed_from_it(folder):
    proof = folder.record(quote("tries = 3"))
    assert proof == {**quote("tries = 3"), "within": "fetch"}
    found = folder.check(proof, {"retry.py": RETRY.replace("tries = 3", "tries = 4", 1)})
    assert (found.path, found.line, found.excerpt) == ("retry.py", 8, "- tries = 3\n+ tries = 4")
    assert folder.do(proofs.renew, proof) == {**quote("tries = 4"), "within": "fetch"}
    folder.write({"retry.py": "pass\n"})
    with pytest.raises(InputError, match="Give a new proof"):
        folder.do(proofs.renew, proof)


def test_a_twin_in_another_section_does_not_stand_in(folder):
    for path, text in {"a.toml": "[a]\nx = 1\n[b]\nx = 1\n", "a.yml": "a:\n  x = 1\nb:\n  x = 1\n"}.items():
        folder.write({path: text})
        assert folder.check(folder.record(quote("x = 1", path)), {path: text.replace("1", "2", 1)}).status == "broken"


def test_a_rename_is_followed_but_not_to_a_twin(folder):
    folder.write({"copy.py": RETRY})
    proof = folder.record(quote("timeout=30"))
    assert folder.check(proof, {"retry.py": None}).status == "broken"
    assert folder.check(proof, {"net/retries.py": "\n" + RETRY})[:3] == ("holds", "net/retries.py", 10)
    assert folder.do(proofs.renew, proof)["file"] == "net/retries.py"


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (quote("LIMIT = 6"), r"from line 1:\n\+ LIMIT = 5"),
        (quote("x", "src/retry.py"), "The nearest: retry.py"),
        (quote("a\n" * 7), "limit is 6"),
        (quote("()"), "no word"),
        ([{"file": "retry.py"}] * 4, "limit is 3"),
        ([], "empty"),
        (7, "cannot be read"),
        ("retry.py:99", "nothing at line 99"),
        ({"file": "retry.py", "line": 3}, "takes no 'line'"),
        ({"file": 7}, "not text"),
        ({"file": "../outside.txt"}, "outside the root"),
        ({"search": "x", "in": "../*"}, "outside the root"),
        ({"search": "("}, "not a valid pattern"),
        ({"search": "((a{999}){999}){999}"}, "counted repeats"),
        ({"search": "x", "in": "*.go"}, "no file is in"),
        ({"folder": "retry.py"}, "no folder"),
    ],
)
def test_a_proof_that_does_not_match_is_refused(folder, asked, said):
    with pytest.raises(InputError, match=said):
        folder.record(asked)


def test_what_cannot_be_seen_is_unknown(folder, tmp_path):
    (tmp_path / "outside.py").write_text("LIMIT = 5\n")
    (folder.root / "link.py").symlink_to(tmp_path / "outside.py")
    folder.write({"big.py": "#" * 5_000_000, ".env": "LIMIT = 5\n", "dist/a.py": ""})
    unseen = [quote("LIMIT = 5", path) for path in ("link.py", "../outside.py", "big.py", "dist/b.py")]
    for proof in (*unseen, {"search": "x", "lines": []}, {"search": "x"}, {"quote": "x"}):
        assert folder.check(proof).status == "unknown", proof


def test_a_secret_is_masked_and_the_proof_still_matches(folder):
    code = f'connect(token="{TOKEN}", port=80)\n'
    folder.write({"a.py": code})
    for asked in (quote(code, "a.py"), {"search": "connect"}):
        folder.write({"a.py": code})
        proof = folder.record(asked)
        assert folder.check(proof).status == "holds"
        broken = folder.check(proof, {"a.py": code.replace("=80", "=81")})
        assert broken.status == "broken"
        assert TOKEN not in f"{proof} {broken}"


def test_a_file_and_a_listing(folder):
    folder.write({"db/1.sql": "", "db/old/0.sql": ""})
    listing, file = folder.record({"folder": "db/"}), folder.record({"file": "./db/1.sql"})
    assert listing == {"folder": "db", "listing": ["1.sql", "old/"]}
    assert folder.check(listing, {"db/old/00.sql": ""}).status == folder.check(file).status == "holds"
    assert folder.check(listing, {"db/2.sql": "", "db/1.sql": None}).excerpt == "- 1.sql\n+ 2.sql"
    assert folder.check(file).status == "broken"
    assert folder.check({"folder": "db"}).status == "holds"


def test_a_search_is_a_set_of_lines(folder):
    proof, none = folder.record({"search": r"\bget\(", "in": "*.{py,go}"}), folder.record({"search": "eval"})
    assert proof["lines"] == ["retry.py: return get(url, timeout=30, verify=True)"]
    assert folder.check(proof, {"retry.py": None, "net/a.py": "\n" + RETRY.replace(", ", ",")}).status == "holds"
    assert folder.check(none, {"README.md": "Never eval."}).status == "holds"
    assert folder.check(proof, {"b.py": "\nget(eval)\n"})[:3] == ("broken", "b.py", 2)
    assert folder.check(none).excerpt == "+ b.py: get(eval)"
    assert folder.check(folder.do(proofs.renew, none)).status == "holds"


def test_no_pattern_hangs_a_check(folder, monkeypatch):
    monkeypatch.setattr(searches, "_SECONDS", 0.05)
    folder.write({"a.py": "a" * 5000 + "!"})
    assert folder.check({"search": r"(a|aa)+$", "lines": []}).status == "unknown"
    assert folder.check(quote("a [REDACTED token] " * 40 + "!a", "a.py"), {"a.py": "a " * 900 + "!"}).status == "broken"


@pytest.mark.parametrize("seed", range(25))
def test_any_formatting_holds_and_any_other_word_breaks(folder, seed):
    chance = random.Random(seed)
    file, mark = chance.choice([("a.py", "#"), ("a.ts", "//"), ("a.go", "//"), ("a.rb", "#")])
    words = [chance.choice([f"n{at}", str(at * 7 + 1), f'"s{at}"']) for at in range(chance.randint(1, 6))]
    line = f"total = add({', '.join(words)})"
    folder.write({file: f"{line}\n"})
    proof = folder.record(quote(line, file))

    def formatted(code):
        code = code.replace(")", chance.choice([")", ",)"]))
        return re.sub(r"[(,] ?", lambda sign: sign[0] + chance.choice(["", "\t", "\n  ", f" {mark} why\n"]), code)

    assert folder.check(proof, {file: f"\n{formatted(line)}\n"}).status == "holds"
    word = chance.choice(words)
    other = re.sub(rf"(?<!\w){word}(?!\w)", re.sub(r"\d+", r"\g<0>0", word), line)
    assert folder.check(proof, {file: f"{mark} {line}\n{formatted(other)}\n"}).status == "broken"
    assert folder.check(folder.do(proofs.renew, proof)).status == "holds"


def test_the_start_of_a_longer_expression_is_refused_with_that_reason(folder):
    folder.write({"retry.py": "WAIT = 5 * 60\n"})
    with pytest.raises(InputError, match="part of a longer expression"):
        folder.record(quote("WAIT = 5"))


@pytest.mark.parametrize(
    ("fetch", "status"),
    [("return attempt(url)", "holds"), ("return get(url)", "broken"), ("tries = 5\n    attempt(url)", "broken")],
)
def test_lines_may_move_into_a_helper_that_their_function_calls(folder, fetch, status):
    folder.write({"retry.py": "def fetch(url):\n    tries = 3\n"})
    moved = f"def fetch(url):\n    {fetch}\n\n\ndef attempt(url):\n    tries = 3\n"
    assert folder.check(folder.record(quote("tries = 3")), {"retry.py": moved}).status == status


@pytest.mark.parametrize("part", ['Command::new("alpha")', "ready()"])
def test_a_part_of_an_expression_is_stored_as_its_whole_line(folder, part):
    line = 'let c = Command::new("alpha").hide(!ready());'
    folder.write({"a.rs": f"// {part}\nfn build() {{\n    {line}\n}}\n"})
    proof = folder.record(quote(part, "a.rs"))
    assert (proof["quote"], proof["within"], folder.check(proof).status) == (line, "build", "holds")
    assert folder.check(proof, {"a.rs": f"fn build() {{\n    {line.replace('!', '')}\n}}\n"}).status == "broken"


def test_lines_that_change_after_their_file_was_renamed_are_shown_and_can_be_renewed(folder):
    folder.write({"retry.py": RETRY, "use.py": "from retry import LIMIT\n\nprint(LIMIT, 5)\n"})
    proof = folder.record(quote("LIMIT = 5"))
    found = folder.check(proof, {"retry.py": None, "http.py": RETRY.replace("= 5", "= 6")})
    assert (found.status, found.path, found.line) == ("broken", "http.py", 1)
    assert folder.do(proofs.renew, proof)["quote"] == "LIMIT = 6"


def test_a_twin_of_a_file_that_is_gone_is_named_as_such(folder):
    folder.write({"a/app.ini": "port = 80\n", "b/app.ini": "port = 80\n"})
    found = folder.check(folder.record(quote("port = 80", "a/app.ini")), {"a/app.ini": None})
    assert (found.status, found.detail) == (
        "broken",
        "the quoted lines have left a/app.ini, and the like are in b/app.ini",
    )


def test_a_sign_before_a_comment_does_not_stand_in_for_its_words(folder):
    code = "function run() {\n  if (a) {\n  } // retries twice\n}\n"
    folder.write({"a.ts": code})
    proof = folder.record("a.ts:3")
    assert folder.check(proof, {"a.ts": code.replace("twice", "never")}).status == "broken"
    assert folder.check(proof, {"a.ts": None, "b.ts": code}).status == "holds"


def test_code_in_a_comment_is_refused_with_that_reason(folder):
    folder.write({"a.ts": "/**\n * const a = run();\n */\n"})
    with pytest.raises(InputError, match=r"only in a comment\. Quote the code"):
        folder.record("a.ts:2")


def test_a_new_kind_is_one_record_and_one_module(mem, project, monkeypatch):
    def record(proof, tree):
        return {**proof, "seen": [str(len(tree.read(proof["file"])))]}

    def check(proof, tree):
        return Checked("holds" if record(proof, tree) == proof else "broken", proof["file"], old=proof["seen"])

    kind = Kind("sizes", {"file": "PATH", "size": "UNIT"}, brief="{file, size}", advice="", lists="seen")
    monkeypatch.setattr("goncho_md.model.proofs.KINDS", (*KINDS, kind))
    monkeypatch.setitem(sys.modules, "goncho_md.verify.proofs.sizes", SimpleNamespace(record=record, check=check))
    project.commit({"logo.txt": "abc"})
    saved = mem.remember("The logo is tiny.", root=project, proof={"file": "logo.txt", "size": "bytes"})
    assert [proving_lines(proof) for proof in mem.get(saved.id).proof] == [["3"]]
    assert [report.verdict for report in mem.verify(project)] == ["verified"]
    project.commit({"logo.txt": "abcdef"})
    assert [report.recheck.excerpt for report in mem.verify(project)] == ["- 3"]
