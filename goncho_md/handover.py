"""Handing `hook` and `search` to a process that is running already. `goncho_md/cli/resident.py` is the other end.

The client sends its arguments, folder, environment and input. The resident sends one byte to show that it is awake,
then what to print and what to append to the session's files. It changes none of those itself, so the client can give
up at any moment and do the work, and the event still counts once.

This runs before every hook, so it imports only what is built into Python or loaded at its start.
"""

import io
import marshal
import os
import stat
import sys
import time

TYPE_CHECKING = False  # `typing` takes longer to import than a hand-over does
if TYPE_CHECKING:
    from _socket import socket

AWAKE = b"+"
INSTALLATION = f"{sys.prefix} {__file__}"
VALUE_OPTIONS = ("--vault", "--profile", "--retrieval", "--actor", "--peer")
_SECONDS_TO_WAKE = 0.3
# A pack may spend a second on checks alone.
_SECONDS_TO_ANSWER = 3.0


def hand_over() -> bool:
    """Whether a resident has done the command. If not, nothing is changed, and standard input can still be read."""
    words = sys.argv[1:]
    command, vault = command_and_vault(words)
    if command not in ("hook", "search") or os.environ.get("GONCHO_DEBUG"):
        return False
    try:
        addresses = residents(vault or os.environ.get("GONCHO_VAULT"))
        reads_input = command == "hook" or "-" in words
        if not (addresses and sys.stdin and sys.stdout) or (reads_input and sys.stdin.isatty()):
            return False
        request = {
            "installation": INSTALLATION,
            "words": words,
            "folder": os.getcwd(),
            "environ": dict(os.environ),
            "zone": time_zone(),
            "colour": sys.stdout.isatty(),
            "input": _kept_input() if reads_input else b"",
        }
    except OSError:
        return False
    answer = _first_answer(addresses, marshal.dumps(request))
    return answer is not None and _carry_out(*answer)


def command_and_vault(words: list[str]) -> tuple[str, str]:
    """The first word after the global options, and the vault that those name."""
    vault = ""
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in VALUE_OPTIONS:
            value = value if equals else next(rest, "")
            vault = value if name == "--vault" else vault
        elif word != "--json":
            return word, vault
    return "", vault


def meeting_place(create: bool = False) -> str:
    """The folder of this user's sockets. Raises `OSError` unless it is closed to everyone else.

    It follows neither TMPDIR nor XDG_RUNTIME_DIR, since hosts give those to a hook and keep them from a server.
    """
    if sys.platform == "win32":
        raise OSError("Python has no Unix sockets on Windows")
    folder = os.environ.get("GONCHO_RUNTIME_DIR") or f"/tmp/goncho-md-{os.getuid()}"
    if create:
        os.makedirs(folder, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not a folder that only you can enter")
    return folder


def socket_prefix(vault: str) -> str:
    """The inode is short, and the same by whichever path the vault is named."""
    return f"goncho-{os.stat(os.path.expanduser(vault)).st_ino:x}-"


def residents(vault: str | None) -> list[str]:
    """The sockets for this vault, or for any. Each vault's oldest is first, so that one process gets warm."""
    folder = meeting_place()
    prefix = socket_prefix(vault) if vault else "goncho-"
    paths = [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.startswith(prefix)]
    return [path for path in paths if path.endswith(".sock")]


def time_zone() -> tuple[object, ...]:
    return os.environ.get("TZ"), time.tzname, time.timezone, time.altzone


def receive(connection: "socket") -> bytes:
    """All that the other end sends."""
    chunks = []
    while chunk := connection.recv(1 << 16):
        chunks.append(chunk)
    return b"".join(chunks)


def _kept_input() -> bytes:
    data = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    return data


def _first_answer(addresses: list[str], request: bytes) -> tuple[bytes, list[tuple[str, bytes, int]]] | None:
    for address in addresses:
        try:
            printed, appends = marshal.loads(_ask(address, request))
        except TimeoutError:
            return None  # one wait is enough
        except (OSError, EOFError, ValueError, TypeError):
            continue  # it is dead, or leaves the work to others
        return printed, appends
    return None


def _ask(address: str, request: bytes) -> bytes:
    if sys.platform == "win32":
        return b""
    import _socket  # `socket` would load `enum` and `selectors`

    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_SECONDS_TO_WAKE)
        connection.connect(address)
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        if connection.recv(1) != AWAKE:
            return b""
        connection.settimeout(_SECONDS_TO_ANSWER)
        return receive(connection)
    except ConnectionRefusedError:
        os.unlink(address)  # its process was killed
        raise
    finally:
        connection.close()


def append(path: str, lines: bytes, since: int = -1) -> bool:
    """With `since`, a size that the file had, it refuses if another process has added one of the lines after that."""
    with open(path, "a+b") as file:
        if since >= 0:
            if sys.platform != "win32":  # there, two that get here in the same instant can both go on
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(since)
            if set(file.read().splitlines()).intersection(lines.splitlines()):
                return False
        file.write(lines)
    return True


def _carry_out(printed: bytes, appends: list[tuple[str, bytes, int]]) -> bool:
    for done, (path, lines, since) in enumerate(appends):
        try:
            if not append(path, lines, since):
                return False
        except OSError as error:
            if not done:
                return False
            print(f"error: Cannot write {path}: {error.strerror}. Check free space.", file=sys.stderr)
    try:
        sys.stdout.buffer.write(printed)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return True
