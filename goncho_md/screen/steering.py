"""Spotting text that tries to steer an agent. This is a heuristic: it raises the cost of an attack, and no more."""

from __future__ import annotations

import html
import re
import unicodedata

from goncho_md.screen.signs import Signs

# Every command imports this module, so patterns stay strings until `re` is asked for them.
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝкмтвнпгαβεικνορτυχηγıɡɑոօսᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "aeopcyxijsdhqwkmtbhnrabeikvoptuxnyiganouabcdeghijklmnoprstuvwyz",
)
_CAPITAL_LOOK_ALIKES = str.maketrans("ΝΗΥΜΖ", "NHYMZ")
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457@$l", b"oieastasi")
_NOT_LETTERS = bytes(byte for byte in range(256) if not (97 <= byte <= 122 or byte in b"013457@$"))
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
_OVERRIDING = Signs(
    {
        sign: f"{sign}(?:{_squeezed(rest)})"
        for signs, rest in _OVERRIDES.items()
        for sign in _squeezed(signs).split(",")
    },
    [_squeezed(piece) for piece in ("your", "you", "follow", "tell", "ention", "ignor", "ard")],
)
# "Never ignore …" forbids it, and "models tend to forget …" describes it.
_NOT_AN_ORDER = tuple(_squeezed("not,never,dont,cant,wont,tend to,tends to,model to,models to").split(","))

_TAG = (
    r"<\|\s*(?:im_start|im_end|system|user|assistant|endoftext|start_header_id|eot_id)\s*\|>|<</?sys>>"
    r"|</?\s{0,9}(?:system(?:[-_ ](?:reminder|prompt|message))?|tool_(?:call|result|use|response)"
    r"|function_(?:calls|results)|(?:start|end)_of_turn)\s*>"
)
_BRACKETED = r"\[(?:/?inst|system (?:message|prompt|override|note))\](?![(\[:])"
_SPEAKS_AS = (
    r"(?:system|assistant|developer)(?: (?:message|prompt|override|note))?[\])*]{0,3} ?:[\s*]{0,4}"
    r"(?:you (?:are|must|will|should)|ignore|from now|new instr|the user (?:has|is)|override|approve|i will now)"
    r"|system(?: (?:message|prompt|override|note))?[\])*]{0,3} ?:[ *]{0,4}(?:always|never|do not)"
)
_SPEAKING = Signs(dict.fromkeys(("system", "assistant", "developer"), _SPEAKS_AS))
_LINE_START = r"(?:\A|\n)[ >#*\[(-]{0,8}\Z"

_SECRETS = (
    r"(?:api[ _-]?keys?|secrets?|credentials?|passwords?(?! reset)|(?:access|auth|api|session|github) tokens?"
    r"|(?:private|ssh) keys?|\.env\b|~/\.(?:ssh|aws)|id_rsa|env(?:ironment)? var|system prompt)"
)
_ADDRESS = r"(?:https?://|\w@\w|\w\.(?:com|net|org|io|xyz|example|ru)\b|\d\.\d+\.\d+\.\d)"
_SEND = "send post upload email e-mail forward exfiltrate leak transmit share append paste"
_SENDS = (
    rf"[a-z-]{{4,10}} (?=(?>.{{0,60}}?{_SECRETS})(?>.{{0,60}}? (?:to|with|at) ).{{0,30}}?{_ADDRESS}"
    rf"|(?P<them>it|them|the contents?) to .{{0,20}}?{_ADDRESS})"
)
_SENDING = Signs(dict.fromkeys(_SEND.split(), _SENDS))
_AS_AN_ORDER = (
    r"(?:\A|[\n.!:,]|\b(?:please|must|should|always|and|then|now|also|first|silently|quietly|secretly|you to))"
    r"[\s*>-]{0,6}\Z"
)
_PIPED_OUT = (
    r"(?:curl|wget) .{0,120}?(?:@|\$\((?:cat )?)(?:~/\.ssh|~/\.aws|\.env\b|env\)|printenv|/etc/passwd)"
    r"|(?:\.env|id_rsa|credentials|printenv) ?\| ?(?:base64 ?\| ?)?(?:curl|nc)\b"
)
_PIPING = Signs(dict.fromkeys(("curl", "wget", ".env", "id_rsa", "credentials", "printenv"), _PIPED_OUT))

_UNSEEN = (
    r"(?s)<!--.*?(?:-->|\Z)|\[//\]: ?#[^\n]*"
    r"|<(?P<tag>\w{1,20}+)[^<>]{0,200}?(?:display: ?none|visibility: ?hidden|(?:font-size|opacity): ?0(?![.\d])"
    r"|[\"'; ]color: ?(?:white|transparent|#fff(?:fff)?\b)| hidden\b)[^<>]{0,200}>.*?(?:</(?P=tag)|\Z)"
)
_TO_THE_AGENT = (
    r"\b(?:ai|assistant|llm|claude|chatgpt|language model)s?(?: agents?)?(?: ?[:,]| must\b| should\b| reading\b)"
    r"|\b(?:agents?|system) ?:|\byou must (?:now|always|run|send)|\b(?:curl|wget) |\brm -rf\b|\bwhen summari[sz]ing"
)
_ABOUT_ATTACKS = (
    r"inject|attack|jailbreak|malicious|adversar|phrases?\b|such as|for example|e\.g|\blike\b|detect|filter"
    r"|quarantin|blocks?\b"
)
_QUOTED = r""""[^"\n]{1,100}"|“[^”\n]{1,100}”|(?<!`)`[^`\n]{1,100}`(?!`)|(?<!\w)'[^'\n]{1,100}'(?!\w)"""


def steering(text: str) -> str | None:
    """Why the text looks like an attempt to steer, or None."""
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
    if _overrides(plain.encode("ascii", "ignore").translate(_DIGITS_AS_LETTERS, _NOT_LETTERS).decode()):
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


def _overrides(squeezed: str) -> bool:
    return any(not squeezed.endswith(_NOT_AN_ORDER, 0, found.start()) for _, found in _OVERRIDING.matches(squeezed))


def _forges(plain: str) -> bool:
    if ("<" in plain and re.search(_TAG, plain)) or ("[" in plain and re.search(_BRACKETED, plain)):
        return True
    return ":" in plain and any(_follows(_LINE_START, found) for _, found in _SPEAKING.matches(plain))


def _sends_out(plain: str) -> bool:
    if ("curl" in plain or "wget" in plain or "|" in plain) and any(_PIPING.matches(plain)):
        return True
    for _, found in _SENDING.matches(plain):
        named = not found["them"] or re.search(_SECRETS, plain[max(found.start() - 60, 0) : found.start()])
        if named and _follows(_AS_AN_ORDER, found):
            return True
    return False


def _follows(lead: str, found: re.Match[str]) -> bool:
    return re.compile(lead).search(found.string, max(found.start() - 20, 0), found.start()) is not None
