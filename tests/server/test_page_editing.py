"""Editing, confirming, forgetting and mending memories on the page."""

import random

import pytest
from support import git, put, texts

from goncho_md.server.web import PARTS

NOTE = "profiles/default/notes/a.md"


def test_an_edit_keeps_the_files_form_and_every_other_line(person, vault):
    chance = random.Random(7)
    lines = ["Café au lait.", "", "  indented  ", "<private>mine</private>", "<!-- a comment -->", "- item", "# Title"]
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252") * 2:
        head = chance.choice(["", "---\ntags: [a]  # kept\n---\n", "---\ntitle: A\n---\n\n"])
        body = ["Otters swim.", *chance.sample(lines, 5)]
        chance.shuffle(body)
        text = head + "\n".join(body) + chance.choice(["", "\n", "\n\n"])
        ends = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        text = "".join(chance.choice(ends) if letter == "\n" else letter for letter in text)
        file = put(vault, NOTE, text.encode(encoding))
        git(vault, "add", "--all")
        git(vault, "commit", "--quiet", "--message", "By hand")
        source = person.review.source(NOTE)
        person.review.edit(NOTE, source.text.replace("swim", "dive").replace("\n", "\r\n"), if_hash=source.hash)
        assert file.read_bytes() == text.replace("swim", "dive").encode(encoding)


def test_a_claim_is_edited_confirmed_and_forgotten(mem, vault, tab):
    claim = mem.remember("Otters swim.")
    tab.go(f"/memory?id={claim.id}").follow("Edit")
    assert tab.press("Save").notice == "There was nothing to change."
    tab.follow("Edit").press("Save", text=" ")
    assert (tab.status, mem.get(claim.id).text) == (400, "Otters swim.")
    tab.press("Save", text="Otters dive. The key is ghp_" + "a1B2c3D4e5F6" * 3)
    assert "masked" in tab.notice and "ghp_" not in git(vault, "log", "--patch")
    assert (mem.get(claim.id).author, tab.texts(".diff del")[0]) == ("person:Pat", "swim")
    assert tab.press("Confirm", reason="I saw one").texts(".reason") == ["Why: I saw one"]
    assert mem.get(claim.id).fields["confirmed_by"] == "person:Pat"
    tab.press("Forget", reason="They moved")
    assert (tab.texts("h1 .tag"), tab.texts(".reason"), mem.search("otters")) == (
        ["forgotten"],
        ["Why: They moved", "Why: I saw one"],
        [],
    )
    tab.press("Undo")
    assert len(mem.search("otters")) == 1


def test_an_edit_made_meanwhile_is_never_overwritten_and_typed_text_is_never_lost(mem, vault, tab, open_page):
    file = put(vault, NOTE, "Otters swim.\n")
    confirming = tab.go(f"/memory?id={NOTE}").filled("Confirm")
    editing = tab.follow("Edit").filled("Save", text="Mine <b>\nand more")
    file.write_text("From the editor.\n")
    assert tab.send(*confirming).status == 409
    tab.send(*editing)
    assert (tab.status, tab.area("#typed"), tab.area("#text")) == (409, "Mine <b>\nand more", "From the editor.")
    tab.press("Save")
    assert file.read_text() == "From the editor.\n"

    file.unlink()
    assert (tab.send(*editing).status, tab.area("#typed")) == (404, "Mine <b>\nand more")

    restarted = open_page()
    restarted.client.cookies = tab.client.cookies
    for form in (confirming, editing):
        restarted.send(*form)
        assert restarted.url.path == "/sign-in" and "sign-in has ended" in restarted.notice
    assert restarted.area("#typed") == "Mine <b>\nand more"
    assert restarted.press("Sign in", token="token").texts("h1") == ["Memory health"]


def test_a_stale_card_applies_its_own_move_or_takes_a_correction(mem, vault, project, tab):
    project.commit({"pay.py": "def charge(card):\n    return card\n", "ship.py": "def ship(box):\n    return [box]\n"})
    pay, ship = (mem.remember(text, root=project) for text in ("We charge in `pay.py`.", "Parcels leave by `ship.py`."))
    git(project.path, "mv", "pay.py", "billing.py")
    git(project.path, "mv", "ship.py", "post.py")
    project.commit({})

    tab.go(f"/memory?id={pay.id}")
    assert tab.texts("h1 .tag, .offer del, .offer ins") == ["stale", "pay.py", "billing.py"]
    assert tab.texts(".side a") == [f"{pay.path}:{mem.get(pay.id).line}"]
    git(project.path, "switch", "--quiet", "--create", "side")
    assert tab.press("Apply the move").texts("h1") == ["Apply the move?"]
    assert tab.press("Apply it anyway").texts("h1 .tag") == ["active"]
    assert [mem.get(one.id).text for one in (pay, ship)] == [
        "We charge in `billing.py`.",
        "Parcels leave by `ship.py`.",
    ]

    tab.go("/review").press("Save the correction", text="Parcels leave by `post.py`.")
    assert (tab.texts("h1"), tab.area("#typed")) == (["Save the correction?"], "Parcels leave by `post.py`.")
    git(project.path, "switch", "--quiet", "main")
    correcting = tab.go("/review").filled("Save the correction", text="Parcels leave by `post.py`, daily.")
    file = vault / ship.path
    before = file.read_text()
    file.write_text(before + "Ask Bo.\n")
    assert (tab.send(*correcting).status, tab.area("#typed")) == (409, "Parcels leave by `post.py`, daily.")
    file.write_text(before)
    assert tab.send(*correcting).texts("form.card") == []
    assert {report.verdict for report in mem.verify(project)} == {"found"}


def test_a_notes_card_changes_only_its_passage(mem, vault, project, tab):
    project.commit({"pay.py": "def charge(card):\n    return card\n", "old.py": ""})
    text = "# Pay\r\n\r\nWe charge in `pay.py`.\r\n\r\n# Old\r\n\r\nFirst line.\r\nSee `old.py` too.\r\n"
    file = put(vault, NOTE, text)
    mem.sync()
    git(project.path, "mv", "pay.py", "billing.py")
    project.commit({"old.py": None})
    assert tab.go("/review").texts(".side a") == [f"{NOTE}:3", f"{NOTE}:8"]
    tab.press("Apply the move")
    assert len(tab.texts("form.card")) == 1 and tab.texts(".offer") == []
    tab.press("Save the correction", text="First line.\nNothing more.")
    assert file.read_bytes().decode() == text.replace("pay.py", "billing.py").replace(
        "See `old.py` too", "Nothing more"
    )


@pytest.mark.parametrize(("choice", "left"), [("It still holds", 1), ("Retire it", 0)])
def test_a_recheck_shows_its_diff(mem, project, tab, choice, left):
    project.commit({"pay.py": "def charge(card):\n    retry(card, backoff='linear')\n"})
    mem.remember("`charge` in `pay.py` retries with linear backoff.", root=project)
    project.commit({"pay.py": "def charge(card):\n    post(card)\n"})
    tab.go("/").follow("1to recheck")
    assert tab.texts(".lines del, .lines ins") == ["- retry(card, backoff='linear')", "+ post(card)"]
    assert (tab.press(choice).texts("form.card"), len(texts(mem.search("backoff")))) == ([], left)


def test_every_route_of_the_page_has_the_guards(tab):
    routes = [route for part in PARTS for route in part.router.routes]
    assert len(routes) > 12
    for route in routes:
        [method] = route.methods
        address = f"{route.path}?id=x&sha=x"
        if method == "POST":
            assert tab.client.post(address, data={"key": "wrong"}).status_code == 403
        for token, status in (("bot", 403), ("none", 401)):
            headers = {"Authorization": f"Bearer {token}", "Cookie": "", "Accept": "*/*"}
            answer = tab.client.request(method, address, headers=headers)
            assert answer.status_code == status and "default-src 'none'" in answer.headers["content-security-policy"]


def test_a_decision_is_refused_once_what_the_page_showed_has_changed(mem, vault, project, open_page):
    project.commit({"tools.py": ""})
    claim = mem.remember("Tools are in `tools.py`.", root=project)
    tab = open_page(root=project).go(f"/memory?id={claim.id}")
    project.commit({"tools.py": None})
    assert (tab.press("Confirm").status, mem.verify(project)[0].verdict) == (409, "stale")

    mem.remember("The log retention is 7 days.")
    file = vault / mem.remember("The log retention is 30 days.").path
    tab.go("/review?kind=conflict")
    file.write_text(file.read_text().replace("30 days", "90 days"))
    assert (tab.press("The newer").status, len(mem.review.list(kind="conflict"))) == (409, 1)
    assert tab.go("/review?kind=conflict").press("The newer").status == 200


def test_each_card_of_a_note_offers_only_its_own_fix_and_a_correction_keeps_its_reason(mem, vault, project, open_page):
    project.commit({"cart.py": "ITEMS = 3\n", "pay.py": ""})
    commit = git(project, "rev-parse", "HEAD").strip()
    put(vault, NOTE, f"---\ncommit: {commit}\n---\n- See `cart.py`.\n- Pay in `pay.py`.\n- Read [ops](ops.md).\n")
    mem.sync()
    project.commit({"cart.py": None, "basket.py": "ITEMS = 3\n", "pay.py": None})
    assert [report.line for report in mem.verify(project)] == [4, 5]
    tab = open_page(root=project).go(f"/memory?id={NOTE}")
    assert tab.texts("button").count("Apply the move") == 1
    tab.press("Save the correction", text="- See the shop.", reason="It was split")
    assert tab.texts(".reason") == ["Why: It was split"]
    assert [row.path for row in mem.list(path="notes").rows] == [NOTE]


def test_a_move_keeps_the_blocks_of_go_goncho_in_a_note(mem, vault, project, tab):
    project.commit({"src/pay.py": "x = 1\n"})
    text = "See `src/pay.py`.\n\n<!-- goncho-memory\nmemory_id: m1\n-->\nOtters swim.\n<!-- /goncho-memory -->\n"
    file = put(vault, NOTE, text)
    mem.sync()
    project.commit({"src/pay.py": None, "src/billing.py": "x = 1\n"})
    tab.go("/review").press("Apply the move")
    assert file.read_text() == text.replace("pay.py", "billing.py")
