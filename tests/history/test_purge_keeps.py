"""A purge keeps all that its plan does not show, or refuses and changes nothing. Then it checks its own work."""

import subprocess

import pytest
from support import git, put, texts
from vault_checks import NOTES, head, read, traces

from goncho_md import Memory, Message
from goncho_md.errors import ConflictError, GitError, NotFoundError, PermissionDeniedError, StorageError
from goncho_md.git import rewriting
from goncho_md.git.repo import Repo

SECRET = "The zorblax account is overdrawn."
NOTE = f"{NOTES}/note.md"
FORM = "# Meeting\nAttendees and their roles:\nDecisions that were taken:\n"


def commit(mem, message, *options, **notes):
    for name, text in notes.items():
        if text is None:
            (mem.path / NOTES / f"{name}.md").unlink()
        else:
            put(mem.path, f"{NOTES}/{name}.md", text)
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", message, *options)


@pytest.fixture(params=["--quiet", "--object-format=sha256", "--ref-format=reftable"])
def any_format(request, tmp_path):
    if subprocess.run(["git", "init", "--quiet", request.param, tmp_path / "made"], capture_output=True).returncode:
        pytest.skip("this git cannot make such a repository")
    with Memory.open(tmp_path / "made", create=True) as memory:
        yield memory


def surround(mem):
    """Returns the id of a claim that all kinds of other work descend from."""
    commit(mem, "Early", note="One\n", half="One\n")
    git(mem.path, "notes", "add", "--message", "Early remark")
    claim = mem.remember(SECRET)
    git(mem.path, "notes", "--ref=audit", "add", "--message", "Late remark")
    git(mem.path, "tag", "--annotate", "--message", "Inner tag", "inner")
    git(mem.path, "tag", "--annotate", "--message", "Outer tag", "outer", "inner")
    for word in ("First", "Second"):
        put(mem.path, NOTE, f"{word} stash\n")
        put(mem.path, f"{NOTES}/loose.md", f"{word} untracked\n")
        git(mem.path, "stash", "--quiet", "--include-untracked")
    commit(mem, "On a ref", note="Own ref\n")
    git(mem.path, "update-ref", "refs/own/ref", "HEAD")
    git(mem.path, "reset", "--quiet", "--hard", "HEAD~")
    commit(mem, "Dropped", note="Only the reflog\n")
    git(mem.path, "reset", "--quiet", "--hard", "HEAD~")
    put(mem.path, f"{NOTES}/half.md", "Staged\n")
    git(mem.path, "add", "--all")
    put(mem.path, f"{NOTES}/half.md", "Saved\n")
    return claim.id


def assert_surrounded(mem):
    assert traces(mem.path, "zorblax") == []
    assert "zorblax" not in git(mem.path, "log", "--walk-reflogs", "--all", "--format=%gs")
    assert git(mem.path, "notes", "show", "inner~") == "Early remark"
    assert git(mem.path, "notes", "--ref=audit", "show", "outer^{commit}") == "Late remark"
    assert "Inner tag" in git(mem.path, "show", "outer")
    assert (
        git(mem.path, "show", f"stash@{{0}}:{NOTE}", f"stash@{{1}}^3:{NOTES}/loose.md")
        == "Second stash\nFirst untracked"
    )
    assert git(mem.path, "show", f"refs/own/ref:{NOTE}") == "Own ref"
    assert "Only the reflog" in git(mem.path, "log", "--walk-reflogs", "--patch", "HEAD")
    assert (git(mem.path, "show", f":{NOTES}/half.md"), read(mem, f"{NOTES}/half.md")) == ("Staged", "Saved\n")
    assert git(mem.path, "status", "--short", "--branch").split() == ["##", "main", "MM", f"{NOTES}/half.md"]
    assert git(mem.path, "fsck", "--strict", "--no-dangling") == ""


def test_notes_tags_stashes_reflogs_and_staged_text_stay(any_format):
    mem = any_format
    claim = surround(mem)
    early = git(mem.path, "rev-parse", "HEAD~")
    mem.history.purge(claim)
    assert_surrounded(mem)
    assert git(mem.path, "rev-parse", "inner~") == early
    assert early in git(mem.path, "log", "--walk-reflogs", "--format=%H", "main")


@pytest.mark.parametrize("step", ["reflog", "symbolic-ref", "prune"])
def test_they_stay_if_the_purge_is_cut_short(mem, monkeypatch, step):
    claim, run = surround(mem), Repo.run

    def run_until_step(repo, *args, **options):
        if args[0] == step:
            raise GitError("interrupted")
        return run(repo, *args, **options)

    with monkeypatch.context() as patch, pytest.raises(GitError, match="interrupted"):
        patch.setattr(Repo, "run", run_until_step)
        mem.history.purge(claim)
    with pytest.raises(NotFoundError):  # it finishes the first, and then finds nothing
        mem.history.purge(claim)
    assert_surrounded(mem)


def test_the_target_goes_from_stashes_the_index_amended_commits_and_the_trash(mem):
    commit(mem, "Draft", note="The zorblax account is in the red.\n")
    commit(mem, "Better", "--amend", note=f"{SECRET}\n")
    put(mem.path, NOTE, f"{SECRET}\nStashed zorblax\n")
    git(mem.path, "stash", "--quiet")
    put(mem.path, NOTE, f"{SECRET}\nStaged zorblax\n")
    git(mem.path, "add", "--all")
    for path in (NOTE, f"{NOTE}~", ".trash/note 1.md"):
        put(mem.path, path, f"{SECRET}\nSaved zorblax\n")
    assert mem.history.purge(NOTE).erased == (".trash/note 1.md", NOTE, f"{NOTE}~")
    assert traces(mem.path, "zorblax") == []


@pytest.mark.parametrize(
    "commands",
    [
        "revert --no-edit HEAD; revert --no-edit HEAD",
        "switch side; commit --allow-empty -m Other; merge --no-ff --log --no-edit main",
        "switch side; commit --allow-empty -m Other; switch main; rebase side",
        "switch side; cherry-pick -x main; reset --hard HEAD~; switch main",
        "commit --amend -m Other; reflog expire --expire=now --all; gc",
        "repack -a -d -b; multi-pack-index write; commit-graph write --reachable",
    ],
)
def test_the_target_goes_from_what_plain_git_made_of_it(mem, commands):
    git(mem.path, "branch", "side")
    claim = mem.remember(SECRET)
    for command in commands.split(";"):
        git(mem.path, *command.split())
    mem.history.purge(claim.id)
    assert (traces(mem.path, "zorblax"), git(mem.path, "fsck", "--strict", "--no-dangling")) == ([], "")


def test_a_staged_transcript_loses_the_turn_alone(mem):
    first, _ = mem.add_messages("chat", [Message("Ana", "zorblax"), Message("Bo", "Hello")])
    saved = read(mem, first.path)
    put(mem.path, first.path, saved.replace("Hello", "Staged"))
    git(mem.path, "add", "--all")
    put(mem.path, first.path, saved)
    mem.history.purge(first.id)
    assert traces(mem.path, "zorblax") == []
    assert "Staged" in git(mem.path, "show", f":{first.path}") and "Hello" in read(mem, first.path)


@pytest.mark.parametrize(
    "saves",
    [
        [
            {"note": "# Do\nglaze\n"},
            {"note": "# Do\n"},
            {"note": None},
            {"note": "# Do\n"},
            {"note": f"# Do\n{SECRET}"},
        ],
        [{"note": f"{FORM}glaze"}, {"note": FORM}, {"note": None}, {"note": FORM}, {"note": FORM + SECRET}],
        [{"note": "Type here"}, {"note": "glaze"}, {"note": None}, {"note": "Type here"}, {"note": SECRET}],
        [{"note": "glaze\n", "draft": SECRET}, {"draft": None, "note": f"{SECRET}\nGo early."}],
        [
            {"note": f"{FORM}glaze", "draft": FORM + SECRET},
            {"draft": None, "note": f"{FORM}The zorblax account is shut."},
        ],
        [{"note": f"{FORM}glaze", "other": FORM + SECRET}, {"other": f"{FORM}glaze", "note": FORM + SECRET}],
    ],
)
def test_another_note_that_had_the_name_keeps_its_past(mem, saves):
    for notes in saves:
        commit(mem, "Save", **notes)
    mem.history.purge(NOTE)
    assert "+glaze" in git(mem.path, "log", "--patch", "--", NOTE)
    assert traces(mem.path, "zorblax") == []


def test_a_note_of_the_same_name_on_another_branch_stays(mem):
    git(mem.path, "branch", "side")
    commit(mem, "Begin", note=FORM)
    commit(mem, "Write", note=FORM + SECRET)
    git(mem.path, "switch", "--quiet", "side")
    commit(mem, "Begin there", note=FORM)
    commit(mem, "Write there", note=f"{FORM}glaze")
    side = head(mem)
    git(mem.path, "switch", "--quiet", "main")
    mem.history.purge(NOTE)
    assert (git(mem.path, "rev-parse", "side"), traces(mem.path, "zorblax")) == (side, [])


def test_a_note_that_was_put_back_or_picked_is_the_same_note(mem):
    git(mem.path, "branch", "side")
    commit(mem, "Begin", note="A first zorblax\n")
    commit(mem, "Write", note=SECRET)
    commit(mem, "Remove", note=None)
    commit(mem, "Put back", note=SECRET)
    git(mem.path, "switch", "--quiet", "side")
    git(mem.path, "cherry-pick", "main")
    git(mem.path, "switch", "--quiet", "main")
    mem.history.purge(NOTE)
    assert traces(mem.path, "zorblax") == []


def test_a_template_stays_and_messages_and_old_versions_are_listed(mem):
    put(mem.path, "Templates/note.md", FORM)
    commit(mem, "Begin", note=FORM, diary=SECRET)
    commit(mem, f"Tidy\n\n{SECRET}", diary="Nothing")
    tidy = head(mem)[:10]
    commit(mem, "Write", note=FORM + SECRET)
    result = mem.history.purge(NOTE)
    assert (result.erased, read(mem, "Templates/note.md")) == ((NOTE,), FORM)
    assert {f"{NOTES}/diary.md:1 (in history)", f"{tidy} (the message of a commit)"} <= set(result.mentions)


def test_a_claim_takes_its_echoes_in_the_conversation_that_it_came_from(mem):
    said = [Message("Ana", "Listen. Our zorblax account, sadly, got overdrawn."), Message("Bo", f"{SECRET} I see.")]
    first, second = mem.add_messages("chat", said)
    mem.handoffs.save("chat", "Asked: the zorblax account, overdrawn\nEdited: a.py")
    result = mem.history.purge(mem.remember(SECRET, evidence=[first.id]).id)
    assert (traces(mem.path, "zorblax"), len(result.scrubbed)) == ([], 2)
    assert texts([mem.get(first.id), mem.get(second.id)]) == ["Listen. [...]", "[...] I see."]


def test_nothing_is_erased_that_the_plan_did_not_show(mem):
    mem.add_messages("chat", [Message("ana", "First")])
    plan = mem.history.purge(peer="ana", dry_run=True)
    mem.add_messages("chat", [Message("ana", "Second")])
    with pytest.raises(ConflictError, match="since the plan"):
        mem.history.purge(peer="ana", plan=plan)
    plan = mem.history.purge(peer="ana", dry_run=True)
    mem.remember("Otters swim.")
    assert mem.history.purge(peer="ana", plan=plan).scrubbed == plan.scrubbed != ()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("worktree add --quiet ../second", "worktree"),
        ("config remote.origin.promisor true", "partial clone"),
        ("config extensions.preciousObjects true", "preciousObjects"),
        ("replace --graft HEAD", "Replacement"),
        ("switch --quiet --detach", "not on a branch"),
        ("tag folder HEAD^{tree}", "refs/tags/folder"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(mem, command, cause):
    claim = mem.remember(SECRET)
    git(mem.path, *command.split())
    put(mem.path, NOTE, "Not committed\n")
    before = git(mem.path, "for-each-ref"), git(mem.path, "status", "--short")
    with pytest.raises(PermissionDeniedError, match=cause):
        mem.history.purge(claim.id)
    assert (git(mem.path, "for-each-ref"), git(mem.path, "status", "--short")) == before


def test_a_clone_that_borrows_objects_is_refused(mem, tmp_path):
    claim = mem.remember(SECRET)
    git(tmp_path, "clone", "--quiet", "--shared", mem.path, "borrower")
    with Memory.open(tmp_path / "borrower") as borrower, pytest.raises(PermissionDeniedError, match="alternates"):
        borrower.history.purge(claim.id)


@pytest.mark.parametrize("place", ["rr-cache/0123/preimage", "lost-found/other/0123", "lfs/tmp/part"])
def test_it_refuses_first_if_git_would_keep_a_copy(mem, place):
    claim = mem.remember(SECRET)
    copy, other = put(mem.path, f".git/{place}", SECRET), put(mem.path, ".git/rr-cache/4567/preimage", "Other words.")
    head = git(mem.path, "rev-parse", "HEAD")
    with pytest.raises(PermissionDeniedError, match=copy.name):
        mem.history.purge(claim.id)
    assert git(mem.path, "rev-parse", "HEAD") == head and mem.get(claim.id).text == SECRET
    copy.unlink()
    assert mem.history.purge(claim.id).done and other.exists()


def test_it_fails_if_a_file_still_has_the_text(mem):
    claim = mem.remember("Der Bär überzieht das Konto.")
    put(mem.path, ".git/goncho/vault/unknown.jsonl", '"So.\\nDer B\\u00e4r \\u00fcberzieht das Konto."')
    with pytest.raises(StorageError, match="unknown"):
        mem.history.purge(claim.id)


def test_it_fails_if_git_keeps_an_object(mem, monkeypatch):
    monkeypatch.setattr(rewriting, "drop_unreachable", lambda repo: None)
    with pytest.raises(StorageError, match="still in the git object"):
        mem.history.purge(mem.remember(SECRET).id)
