"""The core loop on a copy of the example vault: a pack, a rename in the code, a hand edit, the pack again."""

import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from goncho_md import Memory

EXAMPLES = Path(__file__).parent
QUERY = "fix the login bug"
NOW = datetime(2026, 12, 10, 12, tzinfo=UTC)  # fixed, so that the ages read the same on any day


def rewrite(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        vault, project = (Path(shutil.copytree(EXAMPLES / name, Path(folder, name))) for name in ("vault", "shop-api"))
        with Memory.open(vault, create=True) as mem:
            print(f'$ goncho-md context "{QUERY}"')
            print(mem.context(QUERY, root=project, now=NOW).text)

            print("$ # Rename refresh_token in the code. Edit runbook.md by hand.")
            rewrite(project / "src/auth/tokens.py", "refresh_token", "rotate_token")
            rewrite(vault / "profiles/default/notes/runbook.md", "staging-1", "staging-2")

            print(f'$ goncho-md context "{QUERY}"')
            print(mem.context(QUERY, root=project, now=NOW).text, end="")


if __name__ == "__main__":
    main()
