import os
from collections import namedtuple
from pathlib import Path

import pytest

from incidence.cli import main

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(scope="session")
def cases():
    """The folder of systems with known verdicts and known numbers of realizations."""
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's files: `hif/` and `images/`."""
    folder = os.environ.get("INCIDENCE_SHARED")
    if not folder:
        pytest.skip("INCIDENCE_SHARED is not set")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Run `incidence` in this process: `cli("check", path)` gives status, out and err."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = err.splitlines(keepends=True)
        return Outcome(status, out, "".join(line for line in lines if "compiling" not in line))

    return run
