"""Ids, and names as file names."""

import hashlib
import os
import re
import unicodedata
from urllib.parse import unquote

from goncho_md.errors import InputError, LimitError
from goncho_md.text.patterns import lazy

MAX_FILE_NAME = 120

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_DEVICE = lazy(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
_LIKE_A_BACKUP = lazy(r"\.(sw[a-p]|tmp|bak|orig|lock)$|^4913$|___$")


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
