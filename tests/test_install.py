"""The committed project, installed in a new environment outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_check_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    def run(*command):
        return subprocess.check_output(list(map(str, command)), cwd=tmp_path, text=True)

    run(sys.executable, "-m", "venv", "env")
    pip, incidence = tmp_path / "env/bin/pip", tmp_path / "env/bin/incidence"
    run(pip, "wheel", "--no-deps", "--wheel-dir", "wheels", ROOT)
    for source in next((tmp_path / "wheels").iterdir()), f"git+{ROOT.as_uri()}":
        run(pip, "install", source)
        assert json.loads(run(incidence, "check", ROOT / "examples/example3.json", "--json"))[
            "rigid"
        ]
        assert "census" in run(incidence, "--help")
        run(pip, "uninstall", "--yes", "pinned-incidence")
