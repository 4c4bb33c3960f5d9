"""Finding credentials, by their shape or by the name that they are given to, and masking them."""

from __future__ import annotations

import re
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import accumulate

from goncho_md.text.credentials import is_random, is_sample, named_secrets
from goncho_md.text.patterns import SENTENCE_START, follows, lazy

_COLOUR = lazy(r"((?:\x1b|\\(?:x1[bB]|u001[bB]|033|e)|\^\[)\[[\d;]{0,20}[mK])")
_MASK = lazy(r"\[?REDACTED (?:[a-z]{3,7}-(?:key|token)|jwt|token|password|secret|private)]?")
_PRIVATE = lazy(r"(?i)<private>")
_PASSES = 6

Span = tuple[int, int, str]

# The plugins of detect-secrets that know a token by its shape alone, and the kind of each.
_PLUGINS = {
    "aws.AWSKeyDetector": "aws-key",
    "github_token.GitHubTokenDetector": "github-token",
    "gitlab_token.GitLabTokenDetector": "gitlab-token",
    "slack.SlackDetector": "slack-token",
    "discord.DiscordBotTokenDetector": "api-key",
    "mailchimp.MailchimpDetector": "api-key",
    "pypi_token.PypiTokenDetector": "api-key",
    "sendgrid.SendGridDetector": "api-key",
    "square_oauth.SquareOAuthDetector": "api-key",
    "stripe.StripeDetector": "api-key",
    "telegram_token.TelegramBotTokenDetector": "api-key",
}
# What it lacks. Its JWT rule takes any Base64 JSON before a dot, and stops short of the signature.
_OWN_SHAPES = {
    "github-token": r"github_pat_\w{30}",
    "slack-token": r"(?:xapp|xoxe)-\d[\w-]{10}",
    "jwt": r"eyJ[\w-]{8,}+\.ey[\w-]{2,}+\.",
    "api-key": r"""(?x) sk-[\w-]{20} | (?:[sr]k_test|whsec)_\w{16} | (?:AIza|ya29\.|GOCSPX-|hv[sb]\.)[\w-]{24}
        | AGE-SECRET-KEY-1\w{24} | (?:dapi|do[opr]_v1_|shp(?:at|ss|ca)_)[a-f\d]{32} | ATATT3[\w-]{40}
        # The custom among vendors: a short prefix, then a long body in both cases. Some prefixes mean public.
        | (?<![\w./-]) (?!sha\d|pk_|phc_|diff-) (?:[a-z][a-z\d]{1,9}[_.-]){1,3}
          (?=[a-z\d]*+[A-Z]) (?=[A-Z\d]*+[a-z]) [^\W_]{32}""",
}
_RUN = lazy(r"(?a)(?<![\w.:-])[\w.:-]{20,}+")
# Hashes, UUIDs and short ids are everywhere, and no reason to load the rules.
_ID = lazy(r"(?<![\w-])[a-f\d]{7,}+(?![\w-])|(?<![^\W_])[a-z\d]{1,12}+(?![^\W_])")
_REST_OF_TOKEN = lazy(r"(?a)(?:\.?[\w-]++)*+")
_LONGEST_TOKEN = 4000

# Between two lines of a key: breaks, quotes, line numbers, diff and comment marks, or the name of a file or a log.
_GAP = r"(?:\\+[nr]|(?<=\n)[\w./-]{1,60}+[ ]*+[:|]|[\s!-@\[-`{-~→│]){0,80}?"
_PRIVATE_KEY = lazy(rf"""(?x)
    (?P<begin> (?:-{{4,5}}[ ]?BEGIN[A-Z\d ]{{1,30}}PRIVATE[ ]KEY[A-Z ]{{0,6}}-{{4,5}} | Private-Lines:)
        (?:{_GAP} (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{1,80}}+){{0,3}} {_GAP} )?
    (?P<body> [A-Za-z\d+/=]{{16,}}+ (?:{_GAP} [A-Za-z\d+/=]{{16,}}+)*+ )
    (?P<end> (?>{_GAP} [A-Za-z][A-Za-z\d+/=]{{0,15}}+(?![ ]\w)){{0,2}}
        {_GAP} END[A-Z\d ]{{1,30}}PRIVATE[ ]KEY[A-Z ]{{0,6}}-{{4,5}} )?""")

_PRIVATE_TAG = lazy(r"""(?ix) (?<!`) <private> (?! \W{0,5}(?:and[ ])?</
    | [ ](?:(?:tag|span|block|marker|element|member|keyword|section)s?|ones|means|marks|hides)\b
      (?![ ]?[#\d] | [^<\n]*</private>) )""")
# What stands before and after a tag that is itself a word of the sentence, and so opens nothing.
_MENTIONS = (
    (r"(?i:\b(?:tag|marker|keyword)[ ])", lazy(r"[ ]")),
    (r"""["'“‘(]""", lazy(r"""["'”’)](?!\w)""")),
    (r"\w[ ]", lazy(r"[.,;?!)](?!\S)|\s*+\Z")),
    (rf"{SENTENCE_START}|\b(?:that|if|when|unclosed)[ ]", lazy(r"[ ]is[ ](?![#\d])(?![^<\n]*</private>)")),
    (
        r"(?i:\b(?:use[sd]?|using|add|write|type|in|inside|with|after)[ ])",
        lazy(r"[ ](?:to|for|so|if|when|before|around|is|are)[ ]"),
    ),
)
_CODE = lazy(r"(?ms)^[ ]*+(```|~~~).*?^[ ]*+\1|`[^`\n]++`")
_ANY_PRIVATE_TAG = lazy(r"(?i)(?<!`)<(/)?private>")
_PRIVATE_TEXT = lazy(r"(?is)(?:(?!<private>).)*?(?<!`)</private>")
_PRIVATE_REST = lazy(r"(?is).*?</private>")
_PRIVATE_UNCLOSED = lazy(r"(?s).*")


def find_secrets(text: str) -> list[Span]:
    """The start, end and kind of each, in order and not overlapping."""
    pieces = _COLOUR.split(text) if "[" in text else [text]
    plain = "".join(pieces[::2])
    if "REDACTED" in plain:
        # A mask's own words would pass for a name or a value.
        plain = _MASK.sub(lambda mask: "█" * len(mask[0]), plain)
    lower = plain.replace("İ", "I").lower()  # the one letter whose lower case is longer
    candidates = [*_shaped_secrets(plain, lower), *named_secrets(plain, lower)]
    found: list[Span] = []
    # A shape is listed first, so that it names the kind when a name is given the same text.
    for start, end, kind in sorted(candidates, key=lambda span: span[0]):
        if not found or start >= found[-1][1]:
            found.append((start, end, kind))
        elif end > found[-1][1]:
            found[-1] = found[-1][0], end, found[-1][2]
    return _with_colours(found, pieces) if len(pieces) > 1 else found


def _with_colours(spans: list[Span], pieces: list[str]) -> list[Span]:
    """Offsets in the given text, of which `pieces` are the plain parts and colour codes by turns."""
    ends = list(accumulate(map(len, pieces[::2])))
    skipped = [0, *accumulate(map(len, pieces[1::2]))]
    return [
        (start + skipped[bisect_right(ends, start)], end + skipped[bisect_right(ends, end - 1)], kind)
        for start, end, kind in spans
    ]


def redact(text: str, is_harmless: Callable[[str], bool] = lambda _: False) -> str:
    # A mask can lay bare the start of a secret that was run together with the one before it.
    for _ in range(_PASSES):
        pieces = []
        at = 0
        for start, end, kind in find_secrets(text):
            if not is_harmless(text[start:end]):
                pieces += [text[at:start], f"[REDACTED {kind}]"]
                at = end
        if not pieces:
            break
        text = "".join(pieces) + text[at:]
    return text


def redacted_start(text: str, length: int) -> str:
    """Masked first and then cut, or the cut could leave a part that no pattern knows. Only a private span is long."""
    return redact(text if _PRIVATE.search(text, 0, 8 * length) else text[: 8 * length])[:length]


def _shaped_secrets(text: str, lower: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        if is_random(_ID.sub("", run[0])):
            yield from _tokens(text, run)
    if "private" in lower:
        yield from _private_spans(text, lower.rfind("</private>"))
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        for key in _PRIVATE_KEY.finditer(text):
            if (key["begin"] or key["end"]) and is_random(key["body"]):
                yield *key.span(), "private-key"


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    """Only the plugins' patterns are used, so nothing is ever sent to a vendor to be verified."""
    shapes = []
    with warnings.catch_warnings():  # importing it would divert the whole program's warnings to a log
        for path, kind in _PLUGINS.items():
            module, name = path.split(".")
            plugin = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
            shapes += [(kind, pattern) for pattern in plugin.denylist]
    return shapes + [(kind, re.compile(pattern)) for kind, pattern in _OWN_SHAPES.items()]


def _tokens(text: str, run: re.Match[str]) -> Iterator[Span]:
    """A rule may match only the start of a token, so a finding runs on to the token's end."""
    for kind, pattern in _shapes():
        end = run.start()
        for found in pattern.finditer(text, run.start(), min(run.end(), run.start() + _LONGEST_TOKEN)):
            # Not inside a longer word, unless that is the `\n` or `%3D` of escaped text or the `/bot` of a URL.
            if found.start() >= end and follows(r"(?<![A-Za-z\d])|\\[nrt]|%3D|/bot", text, found.start()):
                rest = _REST_OF_TOKEN.match(text, found.end())
                end = rest.end() if rest else found.end()
                if is_random(token := text[found.start() : end]) and not is_sample(token):
                    yield found.start(), end, kind


def _private_spans(text: str, last_closed: int) -> Iterator[Span]:
    """An unclosed tag runs to the end, unless it is only mentioned: in code, or by a sentence about the tag."""
    opened, ends = [], {}
    for found in _ANY_PRIVATE_TAG.finditer(text):  # text that is pasted into a block may have blocks of its own
        if not found[1]:
            opened.append(found.start())
        elif opened:
            ends[opened.pop()] = found.start()
    edges = [edge for code in _CODE.finditer(text) for edge in code.span()]
    at = 0
    while tag := _PRIVATE_TAG.search(text, at):
        at = tag.end()
        opens = not any(after.match(text, at) and follows(lead, text, tag.start()) for lead, after in _MENTIONS)
        if opens and bisect_right(edges, tag.start()) % 2:  # pasted output may have a private part too
            opens = text[at : at + 1].isalnum() or follows(SENTENCE_START, text, tag.start())
        rest = _PRIVATE_REST if at <= last_closed else _PRIVATE_UNCLOSED
        if span := (rest if opens else _PRIVATE_TEXT).match(text, ends.get(tag.start(), at)):
            at = span.end()
            yield tag.start(), at, "private"
