"""What spares every command some time must give the same results as the usual way."""

import dataclasses
import pickle
import subprocess
import sys

import platformdirs
import pytest

from goncho_md import Hit, Record
from goncho_md.model import PackWarning
from goncho_md.vault.settings import user_folder


@pytest.mark.parametrize("kind", ["config", "data", "cache"])
@pytest.mark.parametrize("chosen", ["", " ", "relative", "/some where"])
def test_our_folders_are_those_of_platformdirs(monkeypatch, kind, chosen):
    monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", chosen)
    assert user_folder(kind) == getattr(platformdirs, f"user_{kind}_path")("goncho-md", appauthor=False)


def test_values_are_frozen_dataclasses():
    one = Record(id="a", kind="claim", path="a.md", line=1, text="Otters.", fields={"instead": "seals"})
    assert len({one, pickle.loads(pickle.dumps(one)), dataclasses.replace(one, fields={})}) == 2
    assert one != Hit(**dataclasses.asdict(one), score=1.0)
    warning = PackWarning("stale", "a", "Gone.", said="x")
    assert warning == dataclasses.replace(warning, said="y")
    assert repr(warning) == "PackWarning(kind='stale', id='a', message='Gone.', said='x')"
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.text = "Seals."


@pytest.mark.parametrize(
    "leftover", ["atexit.register(print, 'last')", "threading.Timer(0.5, print, ['last']).start()"]
)
def test_the_way_out_loses_no_output_and_no_status(leftover):
    script = f"import atexit, threading; from goncho_md.__main__ import run; {leftover}; run()"
    done = subprocess.run([sys.executable, "-c", script, "nonsense"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "last\n", "error:")
