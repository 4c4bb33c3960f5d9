"""Whatever happens to the files, the index that was kept up equals one built from nothing."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from rebuilt import both_indexes
from support import git, put
from vault_checks import head

from goncho_md import Memory, Message
from goncho_md.errors import ConflictError, InputError, NotFoundError

WORDS = st.lists(st.sampled_from(["otter", "heron", "not", "swims", "8080", "部署", "[[a]]"]), min_size=1, max_size=4)
TEXTS = WORDS.map(" ".join)
PATHS = st.sampled_from(["notes/a.md", "notes/deep/b.md", "claims/c.md", "slots/todo.md"]).map(
    "profiles/default/{}".format
)
HEADERS = st.sampled_from(
    ["", "---\nid: same\n---\n", "---\nstatus: forgotten\n---\n", "---\ntitle: A: B\n", "# Title\n- "]
)
PICKS = st.integers(0, 50)


class Vault(RuleBasedStateMachine):
    def __init__(self, template):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=template.parent))
        self.memory, self.other = (Memory.open(shutil.copytree(template, self.folder / name)) for name in "ab")
        git(self.memory.path, "remote", "add", "origin", str(self.other.path))
        self.commits = [head(self.memory)]

    def teardown(self):
        self.memory.close()
        self.other.close()

    def file(self, pick):
        files = sorted(self.memory.path.glob("profiles/**/*.md"))
        return files[pick % len(files)] if files else put(self.memory.path, "profiles/default/a.md", "otter")

    @rule(text=TEXTS, kind=st.sampled_from(["claim", "slot", "message"]), here=st.booleans())
    def write(self, text, kind, here):
        memory = self.memory if here else self.other
        with suppress(InputError, ConflictError):  # a file with a broken header is not ours to change
            if kind == "claim":
                memory.remember(text)
            elif kind == "slot":
                memory.slots.append("todo", text)
            else:
                memory.add_messages("chat", [Message("Ana", text)])

    @rule(pick=PICKS)
    def forget(self, pick):
        with suppress(InputError, NotFoundError):
            self.memory.forget(self.file(pick).relative_to(self.memory.path).as_posix())

    @rule(path=PATHS, header=HEADERS, text=TEXTS)
    def edit(self, path, header, text):
        put(self.memory.path, path, f"{header}{text}\n")

    @rule(pick=PICKS, path=st.none() | PATHS)
    def rename_or_remove(self, pick, path):
        file = self.file(pick)
        if path is None:
            file.unlink()
        else:
            (self.memory.path / path).parent.mkdir(parents=True, exist_ok=True)
            file.replace(self.memory.path / path)

    @rule(pick=PICKS)
    def rename_a_folder(self, pick):
        folder = self.file(pick).parent
        if folder.name != "default" and not folder.with_name(f"{folder.name}2").exists():
            folder.rename(folder.with_name(f"{folder.name}2"))

    @rule(pick=PICKS)
    def check_out(self, pick):
        self.memory.sync()
        git(self.memory.path, "checkout", "--quiet", "-B", "main", self.commits[pick % len(self.commits)])

    @rule(pick=PICKS)
    def roll_back(self, pick):
        commit = self.commits[pick % len(self.commits)]
        self.memory.history.rollback(commit)
        assert git(self.memory.path, "diff", commit, "--", "profiles") == ""

    @rule(path=PATHS, text=TEXTS)
    def merge(self, path, text):
        put(self.other.path, path, f"{text}\n")
        self.other.sync()
        self.memory.pull()
        assert git(self.memory.path, "status", "--porcelain") == ""

    @invariant()
    def index_equals_a_rebuild(self):
        self.commits += {head(self.memory)} - set(self.commits)
        kept, rebuilt = both_indexes(self.memory)
        assert kept == rebuilt


def test_the_incremental_index_equals_a_rebuild(vault):
    Memory.open(vault, create=True).close()
    run_state_machine_as_test(lambda: Vault(vault), settings=settings(max_examples=12, stateful_step_count=20))
