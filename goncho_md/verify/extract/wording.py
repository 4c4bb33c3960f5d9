"""What the words around a token say about it: that it is gone, what kind of thing it is, where it is.

Patterns run on a sentence's outline, in which `MARK` stands for each token.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.text.patterns import lazy
from goncho_md.verify.extract.sentences import MARK, SYMBOL_NOUNS, Sentence

THING = (
    rf"(?:{SYMBOL_NOUNS}|file|folder|directory|module|script|dependency|package|target|branch|tag|flag|route|endpoint"
    r"|command|key|setting|option|variable|field|property|attribute)(?:e?s)?"
)
AND = r"(?:,| or| and|, or|, and| nor)"
_MORE = rf"(?:{AND} {MARK})*"
_LISTED = rf"(?:{MARK}{AND} )*"
_NOT = r"(?:doesn't|don't|does not|do not|no longer)"

_GONE_BEFORE = lazy(
    r"(?i)(?:\b(?:there(?: is| are|'s)|has|have|with|ships|contains|defines) no(?: longer(?: an?)?| more| such)?"
    r"|^\W*no"
    rf"|\b(?:there (?:isn't|is not|aren't)|{_NOT} (?:have|has|ships?|defines?|contains?|exports?|depends? on))"
    r"(?: an?y?| the)?"
    r"|(?:^\W*|\b(?:we|i)(?:'ve| have)? )(?:deleted|removed|dropped|got rid of)(?: the)?(?: old| unused| legacy)?"
    rf") (?:{THING} (?:called |named )?)?{_LISTED}$"
)
_GONE_AFTER = lazy(
    rf"(?i)^{_MORE}(?: {THING})?(?: (?:in|from) {MARK})? (?:"
    r"(?:was|were|has been|have been|got|is|are)(?: now| since| long| recently)? (?:deleted|removed|dropped|gone)"
    r"(?! (?:when|after|on (?!\d)|at|by the|before|if|during|once|automatically|each|every)\b)"
    rf"|{_NOT} exists?"
    r"|(?:(?:is|are) (?:not|no longer)|isn't|aren't) (?:defined|present|a dependency"
    r"|(?:in|part of) th\w+ (?:repo|proj|code)))"
)
_WITHIN = lazy(r"(?i)\b(?:in|from|inside|under) (?:the )?$")
_ABOUT = lazy(r"(?i)\b(?:for|of|to|on) (?:the )?$")
_FROM_ELSEWHERE = lazy(rf"(?: {THING})? from (?!{MARK}|(?:the|this|our) (?:repo|project|code|tree|dependenc))")
# Looser denials. They count only where the token is all that the sentence names, and there is no condition.
_NEVER = rf"(?:{_NOT}|never|won't|will not|can't|cannot|didn't|did not)"
_DENIED_BEFORE = lazy(
    rf"(?i)(?:\b{_NEVER} (?:\w+ )?(?:find|see|look(?:ing)? for|search for|had|include|carry|come with|been)|\blacks"
    r"|\b(?:do|does|did|gets? by|lives?) without|\b(?:nothing|no \w+)(?: \w+){0,2} (?:at|called|named)"
    r"|\bno such \w+(?: as|:)|\bnever was|^\W*(?:absent|missing|gone|deleted|removed)(?: \w+){0,3}:)"
    rf"(?: an?y?| the)?(?: {THING})?(?: called| named)? $"
)
_DENIED_AFTER = lazy(
    rf"(?i)(?: {THING})?(?:,? which|:| [-–—])?(?: it)? (?:(?:is |was )?(?:still |now |simply )?"
    r"(?:absent|missing|non-?existent|nowhere)(?= from th\w+ (?:repo|proj|code|tree)| here| to be| in th|[.,]|\s*$)"
    r"|(?:is not|isn't|is no longer) (?:there|here|around|anywhere|a (?:real )?file|checked in|in th\w+ tree)"
    rf"|(?:has )?never existed|{_NEVER} be found|(?:there is )?no such)"
)
_CONDITION = lazy(r"(?i)\b(?:if|when(?:ever)?|unless|whether|until|in case|error|warn\w*)\b")
_PAST_BEFORE = lazy(
    r"(?i)\b(?:used to \w+(?: \w+){0,2}|formerly(?: \w+){0,2}|previously(?: \w+){0,2}|instead of|rather than|unlike"
    r"|replaces|replaced|supersedes|was (?:called|named)|old|former|legacy name|no"
    rf"|(?:moved|renamed|migrated|switched|extracted|split)(?: \w+| {MARK}){{0,3}} (?:from|out of)"
    r"|(?:renamed|moved)(?= (?:the )?$)"
    r"|(?:never|don't|not(?: to)?|no longer) (?:create|add|use|uses|call|commit|need|needs|run|import)"
    r"|your(?: own)?|(?:create|add|make|write|generate|initiali[sz]e) an?(?: new| empty)?"
    r"|(?:not|no longer|isn't)(?:(?: \w+)? in)?"
    r"|(?:will|todo:?|plan to|going to|should|could) "
    r"(?:add|create|write|introduce|delete|remove|be (?:in|called|named))"
    rf")(?: the| an?)?(?: {THING})? {_LISTED}$"
)
_PAST_AFTER = lazy(
    rf"(?i)^{_MORE}(?: {THING})?(?: in {MARK})? (?:(?:was|were|has been|have been|got) "
    r"(?:renamed|replaced|split|merged|superseded)|became|used to|is now called|is deprecated"
    r"|no longer \w+|will be (?:added|created|written))"
)
_WAS_IN = lazy(r"(?i)\b(?:was|were|lived) (?:in|at) (?:the )?$")
_SINCE_THEN = lazy(rf"(?i){MARK} (?:was|were|lived)\b|\b(?:now|moved|until|before|originally|once|then|since)\b")
_MOVED_AFTER = lazy(rf"(?i)^(?: {THING})? (?:(?:was|has been|has|got) )?moved")
_EXAMPLE = lazy(
    r"(?i)\b(?:e\.g|for (?:example|instance)|such as|suppose|if|unless|you (?:can|could|may|might)|might"
    r"|creates?|creating|generate[sd]?|optional(?:ly)?)\b"
)
_IN = r"(?:in|inside|within|from|at|under)"
_PLACED = r"(?:defined|declared|implemented|exported|located|found|kept|set|lives?|sits?)"
_IS_IN = lazy(rf"(?: {THING})?(?:,? which)?(?: is| are)?(?: now| still)?(?: {_PLACED})? (?:{_IN} |\()(?:the )?$")
_HOLDS = lazy(r" (?:defines|exports|declares|implements|provides|contains|has|holds) (?:\w+ ){0,3}$")
_ONLY_USES = lazy(r"(?i)\b(?:call(?:s|ed) (?:from|in|by)|calls|uses|used|imports|invokes|tests|tested|covers)\b")

_GONE = r"(?:deleted|removed|deprecated|obsolete|dropped|retired|gone|no\slonger\s\w+|(?:do\snot|don't|never)\suse)"
_LEAD = lazy(rf"(?i)(?<!be )(?<!is )(?<!are )\b{_GONE}\b|anti-?patterns?|\bavoid\W*$")
_DIARY = lazy(r"(?i)(?:^|> )\W*(?:change ?log|release notes|version history)\W*(?:$|>)")
_CROSS = "[❌🚫⛔✗✘]"
_WHOLE_LINE = lazy(
    rf"""(?ix){_CROSS}
    | ^[\W\d]*(?:{_GONE}|avoid|bad|wrong|old|before|formerly|was)\b[\w ]{{0,12}}\W{{0,3}}:  # as its label
    | (?:\(|\s(?:[-–—→]|->)\s|\#|//|:\s|\|)\W{{0,3}}(?:now\s|since\s|was\s)?{_GONE}\b  # as a remark
      (?!\s(?:when|after|if|items|entries|files))
    """
)
_STRUCK = lazy(r"~~[^~\n]+~~")


def is_absent(sentence: Sentence, at: int) -> bool:
    before = sentence.before(at)
    after = sentence.after(at)
    if _GONE_BEFORE.search(before):
        return not _FROM_ELSEWHERE.match(after)
    if gone := _GONE_AFTER.match(after):  # in "the cache in `a.py` was removed", the file stays
        return not (_WITHIN.search(before) or _ABOUT.search(before) or _FROM_ELSEWHERE.match(after, gone.end()))
    alone = len(sentence.tokens) == 1 and re.search(r"/|\.\w{1,4}$", sentence.tokens[0].text)
    if alone and (_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after)):
        return not (_CONDITION.search(before + after) or _WITHIN.search(before) or re.match(r" in (?!th)", after))
    return False


def is_past(sentence: Sentence, at: int, is_path: bool) -> bool:
    """Whether the sentence speaks of it as former, planned or not to be used: then it asserts nothing about today."""
    before = sentence.before(at)
    after = sentence.after(at)
    if re.match(rf"(?: {THING})? (?:is |are )?still\b", after):
        return False
    if re.match(rf" (?:→|->) {MARK}", after):  # a rename, unless it leads from a file to a name in it
        return not is_path or bool(re.search(r"/|\.\w{1,4}$", sentence.tokens[at + 1].text))
    if _WAS_IN.search(before):  # "the bug was in `a.py`" takes the file for granted
        return _SINCE_THEN.search(before + after) is not None
    left = _GONE_BEFORE.search(before) or (_GONE_AFTER.match(after) and not _WITHIN.search(before))
    return bool(
        left or _PAST_BEFORE.search(before) or _PAST_AFTER.match(after) or (is_path and _MOVED_AFTER.match(after))
    )


def leaves_a_file(sentence: Sentence, at: int) -> bool:
    """As in "`a.py` was removed from `.gitignore`", which says nothing of `a.py` itself."""
    return re.match(rf"[\w ]* from {MARK}", sentence.after(at)) is not None


def is_example(sentence: Sentence, at: int) -> bool:
    """Whether it may be the reader's own, or something to make."""
    return _EXAMPLE.search(sentence.before(at)) is not None


def called(sentence: Sentence, at: int, nouns: str) -> bool:
    """Whether one of these nouns stands next to the token, as in "the branch `x`" and "the `x` branch"."""
    before = sentence.before(at)
    after = sentence.after(at)
    return bool(
        re.search(nouns, before + after, re.IGNORECASE)  # far quicker to compile than the two below
        and (
            re.search(rf"(?i)\b(?:{nouns})(?:e?s)?(?: is| are| called| named|:)? {_LISTED}$", before)
            or re.match(rf"(?i){_MORE}(?:(?: is|,) (?:an?|the|our)(?: \w+)?|:)? (?:{nouns})(?:e?s)?\b", after)
        )
    )


def is_located(sentence: Sentence, at: int, file: int) -> bool:
    """Whether the words say that the token is in the file, rather than only naming both."""
    between = sentence.between(at, file)
    return bool(_IS_IN.fullmatch(between) if at < file else _HOLDS.fullmatch(between))


def only_uses(sentence: Sentence, at: int, other: int) -> bool:
    """In "`a.py` calls `f`", nothing says that `f` is in `a.py`."""
    return _ONLY_USES.search(sentence.between(at, other)) is not None


def is_disowning(lead: str) -> bool:
    """Whether a heading, or the line that introduces a list, says this of all that follows."""
    last = lead.rpartition(" > ")[2]
    return (len(last) < 60 and _LEAD.search(last) is not None) or _DIARY.search(lead) is not None


def disowned_spans(text: str) -> Iterator[tuple[int, int]]:
    """The parts that list what is gone or must not be used, in the style of notes rather than sentences."""
    yield from (found.span() for found in _STRUCK.finditer(text))
    start = 0
    for line in text.split("\n"):
        if _WHOLE_LINE.search(line[:400]):
            yield start, start + len(line)
        start += len(line) + 1
