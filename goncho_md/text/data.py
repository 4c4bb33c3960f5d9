"""What stands among text and is none: embedded files, and a terminal's colour codes."""

import re

from goncho_md.text.patterns import lazy

LEFT_OUT = "…"

_TERMINAL_CODE = lazy(r"\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0])")
_DATA_URI = lazy(
    r"""(data:[\w/+.-]{0,100}(?:;[\w=.-]{1,60}){0,4},)(?:(?:<|%3[Cc])svg(?:(?!data:).)*?svg(?:>|%3[Ee])|[^\s)"]{64,})"""
)
_LONG_RUN = lazy(r"[A-Za-z0-9+/]{60}")
_BASE64 = lazy(
    r"(?<![\w+/-])[A-Za-z0-9+/_-]{60,}+(?:\n[ \t>]*+[A-Za-z0-9+/]{60,}+)*+(?:(?:\n[ \t>]*+[A-Za-z0-9+/]++)?==?)?"
)
_WITH_ENTITY = lazy(r"(?<![^\W_])[^\W_]*+(?:&(?!amp|lt|gt|quot|nbsp)#?\w{2,8};[^\W_]*+)++")
_SHORTEST = 256


def without_data(text: str) -> str:
    """Every line keeps its number."""
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if "data:" in text:
        text = _DATA_URI.sub(rf"\1{LEFT_OUT}", text)
    return _BASE64.sub(_left_out, text) if len(text) >= _SHORTEST and _LONG_RUN.search(text) else text


def searched_text(text: str) -> str:
    """`caf&eacute;` is found both as it is written and as it is shown."""
    text = without_data(text)
    if "&" not in text or not (written := _WITH_ENTITY.findall(text)):
        return text
    from html import unescape

    return " ".join([text, *map(unescape, written)])


def _left_out(found: re.Match[str]) -> str:
    """Encoded bytes have capitals, small letters and digits. A list of hashes or a row of dashes does not."""
    run = found[0]
    if len(run) < _SHORTEST or not all(re.search(kind, run) for kind in ("[A-Z]", "[a-z]", "[0-9]")):
        return run
    return LEFT_OUT + "\n" * run.count("\n")
