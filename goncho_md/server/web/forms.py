"""What a form has sent, and which of it a person typed.

A browser sends only the form whose button was pressed. So on a page with several, all fields join one form, and the
server can see what was typed elsewhere. Fields come in the order of the page: each part begins with a field `part`,
and a button's name begins with `press.`.
"""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import parse_qsl, quote_plus

from goncho_md.server.guard import MAX_BODY

Fields = dict[str, str]


def can_join(texts: Iterable[str]) -> bool:
    """Each text is sent twice, with its part's other fields. Forms too long to pass the guard together stay apart."""
    return sum(2 * len(quote_plus(text, errors="replace")) + 1000 for text in texts) < MAX_BODY // 2


def read_parts(body: str) -> tuple[Fields, list[Fields]]:
    """The part whose button was pressed, and the others that something was typed in."""
    parts: list[Fields] = [{}]
    ticks: Fields = {}
    pressed = None
    for name, value in parse_qsl(body):
        if name == "part":
            parts.append({})
        elif name.startswith("tick."):  # it stands in its card, but is for the decision above all cards
            ticks[name] = value
        else:
            pressed = parts[-1] if name.startswith("press.") else pressed
            # After Back, a browser puts what was typed into the field of the same name. So a correction's name ends
            # with the mark of the text that it corrects.
            field = "text" if name.startswith("text.") else name.removeprefix("press.")
            parts[-1][field] = value.replace("\r\n", "\n")
    # Enter in a title presses no part's button.
    own = pressed or next((part for part in parts if "describes" in part), parts[-1])
    others = [part for part in parts if part is not own and typed_in(part)]
    elsewhere = {"elsewhere": "\n\n".join(map(typed_in, others))} if others else {}
    return own | ticks | elsewhere, others


def typed_in(form: Fields) -> str:
    """A field that came filled counts only if it was changed."""
    shown = {"text": "quote", "reason": "", "title": "had.title", "when": "had.when", "proof": "", "elsewhere": ""}
    return "\n\n".join(
        form[name]
        for name, before in shown.items()
        if form.get(name, "").strip() not in ("", form.get(before, "").strip())
    )


def is_corrected(form: Fields) -> bool:
    return "quote" in form and form.get("text", form["quote"]).strip() != form["quote"].strip()
