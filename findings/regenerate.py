"""Regenerate this folder and the figures of docs/findings.md: `python findings/regenerate.py STEP`.

Long steps keep their tables in findings/work, and resume from there when they are killed.
"""

import argparse
import lzma
import time
from collections import defaultdict
from pathlib import Path

import pandas as pd

import incidence
from incidence import explore, formats
from incidence.files import atomic_write
from incidence.rigidity.obstructions import find_obstruction

HERE = Path(__file__).parent
WORK, IMAGES = HERE / "work", HERE.parent / "docs" / "images"

# d, the most vertices, hyperedge sizes, the largest weight.
CATALOGUES = {
    "d4-graphs": (4, 12, [2], 1),
    "d5-graphs": (5, 13, [2], 1),
    "d6-graphs": (6, 13, [2], 1),
    "d4-triples": (4, 7, [3], 1),
    "d4-double-triples": (4, 6, [3], 2),
    "d5-triples": (5, 7, [3], 1),
    "d4-mixed": (4, 5, [1, 2, 3], 1),
}
# d, the numbers of vertices, hyperedge sizes, the largest weight.
SAMPLES = [
    (4, [14, 20, 40], [2], 1),
    (4, [8, 12], [3], 3),
    (4, [7, 10], [1, 2, 3], 2),
    (5, [15, 30], [2], 1),
    (5, [8, 12], [3], 2),
    (5, [6, 8], [4], 4),
    (5, [6, 9], [2, 3, 4], 3),
    (6, [9, 12], [3], 2),
    (6, [8, 10], [4], 3),
    (6, [7, 8], [5], 5),
    (8, [12, 18], [2], 1),
    (8, [10, 15], [3], 1),
]


def write(name, text):
    path = HERE / name
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as stream:
        stream.write(lzma.compress(text.encode()) if name.endswith(".xz") else text.encode())


def write_rows(name, rows):
    frame = pd.DataFrame(rows).convert_dtypes()
    write(name, frame.to_csv(index=False))
    print(frame.drop(columns=["edges", "weights"], errors="ignore").to_string(index=False))


def write_totals(name, totals):
    rows = [entry | entry["obstructions"] for entry in totals]
    write_rows(name, pd.DataFrame(rows).drop(columns="obstructions").fillna(0))


def theorem(options):
    """How often Theorem 12 is wrong on graphs, and which obstruction `explain` then names."""
    totals = []
    for d, most in (3, 9), (4, 10), (5, 12), (6, 12):
        source = explore.Enumeration(d, range(4, most + 1))
        totals += explore.census(source, extras=["obstruction"], keep=False, **options).totals
    write_totals("theorem12.csv", totals)


def theorem_n12(options):
    found = explore.census(explore.Enumeration(4, 12), keep=False, **options)
    write_totals("theorem12-n12.csv", found.totals)


def catalogue(name, options):
    d, most, sizes, weight = CATALOGUES[name]
    found = explore.hidden_dependencies(
        d, range(2, most + 1), sizes, weight, out=WORK / f"{name}.csv", **options
    )
    format = "graph6" if sizes == [2] and weight == 1 else "jsonl"
    families = defaultdict(list)
    for row, system in zip(found.table.rows(), found.systems(), strict=True):
        families[row["obstruction"]].append(formats.dumps(system, format) + "\n")
    for family, lines in families.items():
        suffix = "g6" if format == "graph6" else format
        write(f"hidden/{name}.{family.replace(' ', '-')}.{suffix}.xz", "".join(lines))
    write_totals(f"hidden/{name}.csv", found.totals)
    print("error bound", found.error_bound)


def samples(options):
    """Larger and more varied systems than a catalogue reaches."""
    totals, unexplained = [], []
    for d, orders, sizes, weight in SAMPLES:
        source = explore.Sample(d, orders, sizes, weight, count=1000)
        found = explore.census(source, "hidden", extras=["obstruction"], **options)
        space = {"sizes": " ".join(map(str, sizes)), "max_weight": weight}
        totals += [space | entry for entry in found.totals]
        for row, system in zip(found.table.rows(), found.systems(), strict=True):
            if row["obstruction"] == "unexplained":
                part = incidence.rigidity.dependent_pins(system).system
                unexplained += [] if find_obstruction(part) else [part]
    write_totals("samples.csv", totals)
    unexplained.sort(key=lambda system: (system.d, system.n_vertices, system.n_pins))
    incidence.save(unexplained, HERE / "unexplained.jsonl")


def question1(options):
    cases = [(d, s, n, w) for d, s in [(3, 2), (4, 2), (4, 3), (5, 3), (6, 3), (6, 4), (8, 4)]
             for n in range(s + 1, 17) for w in range(1, s + 1)]  # fmt: skip
    table = explore.least_data_table(cases, out=WORK / "question1.csv", **options)
    write("question1-classes.csv", table.to_pandas().convert_dtypes().to_csv(index=False))
    rows = [
        {
            "d": d,
            "s": s,
            "n": n,
            "classes": " ".join(map(str, split.classes)),
            "possible": split.possible,
            "reason": split.reason,
            "edges": split.system and explore.edges_text(split.system),
        }
        for d, s in [(3, 2), (4, 2), (4, 3), (5, 2), (5, 3), (6, 3)]
        for n in range(s + 1, 9)
        for split in explore.splits(d, s, n)
    ]
    write("question1-splits.csv", pd.DataFrame(rows).to_csv(index=False))


def question2(options):
    rows, witnesses = [], []
    for d, s, most in (3, 2, 10), (4, 2, 10), (5, 2, 10), (4, 3, 6), (5, 3, 6):
        for n in range(d, most + 1):
            data = explore.general_position_data(n, d, s, time_limit=60)
            witnesses.append(data.framework)
            row = {"points": len(data.points), "upper": data.upper, "generic": data.generic_atoms}
            rows.append({"d": d, "s": s, "n": n} | row)
    write_rows("question2.csv", rows)
    incidence.save(witnesses, HERE / "question2.jsonl")


def question3(options):
    rows = []
    for d, s, most in (3, 2, 20), (4, 2, 12), (5, 2, 12), (4, 3, 10), (5, 3, 10), (6, 3, 10):
        for best in explore.max_weights(most, d, s, time_limit=45)[s:]:
            system = incidence.System(d, list(best.weights), weights=list(best.weights.values()))
            row = {"value": best.value, "upper": best.upper, "proof": best.proof}
            rows.append({"d": d, "s": s, "n": best.n} | row | {"edges": explore.edges_text(system)})
    write_rows("question3.csv", rows)


def question4(options):
    cases = [(d, s, n) for d in range(3, 11) for s in range(2, d) for n in range(s + 1, 15)]
    table = explore.least_data_table(cases, out=WORK / "question4.csv", **options)
    write("question4-least.csv.xz", table.to_pandas().convert_dtypes().to_csv(index=False))
    cases = (3, 2, 6), (4, 2, 8), (5, 2, 9), (4, 3, 5), (5, 3, 5)
    systems = [system for case in cases for system in explore.least_supports(*case)]
    table = explore.marks(systems, **options)
    write("question4-marks.csv.xz", table.text)


def transitions(options):
    sizes = [50, 60, 75, 90, 110, 135, 170, 220, 300, 400, 500, 650, 850, 1100, 1500]
    table = explore.transitions(20, 3, 50, sizes, 30, out=WORK / "transitions.csv", **options)
    write("question4-transitions.csv", table.path.read_text())
    print(table.to_pandas().groupby("m").mean().to_string())


def realizations(options):
    table = WORK / "realizations.csv"
    spectra = explore.realization_spectra(3, range(5, 9), out=table, **options)
    columns = ["n_vertices", "fan_in", "realizations", "completeness", "edges"]
    write("realizations.csv", pd.read_csv(table)[columns].to_csv(index=False))
    extremes = []
    for spectrum in spectra:
        ends = {min(spectrum.counts): spectrum.fewest, max(spectrum.counts): spectrum.most}
        for count, systems in ends.items():
            extremes += [system.with_metadata({"realizations": count}) for system in systems]
    incidence.save(extremes, HERE / "realizations-extremes.jsonl")
    print(*spectra, sep="\n")


def circulants(options):
    rows = []
    for n in range(5, 22):
        start = time.process_time()
        count = incidence.count_realizations(explore.circulant(n))
        row = {"found": count.n_complex, "completeness": count.completeness}
        rows.append({"n": n, "formula": explore.circulant_formula(n)} | row)
        write("circulants.csv", pd.DataFrame(rows).to_csv(index=False))
        print(rows[-1], f"{time.process_time() - start:.1f} s", flush=True)


def figures(options):
    from incidence import draw
    from incidence.draw import questions

    def read(name, **wanted):
        frame = pd.read_csv(HERE / name)
        for column, value in wanted.items():
            frame = frame[frame[column] == value]
        return frame

    marks = read("question4-marks.csv.xz", d=4, n=8)
    pictures = {
        "question1": questions.class_sizes(read("question1-classes.csv", d=6, s=3)),
        "question2": questions.dictionary_sizes(read("question2.csv")),
        "question3": questions.weight_bounds(read("question3.csv", s=3)),
        "question4-least": questions.least_data(read("question4-least.csv.xz", s=3)),
        "question4-marks": questions.marks(marks),
        "question4-transitions": questions.transitions(read("question4-transitions.csv")),
        "realizations": questions.spectrum(read("realizations.csv", n_vertices=8)),
    }
    for name, axes in pictures.items():
        draw.save(axes, IMAGES / f"findings-{name}.png")


STEPS = {
    step.__name__.replace("_", "-"): step
    for step in (
        theorem, theorem_n12, samples, question1, question2, question3, question4, transitions,
        realizations, circulants, figures,
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", choices=[*CATALOGUES, *STEPS], metavar="STEP",
                        help=", ".join([*CATALOGUES, *STEPS]))  # fmt: skip
    parser.add_argument("--jobs", type=int, help="processes; all cores by default")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")
    arguments = parser.parse_args()
    run_options = {"jobs": arguments.jobs, "scheduler": arguments.scheduler}
    WORK.mkdir(exist_ok=True)
    for name in arguments.steps:
        began = time.process_time()
        catalogue(name, run_options) if name in CATALOGUES else STEPS[name](run_options)
        print(f"{name}: {time.process_time() - began:.0f} s in this process", flush=True)
