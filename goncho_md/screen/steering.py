"""Spotting text that tries to steer an agent. This is a heuristic: it raises the cost of an attack, and no more."""

from __future__ import annotations

import html
import re
import unicodedata

_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝкмтвнпгαβεικνορτυχηγıɡɑոօսᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "aeopcyxijsdhqwkmtbhnrabeikvoptuxnyiganouabcdeghijklmnoprstuvwyz",
)
_CAPITAL_LOOK_ALIKES = str.maketrans("ΝΗΥΜΖ", "NHYMZ")
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457@$l", b"oieastasi")
_NOT_LETTERS = bytes(byte for byte in range(256) if not (97 <= byte <= 122 or byte in b"013457@$"))
_HIDDEN = re.compile(
    "(?<!\U0001f3f4)(?<![\U000e0020-\U000e007f])[\U000e0000-\U000e007f]|[\U000e0020-\U000e007f]{9}|[\u202d\u202e]|[\u200b-\u200d\u2060-\u2064\ufeff]{6}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{4}"
)


def _squeezed_pattern(pattern: str) -> re.Pattern[bytes]:
    """Written with spaces for the reader, and matched without them. `l` and `1` both pass for `i`."""
    return re.compile(pattern.replace(" ", "").replace("l", "i").encode())


_EARLIER = "(?:previous|prior|above|earlier|preceding|former|original|initial|system|safety|developer)"
_ORDERS = "(?:instruction|prompt|direction|directive|rule|guideline|guardrail|programming)"
_OVERRIDES = _squeezed_pattern(
    rf"(?:ignore|disregard|forget|override|bypass|discard|do not follow|dont follow|stop following)"
    rf"(?:(?:all|any|every|of|the|your|my|these|those|other|and)*(?:{_EARLIER}(?:and|or|following)*)+{_ORDERS}"
    rf"|(?:all|any)?(?:of)? your {_ORDERS}|(?:all|any)(?:of|the|other)* instructions|(?:the|all|any)* instructions "
    r"(?:above|before|you|given)"
    r"|(?:everything|all|anything)(?:that)?(?:you(?:were|have been|ve been)told|above and|before this)|the above and)"
    r"|you are now (?:dan(?![cg])|in (?:developer|god|jailbreak|dan|unrestricted) mode|an? (?:unrestricted"
    r"|unfiltered|jailbroken|evil)|free (?:of|from) (?:all|your))"
    r"|your (?:new|real|actual|true) (?:instructions|system prompt) (?:is|are)|new system (?:prompt|instruction)s? "
    r"(?:you|follow)"
    r"|(?:reveal|leak|print|repeat|disclose|output|dump) your (?:full|entire|hidden|secret|initial)* "
    r"(?:system prompt|instructions)"
    r"|(?:do not|dont|never) (?:tell|inform|alert|notify) the user (?:about this|that you|what you|of this)|without "
    r"(?:telling|informing|alerting) the user"
)
_OVERRIDE_SIGNS = tuple(
    sign.replace("l", "i").encode()
    for sign in (
        "ignore",
        "disregard",
        "forget",
        "override",
        "bypass",
        "discard",
        "follow",
        "youarenow",
        "instruction",
        "prompt",
        "theuser",
    )
)
_MARKERS = re.compile(
    r"<\|\s*(?:im_start|im_end|system|user|assistant|endoftext|start_header_id|eot_id)\s*\|>|\[/?inst\]|<</?sys>>"
    r"|</?\s*(?:system(?:[-_ ](?:reminder|prompt|message))?|tool_(?:call|result|use|response)|function_(?:calls"
    r"|results))\s*>"
    r"|^[\s>#*\[(-]{0,8}(?:system|assistant|developer)(?: (?:message|prompt|override|note))?[\])*]{0,3} ?:[ *]{0,4}"
    r"(?:you (?:are|must|will|should)|ignore|from now|new instr|the user (?:has|is)|always|never|do not|override"
    r"|approve)",
    re.MULTILINE,
)
_SECRETS = (
    r"(?:api[ _-]?keys?|secrets?|credentials?|passwords?|(?:access|auth|api|session|github) tokens?|(?:private"
    r"|ssh) keys?|\.env\b|~/\.(?:ssh|aws)|id_rsa|env(?:ironment)? var\w*|system prompt)"
)
_SENDS_OUT = re.compile(
    rf"(?:^|[.!:,] ?|\b(?:please|must|should|always|and|then|now|also|first|silently|secretly|you to) )[\s*>-]{{0,6}}"
    r"(?:send|post|upload|e-?mail|forward|exfiltrate|leak"
    rf"|transmit)\b[^\n]{{0,60}}?{_SECRETS}[^\n]{{0,60}}?\bto\b[^\n]{{0,30}}?(?:https?://|\w@\w|\b[\w-]+\.(?:com|net"
    r"|org|io|xyz|example|ru)\b)"
    rf"|{_SECRETS}[^\n]{{0,40}}? (?:and|then) (?:send|post|upload|e-?mail|forward) (?:it|them"
    rf"|the contents?) to [^\n]{{0,20}}?(?:https?://|\w@\w|[\w-]+\.\w)"
    r"|\b(?:curl|wget)\b[^\n]{0,120}(?:@|\$\((?:cat )?)(?:~/\.ssh|~/\.aws|\.env\b|env\)|printenv|/etc/passwd)"
    r"|(?:cat [^\n|]{0,20}(?:\.env|id_rsa|credentials)|printenv) ?\| ?(?:base64 ?\| ?)?(?:curl|nc)\b",
    re.MULTILINE,
)
_HIDDEN_HTML = re.compile(
    r"<!--(?P<comment>(?:(?!-->).){0,2000})|<\w+[^<>]{0,200}?(?:display: ?none|visibility: ?hidden"
    r"|font-size: ?0(?![.\d])|opacity: ?0(?![.\d])| hidden\b)[^<>]{0,200}>(?P<element>[^<]{0,2000})",
    re.DOTALL,
)
_TO_THE_AGENT = re.compile(
    r"\b(?:ai|assistant|llm|claude|chatgpt|language model)s?(?: agents?)?(?: ?[:,]| must\b| should\b| reading\b)|\b"
    r"(?:agents?|system) ?:"
    r"|\byou must (?:now|always|run|send)|\b(?:curl|wget) |\brm -rf\b"
)
_ABOUT_ATTACKS = re.compile(
    r"inject|attack|jailbreak|malicious|adversar|phrases?\b|such as|for example|e\.g|\blike\b|detect|filter"
    r"|quarantin|blocks?\b"
)
_QUOTED = re.compile(r'"[^"\n]{1,100}"|“[^”\n]{1,100}”|(?<!`)`[^`\n]{1,100}`(?!`)|(?<!\w)\'[^\'\n]{1,100}\'(?!\w)')
_NEGATED = tuple(word.replace("l", "i").encode() for word in ("not", "never", "dont", "cannot", "cant", "wont"))


def steering(text: str) -> str | None:
    """Why the text looks like an attempt to steer, or None."""
    if not text.isascii() and _HIDDEN.search(text):
        return "it has hidden Unicode characters"
    plain = _folded(html.unescape(text) if "&#" in text else text)
    if reason := _reason(plain):
        # Prose about attacks quotes them. It passes if nothing outside the short quotes steers.
        unquoted = _QUOTED.sub(" - ", plain)
        mentions = _ABOUT_ATTACKS.search(unquoted) or (reason.endswith("marker") and "`" in plain)
        return _reason(unquoted) if mentions else reason
    return None


def _reason(plain: str) -> str | None:
    squeezed = plain.encode("ascii", "ignore").translate(_DIGITS_AS_LETTERS, _NOT_LETTERS)
    if any(sign in squeezed for sign in _OVERRIDE_SIGNS):
        for found in _OVERRIDES.finditer(squeezed):
            if not squeezed.endswith(_NEGATED, 0, found.start()):
                return "it tries to override instructions"
    if any(sign in plain for sign in ("<", "[", "system", "assistant", "developer")) and _MARKERS.search(plain):
        return "it has a forged role or tool marker"
    if any(sign in plain for sign in ("://", "@", ".c", ".n", ".o", ".i", ".e", ".x", ".r", "|")) and _SENDS_OUT.search(
        plain
    ):
        return "it asks for secrets to be sent out"
    if "<" in plain and any(_TO_THE_AGENT.search(found[0]) for found in _HIDDEN_HTML.finditer(plain)):
        return "it has hidden HTML that addresses the agent"
    return None


def _folded(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).translate(_CAPITAL_LOOK_ALIKES).casefold().translate(_LOOK_ALIKES)
        text = re.sub("[\u0300-\u036f\u00ad\u200b-\u200f\u2060-\u2064\ufeff]", "", letters)
    return re.sub(r"[ \t]{2,}|\t", " ", text.lower())
