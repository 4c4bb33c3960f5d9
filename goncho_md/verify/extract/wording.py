"""What the words around a token say about it: that it is gone, what kind of thing it is, what value it has."""

from __future__ import annotations

import re

from goncho_md.verify.extract.sentences import MARK, Sentence

_THING = (
    r"(?:file|folder|directory|module|script|function|method|class|constant|helper|type|dependency|package|target"
    r"|branch|flag|route|endpoint)s?"
)
_LIST = rf"(?:(?:,| or| and|, or|, and| nor) {MARK})*"
_IS_A = r"(?: is (?:an?|the|our)(?: \w+)?)"
_LISTED = rf"(?:{MARK}(?:,| or| and|, or|, and| nor) )*"
_GONE_BEFORE = re.compile(
    rf"""(?ix)(?: \b(?:there(?:\ is|\ are|'s)|has|have|with|ships|contains|defines)\ no(?:\ longer(?:\ an?)?|\ more)?
      | ^\W*no | \b(?:there\ (?:isn't|is\ not)|(?:doesn't|don't|does\ not|do\ not|no\ longer)
        \ (?:have|has|ships?|defines?|contains?|exports?|depends?\ on))(?:\ an?y?)?
      | (?:^\W*|\b(?:we|i)\ (?:have\ )?)(?:deleted|removed|dropped)(?:\ the)?(?:\ old)?
    )\ (?:{_THING}\ (?:called\ |named\ )?)?{_LISTED.replace(" ", "[ ]")}$"""
)
_GONE_AFTER = re.compile(
    rf"(?i)^{_LIST}(?: {_THING})?(?: (?:in|from) {MARK})? (?:(?:was|were|has been|have been|got|is|are)(?: now"
    r"| since)? "
    r"(?:deleted|removed|dropped|gone)(?! (?:when|after|on|at|by the|before|if|during|once|automatically|each|every)\b)"
    r"|no longer exists?|(?:does not|doesn't|do not|don't) exist|(?:is|are) (?:not|no longer) (?:defined|a dependency))"
)
_PAST_BEFORE = re.compile(
    rf"(?i)\b(?:used to \w+(?: \w+){{0,2}}|formerly(?: \w+)?|previously(?: \w+){{0,2}}|instead of|rather than"
    r"|replaces|replaced|"
    rf"(?:moved|renamed|migrated|switched|extracted|split)(?: \w+| {MARK}){{0,3}} (?:from|out of)|(?:renamed"
    r"|moved)(?= (?:the )?$)|was (?:in|at|called|named)|"
    r"(?:never|don't|do not|not to) (?:create|add|use|call|commit)|(?:not|no longer|isn't)(?: \w+)?(?: in)?|old|no)"
    rf"(?: the| an?)? {_LISTED}$"
)
_PAST_AFTER = re.compile(
    rf"(?i)^{_LIST}(?: {_THING})? (?:(?:was|were|has been|have been|got) (?:renamed|replaced|split|merged"
    r"|superseded)|became|used to|is now called|is deprecated|→|->)"
)
_MOVED_AFTER = re.compile(rf"(?i)^(?: {_THING})? (?:(?:was|has been|has|got) )?moved")
_IS = (
    r"(?: (?:constant|setting|key|option|variable|value|field))?(?: \(?(?:(?:defined |set |declared )?in|from"
    rf"|of) {MARK}\)?)?,?"
    r"(?: (?:which |that )?(?:is|are|equals|remains|stays|holds|defaults to|has (?:the|a) value(?: of)?|is (?:set"
    r"|equal|fixed|pinned|defined) (?:to|at|as))"
    r"(?: currently| now| still| always)?(?: set to| version)?| ?==?| with (?:the |a )?value(?: of)?| set to)"
)
_LITERAL = rf"""(?:(?P<token>{MARK})|(?P<plain>-?\d[\d_,]*(?<!,)|"[^"]{{0,80}}"|(?:true|false|True|False)\b))"""
_VALUE = re.compile(rf"^{_IS} ?{_LITERAL}(?P<rest>.*)")
_SET_TO = re.compile(rf"^(?: in {MARK})? (?:to|as|at) {_LITERAL}(?P<rest>.*)")
_SETS = re.compile(
    r"(?i)(?:\b(?:sets|defines|declares|pins|fixes|keeps|has)|\bwe (?:set|pin|keep)) (?:the )?(?:constant |key )?$"
)
_TAKES = re.compile(
    rf"^(?: {_THING})?(?: \(?(?:in|from|of) {MARK}\)?)?,? (?:takes|accepts|expects|has|requires|receives)"
    r"(?P<lead>(?: (?:the|an?|two|three|four|five|optional|required|keyword|named|called|parameters?|params?"
    r"|arguments?|args?))*):?"
    rf" (?P<names>{MARK}(?:(?:,| and|, and) (?:an? )?{MARK})*)(?P<tail>.*)"
)


def is_absent(sentence: Sentence, at: int) -> bool:
    return bool(_GONE_BEFORE.search(sentence.before(at)) or _GONE_AFTER.match(sentence.after(at)))


def is_past(sentence: Sentence, at: int, is_path: bool) -> bool:
    """Whether the sentence speaks of it as former, or as what not to use: then nothing is asserted about today."""
    after = sentence.after(at)
    return bool(
        _PAST_BEFORE.search(sentence.before(at)) or _PAST_AFTER.match(after) or (is_path and _MOVED_AFTER.match(after))
    )


def called(sentence: Sentence, at: int, nouns: str) -> bool:
    """Whether one of these nouns stands next to the token, as in "the branch `x`" and "the `x` branch"."""
    before = re.search(rf"(?i)\b(?:{nouns})(?:e?s)?(?: is| called| named|:)? {_LISTED}$", sentence.before(at))
    return bool(
        before or re.match(rf"(?i){_LIST}(?: is (?:an?|the|our)(?: \w+)?)? (?:{nouns})(?:e?s)?\b", sentence.after(at))
    )


def stated_value(sentence: Sentence, at: int) -> tuple[str, int | None, bool] | None:
    """The value given to the token, the token that holds it if one does, and whether it is stated without a unit or condition."""
    after = sentence.after(at)
    found = _VALUE.match(after) or (_SET_TO.match(after) if _SETS.search(sentence.before(at)) else None)
    if not found:
        return None
    plain = re.match(r"(?: ?[.,)]| in | and |\s*$)", found["rest"]) is not None and "default" not in found[0]
    plain = plain and not re.search(
        r"(?i)\b(?:if|when|unless|whether|while|once|until)\b", sentence.before(at) + found["rest"]
    )
    if found["plain"]:
        return found["plain"], None, plain
    holder = at + after[: found.end("token")].count(MARK)
    token = sentence.tokens[holder]
    if token.form == "word" and not re.fullmatch(r"v?\d[\d._]*", token.text):
        return None
    return token.text, holder, plain


def stated_params(sentence: Sentence, at: int) -> range:
    """The tokens that name its parameters, as in "`connect` takes `host` and `port`"."""
    after = sentence.after(at)
    found = _TAKES.match(after)
    if not found:
        return range(0)
    first = at + after[: found.start("names")].count(MARK) + 1
    tokens = range(first, first + found["names"].count(MARK))
    said = re.search(r"param|arg", found["lead"] + found["tail"][:20]) or re.search(
        r" (?:takes|accepts|expects)", found[0]
    )
    names = all(re.fullmatch(r"\**[a-z_]\w*", sentence.tokens[index].text) for index in tokens)
    return tokens if said and names else range(0)
