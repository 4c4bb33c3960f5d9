"""The names that each host gives to hook events, tools and files. A hook is a whole process, so this imports little."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Dialect(NamedTuple):
    """`events` gives Claude Code's name for each of the host's. The variable `project` has the session's folder.

    A host that is `late` sends its PreToolUse once the call is over.
    """

    events: Mapping[str, str]
    reads: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    shells: tuple[str, ...] = ()
    project: str = ""
    late: bool = False


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_COMMON = _same("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop")

DIALECTS = {
    "claude-code": Dialect(
        events=_COMMON | _same("PostToolUseFailure", "PreCompact", "SubagentStop", "SessionEnd"),
        reads=("Read",),
        edits=("Edit", "Write", "MultiEdit", "NotebookEdit"),
        shells=("Bash", "PowerShell"),
        project="CLAUDE_PROJECT_DIR",
    ),
    "codex": Dialect(
        events=_COMMON | _same("PreCompact", "SubagentStop", "SessionEnd"),
        edits=("apply_patch",),
        shells=("Bash",),
    ),
    "cursor": Dialect(
        events={
            "sessionStart": "SessionStart",
            "beforeSubmitPrompt": "UserPromptSubmit",
            "postToolUse": "PreToolUse",  # the event before a call decides whether it may run
            "postToolUseFailure": "PostToolUseFailure",
            "preCompact": "PreCompact",
            "afterAgentResponse": "Stop",  # its `stop` does not hold the answer
            "sessionEnd": "SessionEnd",
        },
        reads=("Read",),
        edits=("Write", "Edit", "StrReplace", "Delete", "ApplyPatch"),
        shells=("Shell",),
        project="CURSOR_PROJECT_DIR",
        late=True,
    ),
    "gemini": Dialect(
        # PreCompress is left out, as it comes before every request, whether or not anything is compressed.
        events={
            "SessionStart": "SessionStart",
            "BeforeAgent": "UserPromptSubmit",
            "AfterTool": "PreToolUse",  # BeforeTool can add no context
            "AfterAgent": "Stop",
            "SessionEnd": "SessionEnd",
        },
        reads=("read_file",),
        edits=("write_file", "replace"),
        shells=("run_shell_command",),
        project="GEMINI_PROJECT_DIR",
        late=True,
    ),
    "opencode": Dialect(
        events=_COMMON | _same("SessionEnd"),  # as our plugin sends them
        reads=("read",),
        edits=("edit", "write", "multiedit", "patch", "apply_patch"),
        shells=("bash", "shell"),
        late=True,
    ),
    "vscode": Dialect(
        events=_COMMON | _same("PreCompact", "SubagentStop", "SessionEnd"),  # only Copilot sends the last
        # The Copilot harness uses Claude Code's names, and the Local harness the others.
        reads=("Read", "read_file"),
        edits=(
            "Edit",
            "Write",
            "create_file",
            "replace_string_in_file",
            "multi_replace_string_in_file",
            "insert_edit_into_file",
            "apply_patch",
            "editFiles",
        ),
        shells=("Bash", "run_in_terminal", "runTerminalCommand"),
    ),
}
