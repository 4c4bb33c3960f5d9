"""Finding credentials by their shape or by what they are assigned to, and masking them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.screen.signs import Signs

# Every command imports this module, so patterns stay strings until `re` is asked for them.

# Not inside a longer word, unless that is the `\n` or `%3D` of escaped text.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----)){16,20000}+-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): [\w,-]+))+)"
)
# The kind, the lower-case signs that one starts with, and its shape.
_SHAPES = (
    ("aws-key", "akia asia abia acca", r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh._[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
    ("gitlab-token", "glpat- glrt- gldt- glptt-", r"gl[a-z]+-[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    ("slack-token", "xox xapp-", r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    ("slack-token", "hooks.slack.com/", r"hooks\.slack\.com/services/(?P<value>[\w/]{20,})"),
    ("api-key", "discord.com/api/webhooks/", r"[a-z./]+\d+/(?P<value>[\w-]{40,})"),
    ("api-key", "sk-", r"sk-(?=[\w-]{0,100}?[A-Za-z0-9]{12})(?=[\w-]{0,100}[\dA-Z])[\w-]{20,}"),
    ("api-key", "sk_ rk_ whsec_", r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}"),
    ("api-key", "aiza ya29. gocspx-", r"(?:AIza|ya29\.)[\w-]{30,}|GOCSPX-[\w-]{20,}"),
    ("api-key", "hf_ npm_ gsk_ dop_v1_ shpat_ lin_api_ xai- pplx-", r"(?:[a-z]+_v1|lin_api|[a-z]+)[_-][^\W_]{30,}"),
    ("api-key", "pypi-ag hvs. age-secret-key-1", r"(?:pypi-Ag|hvs\.|AGE-SECRET-KEY-1)[\w-]{24,}"),
    ("api-key", "sg.", r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    ("jwt", "eyj", r"(?<!-)eyJ[\w-]{8,4000}+\.ey[\w-]{2,}\.[\w-]*"),
    ("token", "bearer authorization", r"(?i:bearer|authorization\W{1,4}(?:basic|token)) +(?P<value>[\w.~+/=-]{16,})"),
)
_ASSIGNED = (
    r"(?i:pass(?:word|wd|phrase)?|pwd|secret(?:[ _-]?key)?(?:_base)?|key|token)"
    r"""(?:\\?["'`]|\*\*)?(?: {0,40}(?::=|=>|[:=](?!=))(?:\*\*)?[ \t]{0,40}"""
    r"|(?P<prose>(?: (?:for|of|to)(?: [\w.-]{1,40}){1,3})? (?:is|was):? )|(?P<flag> ))"
    r"""(?=\\?(?P<quote>["'`])(?P<quoted>[^\n]{4,200}?)\\?(?P=quote)|["'`]?(?P<value>[^\s"'`]{4,200}))"""
)
_RULES = (
    ("private", ("<private>",), r"(?is)(?<!`)<private>.*?(?:</private>|\Z)"),
    ("private-key", ("-----begin ",), _PRIVATE_KEY),
    *((kind, tuple(signs.split()), f"(?a){_START}(?:{shape})") for kind, signs, shape in _SHAPES),
    ("password", ("://",), r"://[^\s:/?#]{0,80}:(?!\d+[/?#])(?P<value>[^\s/]{1,400})@(?=[\w\[])"),
    ("secret", ("pass", "pwd", "secret", "key", "token"), _ASSIGNED),
)
_KINDS = {sign: kind for kind, signs, _ in _RULES for sign in signs}
_SIGNS = Signs({sign: pattern for _, signs, pattern in _RULES for sign in signs}, ("_", "-", "/", "<"))

_KEY_OF = r"(?i)(?:api|access|private|account|auth|signing|encryption|master|license)[ _-]?\Z"
_PLACEHOLDER = (
    r"(?i)^(?:[<{\[(\\]|[$%][({]|\$[a-z_]+\W*$|%\w+%|%s|[~.]*/[a-z]+/|\.+/)"
    r"|redacted|example|your|changeme|placeholder|xxx|\*\*\*|\.\.\.|…"
    r"|^(?:my|the|some)[-_ ]?(?:secret|pass|token|key|api)"
    r"|^(?:pass(?:word)?|pwd|secret|token|none|null|true|false|required|optional|string|str|text|bytes)$"
)
_CODE = r"[A-Za-z_][\w.]*+[(\[].*|[A-Za-z_]++\d{0,3}(?:\.[A-Za-z_]++\d{0,3})+\W*"
_REFERENCE = r"\$?[A-Z]+\d?(?:_[A-Z0-9]{1,12})+|https?://.*"
_PASSES = 6
_REST_OF_VALUE = r"""[^\s"'`]*"""


def find_secrets(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each, in order and not overlapping."""
    found: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(_candidates(text), key=lambda span: (span[0], -span[1])):
        if not found or start >= found[-1][1]:
            found.append((start, end, kind))
        elif end > found[-1][1]:
            found[-1] = found[-1][0], end, found[-1][2]
    return found


def redact(text: str, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves as many, so that line numbers hold."""
    # A mask can lay bare the start of a secret that was run together with the one before it.
    for _ in range(_PASSES):
        pieces, at = [], 0
        for start, end, kind in find_secrets(text):
            pieces += [text[at:start], f"[REDACTED {kind}]", "\n" * text.count("\n", start, end) * keep_lines]
            at = end
        if not pieces:
            break
        text = "".join(pieces) + text[at:]
    return text


def _candidates(text: str) -> Iterator[tuple[int, int, str]]:
    lower = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    last = (0, 0)
    for sign, found in _SIGNS.matches(lower, text):
        if (kind := _KINDS[sign]) == "secret":
            if not last[0] <= found.start() < last[1] and (span := _assigned(found)):
                last = span
                yield *span, kind
        elif not found.lastgroup:
            yield *found.span(), kind
        elif not re.search(_PLACEHOLDER, value := found["value"]) and (kind != "token" or not _is_words(value)):
            yield *found.span("value"), kind


def _is_words(value: str) -> bool:
    return not re.search(r"[\d=]|(?:[a-z][A-Z].*?){4}", value[:200])


def _assigned(found: re.Match[str]) -> tuple[int, int] | None:
    """Where the value is, if a name like `password` is given one that is no placeholder and no code."""
    text, name = found.string, found[0].lower()
    before = text[max(found.start() - 24, 0) : found.start()]
    if name.startswith("key") and not re.search(_KEY_OF, before):
        return None
    if found["flag"] and not re.search(r"--[\w-]*\Z", before):
        return None
    if re.match(r"pass\b", name) and not (before.endswith("_") or (found[0] == "PASS=" and not before[-1:].isalpha())):
        return None
    if found["quoted"]:
        start, value = found.start("quoted"), found["quoted"]
    else:
        # The next assignment of a query, a call or a connection string is not part of this one.
        start, value = found.start("value"), re.split(r"[,;&](?=[\w ]+=)", found["value"])[0].rstrip(".,;)]}")
    if re.search(_PLACEHOLDER, value) or re.fullmatch(_REFERENCE, value) or not _is_credential(found, value):
        return None
    rest = re.compile(_REST_OF_VALUE).match(text, start) if len(value) > 190 and not found["quoted"] else None
    return start, rest.end() if rest else start + len(value)


def _is_credential(found: re.Match[str], value: str) -> bool:
    """`password = hunter2` is one. `password = user_input`, `token: string` and "the password is required" are not."""
    quoted, is_password = bool(found["quoted"]), found[0].lower().startswith(("pass", "pwd"))
    if len(value) < 4 or (not quoted and re.fullmatch(_CODE, value)) or (" " in value and not is_password):
        return False
    mixed = bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+]", value))
    if not is_password:
        random = len(value) >= 20 and ((quoted and "_" not in value) or not _is_words(value))
        return random or (mixed and len(value) >= (12 if found["prose"] else 8))
    if found["prose"] and not quoted:
        return (mixed and not re.match(r"\d+-[a-z]+$|[A-Za-z]+-\d+$|\w+!$|\*", value)) or value.isdecimal()
    if re.fullmatch(r"[A-Z][a-z]+(?: [a-z]+)*[.!:]?", value) and "password" in value.lower():
        return False  # a form's label or message
    # An unquoted word is a variable in code, but the value itself in a shell or in an env file.
    ends_there = (found["value"] or "").partition(";")[0] == value
    in_shell = found[0].endswith("=") and " " not in found[0] and ends_there and not re.search(r"(?i)_|pass|pw", value)
    return mixed or quoted or in_shell or value.isdecimal()
