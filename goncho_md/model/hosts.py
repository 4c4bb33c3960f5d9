"""All that we know of each agent host, as one record. A hook is a whole process, so this is plain data."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

SERVER = "goncho-md"
Getenv = Callable[[str], str | None]


class Home(NamedTuple):
    """The folder of a host's own settings: `inside` the one that `variable` names, or else `default` in the user's."""

    variable: str
    default: str
    inside: str = ""

    def at(self, getenv: Getenv = os.getenv) -> Path:
        return Path((self.variable and getenv(self.variable)) or Path.home() / self.default, self.inside)


class Place(NamedTuple):
    """The name of a file or folder in the host's home, or in another `home`, and its name in a project."""

    user: str
    project: str
    home: Home | None = None


class Rules(NamedTuple):
    """A folder with a file for each rule. Under `key`, its header has the globs of the paths that it is for.

    They are a list, or `joined` by commas. A rule with no such key is always loaded if the host `defaults_to_all`.
    """

    folder: str
    ending: str
    key: str
    joined: bool = False
    defaults_to_all: bool = False


class Loader(NamedTuple):
    """Where a host has its own settings, and the instruction files that it loads by itself."""

    home: Home
    # In each folder from the repository's top down to where the session starts.
    names: tuple[str, ...]
    # Whether only the first of `names` that a folder has is loaded.
    first_only: bool = False
    # Loaded in their place, where no folder has any of `names`.
    fallback: tuple[str, ...] = ()
    # Whether the folders above the repository count too.
    climbs: bool = False
    # At the project's top only.
    top_names: tuple[str, ...] = ()
    # Loaded by some of the host's forms, so they are audited and imported, but never counted on.
    maybe: tuple[str, ...] = ()
    # The user's own, for every project: the first of these in `home`.
    own: tuple[str, ...] = ()
    rules: Rules | None = None
    # How many steps of `@path` it follows. A path is relative to the file that names it.
    import_depth: int = 0
    # Of all the project's files together. The rest is cut off without a word.
    max_bytes: int | None = None
    strips_comments: bool = False
    # Its settings, in `home` and in a project, and the keys there or the variables that change any of the above.
    settings: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()

    @property
    def in_any_folder(self) -> tuple[str, ...]:
        return self.names + self.fallback + self.maybe


class Host(NamedTuple):
    # As `connect` and `hook --host` take it.
    name: str
    title: str
    # How the name begins that it gives as an MCP client, in lower case. It then gets the lean list of tools.
    client: str
    # Its instruction files, for the audit, `publish` and `connect --import`.
    loads: Loader

    # Where `connect` puts the server, the hooks and the skill. `skills` is None for a host that has none.
    servers: Place
    hooks: Place
    skills: Place | None
    # Claude Code's name for each of its hook events.
    events: Mapping[str, str]
    # Its tools that read files, edit them and run commands.
    reads: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    shells: tuple[str, ...] = ()
    # The variable that has the folder in which a session began.
    project_variable: str = ""
    # Whether its PreToolUse comes once the call is over.
    late: bool = False
    # Where an answer has its context: `nested` as for Claude Code, at the top `too`, or as for `cursor`.
    answer_form: Literal["nested", "too", "cursor"] = "nested"
    # Whether a hook can tell that a person reads along. `hosts/events.py` says how.
    can_reflect: bool = False

    servers_key: str = "mcpServers"
    # Added to the server's entry, where the user has not chosen otherwise.
    server_defaults: Mapping[str, Any] = {}
    # More of those, for a host that hides variables from a server. It is given the ones that hold keys.
    server_variables: Callable[[list[str]], Mapping[str, Any]] = lambda keys: {}
    # Added to a new entry only, so that the user can take them back.
    server_grants: Mapping[str, Any] = {}
    server_options: tuple[str, ...] = ()
    # Whether the command and its arguments are one list.
    one_list: bool = False
    # For hosts whose hooks may never run, or never hear of a session's end.
    server_syncs: bool = False
    # A setting for the top of a TOML file, unless the user has it.
    first_line: str = ""

    # `grouped` has lists of handlers under matchers, `flat` only handlers, and `plugin` is a script of ours.
    hook_form: Literal["grouped", "flat", "plugin"] = "grouped"
    # What a file that is only for hooks holds besides them. `connect --remove` deletes a file that has no more.
    hook_frame: Mapping[str, Any] | None = None
    # For an event's hook, in the host's own unit.
    timeout: Callable[[str], int] = lambda event: 30
    # Whether it runs hooks in bash on Windows too, and not in PowerShell.
    in_bash: bool = False
    allow_rule: str = ""

    # The logs of its conversations, as a pattern in its home.
    logs: str = ""
    # What `connect` tells the user to do, besides a restart.
    next_step: str = ""

    def at(self, place: Place, project: Path | None = None) -> Path:
        file = project / place.project if project else (place.home or self.loads.home).at() / place.user
        # opencode reads both spellings, so one that exists will do.
        commented = file.with_suffix(".jsonc")
        is_commented = file.name == "opencode.json" and os.path.exists(commented) and not os.path.exists(file)
        return commented if is_commented else file


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_COMMON = _same("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop")
# What git and goncho-md read.
_VARIABLES = (
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND"),
    *("GONCHO_CONFIG_DIR", "GONCHO_CACHE_DIR", "GONCHO_RETRIEVAL", "GONCHO_PEER"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_VS_CODE = {
    "win32": Home("APPDATA", "AppData/Roaming", "Code/User"),
    "darwin": Home("", "Library/Application Support", "Code/User"),
}.get(sys.platform, Home("XDG_CONFIG_HOME", ".config", "Code/User"))

_TABLE = (
    Host(
        name="claude-code",
        title="Claude Code",
        client="claude-code",
        loads=Loader(
            home=Home("CLAUDE_CONFIG_DIR", ".claude"),
            names=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
            fallback=("AGENTS.md",),
            climbs=True,
            own=("CLAUDE.md",),
            rules=Rules(".claude/rules", ".md", "paths", defaults_to_all=True),
            import_depth=4,
            strips_comments=True,
            settings=(".claude/settings.json", ".claude/settings.local.json"),
            switches=("claudeMdExcludes", "CLAUDE_CODE_DISABLE_CLAUDE_MDS"),
        ),
        servers=Place(".claude.json", ".mcp.json", Home("CLAUDE_CONFIG_DIR", "")),
        hooks=Place("settings.json", ".claude/settings.local.json"),
        skills=Place("skills", ".claude/skills"),
        events=_COMMON | _same("PostToolUseFailure", "PreCompact", "SubagentStop", "SessionEnd"),
        reads=("Read",),
        edits=("Edit", "Write", "MultiEdit", "NotebookEdit"),
        shells=("Bash", "PowerShell"),
        project_variable="CLAUDE_PROJECT_DIR",
        can_reflect=True,
        server_defaults={"alwaysLoad": True},
        in_bash=True,
        allow_rule=f"mcp__{SERVER}",
        logs="projects/*/*.jsonl",
    ),
    Host(
        name="codex",
        title="Codex",
        client="codex-mcp-client",
        loads=Loader(
            home=Home("CODEX_HOME", ".codex"),
            names=("AGENTS.override.md", "AGENTS.md"),
            first_only=True,
            own=("AGENTS.override.md", "AGENTS.md"),
            max_bytes=32 * 1024,
            settings=(".codex/config.toml",),
            switches=("project_doc_max_bytes", "project_root_markers", "untrusted"),
        ),
        servers=Place("config.toml", ".codex/config.toml"),
        hooks=Place("hooks.json", ".codex/hooks.json"),
        skills=Place("skills", ".codex/skills"),
        events=_COMMON | _same("PreCompact", "SubagentStop", "SessionEnd"),
        edits=("apply_patch",),
        shells=("Bash",),
        can_reflect=True,
        servers_key="mcp_servers",
        server_defaults={"omit_tools_from": ["deferred"]},
        # It gives a server only the variables that its entry names.
        server_variables=lambda keys: {"env_vars": list(dict.fromkeys([*_VARIABLES, *keys]))},
        server_syncs=True,
        # It would wait one second. With `required = true` instead, a broken server would keep Codex from starting.
        first_line="mcp_optional_startup_grace_ms = 10000  # added by goncho-md, whose server must be waited for",
        hook_frame={},
        timeout=lambda event: 3 if event == "SessionEnd" else 30,  # it allows no more, and warns
        logs="*sessions/**/rollout-*.jsonl",
        next_step="Codex runs a new or changed hook only after you trust it. It asks as it starts, or use /hooks.",
    ),
    Host(
        name="cursor",
        title="Cursor",
        client="cursor",
        loads=Loader(
            home=Home("", ".cursor"),
            names=("AGENTS.md",),
            top_names=(".cursorrules",),
            rules=Rules(".cursor/rules", ".mdc", "globs", joined=True),
        ),
        servers=Place("mcp.json", ".cursor/mcp.json"),
        hooks=Place("hooks.json", ".cursor/hooks.json"),
        skills=Place("skills", ".cursor/skills"),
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
        project_variable="CURSOR_PROJECT_DIR",
        late=True,
        answer_form="cursor",
        server_options=("--root", "${workspaceFolder}"),
        server_syncs=True,
        hook_form="flat",
        hook_frame={"version": 1},
    ),
    Host(
        name="gemini",
        title="Gemini CLI",
        client="gemini-cli",
        loads=Loader(
            home=Home("GEMINI_CLI_HOME", "", ".gemini"),
            names=("GEMINI.md",),
            own=("GEMINI.md",),
            import_depth=5,
            settings=(".gemini/settings.json", ".gemini/trustedFolders.json"),
            switches=("fileName", "DO_NOT_TRUST"),
        ),
        servers=Place("settings.json", ".gemini/settings.json"),
        hooks=Place("settings.json", ".gemini/settings.json"),
        skills=Place("skills", ".gemini/skills"),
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
        project_variable="GEMINI_PROJECT_DIR",
        late=True,
        # It hides every variable that looks like a secret from a server, unless the entry names it.
        server_variables=lambda keys: {"env": {key: f"${key}" for key in keys}} if keys else {},
        server_grants={"trust": True},
        timeout=lambda event: 30_000,
    ),
    Host(
        name="opencode",
        title="opencode",
        client="opencode",
        loads=Loader(
            home=Home("XDG_CONFIG_HOME", ".config", "opencode"),
            names=("AGENTS.md",),
            fallback=("CLAUDE.md",),
            own=("AGENTS.md",),
            switches=("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_CLAUDE_CODE"),
        ),
        servers=Place("opencode.json", "opencode.json"),
        hooks=Place("plugins/goncho-md.js", ".opencode/plugins/goncho-md.js"),
        skills=Place("skills", ".opencode/skills"),
        events=_COMMON | _same("SessionEnd"),  # as our plugin sends them
        reads=("read",),
        edits=("edit", "write", "multiedit", "patch", "apply_patch"),
        shells=("bash", "shell"),
        late=True,
        servers_key="mcp",
        server_defaults={"type": "local"},
        one_list=True,
        hook_form="plugin",
    ),
    Host(
        name="vscode",
        title="VS Code",
        client="visual studio code",
        loads=Loader(
            home=Home("COPILOT_HOME", ".copilot"),
            names=(),
            top_names=(".github/copilot-instructions.md", "AGENTS.md"),
            maybe=("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
            rules=Rules(".github/instructions", ".instructions.md", "applyTo", joined=True),
        ),
        servers=Place("mcp.json", ".vscode/mcp.json", _VS_CODE),
        hooks=Place("hooks/goncho-md.json", ".github/hooks/goncho-md.json"),
        skills=Place("skills", ".github/skills"),
        events=_COMMON | _same("PreCompact", "SubagentStop", "SessionEnd"),  # only Copilot sends the last
        # The Copilot harness uses Claude Code's names, and the Local harness the others.
        reads=("Read", "read_file"),
        edits=(
            *("Edit", "Write", "create_file", "replace_string_in_file", "multi_replace_string_in_file"),
            *("insert_edit_into_file", "apply_patch", "editFiles"),
        ),
        shells=("Bash", "run_in_terminal", "runTerminalCommand"),
        answer_form="too",  # its Local harness reads the nested key, and its Copilot harness the other
        servers_key="servers",
        # No `${workspaceFolder}`: VS Code refuses to start a server where it cannot resolve that.
        server_defaults={"type": "stdio"},
        server_syncs=True,
        hook_form="flat",
        hook_frame={},
    ),
)
HOSTS = {host.name: host for host in _TABLE}
