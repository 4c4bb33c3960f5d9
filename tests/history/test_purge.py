import json
import re
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from support import cli, cli_json, git, put, texts
from vault_checks import NOTES, assert_sound, head, read, swap, traces

from goncho_md import Memory, Message
from goncho_md.errors import ConflictError, GitError, NotFoundError, PermissionDeniedError
from goncho_md.git import remotes
from goncho_md.git.repo import Repo

SECRET = "The zorblax account is overdrawn."


def test_a_claim_leaves_no_byte_behind(mem):
    kept = mem.remember("Otters swim.")
    said = mem.add_messages("chat", [Message("Ana", "Listen. Sorry."), Message("Bo", "Understood")])
    with mem.batch():
        claim = mem.remember(SECRET, evidence=[said[0].id])
        mem.remember("Herons wade.")
    assert mem.remember("The zorblax account is not overdrawn.", scope="workspace").id != claim.id
    mem.history.revert("HEAD", scope="workspace")
    other = git(mem.path, "log", "-1", "--format=%(trailers:key=Goncho-Ids,valueonly)")
    put(mem.path, f"{NOTES}/links.md", f"See [[{Path(claim.path).stem}]].\n")
    mem.history.snapshot("before")
    git(mem.path, "tag", "--annotate", "--message", "A tag", "v1")
    git(mem.path, "branch", "side")
    (mem.path / claim.path).rename(mem.path / "profiles/default/claims/zorblax.md")
    mem.update(claim.id, "The zorblax account is closed for good.")
    git(mem.path, "gc", "--quiet")
    assert mem.search("zorblax") and "a git object" in traces(mem.path, "zorblax")

    assert mem.history.purge([claim.id, other]).done
    assert traces(mem.path, "zorblax") == []
    assert mem.get(said[0].id).text == "Listen. Sorry."
    assert sorted(texts(mem.search("otters herons understood"))) == ["Herons wade.", "Otters swim.", "Understood"]
    assert mem.history.log(kept.id)[0].summary == "Remember: Otters swim."
    assert git(mem.path, "for-each-ref", "--format=%(refname:short)").split() == ["main", "side", "v1"]
    assert [snapshot.name for snapshot in mem.history.snapshots()] == ["before"]
    assert mem.remember("Moles dig.").committed
    assert_sound(mem)


def test_a_peer_leaves_no_byte_behind(mem):
    ana, bo = mem.for_peer("tg:quuxley"), mem.for_peer("bo")
    ana.remember("The zorblax port is 8080.")
    assert ana.remember("The zorblax port is 9090.").conflicts
    ana.slots.set("diet", "zorblax")
    ana.add_messages("dm-quuxley", [Message("Quuxley", "zorblax")])
    ana.remember("Shares a zorblax with all.", scope="workspace")
    mem.add_messages("group", [Message("tg:quuxley", "My zorblax"), Message("Bo", "Hello all")])
    bo.slots.set("diet", "vegan")
    git(mem.path, "commit", "--quiet", "--allow-empty", "--message", "Fills git's cache of folder names")
    put(mem.path, f"{NOTES}/staged.md", '---\npeer: "tg:quuxley"\n---\nzorblax\n<<<<<<< a\n=======\n>>>>>>> b\n')
    git(mem.path, "add", "--all")
    cli_json("purge", "--peer", "tg:quuxley", "--yes", "--vault", mem.path)
    assert traces(mem.path, "zorblax") == traces(mem.path, "quuxley") == []
    assert (bo.slots.get("diet").value, texts(mem.search("hello zorblax"))) == ("vegan", ["Hello all"])
    assert_sound(mem)


def test_one_message_goes_with_what_crashes_left_of_it(mem):
    first, _ = mem.add_messages("chat", [Message("Ana", "zorblax"), Message("Bo", "Hello")])
    put(mem.path, Path(first.path).with_name(".goncho-0123.tmp"), "zorblax")
    put(mem.path, ".git/fast_import_crash_123", "zorblax")
    git(mem.path, "repack", "-a", "-d", "-q")
    next(mem.path.glob(".git/objects/pack/*.pack")).with_suffix(".keep").write_text("fast-import")
    mem.history.purge(first.id)
    assert (traces(mem.path, "zorblax"), texts(mem.search("hello"))) == ([], ["Hello"])


def test_a_purge_that_was_cut_short_is_reported_and_finished(mem, monkeypatch):
    claim, run = mem.remember(SECRET), Repo.run

    def run_until_repack(repo, *args, **options):
        if args[0] == "repack":
            raise GitError("interrupted")
        return run(repo, *args, **options)

    with monkeypatch.context() as patch, pytest.raises(GitError):
        patch.setattr(Repo, "run", run_until_repack)
        mem.history.purge(claim.id)
    assert "purge" in mem.status().problems[0].message
    assert [remedy.fixed for remedy in mem.doctor(fix=True)] == [True]
    assert traces(mem.path, "zorblax") == []


def test_nothing_is_erased_without_consent_or_by_a_wrong_id(mem):
    claim = mem.remember(SECRET)
    before = head(mem)
    assert "--yes" in cli("purge", claim.id, "--vault", mem.path, stdin=subprocess.DEVNULL).stderr
    assert cli_json("purge", claim.id, "--dry-run", "--vault", mem.path)["erased"] == [claim.path]
    assert cli("purge", "--peer", "nobody", "--yes", "--vault", mem.path).stdout.startswith("Nothing to erase")
    for wrong in (claim.id[:6], "zorblax", "nosuchid00"):
        with pytest.raises(NotFoundError):
            mem.history.purge([claim.id, wrong])
    assert (head(mem), SECRET in read(mem, claim.path)) == (before, True)


def test_a_repository_with_code_is_not_rewritten(mem, project):
    put(mem.path, "tool.py", "print()\n")
    git(mem.path, "add", "tool.py")
    git(mem.path, "commit", "--quiet", "--message", "Add code")
    with Memory.open(project.path / "memory", create=True) as inside:
        for memory in (mem, inside):
            with pytest.raises(PermissionDeniedError, match="more than the vault"):
                memory.history.purge(memory.remember(SECRET).id)


def test_the_erased_history_is_not_pulled_back(laptop, desktop, remote):
    claim = laptop.remember(SECRET)
    laptop.push()
    desktop.pull()
    pushed = head(laptop)
    advice = cli_json("purge", claim.id, "--yes", "--vault", laptop.path)["advice"]
    assert "push --force-with-lease=" in advice[0]
    for _ in range(2):  # the remote as it was, then with a commit on top
        with pytest.raises(ConflictError, match="purged here"):
            laptop.pull()
        desktop.slots.append("todo", "more")
        desktop.push()
    assert traces(laptop.path, "zorblax") == []

    git(remote, "update-ref", "refs/heads/main", pushed)
    subprocess.run(shlex.split(advice[0].partition("it: ")[2]), check=True, capture_output=True)
    git(remote, "gc", "--quiet", "--prune=now")
    assert traces(remote, "zorblax") == []
    with pytest.raises(ConflictError, match="init --from"):
        desktop.push()

    git(desktop.path, "pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
    git(desktop.path, "push", "--quiet", "origin", "HEAD")
    with pytest.raises(ConflictError, match="purged here"):
        laptop.pull()
    assert traces(laptop.path, "zorblax") == []


def test_words_that_only_match_are_listed_and_stay(mem):
    claim = mem.for_peer("ana").remember("Her number is 5551234567.")
    other = mem.for_peer("bob").remember("Her number is 5551234567.")
    longer = mem.remember("Her number is 55512345678.")
    about = mem.remember("Lunch with Ana on Friday.")
    result = mem.history.purge(peer="ana")
    assert result.erased == (claim.path,)
    assert {place.partition(":")[0] for place in result.mentions} == {other.path, about.path}
    assert texts(map(mem.get, (other.id, longer.id))) == ["Her number is 5551234567.", "Her number is 55512345678."]


def test_what_we_made_of_a_peer_goes_with_it(mem, vault):
    mem.sessions.register("group", peers=["quuxley"], user="quuxley")
    said = [Message("quuxley", "I prefer zorblax in the morning."), Message("bot", "Noted, otters will be fed.")]
    first, _ = mem.add_messages("group", said)
    mem.feedback(first.id, "helped", note="zorblax was right")
    mem.consolidate()
    mem.peers.set_card("quuxley", ["Owes me zorblax"], observer="bob")
    mem.for_peer("bob").remember("About quuxley: likes zorblax.", tags=["about/quuxley"])
    block = (
        "<!-- goncho-memory\nmemory_id: m1\npeer_id: quuxley\nstate: active\n-->\nzorblax\n<!-- /goncho-memory -->\n"
    )
    put(vault, mem.front_page, f"Be brief.\n\n{block}")
    mem.history.purge(peer="quuxley")
    assert traces(vault, "zorblax") == traces(vault, "quuxley") == []
    assert texts(mem.search("otters", kind="summary")) == ["- bot: Noted, otters will be fed."]
    assert mem.for_peer("bob").search("otters") == []
    assert "Be brief." in mem.context().text


def test_a_forgotten_message_leaves_summaries_handoffs_and_proposals(mem):
    first, _ = mem.add_messages("s", [Message("Ana", "I prefer zorblax daily."), Message("Bo", "Otters need feeding.")])
    mem.consolidate()
    mem.handoffs.save("s", "Asked: I prefer zorblax daily.\nEdited: a.py")
    mem.forget(first.id)
    assert mem.search("zorblax") == mem.review.list() == []
    assert texts(mem.search("otters", kind="summary") + mem.handoffs.load()) == [
        "- Bo: Otters need feeding.",
        "Edited: a.py",
    ]


def test_a_turn_goes_from_the_other_version_in_a_clash(laptop, desktop):
    first, second = laptop.add_messages("s", [Message("Ana", "zorblax"), Message("Bo", "Hello")])
    laptop.push()
    desktop.pull()
    for memory, word in ((laptop, "Hi"), (desktop, "Hey")):
        swap(memory, first.path, "Hello", word)
        memory.push()
    desktop.history.purge(first.id)
    assert traces(desktop.path, "zorblax") == []
    (item,) = desktop.review.list()
    assert (desktop.get(second.id).text, "> Hi" in item.text) == ("Hey", True)


def test_captures_that_wait_survive_and_those_of_the_target_go(mem):
    def hook(session, name, **event):
        event |= {"session_id": session, "hook_event_name": name}
        assert cli("--vault", mem.path, "hook", "--capture", input=json.dumps(event)).stderr == ""

    hook("s", "UserPromptSubmit", prompt="Tell me about zorblax")
    hook("s", "PreCompact")
    hook("s", "UserPromptSubmit", prompt="Now the otters")
    mem.history.purge(mem.search("zorblax")[0].id)
    hook("s", "SessionEnd")
    assert traces(mem.path, "zorblax") == []
    assert texts(mem.search("otters", kind="message")) == ["Now the otters"]


def test_a_cache_outside_the_vault_is_erased(mem, vault, home, tmp_path):
    claim = mem.remember(SECRET)
    mem.close()
    shutil.rmtree(vault / ".goncho/cache")
    (vault / ".goncho/cache").symlink_to(tmp_path, target_is_directory=True)
    with Memory.open(vault) as linked:
        assert linked.search("zorblax")
    (vault / ".goncho/cache").unlink()
    assert any(b"zorblax" in file.read_bytes() for file in home.rglob("*.db*"))
    with Memory.open(vault) as again:
        again.history.purge(claim.id)
    assert not any(b"zorblax" in file.read_bytes() for file in home.rglob("*.db*"))


@pytest.mark.parametrize("fetched", [False, True])
def test_the_advised_push_destroys_no_commit_that_was_never_pulled(laptop, desktop, remote, fetched):
    claim = laptop.remember(SECRET)
    laptop.push()
    desktop.pull()
    desktop.remember("Walruses bask.")
    desktop.push()
    if fetched:
        git(laptop.path, "fetch", "--quiet")
    (push,) = laptop.history.purge(claim.id).pushes
    assert subprocess.run(shlex.split(push), capture_output=True).returncode
    with pytest.raises(ConflictError, match="never pulled") as refusal:
        laptop.push()
    assert "--force" not in str(refusal.value) and git(remote, "grep", "Walruses", "main")


def saved(mem, **notes):
    for name, text in notes.items():
        if text is None:
            (mem.path / NOTES / f"{name}.md").unlink()
        else:
            put(mem.path, f"{NOTES}/{name}.md", text)
    mem.sync()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Meeting\n## Notes\n", "# Meeting\n## Notes\nBudget: 40k\n"),
        ("Code 4455\n", "Code 4455\nThe boiler is in the cellar, and its budget is spent.\n"),
    ],
)
def test_a_note_that_only_holds_the_lines_of_a_removed_one_stays(mem, old, new):
    saved(mem, old=f"{old}zorblax\n")
    saved(mem, old=old)
    saved(mem, old=None, new=new)
    assert mem.history.purge(f"{NOTES}/old.md").erased == (f"{NOTES}/old.md",)
    assert (traces(mem.path, "zorblax"), read(mem, f"{NOTES}/new.md")) == ([], new)


def test_a_name_that_is_used_again_in_the_same_commit_is_another_note(mem):
    saved(mem, Untitled="Fly to Lisbon in May.\n")
    saved(mem, Trip="Fly to Lisbon in May.\nPack.\n", Untitled=SECRET)
    mem.history.purge(f"{NOTES}/Untitled.md")
    assert "Lisbon" in git(mem.path, "log", "-p", "--", f"{NOTES}/Untitled.md")
    assert traces(mem.path, "zorblax") == []


def test_a_note_that_may_be_an_earlier_version_is_listed(mem):
    saved(mem, Untitled="PIN 4455\n")
    saved(mem, Untitled=None, bank="PIN 4455 (Visa)\n")
    assert mem.history.purge(f"{NOTES}/bank.md").mentions == (f"{NOTES}/Untitled.md:1 (in history)",)


def test_a_note_that_began_at_the_top_goes_from_there_too_whatever_lies_beside_it(mem):
    put(mem.path, "Untitled.md", SECRET)
    put(mem.path, "Pasted image 1.png", "x")
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", "Back up")
    git(mem.path, "notes", "add", "--message", "A remark")
    mem.doctor(fix=True)
    git(mem.path, "commit", "--quiet", "--all", "--message", "Back up")
    mem.history.purge(f"{NOTES}/Untitled.md")
    assert traces(mem.path, "zorblax") == []


def test_a_claim_that_rests_on_a_peers_turns_goes_with_the_peer_and_is_listed_with_a_turn(mem):
    hers, his = mem.add_messages("chat", [Message("ana", "I feel bad."), Message("bo", "So do I.")])
    mem.remember("She has zorblax.", evidence=[hers.id])
    about_him = mem.remember("He has a cold.", evidence=[his.id])
    assert mem.history.purge(his.id, peer="ana").mentions == (f"{about_him.path}:1",)
    assert traces(mem.path, "zorblax") == []


def holding(mem):
    return [found for problem in mem.status().problems for found in re.findall(r"purged, in (\S+)\.", problem.message)]


def test_status_names_each_ref_of_a_remote_for_as_long_as_it_has_the_text(laptop, remote):
    git(laptop.path, "push", "--quiet", "origin", "HEAD:refs/heads/early")
    claim = laptop.remember(SECRET)
    git(laptop.path, "tag", "--annotate", "--message", "A tag", "v1")
    git(laptop.path, "push", "--quiet", "origin", "main", "main:side", "v1")
    laptop.history.purge(claim.id)
    laptop.history.purge(laptop.remember("Otters swim.").id)
    git(laptop.path, "remote", "rename", "origin", "hub")
    assert holding(laptop) == ["refs/heads/main", "refs/heads/side"]

    advice = laptop.status().problems[0].message.partition("Replace it: ")[2]
    subprocess.run(shlex.split(advice), check=True, capture_output=True)
    assert holding(laptop) == ["refs/heads/side"]
    git(remote, "branch", "--delete", "--force", "side")
    laptop.pull()
    assert holding(laptop) == ["refs/tags/v1"]
    git(laptop.path, "push", "--quiet", "--force", "hub", "v1")
    laptop.pull()
    assert laptop.status().problems == ()


def test_status_is_quiet_about_a_remote_that_never_had_the_text(laptop):
    laptop.history.purge(laptop.remember(SECRET).id)
    assert laptop.status().problems == ()


def test_status_tells_of_a_fetch_that_brought_the_text_back(laptop, desktop):
    claim = laptop.remember(SECRET)
    laptop.push()
    laptop.history.purge(claim.id)
    desktop.remember("Walruses bask.")
    desktop.push()
    git(laptop.path, "fetch", "--quiet")
    with pytest.raises(ConflictError, match="never pulled"):
        laptop.pull()
    assert "back into this clone" in laptop.status().problems[0].message
    laptop.history.purge(claim.id)
    assert traces(laptop.path, "zorblax") == []
    assert len(laptop.status().problems) == len(holding(laptop)) == 1


def test_a_purge_waits_for_a_push_that_is_under_way(laptop, monkeypatch):
    claim, push = laptop.remember(SECRET), remotes.push
    purging = threading.Thread(target=laptop.history.purge, args=[claim.id])

    def push_late(*args):
        purging.start()
        purging.join(1)
        push(*args)

    monkeypatch.setattr(remotes, "push", push_late)
    laptop.push()
    purging.join()
    assert (traces(laptop.path, "zorblax"), holding(laptop)) == ([], ["refs/heads/main"])


def test_an_import_does_not_bring_back_what_was_purged(mem, tmp_path):
    said = [("Ana", "My zorblax"), ("Bo", f"Listen. {SECRET}"), ("Bo", "Hello")]
    lines = [json.dumps({"speaker": speaker, "text": text}) + "\n" for speaker, text in said]
    chat, diary = put(tmp_path, "chat.jsonl", "".join(lines)), put(tmp_path, "diary.md", "Feed the zorblax.")
    for source in (chat, diary):
        mem.import_from(source)
    found = {hit.text: hit.id for hit in mem.search("zorblax")}
    claim = mem.remember(SECRET, evidence=[found.pop(f"Listen. {SECRET}")])
    mem.history.purge([claim.id, *found.values()])

    chat.write_text("".join(lines) + json.dumps({"speaker": "Ana", "text": "Later"}))
    results = [mem.import_from(source) for source in (chat, diary)]
    assert [(result.counts, len(result.skipped)) for result in results] == [({"message": 1}, 2), ({}, 1)]
    assert traces(mem.path, "zorblax") == []


def test_an_export_does_not_bring_back_what_was_purged(mem, tmp_path):
    put(mem.path, "profiles/default/diary.md", "Feed the zorblax.")
    ids = [mem.remember(SECRET).id, mem.slots.set("pet", "A zorblax").id, "profiles/default/diary.md"]
    ids += [mem.remember("Our zorblax sleeps.", scope="workspace").id, mem.handoffs.save("s", "Wash the zorblax.").id]
    mem.for_peer("ana").add_messages("chat", [Message("ana", "Where is my zorblax?")])
    kept = mem.remember("Otters swim.")
    backup = put(tmp_path, "all.jsonl", "".join(json.dumps(line) + "\n" for line in mem.export(scope="all")))
    mem.history.purge(ids, peer="ana", scope="all")
    (mem.path / kept.path).unlink()
    result = mem.import_from(backup)
    assert (result.counts, len(result.skipped), traces(mem.path, "zorblax")) == ({"file": 1}, 6, [])


def test_go_gonchos_records_do_not_bring_back_what_was_purged(mem, tmp_path):
    same = {"peer_id": "ana", "created_at": "2026-05-28T20:26:40.25+02:00"}
    records = [
        ("manifest", {}),
        ("conclusion", {"content": SECRET, **same}),
        ("conclusion", {"content": "Otters swim.", **same}),
        ("memory_slot", {"name": "pet", "value": "A zorblax", **same}),
    ]
    source = put(tmp_path, "go.jsonl", "".join(json.dumps({"type": t, "data": data}) + "\n" for t, data in records))
    assert mem.import_from(source).counts == {"claim": 2, "slot": 1}
    found = [hit.id for hit in mem.search("zorblax")]
    mem.update(mem.search("zorblax", kind="claim")[0].id, "The zorblax has moved.")
    mem.history.purge(found)
    result = mem.import_from(source)
    assert (result.counts, result.duplicates, len(result.skipped), traces(mem.path, "zorblax")) == ({}, 1, 2, [])


@pytest.mark.parametrize("key", ["m1", "profiles/default/notes/go.md"])
def test_a_go_block_that_was_read_in_place_is_not_imported_after_its_purge(mem, tmp_path, key):
    blocks = [
        f"<!-- goncho-memory\nmemory_id: m{number}\nstate: active\ncreated_at: 2026-01-02T03:04:05Z\n-->\n{text}\n"
        "<!-- /goncho-memory -->\n"
        for number, text in enumerate(["The gate code is zorblax.", "Otters need feeding."], 1)
    ]
    put(mem.path, "profiles/default/notes/go.md", blocks[0])
    mem.sync()
    mem.history.purge(key)
    (tmp_path / "GONCHO_MEMORY.md").write_text("\n".join(blocks))
    imported = mem.import_from(tmp_path / "GONCHO_MEMORY.md")
    assert (imported.counts, [one.reason for one in imported.skipped]) == (
        {"claim": 1},
        ["it was purged from this vault"],
    )
    assert traces(mem.path, "zorblax") == []
