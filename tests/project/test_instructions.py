from pathlib import Path

from support import put

from goncho_md.project.instructions import instruction_files


def found(root, *hosts):
    return [file.relative_to(root).as_posix() for file in instruction_files(Path(root), *hosts)]


def test_every_file_that_some_host_loads_is_found(project):
    loaded = [
        ".cursorrules",
        "AGENTS.override.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        "api/AGENTS.md",
        ".cursor/rules/sql.mdc",
        ".github/instructions/sql.instructions.md",
        "api/.claude/CLAUDE.md",
        ".claude/rules/db/sql.md",
    ]
    others = ["README.md", "NOT_CLAUDE.md", ".github/instructions/notes.md", "api/.cursorrules"]
    project.commit(dict.fromkeys(loaded + others, "Be brief.\n"))
    assert found(project) == loaded
    assert found(project, ["codex"]) == ["AGENTS.override.md", "api/AGENTS.md"]


def test_imports_are_followed_from_the_file_that_names_them(project):
    text = "See @docs/a.md and @package.json, not `@b.md` or pat@b.md\n<!-- @b.md -->\n```\n@b.md\n```\n"
    files = {"CLAUDE.md": text, "docs/a.md": "@b.md#top @../CLAUDE.md @gone.md", "AGENTS.md": "@b.md"}
    project.commit(files | {"docs/b.md": "", "b.md": "", "package.json": "{}"})
    assert found(project, ["codex"]) == ["AGENTS.md"]
    assert found(project, ["gemini"]) == []
    project.commit({"AGENTS.md": "Be brief."})
    assert found(project) == ["AGENTS.md", "CLAUDE.md", "docs/a.md", "docs/b.md"]


def test_what_is_ignored_or_outside_is_left_and_a_link_is_its_target(project):
    root = Path(project)
    project.commit({".gitignore": "*.local.md\n", "AGENTS.md": "@../outside.md @mine.local.md"})
    for name in ("CLAUDE.local.md", "mine.local.md", "../outside.md"):
        put(root, name, "Be brief.")
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / "GEMINI.md").symlink_to("../outside.md")
    assert found(root) == ["AGENTS.md"]
