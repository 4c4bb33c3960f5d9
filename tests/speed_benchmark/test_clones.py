import subprocess
import sys

import pytest
from support import CHECKOUT


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_clones_converge_over_http_through_a_restart_of_the_server(tmp_path):
    options = "--work", tmp_path, "--clones", "3", "--writes", "2", "--seconds", "1"
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.speed.clones", *options], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert "each has all 6 acknowledged writes, once" in done.stdout, done.stderr
