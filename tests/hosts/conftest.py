import json
import sys

import pytest

from goncho_md.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    """The command in this process. Returns its output, parsed if it is JSON."""

    def command(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["goncho-md", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return json.loads(out) if "--json" in args else out + err

    return command
