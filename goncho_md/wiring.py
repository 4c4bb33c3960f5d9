"""Opening a vault: making the parts that a handle is built from."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.errors import NotFoundError
from goncho_md.git.repo import Repo
from goncho_md.index.indexes import Indexes
from goncho_md.index.view import Rights
from goncho_md.model import Actor
from goncho_md.read.models import Models
from goncho_md.read.reader import Reader
from goncho_md.vault.layout import SETTINGS_FILE, profile_space
from goncho_md.vault.projects import Projects
from goncho_md.vault.settings import RETRIEVALS, Settings, choice, load_local, load_settings
from goncho_md.vault.store import Store
from goncho_md.vault.teams import mark_own

if TYPE_CHECKING:
    from goncho_md.index.hub import Embedder
    from goncho_md.index.space import Progress
    from goncho_md.vault.teams import Unmerged
    from goncho_md.verify.checkers import Checker
    from goncho_md.verify.verifier import Verifiers
    from goncho_md.write.judge import Judge


class Shared:
    """What a handle shares with those made from it, such as by `for_peer`."""

    def __init__(self, store: Store, models: Models, checkers: Sequence[Checker], indexes: Indexes) -> None:
        self.store = store
        self.models = models
        self._checkers = checkers
        self.indexes = indexes
        self.team: Shared | None = None
        self.own_judge: Judge | None = None

    @cached_property
    def verifiers(self) -> Verifiers:
        from goncho_md.verify.verifier import Verifiers

        return Verifiers(load_local(self.store.vault), self.indexes.memo, self._checkers)

    @cached_property
    def judge(self) -> Judge | None:
        """The host's, or else the endpoint that this machine's settings name."""
        local = load_local(self.store.vault)
        if self.own_judge or not local.judge_url:
            return self.own_judge
        from goncho_md.write.judge import OpenAIJudge

        return OpenAIJudge(local.judge_url, local.judge_model, os.environ.get(local.judge_key_env))

    def close(self) -> None:
        self.models.close()
        self.indexes.close()
        if self.team:
            self.team.close()


def default_agent(space: str) -> Actor:
    return Actor("agent", space.partition("/")[2][:100])


def _believed(path: Path, profile: str, is_teams: bool) -> tuple[Settings, Unmerged | None]:
    """A vault that is committed with code, or is a team's, is read without what others have not merged yet."""
    repo = Repo.around(path)
    if repo is None or (repo.top == path and not is_teams and load_settings(path).commit != "manual"):
        return load_settings(path, profile), None
    from goncho_md.vault.teams import Unmerged

    unmerged = Unmerged(repo, path)
    earlier = unmerged.files()
    settings = load_settings(path, profile, (earlier[SETTINGS_FILE] or b"") if SETTINGS_FILE in earlier else None)
    return settings, unmerged if is_teams or settings.commit != "auto" else None


def open_vault(
    path: Path,
    profile: str,
    *,
    create: bool = False,
    clone_from: str | None = None,
    team: str | os.PathLike[str] | None = None,
    retrieval: str | None = None,
    actor: str | None = None,
    checkers: Sequence[Checker] = (),
    embedder: Embedder | None = None,
    judge: Judge | None = None,
    progress: Progress | None = None,
    is_teams: bool = False,
    as_checked_out: bool = False,
) -> tuple[Reader, Shared]:
    """`as_checked_out` includes unmerged work, to check it. It has an index of its own, which no agent reads."""
    space = profile_space(path, profile)
    who = Actor.parse(actor or os.environ.get("GONCHO_ACTOR") or str(default_agent(space)))
    if retrieval := retrieval or os.environ.get("GONCHO_RETRIEVAL"):
        choice("retrieval", retrieval, RETRIEVALS)
    if clone_from is not None:
        from goncho_md.sync.remote import clone_vault

        clone_vault(path, clone_from)
        create = not (path / SETTINGS_FILE).exists()
    if create:
        from goncho_md.vault.create import create_vault

        create_vault(path, profile, who)
    elif not (path / SETTINGS_FILE).is_file():
        raise NotFoundError(f"There is no vault at {path}. Run `goncho-md init` on it, or pass create=True.")
    if create or clone_from is not None:
        mark_own(path)
    settings, unmerged = (load_settings(path, profile), None) if as_checked_out else _believed(path, profile, is_teams)
    store = Store(path, settings)
    models = Models(path, retrieval or store.settings.retrieval, embedder, may_download=bool(retrieval))
    shared = Shared(store, models, checkers, Indexes(store, progress, unmerged, "checked-out" * as_checked_out))
    shared.own_judge = judge
    reader = Reader(store, shared.indexes, Projects(path, lambda: shared.indexes.memo), Rights(profile, space, who))
    if team is not None:
        others, shared.team = open_vault(
            Path(team).expanduser().resolve(), profile, retrieval="lexical", checkers=checkers, is_teams=True
        )
        reader = reader._replace(team=others)
    return reader, shared
