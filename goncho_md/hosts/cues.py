"""Outright requests to remember, which must not be lost. All else that is worth saving is the agent's to notice."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redacted_start
from goncho_md.text.sentences import sentences_of

_NOT_THEIR_WORDS = lazy(r"(?ms)```.*?(?:```|\Z)|^[ \t]*>[^\n]*|<(\w[\w-]*)>.*?</\1>")
_POLITE = r"and|also|but|so|oh|ok|okay|btw|yes|no|just|please|pls|plz|(?:can|could|will) (?:you|u)"
# Where an order can begin.
_ORDER = rf"(?:^\W{{0,8}}|[,;:(—–] ?| - )(?:(?:{_POLITE}),? ){{0,4}}"
_ASKING = rf"(?:{_ORDER}|\b(?:you to|please|btw|sure you) )(?:always )?"
_REMEMBER = r"rem(?:em|e|m)?ber"
_IT = r"(?:this |that |it )?"
_WORDINGS = (
    rf"{_ASKING}(?:{_REMEMBER}(?! (?:to|when|what|how|where|why|me)\b|[^,:]*\?)|memori[sz]e)",
    rf"\band {_REMEMBER}(?=[:,]| that| we| i\b)",
    rf"{_ASKING}(?:don'?t|do not|never) forget(?! to)",
    rf"{_ASKING}(?:keep|bear) {_IT}in mind",
    rf"{_ASKING}(?:(?:make|take|keep) (?:a )?(?:note|record)|(?:note|jot|write) {_IT}down)",
    r"\b(?:save|store|note|keep|hang on to) (?:this|that|what)\b.{0,60}\b(?:for later|next time|future|session)",
    rf"\b(?:save|add|commit) {_IT}to memory|\bfor future reference|\bnote to self",
    r"\b(?:save|add|store|put|keep)\b.{0,40}\b(?:to|in) your (?:memory|notes)",
)
_REQUEST = lazy(rf"(?i)(?:{'|'.join(_WORDINGS)})\b")
# Each wording has one of these. A prompt that has none is spared the time that the patterns take to compile.
_SIGNS = ("rem", "memor", "forget", "mind", "note", "record", "down", "later", "next time", "future", "session")
_READ = 4000
_FEWEST_WORDS = 3


def requests_in(prompt: str) -> list[str]:
    """The user's own words for each, as many as are needed to stand alone."""
    if not any(sign in prompt.lower() for sign in _SIGNS):
        return []
    own = _NOT_THEIR_WORDS.sub("\n", redacted_start(prompt, _READ)).replace("’", "'")
    sentences = sentences_of(own)
    said = (
        _with_context(sentences, at, found[0])
        for at, sentence in enumerate(sentences)
        if (found := _REQUEST.search(sentence))
    )
    return list(dict.fromkeys(said))


def _with_context(sentences: Sequence[str], at: int, wording: str) -> str:
    if sentences[at].endswith(":"):
        return "\n".join(sentences[at:])
    # "Remember this." is about what stands beside it.
    is_bare = len(sentences[at].replace(wording, " ").split()) < _FEWEST_WORDS
    return " ".join(sentences[max(at - 1, 0) : at + 2]) if is_bare else sentences[at]
