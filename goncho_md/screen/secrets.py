"""Finding credentials by their shape or by what they are assigned to, and masking them."""

from __future__ import annotations

import re
from collections.abc import Iterator

_TOKENS = {
    "private-key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z ]{0,40}-----|(?:\s*[A-Za-z0-9+/=]{16,})+)",
    "aws-key": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "github-token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "gitlab-token": r"\bgl(?:pat|rt|dt|ptt)-[\w-]{20,}",
    "slack-token": r"\b(?:xox[abeprs]|xapp)-[\w-]{10,}|(?<=hooks\.slack\.com/services/)[\w/]{20,}",
    "api-key": r"\bsk-(?=[\w-]{0,200}\d)(?:ant-|proj-)?[\w-]{20,}|\b[sr]k_(?:live|test)_\w{16,}|\bwhsec_\w{24,}|\bAIza[\w-]{30,}|\bya29\.[\w-]{30,}"
    r"|\bGOCSPX-[\w-]{20,}|\b(?:hf|npm|gsk|dop_v1|shpat|lin_api)_[A-Za-z0-9]{30,}|\bpypi-Ag[\w-]{40,}"
    r"|\bSG\.[\w-]{16,}\.[\w-]{16,}|\bhvs\.[\w-]{24,}|\bAGE-SECRET-KEY-1\w{40,}",
    "jwt": r"\beyJ[\w-]{8,}\.eyJ?[\w-]{2,}\.[\w-]*",
}
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret(?:[ _-]?(?:access[ _-]?)?key)?|(?:api|access|private|account|auth"
    r"|signing)[ _-]?key|token)"
)
_IN_CONTEXT = {
    "password": r"(?<=://)[^\s:/@]{0,80}:(?P<value>[^\s/]{1,200})@(?=[\w\[])",
    "token": r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +(?P<value>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{16,})",
    "secret": rf"""(?i){_NAME}["']?(?: *(?::=|=>|[:=]) *|(?P<prose>(?: (?:for|of|to)(?: [\w.-]+){{1,3}})? is:? ))"""
    r"""(?:(?P<quote>["'`])(?P<quoted>[^\n"'`]{4,200})(?P=quote)|(?P<value>[^\s"'`,;]{4,200}))""",
}
_PRIVATE = re.compile(r"(?is)(?<!`)<private>.*?(?:</private>|\Z)")
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in (_TOKENS | _IN_CONTEXT).items()]
# Most text has none of these, and plain substring tests are far quicker than the patterns.
_SIGNS = (
    "pass", "pwd", "secret", "key", "token", "bearer", "authorization", "<private>", "akia", "asia", "abia", "acca", "gh", "gl",
    "xox", "xapp", "slack", "sk-", "k_", "whsec", "aiza", "ya29", "gocspx", "hf_", "npm_", "_v1_", "shpat", "lin_api", "pypi-", "sg.", "hvs.",
    "eyj", "@",
)  # fmt: skip
_PLACEHOLDER = re.compile(
    r"(?i)^[$<{%\[(*#@&/~.\\]|redacted|example|your|changeme|placeholder|xxx|\*\*\*|\.\.\.|^(?:my|the|some)[-_ ]?(?:secret|pass|token|key|api)"
    r"|^(?:pass(?:word)?|secret|token|none|null|true|false|required|optional|string|str|text|bytes)$"
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*|[A-Z]+(?:_[A-Z0-9]+)+|https?://.*")


def find_secrets(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each, in order and not overlapping."""
    found: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(_candidates(text), key=lambda span: (span[0], -span[1])):
        if not found or start >= found[-1][1]:
            found.append((start, end, kind))
    return found


def redact(text: str, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves as many, so that line numbers hold."""
    pieces, at = [], 0
    for start, end, kind in find_secrets(text):
        pieces += [text[at:start], f"[REDACTED {kind}]", "\n" * text.count("\n", start, end) * keep_lines]
        at = end
    return "".join(pieces) + text[at:]


def _candidates(text: str) -> Iterator[tuple[int, int, str]]:
    lower = text.lower()
    if not any(sign in lower for sign in _SIGNS):
        return
    if "<private>" in lower:
        yield from ((*found.span(), "private") for found in _PRIVATE.finditer(text))
    for kind, pattern in _PATTERNS:
        for found in pattern.finditer(text):
            if kind in _TOKENS:
                yield *found.span(), kind
                continue
            group = "quoted" if found.groupdict().get("quoted") else "value"
            value = found[group] if group == "quoted" or kind != "secret" else found[group].rstrip(".)]}")
            if not _PLACEHOLDER.search(value) and (kind != "secret" or _is_credential(found, value, group == "quoted")):
                yield found.start(group), found.start(group) + len(value), kind


def _is_credential(found: re.Match[str], value: str, quoted: bool) -> bool:
    """`password = hunter2` is one. `password = user_input`, `token: string` and "the password is required" are not."""
    if _CODE.fullmatch(value) or (" " in value and not found[0].lower().startswith("pass")):
        return False
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+]", value)
    if not found[0].lower().startswith(("pass", "pwd")):
        return bool(len(value) >= (12 if found["prose"] else 8) and mixed) or (
            len(value) >= 20 and quoted and "_" not in value
        )
    in_env_file = found[0].startswith("PASS") and "=" in found[0] and " " not in found[0]
    return bool(mixed or (not found["prose"] and (quoted or in_env_file or value.isdigit())))
