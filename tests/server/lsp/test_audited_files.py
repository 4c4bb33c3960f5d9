"""An audited file in the editor shows what `verify` says of it."""

import pytest
from editing import Editor
from lsprotocol.types import DiagnosticSeverity
from support import eventually, put

from goncho_md import verify_files
from goncho_md.hosts.auditing import Subject

NET = "TIMEOUT = 30\n\n\ndef fetch(url):\n    for attempt in range(3):\n        get(url)\n"
TIMEOUT = "Requests time out\n  after half a minute."
TRIES = "A fetch is tried five times, by `src/old.py`."
GUIDE = f"# Guide\n\n- Be kind 😀. {TIMEOUT}\n- {TRIES}\n\nThe plugin is `src/plugin.py`.\n"


def audit(project):
    subject = Subject(project.path, [str(project.path / "CLAUDE.md")], None, None)
    answers = [
        {"verdict": "not-code"},
        {"verdict": "holds", "proof": ["src/net.py:1"]},
        {"verdict": "stale", "reason": "It tries three times.", "fix": "A fetch is tried three times."},
        {"verdict": "not-code"},
    ]
    given = [answer | {"id": one.statement.id} for one, answer in zip(subject.standings(), answers, strict=True)]
    assert not subject.record(given).refused


@pytest.fixture
def editor(project):
    project.commit({"CLAUDE.md": GUIDE, "src/net.py": NET, "src/old.py": "a = 1\n", "src/plugin.py": "b = 2\n"})
    project.commit({"src/old.py": None, "src/plugin.py": None})
    editor = Editor("visual-studio-code", project.path)
    yield editor
    assert editor.quit() == 0


def test_the_lock_has_its_say_as_the_text_the_code_and_the_lock_change(editor, project):
    guide = editor.open(project.path / "CLAUDE.md")
    guide.shows(("stale", "src/old.py"), ("stale", "src/plugin.py"))
    audit(project)
    assert guide.shows(("stale", TRIES)) == ["It tries three times."]
    assert [one.text for one in verify_files([project.path / "CLAUDE.md"], project) if one.verdict == "stale"] == [
        TRIES
    ]
    assert guide.hover("half a |minute").startswith("Audited: holds.\nProof: src/net.py:1\n  TIMEOUT = 30\n")
    assert guide.jumps("half a |minute") == [((project.path / "src/net.py").as_uri(), 0, 0)]

    guide.type("New, and unsaved.\r\n\r\n" + GUIDE.replace("\n", "\r\n"))
    guide.shows(("stale", TRIES))
    assert guide.hover("un|saved").startswith("Not audited yet.")
    fixed = guide.text.replace(TRIES, "A fetch is tried three times.")
    assert guide.fixes("five |times") == {"Reword it: A fetch is tried three times.": fixed}

    guide.type(GUIDE.replace(f"- {TRIES}\n", "").replace("The plugin", "Our plugin"))
    guide.shows(("stale", "src/plugin.py"))
    put(project, "src/net.py", "import os\n" + NET.replace("30", "60"))
    message, _ = guide.shows(("proof", TIMEOUT), ("stale", "src/plugin.py"))
    assert message.endswith("- TIMEOUT = 30\n+ TIMEOUT = 60")
    assert guide.diagnostics()[0].severity == DiagnosticSeverity.Warning
    assert guide.jumps("half a |minute") == [((project.path / "src/net.py").as_uri(), 1, 0)]

    put(project, "goncho.lock", "nonsense\n")
    eventually(lambda: "goncho.lock:1 is no answer" in guide.diagnostics()[0].message)


def test_a_claim_shows_its_proof_too(editor, project, mem):
    written = mem.remember("A fetch is tried thrice.", root=project, proof="src/net.py:5")
    claim = editor.open(mem.path / written.path)
    assert claim.hover("tried |thrice").startswith("Proof: src/net.py:5\n  for attempt in range(3):")
    put(project, "src/net.py", NET.replace("(3)", "(5)"))
    claim.shows(("proof", "A fetch is tried thrice."))


def test_a_claim_shows_what_its_audit_said_and_takes_the_wording(editor, project, mem):
    written = mem.remember("A fetch is tried five times.", root=project)
    answer = {"id": written.id, "verdict": "stale", "reason": "It is three.", "fix": "A fetch is tried thrice."}
    Subject(project.path, [], mem, None).record([answer])
    claim = editor.open(mem.path / written.path)
    claim.shows(("stale", "A fetch is tried five times."))
    assert claim.hover("five |times.").startswith("Audited: stale. It is three.")
    assert list(claim.fixes("five |times.").values()) == [claim.text.replace("five times.", "thrice.")]
