"""Secrets that are known by their place: a name such as `password` is given a value, or a syntax implies the name.

The value must be a credential, rather than words, code, a reference or a placeholder.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum

from goncho_md.text.patterns import follows, lazy, signed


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


_NAME_SIGNS = dict.fromkeys(("pass", "pw", "psk", "secret", "token", "key", "auth", "credential"), r"[\w-]{1,60}+")
# Only a name that is one plain noun takes in the word before it: "API key", "design token".
_NAME = lazy(r"(?i)(?:\b[a-z]{1,12} (?:key|token|password)|(?<![\w.-])[\w.-]*+)\Z")
# These four read a name as lower-case words with a space before each.
_PASSWORD = lazy(r"""(?x) (?: pass(?:word|wd|phrase|code) | [ ](?:require|ssh|db|store|key)?pass | [ ](?:pwd?|psk) )
    (?: [ ](?:prod|production|staging|dev|live|old|new|admin|root|v|\d+) )* $""")
_TOKEN = lazy(r"""(?x) (?: pass(?:word|wd|phrase) | secret | token | [ ]pwd
    | (?:api|access|private|account|auth|signing|encryption|master|license|secret|app)[ ]?key ) \b""")
_MAY_BE_TOKEN = lazy(r"\w keys?\b|(?:secret|token)s\b| (?:authorization|credentials?)$|(?<! o) auth$")
_NOT_SECRET = lazy(r"""(?x) \b (?: public|pub|publishable|site|host|gpg|cache|idempotency|partition|primary|foreign
        |sort|row|object|page|next|continuation|design|not|hashed ) [ ] (?:key|token|secret|pass)
    | [ ] (?: ids?|name|file|path|dir|ur[il]|ref|arn|type|hash|digest|sha|fingerprint|prefix|header|field|label|hint
        |address|pattern|regex|format|algorithm|method|policy|version|model|commit|at ) $""")

# The next pair of a query, an end tag, an escaped line break, or the end of CDATA, a link or a shell default.
_AFTER_VALUE = r"""[,;&][\w ]{1,30}= | </ | \\[nr"] | \]\]> | \)\] | \}[@/:]"""
_VALUE = rf"""(?: [bru@]? \\? (?P<quote>"{{3}}|'{{3}}|["'`]|(?P<curly>[“‘]))
        (?P<quoted>[^\n]{{0,200}}?) \\? (?(curly)[”’]|(?P=quote))
    | ["'`]? (?P<bare> (?:(?! {_AFTER_VALUE} )[^\s"'`]){{1,200}}+ ) )"""
_REST_OF_VALUE = lazy(r"""[^\s"'`]*""")
_PUNCTUATION = lazy(r"(?:[,;:)\]}|]|(?<!\.)\.(?!\.)|(?<!\*)\*\*|/>){1,5}$")
_CLOSE = r"""\\?["'`]? \]? \*{0,2}"""
_NEXT_LINE = r"[ ]*\r?\n [\s\d>+#|:→-]{0,40}"
# What stands between a name and its value. After `literal` a bare word is the value itself, and no variable or
# description. After `loose` even a quoted word is not. `prose` makes a token's bar higher.
_FORMS = lazy(rf"""(?x)
    (?: (?P<literal>
          (?:[ ][^<>\n]{{0,60}} | ["'])? >\s* (?:<!\[CDATA\[)? (?=[^<\s]{{1,999}}+\s*</)  # XML element
        | {_CLOSE} ,? (?:{_NEXT_LINE}|[ ]+)? \\?["']?[Vv]alue\\?["']? [ ]?[:=][ ]*        # Kubernetes, XML attributes
        | </(?:key|name)> \s* <(?:string|value)> )                                        # plist, Hadoop
      | {_CLOSE} (?: \??:[ ]?[\w&'.\[\]| ]{{1,30}}?[ ] | [ ]string )? [ \t]{{0,40}}+      # assignment, typed or not
        (?P<operator> := | => | [?]?=(?![=~]) | :-(?=\S) | [:：](?!:) ) \*{{0,2}} [ \t]{{0,40}}+ (?![|>]-?\r?\n)
      | (?P<loose>
          {_CLOSE} : [ ]?[|>]?-? {_NEXT_LINE} (?=[^\s:=]+=*\r?(?:\n|\Z))                  # on the next line
        | {_CLOSE} [ ]*\|[ ]*                                                            # table row
        | (?: ["'],[ ]? | \( ) (?=["']) )                                                # call
      | (?P<prose> {_CLOSE} (?:[ ](?:for|of|to|on)(?:[ ][\w.@'-]{{1,40}}){{1,4}}? | [ ]\([^()\n]{{1,30}}\))?
          (?: [ ](?:is|was|(?:(?:is|was|has[ ]been)[ ])?(?:(?:set|reset|changed)[ ])?to)(?:[ ](?:now|still))?:?
            | : | ['’]s | [ ][-–—→] )
          [ ]\*{{0,2}} )
      | (?P<space> [ \t]{{1,40}}+ )                                                       # flag, Dockerfile, SQL, netrc
    ) {_VALUE}""")
# What makes a name and a word a setting, when only a space is between them.
_COMMAND = r"""(?x: (?P<flag> (?<![\w-])--?[\w-]* ) | (?P<variable> \b(?:ENV|setx|setenv)[ ]+\w* )
    | (?P<netrc> (?:\.\w+|localhost)\s+login\s+\S+\s+ ) | (?P<sql> \b(?:WITH|LOGIN|ENCRYPTED)[ ] ) )"""

_LINE_OF_YAML = r"(?:^|\n)[ \t-]*[\w.-]+"

_ARGUMENTS = r"(?:\\\n|(?!&&)[^\n|;`]){0,200}?[ ]"
_END_OF_USER = r"""["']? [^\s:"']{0,80} : (?P<bare>[^\s"'`]{1,200})"""
_USER = r"""\s{0,40} (?: \\?["'][^"'\n]{1,80}["'] | [\w.]{1,40} ) ,\s{0,40}"""
_IDENTIFIED_BY = r"(?<!is[ ]|be[ ]|ly[ ]) (?<!are[ ]) (?i:identified[ ](?:with[ ]\w+[ ])?by)[ ]"  # SQL, and not English
_SHORT_COOKIES = r"(?:[\w.-]{1,60}=[^\s;]{0,15};[ ]?){0,9}"
_LONG_COOKIES = rf"""[^\s;"'`]{{16,}}+ (?:;[ ]? {_SHORT_COOKIES} [\w.-]+=[^\s;"'`]{{16,}}+){{0,9}}"""
# Syntax that implies the name: its lower-case signs, the kind, the bar, and the form from the sign on.
_IMPLIED = (
    ("://", "password", Bar.WORDS, r"://[^\s:/?\#]{0,80} : (?!\d+[/?\#]) (?P<bare>[^\s/]{1,200}) @(?=[\w\[])"),
    ("curl", "password", Bar.WORDS, rf"curl {_ARGUMENTS} (?:-[a-zA-Z]*u[ ]?|--(?:proxy-)?user[ =]) {_END_OF_USER}"),
    ("mysql mariadb", "password", Bar.WORDS, rf"\w++ (?=[ ]) {_ARGUMENTS} -p (?!\d+:) {_VALUE}"),
    ("auth( auth=( login( credential( credentials(", "password", Bar.MIXED, rf"\w++ =?\( {_USER} (?=[\"']) {_VALUE}"),
    ("sshpass", "password", Bar.WORDS, rf"sshpass[ ]+-p[ ]* {_VALUE}"),
    ("mongo login", "password", Bar.MIXED, rf"\w++ (?=[ ]) {_ARGUMENTS} -p[ ]? (?![\d$]+:) {_VALUE}"),
    ("redis-cli", "password", Bar.WORDS, rf"redis-cli {_ARGUMENTS} -a[ ] {_VALUE}"),
    ("identified", "password", Bar.WORDS, rf"{_IDENTIFIED_BY} (?='|(?<=BY[ ])) {_VALUE}"),
    ("password", "password", Bar.WORDS, rf"(?i:password[ ]for)[ ]\S{{1,80}}[ ]=[ ] (?=') {_VALUE}"),
    ("tps://", "token", Bar.RANDOM, r"tps:// (?P<bare>\w{20,200}) (?::x-oauth-basic|:)? @"),
    (":543 :6432: :*:", "password", Bar.WORDS, r":(?:\d+|\*) :[\w*-]{1,63} :[\w*.-]{1,63} :(?P<bare>[^\s`]{1,200})"),
    ("bearer basic", "token", Bar.RANDOM, r"\w++ [ ]+ (?P<bare>[\w.~+/-]{16,200}+=*)"),
    ("cookie", "token", Bar.RANDOM, rf"""\w++ ["']?:?[ ]["']? {_SHORT_COOKIES} [\w.-]+= (?P<bare>{_LONG_COOKIES})"""),
    ("hooks.slack.com/", "slack-token", Bar.RANDOM, r"[a-z.]+/\w+/ (?P<bare>[\w/]{20,200})"),
    ("/api/webhooks/", "api-key", Bar.RANDOM, r"/api/webhooks/\d+/ (?P<bare>[\w-]{40,200})"),
    ("sig=", "token", Bar.RANDOM, r"(?<=[?&])sig= (?P<bare>[\w%+/=]{30,200})"),
)
_IMPLIED_FORMS = {sign: f"(?x){form}" for signs, _, _, form in _IMPLIED for sign in signs.split()}
_IMPLIED_RULES = {sign: (bar, kind) for signs, kind, bar, _ in _IMPLIED for sign in signs.split()}
_TABLE = lazy(r"(?m)^([> ]*\|.*)\n[> ]*\|[-:| ]+\r?\n((?:[> ]*\|.*\n?)+)")
_CELL = lazy(rf"(?x) \| (?: [ ]*+ (?!\|) {_VALUE} (?=[ ]*\|) )?")


def named_secrets(text: str, lower: str) -> Iterator[tuple[int, int, str]]:
    for sign, implied in signed(_IMPLIED_FORMS, lower, text):
        yield from _judged(implied, *_IMPLIED_RULES[sign])
    taken = range(0)
    for _, name in signed(_NAME_SIGNS, lower):
        if name.start() in taken:
            continue
        if (form := _FORMS.match(text, name.end())) and (bar := _bar(form, name.start())):
            for start, end, kind in _judged(form, bar, "secret"):
                taken = range(start, end)
                yield start, end, kind
    if "|" in text:
        yield from _columns(text)


def _bar_of_name(name: str) -> Bar | None:
    words = " " + " ".join(words_of(name))
    if _NOT_SECRET.search(words):
        return None
    if _PASSWORD.search(words) or name.endswith("_SECRET"):
        return Bar.WORDS
    if _TOKEN.search(words):
        return Bar.MIXED
    return Bar.RANDOM if _MAY_BE_TOKEN.search(words) else None


def _bar(form: re.Match[str], sign: int) -> Bar | None:
    """What the name and the form together ask of a value."""
    found = _NAME.search(form.string, max(sign - 60, 0), form.start())
    name = found[0] if found else ""
    bar = _bar_of_name(name)
    if name.lower() == "pass":  # far more often a verb or a test's result
        return Bar.MIXED if form["operator"] == "=" or (form["operator"] and name != "PASS") else None
    command = bool(form["space"]) and follows(_COMMAND, form.string, sign)
    if bar is Bar.WORDS:
        return bar if _is_literal(name, form, command) else Bar.MIXED
    return Bar.RANDOM if bar and (form["prose"] or form["space"]) and not command else bar


def _is_literal(name: str, form: re.Match[str], command: bool) -> bool:
    """Whether a word in the value's place is the password itself, and not a variable or a remark about it."""
    if form["literal"] or form["loose"] or (form["space"] and not command):
        return bool(form["literal"])
    if not form["bare"] or re.fullmatch(r"\d{6,}\.?", form["bare"]):
        return True
    after = form.string[form.end() : form.end() + 2]
    if form["prose"] or form["bare"].endswith((",", ")", ".")) or after.startswith(","):
        return False
    in_shell = form["operator"] == "=" and " " not in form[0]
    is_last = after in ("", " -", " \\", " #") or after[0] in "\r\n"
    is_setting = (
        form["operator"] == ":" and form["bare"].islower() and follows(_LINE_OF_YAML, form.string, form.start())
    )
    return in_shell or (is_last and (command or is_setting or name.isupper() or form["bare"].count("-") > 1))


def _judged(form: re.Match[str], bar: Bar, kind: str) -> Iterator[tuple[int, int, str]]:
    quoted = not form["bare"]
    start = form.start("quoted" if quoted else "bare")
    value = form["quoted"] if quoted else _PUNCTUATION.sub("", form["bare"])
    if is_credential(value, bar, quoted):
        # A form reads only so far, to stay linear.
        rest = _REST_OF_VALUE.match(form.string, start) if len(form["bare"] or "") >= 200 else None
        yield start, max(rest.end() if rest else 0, start + len(value)), kind


def _columns(text: str) -> Iterator[tuple[int, int, str]]:
    """The cells of a Markdown table that are under a secret's name."""
    for table in _TABLE.finditer(text):
        bars = [_bar_of_name(heading) for heading in table[1].split("|")[1:]]
        for row in re.compile(".+").finditer(text, *table.span(2)) if any(bars) else ():
            for bar, cell in zip(bars, _CELL.finditer(text, *row.span()), strict=False):
                if bar and cell.lastgroup:
                    yield from _judged(cell, Bar.MIXED if bar is Bar.WORDS else Bar.RANDOM, "secret")
