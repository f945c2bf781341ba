"""Runs command lines in this process, in an empty folder."""

import shlex
from typing import NamedTuple

import pytest

from evocore_cli.app import invoke


class Outcome(NamedTuple):
    status: int
    data: str
    messages: str


@pytest.fixture(name="cli")
def command_line(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line):
        capsys.readouterr()
        status = invoke(shlex.split(line))
        return Outcome(status, *capsys.readouterr())

    return run
