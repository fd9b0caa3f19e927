import json
import os
import signal
import subprocess
import sys
import time
from functools import cache, partial, wraps

import numpy as np
import pandas as pd
import pytest

from incidence import InputError
from incidence.explore import Enumeration, File, Sample, census, enumeration, runs, sources, sweep
from incidence.explore.conjectures import find_counterexample
from incidence.explore.records import fingerprint


class Killed(BaseException):
    pass


def stop_after(chunks):
    calls = iter(range(1, 10**6))

    def progress(done):
        if next(calls) == chunks:
            raise Killed

    return progress


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(enumeration, "ROOTS_PER_CHUNK", 16)
    monkeypatch.setattr(sources, "CHUNK_SIZE", 2000)
    return tmp_path / "table.csv"


def beside(out, suffix):
    return out.with_name(out.name + suffix)


def interrupt(source, out, chunks=2, **options):
    with pytest.raises(Killed):
        census(source, out=out, jobs=1, progress=stop_after(chunks), **options)


@pytest.mark.parametrize("kind", [Enumeration, lambda *case: list(Enumeration(*case))])
def test_a_run_resumes_without_loss_or_repeats(kind, out):
    source = kind(4, 8)
    steps, resumed_steps = [], []
    whole = census(source, jobs=1, progress=steps.append)
    interrupt(source, out)
    assert not out.exists()
    with beside(out, ".partial").open("a") as stream:
        stream.write("a row that was cut o")
    interrupt(source, out, chunks=1)
    resumed = census(source, out=out, jobs=1, progress=resumed_steps.append)
    assert out.read_text() == whole.table.text
    assert (resumed.totals, resumed.smallest) == (whole.totals, whole.smallest)
    assert resumed_steps == steps[3:]
    assert not beside(out, ".partial").exists()


def test_a_run_of_version_1_keeps_its_chunks(out, monkeypatch):
    source, steps = Enumeration(4, 8), []
    whole = census(source, jobs=1)
    with monkeypatch.context() as patch:
        patch.setattr(runs, "VERSION", 1)
        interrupt(source, out)
    monkeypatch.setattr(enumeration, "FEW_NODES", 0)
    assert next(source.chunks()).content() != next(source.chunks(is_version1=True)).content()
    assert census(source, out=out, jobs=1).totals == whole.totals
    assert census(source, out=out, progress=steps.append).totals == whole.totals
    assert (out.read_text(), steps) == (whole.table.text, [])


def test_a_finished_run_is_not_done_again(out):
    first, steps = census(Enumeration(4, 8), out=out), []
    assert census(Enumeration(4, 8), out=out, progress=steps.append) == first
    assert not steps


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seed": 1}, "seed = 0"),
        ({"where": "rigid"}, "where = None"),
        ({"extras": ["obstruction"]}, "extras"),
        ({"source": Enumeration(4, 10)}, "orders"),
        ({"source": Enumeration(4, 8, max_weight=2)}, "max_weight"),
        ({"source": Sample(4, 8, count=5)}, "source"),
    ],
)
def test_other_parameters_are_refused(change, words, out):
    interrupt(Enumeration(4, 8), out)
    before = beside(out, ".partial").read_bytes()
    with pytest.raises(InputError, match=words):
        census(**{"source": Enumeration(4, 8), "out": out} | change)
    assert beside(out, ".partial").read_bytes() == before


@pytest.mark.parametrize("finished", [False, True])
def test_other_input_is_refused(finished, out):
    systems = list(Enumeration(4, 8))
    census(systems, out=out) if finished else interrupt(systems, out)
    for other in (systems[::-1], systems[:3], []):
        with pytest.raises(InputError, match="input"):
            census(other, out=out)
    assert census(systems, out=out).total("examined") == 515


def test_a_file_that_is_not_ours_is_kept_until_the_new_one_is_whole(out):
    out.write_text("precious")
    with pytest.raises(InputError, match="not the table of a run"):
        census(Enumeration(4, 8), out=out)
    interrupt(Enumeration(4, 8), out, overwrite=True)
    assert out.read_text() == "precious"
    assert len(census(Enumeration(4, 8), out=out).to_pandas()) == 515


@pytest.mark.parametrize(
    ("suffix", "damage", "words"),
    [
        (".partial", lambda text: text[:50], "lost rows"),
        (".partial", lambda text: text.replace("True", "\0\0\0\0", 1), "changed or damaged"),
        (".run.json", lambda text: text[:50], "damaged"),
        (".run.json", lambda text: text.replace('"version":2', '"version":9'), "version 9"),
    ],
)
def test_damage_is_reported(suffix, damage, words, out):
    interrupt(Enumeration(4, 8), out)
    beside(out, suffix).write_text(damage(beside(out, suffix).read_text()))
    with pytest.raises(InputError, match=words):
        census(Enumeration(4, 8), out=out)
    assert census(Enumeration(4, 8), out=out, overwrite=True).total("examined") == 515


def test_rows_without_their_record_are_kept(out):
    interrupt(Enumeration(4, 8), out)
    beside(out, ".run.json").unlink()
    with pytest.raises(InputError, match="exists without"):
        census(Enumeration(4, 8), out=out)
    assert beside(out, ".partial").stat().st_size > 0


def test_an_edited_table_is_not_taken_for_the_result(out):
    census(Enumeration(4, 6), out=out)
    out.write_text(out.read_text().replace(",17,", ",18,"))
    with pytest.raises(InputError, match="changed after its run"):
        census(Enumeration(4, 6), out=out)


def test_a_run_resumes_after_a_full_disk_and_without_a_checksum(out):
    resource = pytest.importorskip("resource")
    whole, limits = census(Enumeration(4, 8), jobs=1), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole.table.text) * 3 // 4, limits[1]))
    try:
        with pytest.raises(OSError, match=r"table\.csv\.partial"):
            census(Enumeration(4, 8), out=out, jobs=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    record = json.loads(beside(out, ".run.json").read_text())
    assert record.pop("checksum")
    beside(out, ".run.json").write_text(json.dumps(record))
    assert census(Enumeration(4, 8), out=out, jobs=1).totals == whole.totals
    assert out.read_text() == whole.table.text


def test_two_runs_cannot_share_a_table(out):
    def second_run(done):
        with pytest.raises(InputError, match="another run"):
            census(Enumeration(4, 8), out=out)

    census(Enumeration(4, 8), out=out, jobs=1, progress=second_run)
    assert out.read_text() == census(Enumeration(4, 8)).table.text


def test_a_fingerprint_follows_code_and_values_only():
    def above(least):
        return lambda record: record.rank > least

    def defined(text, **scope):
        exec(text, scope)
        return scope["f"]

    assert fingerprint(above(3)) == fingerprint(above(3)) != fingerprint(above(4))
    text = "def g(r): return any(k > LEAST for k in r.degrees)\ndef f(r): return g(r)"
    same = {fingerprint(defined(blank + text, LEAST=1)) for blank in ("", "\n\n")}
    assert len(same) == 1
    assert fingerprint(defined(text, LEAST=2)) not in same
    assert fingerprint(defined(text.replace(">", "<"), LEAST=1)) not in same
    assert fingerprint(partial(max, 1)) != fingerprint(partial(max, 2))


def test_a_fingerprint_sees_through_wrappers_and_the_order_of_sets():
    def logged(function):
        return wraps(function)(lambda record: function(record))

    def defined(text):
        exec(text, scope := {"cache": cache, "logged": logged})
        return fingerprint(scope["f"])

    for text in (
        "@cache\ndef g(n): return n > 1\ndef f(r): return g(r.d)",
        "@logged\ndef f(r): return r.d > 1",
        "tests = {4: lambda r: r.dof > 1}\ndef f(r): return tests[r.d](r)",
    ):
        assert defined(text) == defined(text) != defined(text.replace(">", "<"))
    # These collide, so their order follows their insertion, as that of strings follows the process.
    first, second = (partial(max, frozenset(items)) for items in ([0, 8], [8, 0]))
    assert fingerprint(first) == fingerprint(second)


def test_the_table_of_one_conjecture_does_not_answer_another(out):
    run = partial(find_counterexample, Enumeration(4, 6), out=out, jobs=1)
    for _ in range(2):
        assert run(lambda record: record.counts).counterexample is None
    with pytest.raises(InputError, match="its run had where"):
        run(lambda record: record.rigid)


def test_words_come_back_as_they_were_given_and_a_set_in_order():
    words = ["'=a", "'a", "-3/4", "=a", "a"]
    table = sweep(lambda rng, word: {"flag": word == "a" or None}, {"word": set(words)}, jobs=1)
    assert [row["word"] for row in table.rows()] == table.to_pandas().word.tolist() == words
    assert "\n'=a," in table.text


def test_a_long_cell_is_read_back():
    edges = "0-1 " * 50_000
    assert next(sweep(lambda rng: {"edges": edges}, {}, jobs=1).rows())["edges"] == edges


def test_a_sweep_is_seeded_and_resumes(out):
    def draw(rng, n, sign):
        return [{"k": k, "value": sign * rng.random()} for k in range(n)]

    run = partial(
        sweep, draw, {"n": [0, 1, 2], "sign": [1, -1]}, trials=3, trials_per_chunk=2, jobs=1
    )
    whole = run()
    assert len(whole.to_pandas()) == whole.to_pandas().value.nunique() == 18
    with pytest.raises(Killed):
        run(out=out, progress=stop_after(7))
    with pytest.raises(InputError, match="function"):
        sweep(lambda rng, n, sign: {}, run.args[1], **run.keywords, out=out)
    run(out=out)
    assert out.read_text() == whole.text != run(seed=1).text


def test_a_sweep_refuses_ragged_rows():
    with pytest.raises(InputError, match="columns changed"):
        sweep(lambda rng, n: {f"x{n}": 1}, {"n": [1, 2]}, jobs=1)
    with pytest.raises(InputError, match="dictionaries"):
        sweep(lambda rng: 3, {})
    with pytest.raises(InputError, match="would replace"):
        sweep(lambda rng, n: {"n": n + 1}, {"n": 1})


def test_a_sweep_takes_single_values_and_keeps_whole_arrays():
    values = np.arange(2000) / 3
    [row] = sweep(lambda rng, n, way: {"n": n, "x": values}, {"n": 5, "way": "fast"}).rows()
    assert (row["n"], row["way"], json.loads(row["x"])) == ("5", "fast", values.tolist())
    assert sweep(lambda rng: {}, []).to_pandas().empty


def test_processes_give_the_same_table(out):
    run = partial(census, Enumeration(4, 8), lambda r: r.dof != 2)
    assert run(jobs=2).table.text == run(jobs=1).table.text
    draws = partial(sweep, lambda rng: {"x": rng.random()}, {}, trials=6)
    assert draws(jobs=2).text == draws(jobs=1).text


def wait_for_chunks(out, count, process):
    record, deadline = beside(out, ".run.json"), time.monotonic() + 300
    while not record.exists() or json.loads(record.read_text())["chunks"] < count:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


COMMAND = [
    sys.executable,
    "-m",
    "incidence.cli",
    "census",
    "-d",
    "4",
    "-n",
    "200",
    "--sample",
    "300",
]


@pytest.fixture(scope="module")
def expected():
    return census(Sample(4, 200, count=300), jobs=1).table.text


@pytest.mark.slow
def test_the_command_resumes_after_sigkill(out, expected):
    command = [*COMMAND, "--out", out, "--jobs", "2"]
    with subprocess.Popen(command, start_new_session=True) as process:
        wait_for_chunks(out, 3, process)
        os.killpg(process.pid, signal.SIGKILL)
    assert not out.exists()
    subprocess.run(command, check=True)
    assert out.read_text() == expected


@pytest.mark.slow
@pytest.mark.parametrize("from_file", [False, True])
def test_a_dask_cluster_survives_the_loss_of_a_worker(from_file, tmp_path, expected):
    distributed = pytest.importorskip("distributed")
    command, out = COMMAND, tmp_path / "table.csv"
    if from_file:
        from incidence import save

        save(Enumeration(4, 10), path := tmp_path / "graphs.g6")
        path.write_text(path.read_text() * 4)
        command, expected = [*COMMAND[:6], path], census(File(path, 4), jobs=1).table.text
    loopback = ["--host", "127.0.0.1", "--no-dashboard"]
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, *loopback]
        worker += ["--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
        workers = [subprocess.Popen(worker) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            with subprocess.Popen([*command, "--out", out, "--scheduler", address]) as process:
                wait_for_chunks(out, 3, process)
                workers[0].kill()
                assert not out.exists()
                assert process.wait(300) == 0
            assert len(cluster.scheduler.workers) == 1
        finally:
            for process in workers:
                process.kill()
                process.wait()
    assert out.read_text() == expected


def test_trials_do_not_share_what_they_change():
    def grown(rng, items):
        items.append(0)
        return {"length": len(items), "nested": [np.arange(2000)]}

    table = sweep(grown, {"items": [[]]}, trials=3, jobs=1)
    rows = [(row["items"], row["length"], json.loads(row["nested"])) for row in table.rows()]
    assert rows == [("[]", "1", [list(range(2000))])] * 3
    with pytest.raises(InputError, match="'trial'"):
        sweep(lambda rng, trial: {}, {"trial": [5, 6]})


def test_a_frame_of_points_keeps_text_that_looks_like_numbers():
    grid = pd.DataFrame({"bits": ["0011", "011"], "n": [1, 2]})
    frame = sweep(lambda rng, bits, n: {"k": n * len(bits)}, grid, jobs=1).to_pandas()
    assert frame[["bits", "k"]].to_numpy().tolist() == [["0011", 4], ["011", 6]]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_workers_end_when_their_run_is_killed(tmp_path):
    script = (
        "import os, time; from incidence.explore import sweep\n"
        "sweep(lambda rng: [open(str(os.getpid()), 'w'), time.sleep(100)], {}, 4, jobs=2)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as run:
        while len(workers := os.listdir(tmp_path)) < 2 and run.poll() is None:
            time.sleep(0.1)
        run.kill()
    assert len(workers) == 2
    for _ in range(200):
        if not (alive := [pid for pid in workers if os.path.exists(f"/proc/{pid}/cwd")]):
            break
        time.sleep(0.1)
    assert not alive
