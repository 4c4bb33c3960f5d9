"""Where things are in a vault and what they are called: spaces, ids, file names, titles, and the table of kinds.

A *space* is one profile's folder, or the workspace's.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from goncho_md.errors import InputError, LimitError
from goncho_md.model import Record
from goncho_md.text.patterns import lazy
from goncho_md.text.text import one_line

SETTINGS_FILE = "goncho.toml"
FRONT_PAGE = "GONCHO_MEMORY.md"
WORKSPACE = "workspace"
PROFILES = "profiles"
PROJECTS = "projects"
ERASED = ".goncho/erased"
CACHE = ".goncho/cache"
MAX_FILE_NAME = 120
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_DEVICE = lazy(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_LIKE_A_BACKUP = lazy(r"\.(sw[a-p]|tmp|bak|orig|lock)$|^4913$|___$")
EXCEPT_IN = "except_in"
"""The key for the projects in which a claim for all projects does not hold."""
RESOLUTIONS = ("accepted", "rejected", "superseded", "verified")
APPROVALS = ("accepted", "verified")
ENCLOSING = ("proposal", "clash")
"""The kinds of review item that hold a whole file, whose text nobody has approved yet."""
AUDIT_KEYS = ("audit", "audit_reason", "audit_fix", "audit_for")
_REVIEW_KEYS = ("kind", "subject", "related", "reason", "content", "base", "judged", "resolution", "resolved_by")
ALSO_CALLED = {"message": "transcript", "observation": "transcript"}
TITLE_WIDTH = 80


def profile_space(vault: Path, profile: str) -> str:
    encoded = encode_name(profile, "profile")
    # A folder that a person named by hand, capitals and all, is that profile.
    by_hand = encoded != profile == decode_name(profile) and f"{PROFILES}/{profile}" in spaces(vault)
    return f"{PROFILES}/{profile if by_hand else encoded}"


def spaces(vault: Path) -> list[str]:
    """Every profile's folder, then the workspace."""
    try:
        names = sorted(entry.name for entry in os.scandir(vault / PROFILES) if entry.is_dir() and entry.name[0] != ".")
    except OSError:
        names = []
    return [*(f"{PROFILES}/{name}" for name in names), WORKSPACE]


def space_of(path: str) -> str | None:
    parts = path.split("/")
    if parts[0] == PROFILES and len(parts) > 2:
        return f"{PROFILES}/{parts[1]}"
    return WORKSPACE if parts[0] == WORKSPACE and len(parts) > 1 else None


def within_space(path: str) -> str:
    space = space_of(path)
    return path[len(space) + 1 :] if space else path


def find_vault(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / SETTINGS_FILE).is_file()), None)


def state_folder(git_dir: Path, prefix: str) -> Path:
    """Where the vault at this place in a repository keeps what is true of this clone alone."""
    return git_dir / "goncho" / (derived_id(prefix[:-1]) if prefix else "vault")


def template(name: str) -> str:
    """Templates sit inside the installed package, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    folder = package / "templates" if (package / "templates").is_dir() else package.parent / "templates"
    return (folder / name).read_text(encoding="utf-8")


def new_id() -> str:
    return _as_id(os.urandom(10))


def derived_id(*parts: str) -> str:
    """The id of something that has none written down."""
    return _as_id(hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).digest()[:10])


def is_our_id(text: str) -> bool:
    return len(text) == 10 and set(text) <= set(_ALPHABET)


def _as_id(data: bytes) -> str:
    # A leading letter keeps other YAML readers from taking an id for a number.
    return _ALPHABET[10 + data[0] % 22] + "".join(_ALPHABET[byte % 32] for byte in data[1:])


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def encode_name(name: str, what: str = "name") -> str:
    """A file name that is safe on every system, and differs for any two names even where case does not count."""
    if not isinstance(name, str) or not name.strip() or re.search("[\x00\ud800-\udfff]", name):
        raise InputError(f"The {what} is empty or is not text. Give it a name such as 'notes'.")
    encoded = "".join(_encode_char(char, 0 < at < len(name) - 1) for at, char in enumerate(name[: MAX_FILE_NAME + 1]))
    if _DEVICE.match(encoded):
        encoded = _percent(encoded[0]) + encoded[1:]
    if _LIKE_A_BACKUP.search(encoded):  # scans pass over a folder with such a name
        encoded = encoded[:-1] + _percent(encoded[-1])
    if len(encoded.encode()) > MAX_FILE_NAME:
        raise LimitError(f"The {what} is over the limit of {MAX_FILE_NAME} bytes as a file name. Use a shorter one.")
    return encoded


def decode_name(encoded: str) -> str:
    return unquote(re.sub(r"\+([a-z])", lambda found: found[1].upper(), encoded))


def _encode_char(char: str, inside: bool) -> str:
    if "A" <= char <= "Z":
        return "+" + char.lower()
    stable = char.isalnum() and char == char.upper().lower() == unicodedata.normalize("NFKD", char)
    return char if stable or char in "-_" or (char == "." and inside) else _percent(char)


def _percent(char: str) -> str:
    return "".join(f"%{byte:02x}" for byte in char.encode())


def slug(text: str, width: int = 40) -> str:
    """The first words of a text, to make a file name readable. It need not be unique."""
    plain = unicodedata.normalize("NFKD", text[:400]).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", plain))
    return words if len(words) <= width else words[: width + 1].rsplit("-", 1)[0][:width]


class Kind(NamedTuple):
    """`place` is a folder or a file at the top of a space, and `keys` are the header keys that only this kind has.

    One that `waits` needs a person's approval under the policy `propose`. One that `needs_id` is a plain note without
    an `id`, since a person's own notes may be in a folder that happens to have its name. One that `tells_of_past` is
    left out of packs once it is stale, but nobody is asked to repair it.
    """

    name: str
    place: str
    body: Literal["whole", "passages", "turns"] = "whole"
    keys: tuple[str, ...] = ()
    searched: bool = True
    waits: bool = True
    needs_id: bool = False
    tells_of_past: bool = False


_TABLE = (
    Kind("claim", "claims", keys=("layer", "reinforced", EXCEPT_IN, "confirmed", "confirmed_by", *AUDIT_KEYS)),
    Kind("note", "notes", "passages"),
    Kind("slot", "slots"),
    Kind("front", FRONT_PAGE, "passages"),
    Kind("anchor", "anchors", keys=("instead",)),
    Kind("handoff", "handoffs", keys=("checkout", "machine", "slight", "saved"), tells_of_past=True),
    Kind("card", "peers", keys=("observer", "about"), needs_id=True),
    Kind("action", "actions", keys=("state", "depends_on"), needs_id=True),
    Kind("image", "images", needs_id=True),
    Kind("transcript", "evidence", "turns", waits=False),
    Kind(
        "summary",
        "summaries",
        keys=("layer", "extracted_through", "parked"),
        waits=False,
        needs_id=True,
        tells_of_past=True,
    ),
    Kind("outcome", "outcomes", "turns", searched=False, waits=False),
    Kind("session", "sessions", keys=("chat", "user", "parent", "peers"), searched=False, waits=False, needs_id=True),
    Kind("review", "review", keys=_REVIEW_KEYS, searched=False, needs_id=True),
    Kind("synonyms", "synonyms.md", "passages", searched=False),
)
KINDS = {kind.name: kind for kind in _TABLE}
_BY_PLACE = {kind.place: kind for kind in _TABLE}


def kind_at(path: str) -> Kind:
    """What a file is, going by its place alone."""
    top, in_folder, _ = within_space(path).partition("/")
    return _BY_PLACE.get(top if in_folder else top.rpartition(".")[0] + ".md", KINDS["note"])


def kind_named(name: str) -> Kind:
    if kind := KINDS.get(ALSO_CALLED.get(name, name)):
        return kind
    searched = [kind.name for kind in _TABLE if kind.searched and kind.body != "turns"]
    raise InputError(f"There is no kind {name!r:.60}. Use one of: message, {', '.join(searched)}.")


def members_of(session: Record) -> tuple[str, ...]:
    return tuple(decode_name(peer) for peer in session.fields.get("peers", "").split(",") if peer)


def title_of(record: Record, width: int = TITLE_WIDTH) -> str:
    """One that has none goes by its name, its heading or its first words."""
    of_note = record.kind == "note" and (record.heading.partition(" > ")[0] or stem_of(record.path))
    line = one_line(record.title or record.name or of_note or record.text, width + 1)
    if len(line) <= width and not line.endswith("…"):
        return line
    words = line[:width].rpartition(" ")[0]
    return f"{words if len(words) > width // 2 else line[: width - 1]}…"


def is_outdated(record: Record, text: str) -> bool:
    """Whether its title has words that this new text takes out, as "Friday deploys" has once they are on Mondays."""
    from goncho_md.text.words import content_terms  # every command loads this file

    removed = set(content_terms(record.text)).difference(content_terms(text))
    return not removed.isdisjoint(content_terms(record.title))
