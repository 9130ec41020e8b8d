"""The command line, called in this process."""

from typing import NamedTuple

import pytest

from neurodyn.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("neurodyn.compilation.use_disk_cache", lambda: None)  # It is global.

    def run(command, *more):
        with pytest.raises(SystemExit) as stopped:
            main([*command.split(), *more])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run
