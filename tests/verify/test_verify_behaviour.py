"""Verification around the edges: history, branches, clones, limits and a host's own checkers."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Project, git, put, texts

from goncho_md import Finding, Memory
from goncho_md.verify.mentions import mentions

APP = "MAX_RETRIES = 3\n\n\ndef connect(host, port):\n    return host\n"
CLAIM = "`connect` in `src/app.py` opens the socket."


@pytest.fixture(autouse=True)
def app(project):
    project.commit({"src/app.py": APP})


def verdicts(checks):
    return [check.verdict for check in checks]


def only(mem, root):
    (report,) = mem.verify(root)
    return report


def clone(project, folder, *options):
    git(project, "clone", "--quiet", *options, project.path.as_uri(), str(folder))
    return folder


def test_an_edit_that_does_not_bear_on_a_claim_is_not_mentioned(mem, project):
    mem.remember(CLAIM, root=project)
    project.commit({"src/app.py": "# moved down\n" + APP.replace("return host", "return port")})
    pack = mem.context("socket", root=project)
    assert ([item.verdict for item in pack.items], pack.warnings) == (["found"], ())
    assert pack.items[0].recheck is None
    assert " · found\n" in pack.text


def test_a_stale_claim_is_a_warning_with_what_is_true_now(mem, project):
    mem.remember("The retry limit `MAX_RETRIES` is 3.", root=project)
    put(project, "src/app.py", APP.replace("3", "5"))
    pack = mem.context("retry limit", root=project)
    assert (pack.items, [warning.kind for warning in pack.warnings]) == ((), ["stale"])
    assert "`MAX_RETRIES` is now `5`" in pack.text
    put(project, "src/app.py", APP)
    assert only(mem, project).verdict == "verified"


def test_a_secret_is_not_quoted(mem, project):
    project.commit({"src/keys.py": 'API_KEY = "none"\n'})
    mem.remember('`API_KEY` in `src/keys.py` is "none".', root=project)
    put(project, "src/keys.py", 'API_KEY = "hunter2"\n')
    assert [check.detail for check in only(mem, project).checks if check.verdict != "ok"] == [
        "`API_KEY` is now another value"
    ]


def test_a_local_namesake_does_not_keep_a_function_alive(mem, project, check):
    mem.remember(CLAIM, root=project)
    project.commit({"src/app.py": "def main():\n    def connect(): ...\n"})
    assert only(mem, project).verdict == "stale"
    assert verdicts(check(CLAIM)) == ["missing", "ok"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def run():\n    MAX_WAIT = 30\n"),
        ("a.ts", "export function run() {\n  const MAX_WAIT = 30;\n}\n"),
        ("a.go", "package a\n\nfunc run() {\n\tconst MAX_WAIT = 30\n}\n"),
        ("a.rs", "fn run() {\n    const MAX_WAIT: u32 = 30;\n}\n"),
        ("A.java", "class A {\n  void run() {\n    final int MAX_WAIT = 30;\n  }\n}\n"),
    ],
)
def test_a_constant_inside_a_function_is_in_its_file(mem, project, path, code):
    project.commit({f"src/{path}": code})
    written = mem.remember(f"The constant `MAX_WAIT` in `src/{path}` is 30.", root=project)
    assert set(verdicts(written.checks)) == {"ok"}
    assert only(mem, project).verdict == "verified"
    for changed in (code.replace("30", "45"), code.replace("MAX_WAIT", "OTHER")):
        put(project, f"src/{path}", changed)
        assert only(mem, project).verdict == "stale"


def test_a_local_variable_does_not_keep_a_constant_alive(mem, project):
    mem.remember("`MAX_RETRIES` is defined in `src/app.py`.", root=project)
    project.commit({"src/app.py": "def main():\n    MAX_RETRIES = 3\n"})
    assert only(mem, project).verdict == "stale"


@pytest.mark.parametrize("path", ["src/app.py", "fresh/deep/new.py"])
def test_a_long_lived_handle_sees_a_name_appear(mem, project, path):
    (project.path / "fresh/deep").mkdir(parents=True)
    mem.remember("There is no `reconnect` function.", root=project)
    assert only(mem, project).verdict == "found"
    put(project, path, "def reconnect(): ...\n")
    assert only(mem, project).verdict == "stale"


def test_a_large_project_is_seen_at_once_after_each_kind_of_edit(mem, project):
    project.commit({f"many/{n // 100}/m{n}.py": "" for n in range(1000)})
    mem.remember("There is no `reconnect` function.", root=project)
    code, path = "def reconnect(): ...\n", project.path
    edits = [
        ("stale", lambda: put(path, "many/1/m100.py", code)),
        ("found", lambda: os.replace(put(path, "saved.tmp", ""), path / "many/1/m100.py")),
        ("stale", lambda: put(path, "many/new/a.py", code)),
        ("found", lambda: put(path, "many/new/a.py", "")),
        ("found", lambda: (path / "many/2").rename(path / "many/two")),
        ("stale", lambda: put(path, "many/two/m200.py", code)),
        ("found", lambda: (path / "many/two/m200.py").unlink()),
        ("stale", lambda: [put(path, f"many/{n // 100}/m{n}.py", code) for n in range(300, 600)]),
    ]
    for verdict, edit in edits:
        mem.verify(project)
        edit()
        assert only(mem, project).verdict == verdict


def test_history_is_searched_again_after_new_commits(mem, project):
    mem.remember("`later_on` does the rest.", root=project)
    assert only(mem, project).verdict == "unchecked"
    project.commit({"src/later.py": "def later_on(): ...\n"})
    removal = project.commit({"src/later.py": None})
    project.commit({"other.txt": ""})
    assert [(check.verdict, check.commit) for check in only(mem, project).checks] == [("missing", removal[:10])]


def test_many_names_are_all_found_in_history(project, check):
    names = [f"step_{n}" for n in range(12)]
    project.commit({"src/steps.py": "".join(f"def {name}(): ...\n" for name in names)})
    project.commit({"src/steps.py": None})
    assert (
        verdicts(check("".join(f"- `{name}` or `never_{name}`\n" for name in names))) == ["missing", "unchecked"] * 12
    )


def test_renames_are_followed_to_the_end(project, check):
    first = project.commit({"src/app.py": None, "src/net.py": APP})
    project.commit({"src/net.py": None, "lib/socket.py": APP})
    (found,) = check("See `src/app.py`.")
    assert (found.verdict, found.moved_to, found.commit) == ("moved", "lib/socket.py", first[:10])


def test_a_move_deeper_is_not_taken_for_a_short_path(project, check):
    project.commit({"src/app.py": None, "server/src/app.py": APP})
    assert [(found.verdict, found.moved_to) for found in check("See `src/app.py`, or `app.py`.")] == [
        ("moved", "server/src/app.py"),
        ("ok", None),
    ]


def test_an_uncommitted_rename_is_followed(project, check):
    (project.path / "src/app.py").rename(project.path / "src/net.py")
    assert [(found.verdict, found.moved_to) for found in check("See `src/app.py`.")] == [("moved", "src/net.py")]


def test_a_folder_without_git(mem, tmp_path, check):
    root = tmp_path / "plain"
    put(root, "src/app.py", APP)
    mem.remember(CLAIM, root=root)
    put(root, "src/app.py", "")
    assert only(mem, root).verdict == "stale"
    assert verdicts(check("`src/gone.py`, `src/path/foo.py`, `dist/a.js`", root)) == ["missing"] + ["unchecked"] * 2


def test_a_shallow_clone_says_what_it_cannot_know(mem, project, tmp_path, check):
    mem.remember(CLAIM, root=project)
    project.commit({"src/app.py": None})
    shallow = clone(project, tmp_path / "shallow", "--depth=1")
    (found,) = check("See `src/app.py`.", shallow)
    assert found.verdict == "unchecked"
    assert "shallow clone" in found.detail
    assert only(mem, shallow).verdict == "stale"


def test_the_same_project_anywhere(mem, project, tmp_path):
    mem.remember(CLAIM, root=project)
    git(project, "worktree", "add", "--quiet", "-b", "side", str(tmp_path / "tree"))
    roots = [tmp_path / "tree", clone(project, tmp_path / "copy")]
    assert [only(mem, root).verdict for root in roots] == ["found"] * 2
    assert only(mem, project.path.rename(tmp_path / "renamed")).verdict == "found"


def test_another_project_neither_sees_it_nor_calls_it_stale(mem, project, tmp_path):
    mem.remember(CLAIM, root=project)
    other = Project(tmp_path / "other")
    pack = mem.context("socket", root=other)
    assert (pack.items, pack.warnings, mem.verify(other)) == ((), (), [])


@pytest.mark.parametrize("merge", [["--no-ff", "--no-edit"], ["--squash"]])
def test_a_fact_from_an_unmerged_branch(mem, project, merge):
    git(project, "switch", "--quiet", "--create", "feature")
    project.commit({"src/cache.py": "def warm(): ...\n"})
    mem.remember("The cache is filled by `warm` in `src/cache.py`.", root=project)
    git(project, "switch", "--quiet", "main")
    pack = mem.context("cache", root=project)
    assert (pack.items, pack.warnings, [o.reason for o in pack.omissions]) == ((), (), ["not on this branch"])
    assert only(mem, project).verdict == "unchecked"
    git(project, "merge", *merge, "feature")
    project.commit({})
    assert only(mem, project).verdict == "found"
    project.commit({"src/cache.py": None})
    assert only(mem, project).verdict == "stale"


def test_git_names(mem, project):
    git(project, "branch", "release/1")
    git(project, "tag", "v1.0")
    head = git(project, "rev-parse", "--short=9", "HEAD")
    told = mem.remember(f"The `release/1` branch and the tag `v1.0` are at commit {head}.", root=project)
    assert [(check.kind, check.verdict) for check in told.checks] == [("branch", "ok"), ("tag", "ok"), ("commit", "ok")]
    git(project, "branch", "--delete", "release/1")
    git(project, "pack-refs", "--all")
    assert verdicts(only(mem, project).checks) == ["missing", "ok", "ok"]


def test_declared_citations_are_always_meant(mem, project):
    cites = [
        "src/nowhere.py",
        {"symbol": "src/app.py::connect", "params": ["host"]},
        {"file": "x.py", "absent": "true"},
    ]
    mem.remember("Sockets.", root=project, cites=[*cites, {"ticket": "OPS-1"}])
    assert verdicts(only(mem, project).checks) == ["missing", "changed", "ok", "unchecked"]


def test_a_hosts_own_checker(vault, project):
    class Tickets:
        kinds = ("ticket",)

        def check(self, citation, tree):
            listed = citation.target.encode() in (tree.read("OPEN") or b"")
            return Finding("ok") if listed else Finding("changed", f"{citation.target} is closed")

    put(project, "OPEN", "OPS-1")
    with Memory.open(vault, create=True, checkers=[Tickets()]) as mem:
        assert verdicts(mem.remember("Deploys wait.", root=project, cites=[{"ticket": "OPS-1"}]).checks) == ["ok"]
        put(project, "OPEN", "")
        assert "OPS-1 is closed" in mem.context("deploys", root=project).warnings[0].message


def test_without_time_paths_are_still_checked_and_the_stale_stay_out(vault, project):
    project.commit({"src/gone.py": ""})
    with Memory.open(vault, create=True) as mem:
        for text in (
            "Open sockets by `connect()`.",
            "`MAX_RETRIES` is 3 for sockets.",
            "See `src/gone.py` on sockets.",
        ):
            mem.remember(text, root=project)
        project.commit({"src/app.py": APP.replace("3", "5")})
        mem.verify(project)
    project.commit({"src/gone.py": None, "src/app.py": APP.replace("3", "6")})  # so that no stored report serves
    put(vault, "goncho.toml", "format = 1\n[verify]\nbudget_ms = 0\n")
    with Memory.open(vault) as mem:
        pack = mem.context("sockets", root=project)
    assert (texts(pack.items), pack.items[0].verdict) == (["Open sockets by `connect()`."], "unchecked")
    assert sorted(warning.kind for warning in pack.warnings) == ["degraded", "stale", "stale"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.parametrize("path", ["link.py", "out/secret.py", "../outside/secret.py", "{outside}/secret.py", "git.py"])
def test_nothing_leads_outside_the_root(mem, project, tmp_path, path):
    secret = put(tmp_path, "outside/secret.py", "HIDDEN = 42\n")
    (project.path / "link.py").symlink_to(secret)
    (project.path / "out").symlink_to(secret.parent)
    (project.path / "git.py").symlink_to(project.path / ".git/config")
    project.commit({})
    path = path.format(outside=secret.parent)
    text = f"`HIDDEN` in `{path}` is `1`. `{path}` contains `HIDDEN = 42`. So `HIDDEN` is 1."
    told = mem.remember(text, root=project, cites=[{"snippet": "HIDDEN", "in": path}])
    assert set(verdicts(told.checks)) == {"unchecked"}


def test_nothing_is_run(mem, project):
    project.commit(
        {"boom.py": "open('ran', 'w')\nX_VALUE = open('ran', 'w')\n", "Makefile": "A := $(shell touch ran)\n"}
    )
    told = mem.remember("`X_VALUE` in `boom.py` is `open('ran', 'x')`; `make $(touch ran)`.", root=project)
    assert sorted(verdicts(told.checks)) == ["ok", "unchecked"]
    assert not os.path.exists("ran")
    assert not (project.path / "ran").exists()


@pytest.mark.parametrize("content", [b"\xff\x00\xfe" * 50, b"def broken(:\n  connect(((\n", b"x = " + b"(" * 5000])
def test_unreadable_source_is_never_verified(mem, project, content):
    mem.remember(CLAIM, root=project)
    put(project, "src/app.py", content)
    assert only(mem, project).verdict not in ("found", "verified")


@pytest.mark.parametrize(
    "unit",
    ["`", "a/", "a.", "a_", "`a` ", "(", "](", "<!--", "**a", "\n", " \n", "no `a`, ", "f(a, ", 'is "', "`A` is "],
)
def test_a_huge_odd_passage_is_bounded(check, unit):
    assert len(check("So " + unit * (50_000 // len(unit)) + "\n\nSee `src/app.py`.")) in range(1, 203)


def test_compiled_typescript_is_read(project, check):
    project.commit({"lib.js": "".join(f"exports.n_{n} = " for n in range(300)) + "void 0;\nexports.n_1 = 1;\n"})
    assert [found.reason for found in check("`n_1` and `n_2`")] == ["exists", "mentioned"]


PIECES = '` ` ` ( ) [ ] " * / \\ . : :: = , - -- \n a B_C src/app.py a.json GET make is in no takes the method 3 \ue000'


@given(st.lists(st.sampled_from([*PIECES.split(" "), " ", " ", " ", " "]), max_size=40).map("".join))
def test_any_text_is_read(text):
    assert all(mention.readings and 0 <= mention.start <= len(text) for mention in mentions(text))


def test_a_key_with_a_version_is_not_taken_for_a_missing_package(mem, project):
    project.commit({"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.10"\ndependencies = ["rich"]\n'})
    right, wrong = (
        mem.remember(f"`requires-python` in `pyproject.toml` is `{value}`.", root=project)
        for value in (">=3.10", ">=3.4")
    )
    assert {check.verdict for check in right.checks} == {"ok"}
    assert [check.detail for check in wrong.checks if check.verdict != "ok"] == ['`requires-python` is `">=3.10"`']


def test_what_never_held_is_no_alarm_but_says_that_it_was_not_found(mem, project):
    project.commit({"src/a.py": "X = 1\n"})
    mem.remember("Config is in `src/nothere.py`.", root=project)
    pack = mem.context("config", root=project)
    assert "unchecked · src/nothere.py not found as stated" in pack.text and not pack.warnings
    assert [check.unconfirmed for check in mem.remember("Run `make test`.", root=project).checks] == [True]


def test_a_script_may_pass_its_subcommand_on_to_a_framework(mem, project):
    project.commit({"manage.py": "import sys\nexecute_from_command_line(sys.argv)\n"})
    assert {check.verdict for check in mem.remember("Run `python manage.py test`.", root=project).checks} == {"ok"}


@pytest.mark.parametrize("rest", ["; Vue was dropped.", ". npm is not used.", "\n> - Vue was dropped"])
def test_a_denial_in_the_next_clause_does_not_hide_a_version(mem, project, rest):
    project.commit({"package.json": '{"dependencies": {"react": "18.2.0"}}'})
    mem.remember(f"We use React 18{rest}", root=project)
    assert only(mem, project).verdict == "verified"
    project.commit({"package.json": '{"dependencies": {"react": "19.0.0"}}'})
    assert only(mem, project).verdict == "stale"
