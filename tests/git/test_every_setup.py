"""One day in the life of a vault and of a project, in each kind of repository."""

from typing import NamedTuple

import pytest
from git_kinds import configure, since
from support import git, put, texts
from vault_checks import NOTES, assert_sound, commit_on, head, read, swap, traces

from goncho_md import Memory

NOTE = f"{NOTES}/plan é.md"
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
TASTES = {
    "color.ui": "always",
    "core.abbrev": "20",
    "diff.noprefix": "true",
    "diff.renames": "copies",
    "feature.manyFiles": "true",
    "format.pretty": "oneline",
    "grep.patternType": "perl",
    "i18n.logOutputEncoding": "ISO-8859-1",
    "log.decorate": "full",
    "log.showRoot": "false",
    "merge.conflictStyle": "diff3",
    "push.default": "nothing",
    "status.branch": "true",
    "status.showUntrackedFiles": "no",
    "transfer.fsckObjects": "true",
}


class Setup(NamedTuple):
    settings: dict = {}  # noqa: RUF012
    init: tuple = ()
    clone: tuple = ()
    attributes: str = ""


SETUPS = [
    pytest.param(Setup({"init.defaultRefFormat": "reftable"}), id="reftable", marks=since(2, 47)),
    pytest.param(Setup(init=("--object-format=sha256",)), id="sha256"),
    pytest.param(Setup({"uploadpack.allowFilter": "true"}, clone=("--filter=blob:none",)), id="no-blobs"),
    pytest.param(Setup({"uploadpack.allowFilter": "true"}, clone=("--filter=tree:0",)), id="no-trees"),
    pytest.param(Setup({"core.autocrlf": "true", "core.safecrlf": "warn"}), id="autocrlf"),
    pytest.param(Setup({"safe.bareRepository": "explicit"}), id="bare-explicit", marks=since(2, 38)),
    pytest.param(
        Setup({"filter.box.clean": ROT13, "filter.box.smudge": ROT13}, attributes="/profiles/** filter=box\n"),
        id="filter",
    ),
    pytest.param(Setup(TASTES), id="tastes"),
]


@pytest.fixture(params=SETUPS)
def setup(request, home):
    configure(home, request.param.settings)
    return request.param


def test_two_clones_of_a_vault(setup, tmp_path):
    hub = tmp_path / "hub.git"
    git(tmp_path, "init", "--quiet", "--bare", *setup.init, hub)
    git(tmp_path, "init", "--quiet", *setup.init, "laptop")
    with Memory.open(tmp_path / "laptop", create=True) as laptop:
        git(laptop.path, "remote", "add", "origin", hub.as_uri())
        put(laptop.path, ".gitattributes", read(laptop, ".gitattributes") + setup.attributes)
        git(laptop.path, "add", "--renormalize", ".")
        git(laptop.path, "commit", "--quiet", "--allow-empty", "--message", "Set up")
        claim = laptop.remember("Zoë's otters swim.")
        first = head(laptop)
        laptop.update(claim.id, "Zoë's otters dive.")
        secret = laptop.remember("The zorblax is ready.")
        put(laptop.path, NOTE, "one\n\ntwo\n\nthree\n")
        laptop.push()
        git(tmp_path, "clone", "--quiet", *setup.clone, hub.as_uri(), "desktop")

        with Memory.open(tmp_path / "desktop", actor="person:Pat") as desktop:
            assert (desktop.status().uncommitted, desktop.status().problems) == ((), ())
            swap(laptop, NOTE, "one", "uno")
            put(laptop.path, "goncho.toml", 'ignore = ["drafts/"]\n' + read(laptop, "goncho.toml"))
            put(desktop.path, NOTE, (desktop.path / NOTE).read_bytes().replace(b"three", b"tres"))
            for memory, word in ((laptop, "vim"), (desktop, "nano")):
                memory.slots.append("todo", word)
                slot = memory.slots.set("editor", word)
            laptop.push()
            assert desktop.pull().clashes == (slot.path,)
            (clash,) = desktop.review.list()
            desktop.review.resolve(clash.id, "accepted")
            assert read(desktop, NOTE) == "uno\n\ntwo\n\ntres\n" and "drafts/" in read(desktop, "goncho.toml")
            assert (desktop.slots.get("editor").value, desktop.slots.get("todo").value) == ("vim", "nano\nvim")

            with desktop.as_of(first) as past:
                assert texts(past.search("otters")) == ["Zoë's otters swim."]
            change, _ = desktop.history.log(claim.id)
            desktop.history.revert(change.sha)
            assert desktop.get(claim.id).text == "Zoë's otters swim."
            desktop.push()
            assert all(remedy.fixed for remedy in desktop.doctor(fix=True))
            assert_sound(desktop)
            laptop.pull()
            assert head(laptop) == head(desktop)

        assert laptop.status().problems == ()
        laptop.history.purge(secret.id)
        assert traces(laptop.path, "zorblax") == traces(laptop.path, "mbeoynk") == []
        assert texts(laptop.search("otters")) == ["Zoë's otters swim."]
        assert_sound(laptop)


def test_a_clone_of_a_project(setup, tmp_path, mem):
    shop, work = tmp_path / "shop", tmp_path / "work"
    git(tmp_path, "init", "--quiet", *setup.init, shop)
    put(shop, "src/kiln.py", "def fire_kiln():\n    return 1\n")
    put(shop, "src/glaze.py", "def mix_glaze():\n    return 2\n")
    commit_on(shop, "2020-01-01")
    git(tmp_path, "clone", "--quiet", *setup.clone, shop.as_uri(), work)
    kiln = mem.remember("The kiln is lit by `fire_kiln` in `src/kiln.py`.", root=work)
    glaze = mem.remember("The glaze comes from `mix_glaze` in `src/glaze.py`.", root=work)
    git(work, "mv", "src/kiln.py", "src/oven.py")
    git(work, "commit", "--quiet", "--message", "Rename")
    pack = mem.context("kiln glaze", root=work)
    assert [item.id for item in pack.items if item.kind == "claim"] == [glaze.id]
    (warning,) = pack.warnings
    assert (warning.kind, warning.id, "src/oven.py" in warning.message) == ("stale", kiln.id, True)
