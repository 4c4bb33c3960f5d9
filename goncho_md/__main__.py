"""The command's entry point. A hook is a whole process, so the way in and the way out both count."""

import atexit
import gc
import os
import sys

from goncho_md.handover import hand_over


def run() -> None:
    # Start-up makes many objects and no garbage, and looking for some would be a tenth of a short command.
    gc.disable()
    if hand_over():
        _leave(0)
    from goncho_md.cli import main

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        main()
    except SystemExit as ended:
        _leave(int(ended.code or 0))


def _leave(status: int) -> None:
    """Python would free each module and object in turn. A thread is waited for, and a profiler has its turn."""
    threading = sys.modules.get("threading")
    if (threading and threading.active_count() > 1) or sys.getprofile() or sys.gettrace():
        gc.freeze()
        sys.exit(status)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:  # noqa: SIM105 - `contextlib` would be a tenth of a hand-over
            stream.flush()
        except (OSError, ValueError):
            pass  # whoever read it has gone
    os._exit(status)


if __name__ == "__main__":
    run()
