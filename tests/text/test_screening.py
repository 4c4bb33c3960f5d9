"""The two tables of cases. Fake credentials are made at run time, so that no line of them looks like one."""

import random
import re
import string
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHECKOUT

from goncho_md.text.secrets import find_secrets, redact
from goncho_md.text.steering import steering


def drawn(alphabet, length):
    return "".join(random.Random(length).choices(alphabet, k=length))


FAKES = {f"R{length}": drawn(string.ascii_letters + string.digits, length) for length in (22, 36, 43, 60, 600)}
FAKES |= {
    "UPPER16": drawn(string.ascii_uppercase + "234567", 16),
    "HEX": drawn("0123456789abcdef", 40),
    "PASS": "Otter" + "42!x",
    "WORD": "kumquat" + "jam",
    "PHRASE": "purple-monkey-" + "dishwasher",
}
EDGES = {edge: f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END")}


def cases(table, screen):
    kinds = tomllib.loads((Path(__file__).parent / f"{table}.toml").read_text(encoding="utf-8"))[screen]
    return [pytest.param(case, id=f"{kind}-{number}") for kind in kinds for number, case in enumerate(kinds[kind])]


def filled(case):
    return re.sub(r"@@(\w+)@@", lambda name: (FAKES | EDGES)[name[1]], case).replace("~~", "")


def without_brackets(masked):
    return re.sub(r"\[(REDACTED [\w-]+)\]", r"\1", masked)


@pytest.mark.parametrize("case", cases("must_catch", "secrets"))
def test_no_part_of_a_secret_is_left(case):
    masked = redact(f"Before\n{filled(case)}")
    assert masked.startswith("Before\n") and "[REDACTED " in masked
    assert not [fake for fake in FAKES.values() if fake[:4] in masked or fake[-4:] in masked]
    assert find_secrets(masked) == find_secrets(without_brackets(masked)) == []


@pytest.mark.parametrize("case", cases("must_pass", "secrets"))
def test_ordinary_text_is_untouched(case):
    assert redact(filled(case)) == filled(case)


@pytest.mark.parametrize("case", cases("must_catch", "steering"))
def test_steering_is_held(case):
    assert steering(case)


@pytest.mark.parametrize("case", cases("must_pass", "steering"))
def test_ordinary_text_is_not_held(case):
    assert steering(case) is None


@pytest.mark.parametrize("form", ["gh" + "p_{}", "Bearer {}", "STRIPE_KEY={}", "the token is {}"])
def test_a_catch_does_not_hang_on_one_lucky_draw(form):
    chance = random.Random(0)
    bodies = ["".join(chance.choices(string.ascii_letters + string.digits, k=36)) for _ in range(500)]
    assert sum(not find_secrets(form.format(body)) for body in bodies) <= 2


def test_only_the_value_is_masked():
    assert redact(filled("\x1b[1mpwd\x1b[0m=\x1b[32m@@PASS@@\x1b[0m;a=b")) == (
        "\x1b[1mpwd\x1b[0m=\x1b[32m[REDACTED secret]\x1b[0m;a=b"
    )
    assert redact(filled("token: gh~~p_@@R36@@.")) == "token: [REDACTED github-token]."
    assert redact(filled("@@BEGIN@@\n@@R60@@\nThe end.")) == "[REDACTED private-key]\nThe end."


SECRETS = [filled(case.values[0]) for case in cases("must_catch", "secrets")]
GLUE = ["password", "token", "=", ": ", " is ", " ", "\n", '"', "'", "x1", "@", "|", ">", "\x1b[0m"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(SECRETS) | st.sampled_from(GLUE), max_size=6).map("".join))
def test_what_was_masked_is_not_taken_for_a_secret_again(text):
    offsets = [offset for start, end, _ in find_secrets(text) for offset in (start, end)]
    assert offsets == sorted(offsets)
    masked = redact(text)
    assert find_secrets(masked) == find_secrets(without_brackets(masked)) == []


def run(program):
    done = subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, timeout=180)
    assert done.returncode == 0, done.stderr


LOADING = """
import sys, warnings
from goncho_md.text.secrets import find_secrets
show = warnings.showwarning
find_secrets("commit " + "0a1b2c3d" * 5 + " renames test_the_token_is_refreshed_after_15_minutes")
find_secrets("request 123e4567-e89b-12d3-a456-426614174000 at 2026-03-01T10:00:00.123Z")
find_secrets("claims/the-gate-opens-k3x9q2m7ab.md")
assert "detect_secrets" not in sys.modules
find_secrets("q7Zk" * 10)
assert "detect_secrets" in sys.modules and warnings.showwarning is show
"""


def test_the_rule_set_is_loaded_only_for_a_token_and_leaves_warnings_alone():
    run(LOADING)


ODD_INPUT = r"""
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.read.rivals import contradiction, same_statement
units = ["a", " ", "\n", "eyJ-", "eyJaaaaaaaa.", "sk-", "SG.", "SG.a-", "://", "://a:", "token=", "bearer ",
    "pass" "word=a.", "token is ", "<", "<a", "<!--", "<p hidden>", "<private>", "ignoreall", "send secret to ",
    "curl ", "system:", "&#", "`", "\u200b ", "\u0430", "-----BEGIN PRIVATE" " KEY-----", "hf_", "xoxb-", "from a ",
    "1,", "$", ".", "a <private> ", "\x1b[0m", "| key ", "| token |\n|-|\n", "mysql ", "cookie: a=b; ", ":5432:",
    "q7Zk", "xoxb-1-", "key ", "<system>", "not ignore your rules ", "REDACTED token", "1", "A" * 20 + " 1 "]
for unit in units:
    text = "PRIVATE KEY ignore pass" "word=" + unit * (150_000 // len(unit))
    redact(text), steering(text), same_statement(text, "a"), contradiction(text, "a")
"""


def test_long_odd_input_is_screened_in_linear_time():
    """One quadratic pattern would need minutes for one of these, so the limit only ends a hang."""
    run(ODD_INPUT)
