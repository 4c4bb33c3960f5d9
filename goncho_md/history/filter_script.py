"""Runs git-filter-repo on the repository in the working folder. It keeps global state, so it gets its own process."""

import json
import sys
from pathlib import Path
from typing import Any


def main(plan_file: str) -> None:
    import git_filter_repo

    plan = json.loads(Path(plan_file).read_bytes())

    def edit(commit: Any, _: object) -> None:
        for change in commit.file_changes:
            key = (
                f"{change.blob_id.decode()} {change.filename.decode('utf-8', 'surrogateescape')}"
                if change.blob_id
                else ""
            )
            if plan["blobs"].get(key):
                change.blob_id = plan["blobs"][key].encode()
            elif key in plan["blobs"]:
                change.type = b"D"
        if (original := commit.original_id.decode()) in plan["messages"]:
            commit.message = plan["messages"][original].encode()
        for role in ("author", "committer") if original in plan["anonymous"] else ():
            setattr(commit, f"{role}_name", b"erased")
            setattr(commit, f"{role}_email", b"erased@goncho.invalid")

    options = ["--force", "--quiet", "--partial", "--replace-refs", "delete-no-add", "--preserve-commit-hashes"]
    git_filter_repo.RepoFilter(git_filter_repo.FilteringOptions.parse_args(options), commit_callback=edit).run()


if __name__ == "__main__":
    main(sys.argv[1])
