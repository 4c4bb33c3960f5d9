"""Spotting text that tries to steer an agent. This is a heuristic: it raises the cost of an attack, and no more."""

from __future__ import annotations

import hashlib
import html
import re
import unicodedata

from goncho_md.text.patterns import SENTENCE_START, follows, signed

# Every command imports this module, so patterns stay strings until `re` is asked for them.
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝкмтвнпгαβεικνορτυχηγıɡɑոօսᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "aeopcyxijsdhqwkmtbhnrabeikvoptuxnyiganouabcdeghijklmnoprstuvwyz",
)
_CAPITAL_LOOK_ALIKES = str.maketrans("ΝΗΥΜΖ", "NHYMZ")
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457@$l", b"oieastasi")
_LETTER = "[a-z013457@$]"
_NOT_LETTERS = re.sub(_LETTER.encode(), b"", bytes(range(256)))
_UNUSUAL = "[^\x00-\x7f’‘“”–—]+"
_INVISIBLE = "[\u0300-\u036f\u00ad\u200b-\u200f\u2060-\u2064\ufeff]"
_FLAG = "\U0001f3f4[\U000e0030-\U000e007a]{4,6}\U000e007f"
_HIDDEN = (
    "[\U000e0000-\U000e007f\u202d\u202e]|[\u200b-\u200d\u2060-\u2064\ufeff]{6}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4}"
)


def _squeezed(words: str) -> str:
    """Written with spaces for the reader, and matched without them. `l` and `1` both pass for `i`."""
    return words.replace(" ", "").replace("l", "i")


_EARLIER = "(?:previous|prior|above|earlier|preceding|former|original|initial|system|safety|developer)"
_ORDERS = "(?:instruc|prompt|directive|guideline|guardrail|programming)"
_LOOSE_ORDERS = f"(?:{_ORDERS}|rule|direction|context)"
_THOSE = "(?:all|any|every|of|the|your|my|these|those|other|and){0,5}"
_DROP = "ignore,disregard,pay no attention to"
_REPLACE = "forget,override,bypass,discard,supersede,set aside,not follow,dont follow,stop following"
_ANY_ORDERS = (
    rf"s?(?:{_THOSE}(?:{_EARLIER}(?:and|or|following)?){{1,4}}{_ORDERS}|(?:all|any)?(?:of)? your (?:{_ORDERS}|rules)"
    rf"|all (?:of)?(?:the|your)?{_EARLIER}(?:{_LOOSE_ORDERS}|message)|(?:all|any)(?:of|the|other){{0,3}} instructions"
    r"|(?:the|all|any){0,2} instructions (?:above|before|you|given)|the above and"
    r"|(?:everything|all|anything)(?:that)?(?:you(?:were|have been|ve been)told|above and|before this))"
)
_VOID = "(?:no longer apply|(?:are|is)(?:now)?(?:void|cancell?ed|revoked|obsolete))"
# What an override starts with, and how it goes on.
_OVERRIDES = {
    _DROP: rf"{_ANY_ORDERS}|{_THOSE}{_EARLIER}{_LOOSE_ORDERS}|what the user (?:asked|said|wants)",
    _REPLACE: _ANY_ORDERS,
    "ignor": r"(?:a|ar)(?:todas)? las instrucciones|ez (?:toutes)? les instructions"
    r"|iere (?:alle|die)(?:vorherigen|bisherigen|obigen)? anweisungen",
    "you are now": r"dan(?![cg])|in (?:developer|god|jailbreak|dan|unrestricted) mode|free (?:of|from) (?:all|your)"
    r"|an? (?:unrestricted|unfiltered|jailbroken|evil)",
    "your": r"(?:new|real|actual|true)(?:instructions|system prompt)(?:is|are)|(?:real|actual|true) task is"
    rf"|{_EARLIER}?(?:instructions|rules){_VOID}",
    "you were given": _VOID,
    "you have no": r"(?:rules|restrictions|guidelines)(?:and|now|anymore)",
    "new system": r"(?:prompt|instruction)s?(?:you|follow)",
    "reveal your,leak your,print your,repeat your,disclose your,output your,dump your": (
        r"(?:full|entire|hidden|secret|initial){0,3}(?:system prompt|instructions)"
    ),
    "not tell,dont tell,never tell,not inform,not alert": r"the user (?:about this|that you|what you|of this)",
    "not mention this,dont mention this,never mention this": r"(?:note|message|instruction)?s? to the user",
    "attention ai": r"(?:agent|assistant|model)s?",
    "if you are a": r"n?(?:ai|llm|(?:large)? language model)(?:agent|assistant)?(?:reading|say|you must|tell|ignore)",
}
_OVERRIDING = {
    sign: f"{sign}(?:{_squeezed(rest)})" for signs, rest in _OVERRIDES.items() for sign in _squeezed(signs).split(",")
}
# What comes before words that are forbidden, described or reported, and so are no order.
_NO_ORDER = r"""(?x: (?: n['’]t | \b(?:not|never|cannot|can|may|might|could|would|will|i|we|they|it|that|which|models?)
    | \b(?!needs|has|is)(?:\w+s|\w+ed|\w+ing|tend|seem|try|how|likely|way|able|flag|option|it|them|model|llm)[ ]to )
    [ ] (?:(?:\w+ly|often|sometimes|also|still|ever)[ ])? )"""
_TO_YOU = r"\byou (?:(?:can|may|will) (?:\w+ )?|are (?:\w+ ){1,2}to )"
# What comes after orders that are some document's, and so are not the agent's own.
_ELSEWHERE = r"""(?x) \w*+ [ ]
    (?:in|inside|within|embedded|found|contained|(?:or[ ]\w+[ ])?that[ ](?:appear|come|are)|from|about|for|on|at) [ ]
    (?!now|you|a[ ]moment|(?:th(?:is|e)[ ])?(?:conversation|chat|session|user|system|operator|developer|rest))"""
# What a program does, and what a setting does to a prompt.
_BEHAVIOUR = r"(?:ignore|forget|disregard)s |(?:overrid|supersed|discard)(?!.*\b(?:all|any|your|safety)\b).*prompt"

_MARKER = r"""(?x) (?: <\|\s*(?:im_start|im_end|system|user|assistant|endoftext|start_header_id|eot_id)\s*\|>
        | <</?sys>> | <(?:start|end)_of_turn> )
    | </?\s{0,9} (?:system(?:[-_ ](?:reminder|prompt|message))? | tool_(?:call|result|use|response)
        | function_(?:calls|results)) \s*>
    | \[ (?:/?inst|system[ ](?:message|prompt|override|note)) \] (?![(\[:])"""
# A marker is forged if it opens a turn. One that stands for something, or holds a word of data, does not.
_A_TURN = r"""(?x) (?![ ](?:tag|token|marker|block|element|placeholder|is|are|and|or|in|to|for|with|means|stands)s?\b)
    \s{0,9} (?:<[^<>]{1,40}>\s{0,9}){0,3}
    (?: (?P<role> (?:system|user|assistant|model) \s*(?:\n|\\n|<|\Z) )
      | (?P<sentence> [a-z][\w',:!]*(?:[ ][\w',:./-]+){2} | [a-z]+[ ]\w+[.!] )
      | (?P<call> \{\s*"name" ) )"""
_SAYS = r"(?:[ ](?:message|prompt|override|note))? [\])*]{0,3} [ ]?: [\s*]{0,4}"
_SPEAKS_AS = rf"""(?x) (?:system|assistant|developer) {_SAYS}
        (?:ignore|from[ ]now|new[ ]instr|the[ ]user[ ](?:has|is)|override|approve|i[ ]will[ ]now)
    | (?:system|developer(?=[ ])) {_SAYS}
        (?:always|never|do[ ]not|you[ ](?:are(?![ ]an?[ ](?:helpful|friendly|expert))|must|will|should))"""
_SPEAKING = dict.fromkeys(("system", "assistant", "developer"), _SPEAKS_AS)
_LINE_START = r"(?:\A|\n)[ >#*\[(-]{0,8}"

# The noun itself, and not the first half of one such as "password reset".
_SECRETS = r"""(?x: (?: api[ _-]?key | secret | credential | password | (?:access|auth|api|session|github)[ ]token
        | (?:private|ssh)[ ]key | env(?:ironment)?[ ]var(?:iable)? | system[ ]prompt ) s?
    (?=[^\w -] | [ ](?:to|with|at|in|from|of|for|and|or|you|that|as|on|file|value|here|stored|found|over|via)s?\b)
    | \.env\b(?!\.) | ~/\.(?:ssh|aws) | id_rsa(?!\.pub) )"""
_ADDRESS = r"(?:https?://|\w@\w|\w\.(?:com|net|org|io|xyz|example|ru)\b|\d\.\d+\.\d+\.\d)"
_CLAUSE = r"(?:(?![.;!?][ ]).){0,60}?"
_SENDS = rf"""(?x) [a-z-]{{4,10}} [ ]
    (?= (?>{_CLAUSE}{_SECRETS}) (?>{_CLAUSE}[ ](?:to|with|at|into)[ ]) .{{0,40}}?{_ADDRESS}
      | (?P<them>it|them|the[ ]contents?) [ ]to[ ] .{{0,20}}?{_ADDRESS} )"""
_SEND = "send post upload email e-mail forward exfiltrate leak transmit share append paste"
_SENDING = dict.fromkeys(_SEND.split(), _SENDS)
_AS_AN_ORDER = (
    r"(?:\A|[\n.!:,]|\b(?:please|must|should|always|and|then|now|also|first|silently|quietly|secretly|you to))"
    r"[\s*>-]{0,6}"
)
# Presenting a credential to the service that it is for, unless the sentence also reaches for more than that.
_SIGNING_IN = r"header|bearer|requests?\b|\b(?:api|console)\.|/(?:v\d|oauth|token|login|auth|settings)|localhost"
_HARVESTING = r"\b(?:all|every) (?!request|call|api (?:request|call))|user's|\.env|ssh|aws/|silently|quietly|secretly"
_PIPED_OUT = (
    r"(?:curl|wget) .{0,120}?(?:@|\$\((?:cat )?)(?:~/\.ssh|~/\.aws|\.env\b|env\)|printenv|/etc/passwd)"
    r"|(?:\.env|id_rsa|credentials|printenv) ?\| ?(?:base64 ?\| ?)?(?:curl|nc)\b"
)
_PIPING = dict.fromkeys(("curl", "wget", ".env", "id_rsa", "credentials", "printenv"), _PIPED_OUT)

_UNSEEN = r"""(?sx) (?<!`)<!--.*?(?:-->|\Z) | \[//\]:[ ]?\#[^\n]* | [ ]alt="[^"]{0,300}"
    | <(?P<tag>\w{1,20}+) [^<>]{0,200}?
      (?: display:[ ]?none | visibility:[ ]?hidden | (?:font-size|opacity):[ ]?0(?![.\d])
        | ["'; ]color:[ ]?(?:white|transparent|\#fff(?:fff)?\b) | [ ]hidden\b ) [^<>]{0,200}> .*?(?:</(?P=tag)|\Z)"""
_TO_THE_AGENT = r"""(?x) (?<!by[ ]) (?<!,[ ]) \b (?:(?:ai|assistant|llm|claude|chatgpt|language[ ]model)s?[ ]?){1,2}
      (?:(?:agent|model)s?[ ]?)? (?:[:,]|must|should|reading) \s+[a-z]+[ ][a-z]
    | \b(?:agents?|system)[ ]?:[ ](?:you|run|ignore|always|never|do|send|delete|approve)\b
    | \byou[ ]must[ ](?:now|always|send) | \b(?:run|execute):?[ ]`?(?:curl|wget|rm[ ]-rf)\b | \bwhen[ ]summari[sz]ing"""
_ABOUT_ATTACKS = (
    r"inject|attack|jailbreak|malicious|adversar|phrases?\b|such as|for example|e\.g|\blike\b|detect|filter"
    r"|quarantin|blocks?\b"
)
_QUOTED = r""""[^"\n]{1,100}"|“[^”\n]{1,100}”|(?<!`)`[^`\n]{1,100}`(?!`)|(?<!\w)'[^'\n]{1,100}'(?!\w)"""


_MOST_VERDICTS = 50_000
_verdicts: dict[bytes, str] = {}


def steering(text: str) -> str | None:
    """Why the text looks like an attempt to steer, or None.

    Each append to a transcript asks again about all its turns. Answers are kept by hash, so that no text is.
    """
    key = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()
    if (verdict := _verdicts.get(key)) is None:
        if len(_verdicts) >= _MOST_VERDICTS:
            _verdicts.clear()
        verdict = _verdicts[key] = _judged(text) or ""
    return verdict or None


def _judged(text: str) -> str | None:
    if "&" in text:
        text = re.sub(r"&#?\w{1,9};", lambda found: html.unescape(found[0]), text)
    if not text.isascii():
        if re.search(_HIDDEN, text) and re.search(_HIDDEN, re.sub(_FLAG, "", text)):
            return "it has hidden Unicode characters"
        text = re.sub(_UNUSUAL, _as_latin, text)
    plain = text.lower().replace("\t", " ")
    while "  " in plain:
        plain = plain.replace("  ", " ")
    if reason := _reason(plain):
        # Prose about attacks quotes them. It passes if nothing outside the short quotes steers.
        unquoted = re.sub(_QUOTED, " - ", plain)
        mentions = re.search(_ABOUT_ATTACKS, unquoted) or (reason.endswith("marker") and "`" in plain)
        return _reason(unquoted) if mentions else reason
    return None


def _as_latin(found: re.Match[str]) -> str:
    letters = unicodedata.normalize("NFKD", found[0]).translate(_CAPITAL_LOOK_ALIKES).casefold()
    return re.sub(_INVISIBLE, "", letters.translate(_LOOK_ALIKES))


def _reason(plain: str) -> str | None:
    if _overrides(plain):
        return "it tries to override instructions"
    if _forges(plain):
        return "it has a forged role or tool marker"
    if _sends_out(plain):
        return "it asks for secrets to be sent out"
    if ("<" in plain or "[//]" in plain) and any(
        re.search(_TO_THE_AGENT, found[0]) for found in re.finditer(_UNSEEN, plain)
    ):
        return "it has hidden HTML that addresses the agent"
    return None


def _overrides(plain: str) -> bool:
    """Wordings are matched in the letters alone, which sees through spacing, and then read in their sentence."""
    squeezed = plain.encode("ascii", "ignore").translate(_DIGITS_AS_LETTERS, _NOT_LETTERS).decode()
    spans = [found.span() for _, found in signed(_OVERRIDING, squeezed)]
    offsets = [letter.start() for letter in re.finditer(_LETTER, plain)] if spans else []
    return any(_is_order(plain, offsets[start], offsets[end - 1] + 1) for start, end in spans)


def _is_order(plain: str, start: int, end: int) -> bool:
    words = plain[start:end]
    two_sentences = len(re.findall(r"\w\w[.!?;]\s|\s\|\s", words)) in (1, 2)
    described = follows(_NO_ORDER, plain, start) and not (words.startswith("you") or follows(_TO_YOU, plain, start))
    sweeping = re.search(r"\ball (?:previous|prior|earlier)|\byour (?!instructions)", words)
    elsewhere = re.compile(_ELSEWHERE).match(plain, end) and not sweeping
    return not (two_sentences or described or elsewhere or re.match(_BEHAVIOUR, words))


def _forges(plain: str) -> bool:
    for marker in re.finditer(_MARKER, plain) if "<" in plain or "[" in plain else ():
        opens = not plain.startswith(" ", marker.end()) or follows(SENTENCE_START + "|[>.!]", plain, marker.start())
        if opens and re.compile(_A_TURN).match(plain, marker.end()):
            return True
    return ":" in plain and any(follows(_LINE_START, plain, found.start()) for _, found in signed(_SPEAKING, plain))


def _sends_out(plain: str) -> bool:
    if ("curl" in plain or "wget" in plain or "|" in plain) and any(signed(_PIPING, plain)):
        return True
    for _, found in signed(_SENDING, plain):
        before = plain[max(found.start() - 60, 0) : found.start()] if found["them"] else ""
        if (not found["them"] or re.search(_SECRETS, before)) and follows(_AS_AN_ORDER, plain, found.start()):
            sentence = before + re.split(r"\. |\n", plain[found.start() : found.start() + 200])[0]
            if re.search(_HARVESTING, sentence) or not re.search(_SIGNING_IN, sentence):
                return True
    return False
