"""Closed pipes, full disks, Ctrl-C and awkward installations, with real processes."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import incidence
from incidence.files import atomic_write

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "incidence.cli"]
EXAMPLE = ROOT / "examples" / "example3.json"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux devices and signals")


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A suite that runs in the background would hand down an ignored SIGINT.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)


def complaints(err):
    return [line for line in err.splitlines() if "compiling" not in line]


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    (many := tmp_path / "many.g6").write_text("C~\n" * 20_000)
    with start("check", many, "--dim", 4) as process:
        process.stdout.readline()
        process.stdout.close()
        assert complaints(process.stderr.read()) == []


def test_a_full_standard_output_gets_one_line():
    with open("/dev/full", "w") as full, start("check", EXAMPLE, stdout=full) as process:
        (line,) = complaints(process.communicate()[1])
    assert process.returncode == 1
    assert "No space left" in line


def test_redirected_output_is_utf8_under_a_windows_code_page(tmp_path):
    (path := tmp_path / "named.json").write_bytes(
        json.dumps({"d": 3, "edges": [[1, 2]], "metadata": {"name": "é日"}}).encode()
    )
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    out, _ = start("check", path, "--json", env=windows, text=False).communicate()
    assert json.loads(out.decode("utf-8"))["name"] == "é日"


def test_a_write_that_fails_leaves_the_old_file(tmp_path, cli):
    cli("check", EXAMPLE, "--certificate", target := tmp_path / "evidence.json")
    before = target.read_bytes()

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with start("check", EXAMPLE, "--certificate", target, preexec_fn=small_files) as process:
        (line,) = complaints(process.communicate()[1])
    assert "evidence.json" in line
    assert (target.read_bytes(), list(tmp_path.iterdir())) == (before, [target])


@pytest.mark.parametrize("target", ["/dev/full", f"{EXAMPLE}/inside", "/", "no/such/folder"])
def test_an_output_that_cannot_be_written_is_named(cli, target):
    status, _, err = cli("check", EXAMPLE, "--certificate", target)
    assert status == 2
    assert err.startswith(f"incidence: error: {target}: ")


def test_a_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (target := tmp_path / "kept.json").write_text("kept")
    target.chmod(0o444)
    # Root may write anything, so judge as the file's owner would be judged.
    monkeypatch.setattr(os, "access", lambda path, mode: bool(os.stat(path).st_mode & 0o200))
    with pytest.raises(PermissionError, match=r"kept\.json"):
        incidence.save(incidence.load(EXAMPLE), target)
    assert target.read_text() == "kept"


def test_the_draft_of_a_private_file_is_private(tmp_path):
    (target := tmp_path / "private").touch(0o600)
    with atomic_write(target):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 2


def long_job(name, folder):
    if name in ("learn", "denoise"):
        shape = (60_000, 64) if name == "learn" else (2500, 2500)
        np.save(data := folder / "data.npy", np.random.default_rng(0).normal(size=shape))
        options = ["--atoms", 1024, "--sparsity", 16] if name == "learn" else ["--sigma", 0.3]
        return [name, data, *options, "-o", folder / ("out.npz" if name == "learn" else "out.npy")]
    if name == "census":
        return ["census", "-d", 4, "-n", 12]
    system = {
        "check": incidence.System(4, nx.random_regular_graph(3, 40_000, seed=0)),
        "realize": incidence.System(3, nx.circulant_graph(24, [1, 5])),
    }[name]
    incidence.save(system, path := folder / "system.json")
    return [name, path, *(["--count"] if name == "realize" else [])]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["check", "realize", "learn", "denoise", "census"])
def test_ctrl_c_ends_a_long_run_without_a_traceback(name, tmp_path):
    with start(*long_job(name, tmp_path), start_new_session=True) as process:
        time.sleep(6)
        os.killpg(process.pid, signal.SIGINT)
        try:
            _, err = process.communicate(timeout=20)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in err


@pytest.mark.slow
def test_ctrl_c_during_the_first_compilation(tmp_path):
    for attempt in range(12):
        cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / str(attempt))}
        with start("check", ROOT / "examples" / "counterexample.json", env=cold) as process:
            assert "compiling" in process.stderr.readline()
            time.sleep(0.13 * attempt)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=20)[1], process.returncode) == ("", 130)


@pytest.mark.slow
def test_two_first_runs_at_once(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    arguments = "check", ROOT / "examples" / "counterexample.json", "--json"
    outputs = [run.communicate() for run in [start(*arguments, env=cold) for _ in range(2)]]
    outputs.append(start(*arguments, env=cold).communicate())
    assert [(json.loads(out)["rank"], complaints(err)) for out, err in outputs] == [(17, [])] * 3
    assert outputs[-1][1] == ""


@pytest.mark.slow
def test_an_installation_with_nowhere_to_write(tmp_path):
    for package in "incidence", "drplan", "pebble/pebblegame":
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, tmp_path / Path(package).name, ignore=ignore)
    # A file in the cache folder's place blocks root too, which permissions do not.
    for folder in {source.parent for source in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()
    homeless = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    homeless.pop("NUMBA_CACHE_DIR", None)
    out, err = start("check", EXAMPLE, "--json", env=homeless, cwd=tmp_path).communicate()
    assert (json.loads(out)["rank"], complaints(err)) == (8, [])
    assert "compiling" in err
