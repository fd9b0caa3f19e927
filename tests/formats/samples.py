"""Seeded random systems, and a way to compare systems that ignores order."""

from fractions import Fraction

from incidence import System

AWKWARD = [
    *["a b", "x,y", "p;q", "t\tu", "l|r", '"', 'say "hi"', "#1", "é", "点", " lead", "it's"],
    *["source", "target", "weight", "vertex", "u", "v", "v1", "Title", "(0, 1)", "[", "NA", "->"],
    *[
        "7",
        "07",
        "1.0",
        "sep=;",
        "a{",
        "\\",
        "\u2028x",
        "\ufeffa",
        "1 2",
        "id",
        ",",
        "#REF!",
        "７",
        "inf",
    ],
]
COORDINATES = {
    "exact": lambda rng: Fraction(rng.randint(1, 10 ** rng.choice([1, 30])), rng.randint(1, 4)),
    "real": lambda rng: rng.gauss(0, 1) * 10.0 ** rng.choice([0, 0, 20, -20, 305, -310]),
    "complex": lambda rng: complex(rng.gauss(0, 1), rng.gauss(0, 1) * rng.choice([0, 1, 1e-305])),
    "multiprecision": lambda rng: f"{rng.randint(1, 9)}.{rng.getrandbits(200) % 10**49:049}",
}


def weights_of(system):
    return {frozenset(e): int(w) for e, w in zip(system.edges, system.weights, strict=True)}


def random_labels(rng, n):
    pools = [
        range(n),
        range(-50, 50),
        [10**30 + k for k in range(-n, n)],
        [f"v{k}" for k in range(n)],
        AWKWARD,
    ]
    return rng.sample(rng.choice(pools), n)


def random_system(rng, labels=None, kind=None, isolated=True):
    labels = labels or random_labels(rng, rng.randint(1, 8))
    d = rng.randint(2, 6)
    sizes = [rng.randint(1, min(d - 1, len(labels))) for _ in range(rng.randint(1, 9))]
    edges = [rng.sample(labels, size) for size in sizes]
    weights = [rng.choice([1, 1, 1, 2, 3]) for _ in edges]
    system = System(d, edges, weights=weights, vertices=labels if isolated else None)
    if rng.random() < 0.5:
        system = system.with_metadata({"name": rng.choice(AWKWARD), "more": [1.5, {"a": None}]})
    if kind is None:
        return system

    def points(count):
        return [[COORDINATES[kind](rng) for _ in range(d)] for _ in range(count)]

    system = system.with_pins(points(system.n_pins))
    return system.with_positions(points(system.n_vertices) if rng.random() < 0.5 else None)


SPLINTERS = [
    *(bytes([byte]) for byte in b"{}[](),;:|\"'#\\\n\r\t \0-~?@.e0129\xff"),
    *[b"null", b"true", b"1e999", b"9" * 30, b"9" * 5000, b"\\ud800", b'"1/0"', b"[]", b"{}"],
    *[b"weight", b"source,target\n", b"sep=,\n", b'"d":', b"\xe2\x80\xa8", b'""', b"0.5"],
]


def damaged(rng, data):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        insert = rng.choice([b"", data[other : other + 20], *rng.sample(SPLINTERS, 3)])
        data = data[:start] + insert + data[start + rng.choice([0, 0, 1, 1, 1, 5, 999]) :]
    return data
