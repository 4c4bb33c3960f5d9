"""Whether a value is a credential, rather than words, code, a reference or a placeholder."""

from __future__ import annotations

import re
from enum import Enum

from goncho_md.text.patterns import lazy


class Bar(Enum):
    """The least that a value must be. The plainer it is that a password goes in a place, the lower the bar."""

    WORDS = "swordfish"
    MIXED = "hunter2"
    RANDOM = "k8Vq2xLm9TzR"


_STRETCH = lazy(r"[A-Za-z0-9]{8,}")
_PIECE = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CASE_CHANGE = lazy(r"[a-z]\d{0,3}[A-Z]")
_UNBROKEN = lazy(r"[A-Z\d]{20}|[a-f\d]{20}|[a-z]{26}")
_SAMPLE = lazy(r"""(?ix) █ | example | placeholder | redacted | x{5}
    | (?<![a-z]) (?:your|dummy|fake|sample|replace|insert|insecure|change.?(?:me|it|this))""")
_NOT_A_VALUE = lazy(r"""(?x)
      (?P<bracketed> [<{\[(] (?:[A-Z]?[a-z_ .:-]{3,}+|[A-Z_ ]{3,}+|["'{\[]) (?!\w) | <.*>$ | \\ )
    | (?P<template> .* (?:[$\#]\{\w|\{\{|\$\([a-z(]|\{(?:[a-z_]{2,}|[A-Z_]{2,})\}) | %[\w(]+[%)] | \.\* )
    | (?P<variable> \$[A-Za-z_]++\d?(?![\w!@\#$%]) | \$?[A-Z]+\d{0,2}(?:_[A-Z\d]{1,12})+$ )
    | (?P<joined_in_code> ["'][ ]?[.+][ ]?[$A-Za-z_].*[.+][ ]?["']$ | b64(?:en|de)code$ )
    | (?P<next_setting> --?[a-z-]+$ | [\w.-]{1,15}=$ | [a-z_]{2,12}=\w )
    | (?P<path> (?:[~.]*|[a-z._-]+)/[a-z._-]{2,}(?:/|$) | [A-Z]:\\ | [\w./@-]+\.[a-z]{2,4}\d{0,2}(?::\d+)?$ )
    | (?P<link> \S*:// | (?:arn|env|file|vault|ssm|unix): )
    | (?P<digest> (?:sha\d+|pbkdf2): | ENC[(\[] | \$(?:2[aby]|argon2\w+)\$ )
    | (?P<date_or_version> \d{4}-\d\d-\d\d | [v^~>=]*\d+\.\d+(?:\.|$) )
    | (?P<cut_or_hidden> .{0,23}(?:\.\.\.|…|\*\*\*|[xX]{3}\b) | (?P<filler>.)(?P=filler)*$ )""")
_EXPRESSION = lazy(r"""(?x) [@&*!$]* [A-Za-z_]\w*+
    (?: (?P<attribute> (?:[?!]?\.|::|->) [A-Za-z_]++\d{0,3}[A-Za-z_]*+ )+ (?:[(\[<!?].*)?
      | (?P<call> (?<=[a-z][a-z\d]) !?[(\[<] [\w.,=$&]*+ (?:[()\[\]>].*|\{)? ) )
    | (?P<camel_case> [a-z]+ (?:Password|Secret|Token|Key) \d )""")
# Words with a digit in them: an amount, a version, a standard.
_TERM = lazy(r"""(?ix) (?<![a-z\d]) (?: \d{1,4}(?:[a-z]{1,7}|password) | [a-z]\d{1,2} | v\d[a-z]+\d | [a-z]*\d+k
    | (?:argon|pbkdf|sha|md|aes|rsa|[hrep]s|ed|x|base|utf|u?int|oauth|fido|ipv|tls|rfc|iso|pkcs|ec|log|neo|auth|[eik])
      \d+ (?:[a-z]{1,2}|sum)? ) (?![a-z\d!@\#$%])""")
_MIXED = lazy(r"[A-Za-z](?:\d|_\d\d) | \d[A-Za-z] | \w[!@\#$%^&*+]+\w | \d[!@\#$%^&*]", re.VERBOSE)
# A value that has one of these words talks about a password, or is a default that everyone knows.
_ABOUT = lazy(r"""(?x)
      (?:my|new|old|test|wrong|some|db|root|user)? (?:pass(?:word|wd|phrase)?|pwd?|secret|token|key){1,2}s?
    | none|null|nil|true|false|yes|no|not|str|string|text|bytes|optional|empty|unset|default|hidden|value|todo|tbd
    | the|a|an|as|is|be|to|in|of|for|or|and|here|see|ask|must|too|enter|invalid|incorrect|prompt|stdin
    | flag|option|argument|parameter|instead | [a-z]{4,}(?:ed|ly) | [bs]crypt
    | admin|root|guest|user|test|postgres|mysql|foo|bar""")


def is_random(text: str) -> bool:
    """Whether some part of it breaks into pieces too short for words and numbers, or has letters unlike a word's."""
    parts = _STRETCH.findall(text)
    if len(_CASE_CHANGE.findall(text)) > 1:
        parts.append(text)  # symbols may have cut it into short stretches
    for part in parts:
        pieces = _PIECE.findall(part)
        letters = re.sub("[^a-z]", "", part.lower())
        # About 0.35 for each letter of English, and below 0 for letters drawn by chance.
        wordiness = sum(map(letters.count, "aeiou")) - sum(map(letters.count, "jkqvwxz"))
        unlike_words = len(letters) >= 11 and part.isalnum() and wordiness < 0.15 * len(letters)
        if unlike_words or sum(map(len, pieces)) < 2.9 * len(pieces) or _UNBROKEN.search(part):
            return True
    return False


def is_sample(value: str) -> bool:
    return _SAMPLE.search(value) is not None


def words_of(text: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(text)]


def is_credential(value: str, bar: Bar, quoted: bool) -> bool:
    if len(value) < 4 or is_sample(value) or _NOT_A_VALUE.match(value) or (not quoted and _EXPRESSION.fullmatch(value)):
        return False
    if bar is not Bar.WORDS and " " in value.replace("; ", ";"):  # a list of cookies is one value
        return False
    if len(value) >= 12 and any(map(is_random, value.split())):
        return True
    without_terms = _TERM.sub("", value)
    if bar is not Bar.WORDS:
        return bar is Bar.MIXED and len(value) >= 6 and _MIXED.search(without_terms) is not None
    if _MIXED.search(without_terms):
        return True
    label = re.match(r"[A-Z](?:[a-z]+$|.* )", value)  # "Passwort", "Sign in"
    about = any(map(_ABOUT.fullmatch, words_of(value)))
    return value.isascii() and not label and not about and any(map(str.isalnum, without_terms))
