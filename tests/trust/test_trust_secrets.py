"""Fake credentials are put together at run time, so that no line here looks like one."""

import subprocess
import sys
import uuid
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHECKOUT, git, put

from goncho_md import Memory, Message
from goncho_md.screen.secrets import find_secrets, redact

BODY = "q7Zk" * 10
WORD = "pass" + "word"
TOKEN = "gh" + "p_" + BODY
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
SECRETS = [
    "AK" + "IA" + BODY[:16].upper(),
    *(
        start + BODY
        for start in ("gh" + "p_", "gl" + "pat-", "xo" + "xb-1-", "s" + "k-ant-", "s" + "k_live_", "h" + "f_")
    ),
    f"AI{'za'}{BODY}",
    f"İ escaped\\n{TOKEN}",
    f"name_{TOKEN}",
    ".".join(["ey" + "J" + BODY] * 3),
    f"{BEGIN}\n{BODY}\n{BODY}\n{END}",
    f"{BEGIN}\\n{BODY}\\n{BODY}",
    f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{BODY}",
    "postgres:/" + f"/app:{BODY}@db/shop",
    "redis:/" + f"/:a@{BODY}@db",
    f"Authorization: {'Bearer'} {BODY}",
    f"DB_{WORD.upper()}={BODY}",
    f"{WORD}=" + BODY * 20,
    f"{WORD}: a,{BODY}",
    f'{WORD} = "#it\'s {BODY}"',
    f'{{\\"{WORD}\\": \\"{BODY}\\"}}',
    f"**{WORD}:** {BODY}",
    f"login --{WORD} {BODY}",
    f"the {WORD} for staging is {BODY[:8]}.",
    f"aws_secret_access_{'key'} = /{BODY}",
    f"api{'Key'}: '{BODY}'",
    f"<private>my\n{BODY}</private>",
    f"<PRIVATE>never closed {BODY}",
]


@pytest.mark.parametrize("number", range(len(SECRETS)))
def test_no_part_of_a_secret_is_left(number):
    masked = redact(f"Before {SECRETS[number]} after")
    assert "q7z" not in masked.lower() and masked.startswith("Before ")
    assert find_secrets(masked) == []


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=100",
        f"commit {sha256().hexdigest()} and request {uuid.UUID(int=7**45)}",
        f"cache key: {sha256().hexdigest()}",
        f"{WORD} = user_input",
        f"connect({WORD}={WORD}, token=settings.API_TOKEN)",
        f"{WORD} = argon2.hash(raw)",
        f"if {WORD} == other2:",
        f"{WORD}: ${{DB_PASS}}",
        f"The {WORD} is required. The token is valid for 15 minutes.",
        "First pass: 120ms, compass: N45E",
        "PWD=/home/pat/shop2",
        "http://localhost:8080/a@b and ssh://git@host/x",
        "risk-assessment-for-the-2026-release and sk-learn-compatible-estimators-v2",
        "Wrap it in `<private>` tags.",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*SECRETS, WORD, "token", "=", ": ", " is ", " ", "\n", '"', "'", "x1", "@"]), max_size=6)
)
def test_what_was_masked_is_not_taken_for_a_secret_again(pieces):
    assert find_secrets(redact("".join(pieces))) == []


def test_a_secret_reaches_no_file_name_commit_or_index(vault):
    text = f"{TOKEN} opens the otter gate"
    with Memory.open(vault, create=True) as mem:
        claim = mem.remember(text, tags=[TOKEN], session=TOKEN)
        assert claim.redacted == mem.update(claim.id, f"{text} too").redacted == ("github-token",)
        mem.add_messages(TOKEN, [Message(TOKEN, f"I prefer {text}", ref=TOKEN)])
        for _ in range(3):
            mem.observe("s", "error", text, tool=TOKEN, input=text)
        mem.observe("s", "event", "x" * 16_360 + f" {TOKEN}", id=TOKEN)
        mem.slots.set(TOKEN, text)
        mem.add_anchor(text, instead=text)
        mem.feedback(claim.id, "helped", note=text)
        mem.consolidate()
        mem.review.resolve(mem.review.list()[0].id, "rejected", reason=text)
        mem.forget(claim.id, reason=text)
    files = [file for file in vault.rglob("*") if file.is_file()]
    everything = [git(vault, "log", "--all", "--patch").encode(), *map(bytes, files), *(f.read_bytes() for f in files)]
    assert not [data for data in everything if b"q7zk" in data.lower()]


def test_a_secret_typed_by_hand_is_reported_masked_and_not_committed(mem, vault):
    file = put(vault, "profiles/default/a.md", f"Otters swim.\nThe otter gate takes {TOKEN}\n")
    put(vault, "profiles/default/b.md", "Badgers dig.\n")
    assert [(problem.path, problem.line) for problem in mem.sync().problems] == [("profiles/default/a.md", 2)]
    shown = repr([mem.search("otter"), mem.context("otter"), mem.get("profiles/default/a.md"), mem.status()])
    assert "REDACTED" in shown and BODY not in shown and TOKEN in file.read_text()
    assert git(vault, "status", "--porcelain") == "?? profiles/default/a.md"


SCREEN_ODD_INPUT = """
from goncho_md.screen.secrets import redact
from goncho_md.screen.steering import steering
from goncho_md.trust.compare import contradiction, same_statement
units = ["a", " ", "\\n", "eyJ-", "eyJaaaaaaaa.", "sk-", "SG.", "SG.a-", "://", "://a:", "token=", "bearer ",
    "pass" "word=a.", "token is ", "<", "<a", "<!--", "<p hidden>", "<private>", "ignoreall", "send secret to ",
    "curl ", "system:", "&#", "`",
    "\\u200b ", "\\u0430", "-----BEGIN PRIVATE" " KEY-----", "hf_", "xoxb-", "from a ", "1,", "$", "."]
for unit in units:
    text = "ignore pass" "word=" + unit * (150_000 // len(unit))
    redact(text), steering(text), same_statement(text, "a"), contradiction(text, "a")
print("done")
"""


def test_long_odd_input_is_screened_in_linear_time():
    """One quadratic pattern would need minutes for one of these, so the limit only ends a hang."""
    done = subprocess.run([sys.executable, "-c", SCREEN_ODD_INPUT], cwd=CHECKOUT, capture_output=True, timeout=180)
    assert done.stdout.strip() == b"done", done.stderr
