"""Markdown cut into sentences, with each code span, link and code-like word lifted out as a token.

A sentence also tells what its other words say of a token. Those are a few fixed English forms. Whatever takes more
understanding than that is left to a proof or an audit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from goncho_md.text.patterns import lazy
from goncho_md.text.sentences import spans_of
from goncho_md.vault.prose import block_parser

MARK = "\ue000"
"""Stands for a token in a sentence's outline, on which the patterns below run."""

METHOD = "(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
SYMBOL_NOUNS = "function|method|class|type|constant|struct|interface|enum|trait|helper|decorator|macro|hook|component"

_IGNORE = lazy(r"<!--\s*goncho(?:-md)?:\s*(ignore(?:-file|-start|-end)?)\s*-->")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session")
_CODE_SPAN = r"`[^`\n]{1,400}`"
_COMMENT = lazy(rf"{_CODE_SPAN}|(<!--(?:(?!<!--).){{0,2000}}?-->)", re.DOTALL)
_EMPHASIS = lazy(
    rf"{_CODE_SPAN}|(?<![\w/*(.])(\*\*?|_(?=[\w.-]+/))(?![\s/*.])([^*\n]{{1,400}}?)(?<![\s/.])\1(?![\w*/])"
)
# Chinese and Japanese put no space between a word and a path.
_UNSPACED = lazy(rf"{_CODE_SPAN}|((?<=[A-Za-z0-9])[\u3040-\u9fff]|[\u3040-\u9fff](?=[A-Za-z]))")
_TOKEN = lazy(
    r"""(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>(?:[^\n]|\n(?!\n)){1,400}?)(?<!`)(?P=ticks)(?!`)
    | \]\((?P<link><[^>\n]{1,300}>|[^()\s]{1,300})(?:\s+"[^"\n]{0,200}")?\)
    | \[\[[^\]\n]{1,200}\]\]  # a link to a note
    | (?:(?<=\bis\ )|(?<=\bto\ )|(?<==\ ))(?P<quote>"[^"`\n]{0,100}"|'[^'`\s]{0,100}')
    | (?<![\w./\\@$<>{}*~:^-])(?P<word>
        (?:METHOD\ )?https?://[^\s<>()`"']{1,300}(?<![.,;:!?*\]])
      | METHOD\ /[\w/{}<>:.-]{0,200}(?<![.:])
      | --[a-z][\w-]{1,60}
      | (?:[~^]|[<>=]=)\d(?:[\w.-]{0,30}\w)?
      | [A-Za-z][\w-]{0,60}(?:==|>=|@\^?)\d(?:[\d.]{0,20}\d)?
      | \$[A-Z]\w{1,60}
      | (?<=commit\ )[0-9a-f]{7,40}
      | (?:Makefile|Dockerfile)\b(?!\.\w)
      | npm\ run\ [a-z][\w:-]{1,40}(?<!:)
      | [A-Za-z_][\w.]{0,80}\((?:[\w ,=*.]{0,300})\)(?<!\(s\))
      | (?:[A-Za-z]:(?=\\))?[\w./\\@*-]{0,200}[\w*][./\\_][\w./\\*-]{0,200}[\w/*]
        (?:::?[A-Za-z_]\w*(?:\.\w+)?|:\d+(?:-\d+)?|\#L\d+(?:-L\d+)?)?
      | \w{1,80}/(?=[\s,.;)]|$)
      | [A-Za-z][a-z0-9]{1,40}[A-Z]\w{1,60}
      | (?<=[Tt]he\ )[A-Z]\w{1,60}(?=\ (?:class|struct|interface|enum|trait)\b)
      | \.[a-z]{3,20}\b
    )(?![\w<{]|/[<{])""".replace("METHOD", METHOD),
    re.VERBOSE | re.DOTALL,
)

_THING = (
    rf"(?:{SYMBOL_NOUNS}|file|folder|directory|module|script|dependency|package|target|branch|tag|flag|route|endpoint"
    r"|command|key|setting|option|variable|field|property|attribute)(?:e?s)?"
)
_AND = r"(?:,| or| and|, or|, and| nor)"
_MORE = rf"(?:{_AND} {MARK})*"
_LISTED = rf"(?:{MARK}{_AND} )*"
_NOT = r"(?:doesn't|don't|does not|do not|no longer)"
_GONE_BEFORE = lazy(
    r"(?i)(?:\b(?:there(?: is| are|'s)|has|have) no(?: longer(?: an?)?| more)?|^\W*no"
    rf"|\b{_NOT} (?:have|has|depends? on)(?: an?y?| the)?|\b(?:we|i)(?:'ve| have)? (?:deleted|removed)(?: the)?"
    rf") (?:{_THING} (?:called |named )?)?{_LISTED}$"
)
_GONE_AFTER = lazy(
    rf"(?i){_MORE}(?: {_THING})?(?: (?:in|from) {MARK})? (?:{_NOT} exists?"
    r"|(?:was|were|has been|have been|is|are)(?: now)? (?:deleted|removed|dropped|gone)"
    r"(?! (?:when|after|on (?!\d)|at|by the|before|if|during|once|automatically|each|every)\b))"
)
_WITHIN = lazy(r"(?i)\b(?:in|from|inside|under) (?:the )?$")
_FORMER_BEFORE = lazy(
    r"(?i)\b(?:(?:used to|formerly|previously)(?: \w+){0,3}|instead of|rather than|unlike|replace[sd]|supersedes"
    r"|was (?:called|named)|old|former|legacy name|no|(?:not|no longer|isn't)(?:(?: \w+)? in)?"
    r"|lacks|without|got rid of|no such \w+(?: as|:)|nothing(?: \w+){0,2} (?:at|called|named)"
    r"|(?:never|\w+n't|(?:can)?not)(?: \w+){0,2}(?= an?y? )|(?:absent|missing)(?: \w+){0,3}:"
    rf"|(?:moved|renamed|migrated|switched|extracted|split)(?: \w+| {MARK}){{0,3}} (?:from|out of)"
    r"|renamed|moved|deleted|removed|dropped|your(?: own)?"
    r"|(?:never|\w+n't|not(?: to)?|no longer) "
    r"(?:create|add|uses?|call|commit|needs?|run|import|find|look for|ships?|contains?|defines?|exports?)"
    r"|(?:create|add|make|write|generate|initiali[sz]e) an?(?: new| empty)?"
    r"|(?:will|todo:?|plan to|going to|should|could) (?:add|create|write|delete|remove|be (?:in|called|named))"
    rf")(?: the| an?y?)?(?: {_THING})? {_LISTED}$"
    rf"|{MARK} (?:was|were|lived) (?:in|at) $"
)
_FORMER_AFTER = lazy(
    rf"(?i){_MORE}(?: {_THING})?(?: in {MARK})?(?:: it)? (?:(?:was|were|has been|have been|got) "
    r"(?:renamed|replaced|split|merged|superseded)|became|used to|is now called|is deprecated|(?:is )?no longer \w+"
    rf"|will be (?:added|created|written)|{_NOT} exist|never existed|can(?:not|'t) be found|until\b"
    r"|is (?:still )?(?:absent|non-?existent|(?:missing|nowhere)(?= from| to be|[.,]|$))"
    r"|(?:is not|isn't|are not|aren't) (?:part of|defined|present|there|here|a dependency|checked in|in th))"
)
_MOVED = lazy(rf"(?: {_THING})? (?:(?:was|has been|has|got) )?moved")
_EXAMPLE = lazy(
    r"(?i)\b(?:e\.g|for (?:example|instance)|such as|suppose|if|unless|you (?:can|could|may|might)|might"
    r"|creates?|creating|generate[sd]?|optional(?:ly)?)\b"
)
_IS_IN = lazy(
    rf"(?: {_THING})?(?:,? which)?(?: is| are)?(?: now| still)?"
    r"(?: (?:defined|declared|implemented|exported|set|lives?))? (?:(?:in|inside|from|at|under) |\()(?:the )?"
)
_HOLDS = lazy(r" (?:defines|exports|declares|implements|provides|contains|has|holds) (?:\w+ ){0,3}")
_ONLY_USES = lazy(r"(?i)\b(?:call(?:s|ed) (?:from|in|by)|calls|uses|used|imports|invokes|tests|tested)\b")
_NUMBER = r"-?(?:0x[\da-fA-F]+|\d(?:[\d_]|,(?=\d{3}))*)(?!\w)"
_VALUE = lazy(
    rf"(?: {_THING}| parameter| argument)?(?:,? \(?(?:(?:defined )?(?:in|of|under) )?{MARK}\)?){{0,2}},?"
    r"(?: (?:is|equals|defaults to)(?: currently| now| still)?(?: (?:set|pinned) to)?| ?==?|(?P<to> to)) ?"
    rf"(?:(?P<token>{MARK})|(?P<plain>{_NUMBER}|(?i:true|false)\b))(?P<rest>.*)"
)
_TAKES = lazy(rf" (?:takes|accepts|expects)(?: the| an?| optional)* {_LISTED}$")

_GONE = r"(?:deleted|removed|deprecated|obsolete|dropped|retired|gone|no\slonger\s\w+|(?:do\snot|don't|never)\suse)"
_LEAD = lazy(rf"(?i)(?<!be )(?<!is )(?<!are )\b{_GONE}\b|anti-?patterns?|\bavoid\W*$")
_DIARY = lazy(r"(?i)(?:^|> )\W*(?:change ?log|release notes|version history)\W*(?:$|>)")
_STRUCK = lazy(r"~~[^~\n]+~~")
_WHOLE_LINE = lazy(
    rf"""(?ix)[❌🚫⛔✗✘]
    | ^[\W\d]*(?:{_GONE}|avoid|bad|wrong|old|before|formerly|was)\b[\w ]{{0,12}}\W{{0,3}}:  # as its label
    | (?:\(|\s(?:[-–—→]|->)\s|\#|//|:\s|\|)\W{{0,3}}(?:now\s|since\s|was\s)?{_GONE}\b  # as a remark
      (?!\s(?:when|after|if|items|entries|files))
    """
)


class Token(NamedTuple):
    """`form` is "code", "link", "quote", "word" (prose that looks like code) or "shell" (a line of a shell block)."""

    text: str
    form: str
    start: int
    end: int


class Value(NamedTuple):
    """`token` is the token that holds it, if one does. It `is_flat` where no unit or condition goes with it."""

    text: str
    token: int | None
    is_flat: bool


class Sentence:
    """Each question is about the token at a position."""

    def __init__(self, text: str, start: int, tokens: list[Token], gaps: list[str]) -> None:
        self.text = text
        self.start = start
        self.tokens = tokens
        gaps = [_plain(gap) for gap in gaps]
        self._outline = MARK.join(gaps)
        self._ends = list(accumulate(len(gap) + 1 for gap in gaps))

    def before(self, at: int) -> str:
        return self._outline[max(self._ends[at] - 201, 0) : self._ends[at] - 1]

    def after(self, at: int) -> str:
        return self._outline[self._ends[at] : self._ends[at] + 200]

    def between(self, one: int, other: int) -> str:
        return self._outline[self._ends[min(one, other)] : self._ends[max(one, other)] - 1][:400]

    def has(self, words: str) -> bool:
        return re.search(words, self._outline[:2000], re.IGNORECASE) is not None

    def calls_it(self, at: int, nouns: str) -> bool:
        """Whether one of these nouns stands next to the token, as in "the branch `x`" and "the `x` branch"."""
        return self.has(nouns) and bool(  # the first is far quicker to compile
            re.search(rf"(?i)\b(?:{nouns})(?:e?s)?(?: called| named|:)? {_LISTED}$", self.before(at))
            or re.match(rf"(?i){_MORE}(?: is an?)? (?:{nouns})(?:e?s)?\b", self.after(at))
        )

    def denies(self, at: int) -> bool:
        """Not in "the cache in `a.py` was removed", nor in "`a.py` was removed from the build"."""
        before, after = self.before(at), self.after(at)
        if _GONE_BEFORE.search(before):
            return not re.match(rf"(?: {_THING})? from (?!{MARK})", after)
        gone = _GONE_AFTER.match(after)
        is_its_subject = not (_WITHIN.search(before) or re.search(r"(?i)\b(?:for|of|to|on) (?:the )?$", before))
        return bool(gone and is_its_subject and not re.match(rf" from (?!{MARK})", after[gone.end() :]))

    def disowns(self, at: int, *, is_path: bool) -> bool:
        """Whether it is gone, former, planned or not to be used. Then the sentence does not say that it is there."""
        before, after = self.before(at), self.after(at)
        if re.match(rf"(?: {_THING})? (?:is |are )?still\b", after):
            return False
        if re.match(rf" (?:→|->) {MARK}", after):  # a rename, unless it leads from a file to a name in it
            return not is_path or bool(re.search(r"/|\.\w{1,4}$", self.tokens[at + 1].text))
        is_gone = _GONE_BEFORE.search(before) or (_GONE_AFTER.match(after) and not _WITHIN.search(before))
        is_former = _FORMER_BEFORE.search(before) or _FORMER_AFTER.match(after) or (is_path and _MOVED.match(after))
        return bool(is_gone or is_former)

    def is_example(self, at: int) -> bool:
        """Whether it may be the reader's own, or something to make."""
        return _EXAMPLE.search(self.before(at)) is not None

    def locates(self, at: int, file: int) -> bool:
        """Whether the words say that the token is in the file, rather than only naming both."""
        return (_IS_IN if at < file else _HOLDS).fullmatch(self.between(at, file)) is not None

    def only_uses(self, at: int, other: int) -> bool:
        """In "`a.py` calls `f`", nothing says that `f` is in `a.py`."""
        return bool(_ONLY_USES.search(self.between(at, other)))

    def value(self, at: int) -> Value | None:
        """As in "`A` in `a.py` is 3" and "`a.py` sets `A` to 3"."""
        before, after = self.before(at), self.after(at)
        found = _VALUE.match(after)
        is_a_place = re.search(rf"{MARK}(?: {_THING})? (?:in|of|under) $", before)  # of the thing that has the value
        if not found or is_a_place or (found["to"] and not re.search(r"\b(?:sets|pins) $", before)):
            return None
        holder = at + after[: found.end("token")].count(MARK) if found["token"] else None
        token = None if holder is None else self.tokens[holder]
        if token and token.form in ("word", "link") and not re.fullmatch(r"[-~^v]?\d[\w.]*", token.text):
            return None
        is_bare = re.match(r" ?[.,;()]| in | and |\s*$", found["rest"]) and "default" not in found[0]
        is_flat = bool(is_bare) and not self.has(r"\b(?:if|when|unless|whether|while|once|until)\b")
        return Value(token.text if token else found["plain"], holder, is_flat)

    def is_parameter(self, at: int) -> bool:
        """As in "takes `host` and `port`" and "the `timeout` argument"."""
        token = self.tokens[at]
        is_a_name = token.form == "code" and re.fullmatch(r"\**[a-z_$]\w*", token.text)
        return bool(is_a_name and (self.calls_it(at, "param(?:eter)?|arg(?:ument)?") or _TAKES.search(self.before(at))))


class Block(NamedTuple):
    """A code block's lines, counted from 0, with its fences."""

    lines: range
    language: str


def without_ignored(text: str) -> str:
    """A comment hides its own line, or the next one if it stands alone; `-start` and `-end` hide what is between."""
    if not _IGNORE.search(text):
        return text
    lines = text.split("\n")
    hiding = False
    next_too = False
    for number, line in enumerate(lines):
        found = _IGNORE.search(re.sub(r"`[^`]*`", "", line))
        word = found[1] if found else ""
        if word == "ignore-file":
            return ""
        hiding = word == "ignore-start" or (hiding and word != "ignore-end")
        if hiding or word or next_too:
            lines[number] = " " * len(line)
        next_too = (word == "ignore" and not _IGNORE.sub("", line).strip()) or (next_too and not line.strip())
    return "\n".join(lines)


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda found: blank(found[0]) if found[1] else found[0], text) if "<!--" in text else text


def blank(text: str) -> str:
    """What is left out becomes spaces, so that offsets and line numbers stay."""
    return re.sub(r"[^\n]", " ", text)


def is_disowning(lead: str) -> bool:
    """Whether a heading, or the line that introduces a list, says that all below it is gone or not to be used."""
    last = lead.rpartition(" > ")[2]
    return bool(lead and ((len(last) < 60 and _LEAD.search(last)) or _DIARY.search(lead)))


def disowned_spans(text: str) -> Iterator[tuple[int, int]]:
    """The parts that are struck out or marked as gone, in the style of notes rather than sentences."""
    yield from (found.span() for found in _STRUCK.finditer(text))
    yield from (line.span() for line in re.finditer(r".+", text) if _WHOLE_LINE.search(line[0][:400]))


@lru_cache(maxsize=16)
def code_blocks(text: str) -> tuple[Block, ...]:
    if not any(sign in text for sign in ("```", "~~~", "    ", "\t")):
        return ()
    blocks = (block for block in block_parser().parse(text) if block.type in ("fence", "code_block"))
    return tuple(Block(range(*block.map), block.info.strip().lower()) for block in blocks if block.map)


def sentences(text: str) -> Iterator[Sentence]:
    """A code block has none, but each command of a shell block is a sentence of one token."""
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for block in code_blocks(text):
        prompted = any(lines[number].lstrip().startswith("$ ") for number in block.lines)
        for number in block.lines:
            line = lines[number].strip()
            runs = line.startswith("$ ") if prompted else block.language in _SHELLS
            if runs and line and not line.startswith(("#", "```", "~~~")) and len(line) <= 400:
                command = line.removeprefix("$ ").partition(" #")[0].strip()
                start = starts[number] + lines[number].index(command)
                yield Sentence("", start, [Token(command, "shell", start, start + len(command))], ["", ""])
            lines[number] = blank(lines[number])
    text = _spaced("\n".join(lines))
    yield from (_sentence(text, start, end) for start, end in spans_of(text))


def _spaced(text: str) -> str:
    """What would stick to a word, such as the marks in `**src/app.py**`, made into spaces."""
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(lambda found: found[2].center(len(found[0])) if found[1] else found[0], text)
    if max(text, default="") >= "\u3040":
        text = _UNSPACED.sub(lambda found: " " if found[1] else found[0], text)
    return text


def _plain(prose: str) -> str:
    prose = prose.replace("**", "").replace(MARK, "").replace("’", "'")
    return " ".join(f"({prose})".split())[1:-1]  # one space for any number, also at its ends


def _sentence(text: str, start: int, end: int) -> Sentence:
    tokens, gaps = [], []
    at = start
    for found in _TOKEN.finditer(text, start, end):
        if form := found.lastgroup:
            written = unquote(found[form].strip("<>")) if form == "link" else found[form]
            first = found.end(form) - len(found[form].lstrip())
            tokens.append(Token(" ".join(written.split()), form, first, first + len(found[form].strip())))
            gaps.append(text[at : found.start()])
            at = found.end()
    return Sentence(text[start:end], start, tokens, [*gaps, text[at:end]])
