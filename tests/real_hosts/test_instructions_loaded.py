"""What the hook takes a host to have loaded, beside what the model is really sent."""

import re

from programs import every_host
from support import put

from goncho_md.project.instructions import LOADERS, surely_loaded


def marks(text):
    return set(re.findall(r"Mark<[^>]+>", text))


def check(host, files):
    for path, more in files.items():
        put(host.folder, path, f"{more}\n\nMark<{path}>\n\n<!--\nMark<comment in {path}>\n-->\n")
    believed = marks("\n".join(surely_loaded(host.name, host.folder, host.environment.get)))
    sent = marks(host.talk("Hello", "Hi.").first.text)
    print(f"\n{host.name} also loads: {sorted(sent - believed)}")
    assert believed and believed <= sent


@every_host
def test_among_the_files_of_all_hosts(host, project):
    loader = LOADERS[host.name]
    put(loader.home.at(host.environment.get), loader.own[-1], "Mark<own>\n")
    host.folder = project.path / "src"
    names = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md"]
    files = {f"{folder}{name}": "See @docs/a.md" for folder in ("", "../", "../../", "below/") for name in names}
    files |= {"AGENTS.override.md": "", "docs/a.md": "@b.md", "docs/b.md": "", "../docs/a.md": ""}
    files |= {"../.claude/rules/all.md": "", "../.claude/rules/some.md": "---\npaths: [a.py]\n---"}
    check(host, files)


@every_host
def test_with_a_long_file_or_only_another_hosts(host):
    name = {"opencode": "CLAUDE.md", "gemini": "GEMINI.md"}.get(host.name, "AGENTS.md")
    check(host, {name: "".join(f"Mark<{number:025}>\n\n" for number in range(1100))})
