"""Filters, signing, object formats, versions and ownership, with the real git-crypt and ssh-keygen."""

import shutil
import subprocess

import pytest
from git_kinds import needs, since
from support import cli, git, put, texts
from vault_checks import NOTES, assert_sound, head, read, swap, traces

from goncho_md import GitError, Memory, Message
from goncho_md.git import repo
from goncho_md.hosts.hook import Hook

ENCRYPTED = "/profiles/** filter=git-crypt diff=git-crypt\n"


def encrypt(mem):
    git(mem.path, "crypt", "init")
    put(mem.path, ".gitattributes", read(mem, ".gitattributes") + ENCRYPTED)
    git(mem.path, "commit", "--quiet", "--message", "Encrypt", ".gitattributes")


def messages(mem):
    return [remedy.message for remedy in mem.doctor()]


@needs("git-crypt")
def test_an_encrypted_vault_sends_no_clear_text_and_still_works(laptop, remote, tmp_path):
    encrypt(laptop)
    put(laptop.path, f"{NOTES}/a.md", "zorblax one\n\ntwo\n\nthree\n")
    laptop.sync()
    first = head(laptop)
    with laptop.batch():
        claim = laptop.remember("The zorblax is ready.")
        said, _ = laptop.add_messages("s", [Message("Ana", "zorblax quux"), Message("Bo", "Hello zorblax")])
    laptop.update(claim.id, "The zorblax is late.")
    laptop.push()
    assert traces(remote, "zorblax") == []
    assert_sound(laptop)
    assert "The zorblax is late." in texts(laptop.history.diff(first).added)
    with laptop.as_of(first) as past:
        assert past.search("zorblax")
    laptop.history.revert("HEAD")
    assert laptop.get(claim.id).text == "The zorblax is ready."

    with Memory.open(tmp_path / "desktop", clone_from=str(remote)) as desktop:
        git(desktop.path, "crypt", "unlock", str(laptop.path / ".git/git-crypt/keys/default"))
        swap(desktop, f"{NOTES}/a.md", "three", "3")
        swap(laptop, f"{NOTES}/a.md", "one", "1")
        desktop.push()
        assert laptop.push().clashes == ()
    assert read(laptop, f"{NOTES}/a.md") == "zorblax 1\n\ntwo\n\n3\n"

    subprocess.run(laptop.history.purge(said.id).pushes[0], shell=True, check=True, capture_output=True)
    assert traces(remote, "zorblax") == traces(laptop.path, "quux") == []
    assert texts(laptop.sessions.messages("s")) == ["Hello zorblax"]
    assert "quux" not in git(laptop.path, "log", "--patch")
    assert_sound(laptop)


@needs("git-crypt")
def test_what_was_committed_in_clear_is_reported_and_encrypted(mem):
    encrypt(mem)
    assert any("without its filter" in message for message in messages(mem))
    mem.sync()
    assert (
        "GITCRYPT"
        in subprocess.run(
            ["git", "cat-file", "blob", f"HEAD:{mem.front_page}"], cwd=mem.path, capture_output=True, encoding="latin-1"
        ).stdout
    )
    assert messages(mem) == []


def test_nothing_is_committed_without_a_filter_that_is_missing(mem):
    put(mem.path, ".gitattributes", read(mem, ".gitattributes") + ENCRYPTED)
    assert not mem.remember("The zorblax is ready.").committed
    assert "git-crypt unlock" in mem.waiting_on and any("git-crypt unlock" in message for message in messages(mem))
    assert "a git object" not in traces(mem.path, "zorblax") and mem.search("zorblax")


@since(2, 34)
@needs("ssh-keygen")
def test_commits_are_signed_when_asked_and_doctor_says_when_not(mem, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    put(home, "signers", f"pat@example.com {(home / 'key.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingkey": home / "key", "gpg.ssh.allowedSignersFile": home / "signers"}
    for name, value in (settings | {"commit.gpgsign": "true"}).items():
        git(mem.path, "config", name, str(value))
    assert "git.sign" in messages(mem)[0]
    put(home, "config/config.toml", "[git]\nsign = true\n")
    with Memory.open(mem.path) as signing:
        put(mem.path, f"{NOTES}/a.md", "By hand.\n")
        signing.update(f"{NOTES}/a.md", "By an agent.")
        assert git(mem.path, "log", "-2", "--format=%G? %an").split("\n") == ["G agent:default", "G Pat"]
        assert messages(signing) == []
        (home / "key").unlink()
        assert not signing.remember("Otters swim.").committed and "cannot be signed" in signing.waiting_on


def test_the_object_format_is_pinned_and_a_clone_takes_the_remotes(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    git(tmp_path, "init", "--quiet", "long")
    with Memory.open(tmp_path / "short", create=True) as short, Memory.open(tmp_path / "long", create=True) as long:
        assert (len(head(short)), len(head(long))) == (40, 64)
        for memory in (long, short):
            git(memory.path, "remote", "add", "origin", str(tmp_path / "remote.git"))
        claim = long.remember("Otters swim.")
        long.push()
        with pytest.raises(GitError, match="SHA-256"):
            short.pull()
    with Memory.open(tmp_path / "clone", clone_from=str(tmp_path / "remote.git")) as clone:
        assert clone.remember("Herons wade.").committed and clone.push().sent == 1
        assert clone.get(claim.id).text == "Otters swim."


def test_a_git_that_is_too_old_is_named(mem, tmp_path, monkeypatch):
    monkeypatch.setattr(repo, "OLDEST_GIT", (99, 0))
    assert "needs 99.0" in messages(mem)[0]
    with pytest.raises(GitError, match=r"needs 99\.0"):
        Memory.open(tmp_path / "new", create=True)


@since(2, 36, 1)
def test_a_repository_of_another_owner_is_not_called_busy(mem, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for command in (["remember", "Otters swim."], ["status"], ["doctor"]):
        said = cli("--vault", mem.path, *command).stdout
        assert "safe.directory" in said and "busy" not in said, command


@needs("git-crypt")
def test_a_locked_vault_is_not_an_empty_one(mem, project, run):
    encrypt(mem)
    mem.for_peer("ana").remember("Otters swim.")
    claim = mem.remember("Herons wade.")
    mem.sync()
    key = shutil.copy(mem.path / ".git/git-crypt/keys/default", project.path / "key")
    git(mem.path, "crypt", "lock")
    with pytest.raises(GitError, match="git-crypt unlock"):
        mem.history.purge(peer="ana")
    reads = ["search herons", "context herons", "list", f"why {claim.id}", "diff HEAD^", "verify", "review list"]
    for command in [*reads, "status", "remember Walruses"]:
        assert "is locked" in run("--vault", mem.path, *command.split(), status=2), command
    git(mem.path, "crypt", "unlock", key)
    assert texts(mem.search("herons")) == ["Herons wade."]


@needs("git-crypt")
def test_a_lock_leaves_clear_text_only_in_the_two_folders_that_the_manual_names(mem):
    encrypt(mem)
    mem.remember("Zanzibar herons wade.")
    Hook(mem.as_agent(), {"hook_event_name": "UserPromptSubmit", "prompt": "Zanzibar?"}, None, True, False).answer()
    mem.sync()
    mem.close()
    git(mem.path, "crypt", "lock")
    for folder in (".goncho/cache", ".git/goncho/vault/captures"):
        shutil.rmtree(mem.path / folder)
    assert [file for file in mem.path.rglob("*") if file.is_file() and b"zanzibar" in file.read_bytes().lower()] == []


def test_a_filter_that_stores_text_and_is_missing_makes_a_search_say_so(mem, tmp_path, run):
    for way in ("clean", "smudge"):
        git(mem.path, "config", f"filter.box.{way}", "tr a-z n-za-m")
    put(mem.path, ".gitattributes", read(mem, ".gitattributes") + f"/{NOTES}/** filter=box\n")
    put(mem.path, f"{NOTES}/a.md", "Herons wade.\n")
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", "Scramble")
    assert mem.recall("herons").warnings == ()
    git(tmp_path, "clone", "--quiet", mem.path, "clone")
    for command in ("search", "context"):
        said = run("--vault", tmp_path / "clone", command, "herons")
        assert "may still be encrypted" in said and "No hits" not in said
