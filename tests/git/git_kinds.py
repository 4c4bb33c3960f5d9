"""The ways in which people have git set up. `make test-git` runs this folder under other versions of git too."""

import os
import re
import shutil

import pytest
from support import git

VERSION = tuple(map(int, re.findall(r"\d+", git(".", "version"))[:3]))


def since(*version):
    return pytest.mark.skipif(version > VERSION, reason=f"it needs git {'.'.join(map(str, version))}")


def needs(program):
    required = os.environ.get("CI") and os.name != "nt"
    return pytest.mark.skipif(not (shutil.which(program) or required), reason=f"{program} is not installed")


def configure(home, settings):
    for name, value in settings.items():
        git(home, "config", "--global", name, value)
